//! Picks the id column, which says which track a row belongs to. Headers rank the candidates, and the data
//! decides: a true id gives tracks of several samples at believable speeds. A "mover" is the thing that a
//! track follows, such as a ship or a bird.

use glam::DVec3;

use super::header::{Header, Likeness, likeliest};
use super::survey::{Score, Survey, dot, length};
use crate::math::{Angle, Fixed};

const USUAL: [&str; 5] = ["id", "mmsi", "name", "entity", "track"];
/// Registers that give each animal, ship, aircraft or storm a code of its own.
const CODES: [&str; 6] = ["mmsi", "ssvid", "icao24", "icao", "hex", "sid"];
const MOVERS: [&str; 16] = [
    "individual",
    "animal",
    "bird",
    "vessel",
    "ship",
    "boat",
    "aircraft",
    "vehicle",
    "bus",
    "car",
    "truck",
    "taxi",
    "train",
    "buoy",
    "player",
    "agent",
];
/// Devices and labels that go with a mover. Two movers may share one, and one mover may have several.
const CARRIED: [&str; 9] =
    ["device", "unit", "tag", "collar", "imo", "registration", "callsign", "flight", "track"];
const ID_WORDS: [&str; 6] = ["id", "identifier", "fid", "uid", "number", "no"];
/// A header with one of these is about a part of a track or about one sample, even if it has `id`.
const NOT_MOVERS: [&str; 40] = [
    "leg",
    "lap",
    "point",
    "pt",
    "position",
    "row",
    "record",
    "event",
    "message",
    "sample",
    "stop",
    "port",
    "zone",
    "grid",
    "location",
    "place",
    "destination",
    "type",
    "class",
    "status",
    "state",
    "mode",
    "source",
    "flag",
    "valid",
    "visible",
    "outlier",
    "fix",
    "quality",
    "satellites",
    "dop",
    "hdop",
    "pdop",
    "vdop",
    "speed",
    "course",
    "heading",
    "facing",
    "accuracy",
    "error",
];
/// The cosines of 30° and of 3°.
const ROUGHLY_ALIGNED: f64 = 0.866;
const CLOSELY_ALIGNED: f64 = 0.9986;
/// The most rows that can each be a mover of its own. A longer file with a different text in every row has
/// named its samples.
const MOST_LONE_MOVERS: usize = 20;

/// How strongly a column's header suggests that it is the id, from the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// `id`, `mmsi` or `entity`.
    Usual(usize),
    /// Such as `icao24` or `vehicle_id`.
    Identifier(usize),
    /// `name`.
    Name,
    /// Such as `device_id`.
    Carried(usize),
    /// Such as `ship_name` or `trip_id`.
    Named(Likeness),
    /// Such as `callsign`, or a `track` that has small numbers.
    Plausible,
    /// No column: the file is one track.
    Nothing,
    /// Its header says nothing. Text comes before numbers.
    Unknown { is_numeric: bool },
    /// Such as a segment or a heading.
    Unlikely,
}

/// A column that may be the id, with the evidence from its header and its data. `column` is `None` for
/// reading the file as one track.
#[derive(Clone, Copy)]
struct Candidate {
    column: Option<usize>,
    rank: Rank,
    score: Score,
    /// Whether it counts up from row to row.
    is_counter: bool,
}

impl Candidate {
    fn faults(&self) -> usize {
        self.score.wild_legs + self.score.unnamed
    }

    /// Real logs have some wrong samples under any id.
    fn is_mostly_sound(&self) -> bool {
        self.faults() * 10 <= self.score.rows
    }

    fn is_mostly_wild(&self) -> bool {
        self.score.wild_legs * 2 > self.score.legs
    }

    /// Whether its header leaves little doubt that it is an id of some kind.
    fn is_well_named(&self) -> bool {
        self.rank <= Rank::Named(Likeness::Exact(USUAL.len()))
    }

    fn gives_tracks(&self) -> bool {
        let Score { rows, unnamed, alone, .. } = self.score;
        let has_tracks = match self.rank {
            // These never number the rows.
            Rank::Usual(1..) | Rank::Identifier(_) | Rank::Carried(_) | Rank::Nothing => true,
            Rank::Usual(0) | Rank::Name => alone * 10 <= rows * 8,
            // A lone sample may be a wrong one, which any column that marks it would seem to mend.
            Rank::Unknown { .. } => alone * 2 < rows - self.score.legs,
            _ => alone * 2 <= rows,
        };
        has_tracks && unnamed * 2 <= rows
    }

    /// Whether the data shows that `other` mixes up tracks that this tells apart. Speeds count for
    /// less without `is_globe`, as units are then unknown and a game may teleport.
    fn improves_on(&self, other: &Self, is_globe: bool) -> bool {
        let is_guess = self.rank > Rank::Nothing;
        let is_interleaved = self.score.interleaved_legs * 2 >= self.score.legs;
        let is_tolerated = match other.rank {
            _ if is_guess && other.is_well_named() => !(other.is_mostly_wild() && is_interleaved),
            _ if is_guess && !is_globe => !other.is_mostly_wild(),
            rank if rank >= Rank::Nothing && self.rank != Rank::Unlikely => false,
            _ => other.is_mostly_sound(),
        };
        let mends_faults = !is_tolerated
            && self.faults() * 4 < other.faults()
            && self.score.length < other.score.length;
        // A column of numbers may count a logger's fixes within one second.
        let mends_clashes = self.rank < Rank::Unknown { is_numeric: true }
            && is_globe
            && !(is_guess && other.is_well_named())
            && other.score.clashes * 3 >= other.score.legs
            && self.score.clashes * 10 < other.score.clashes;
        // Neighbours that report in turn make a zigzag, though each leg of it is believable.
        let may_zigzag = if other.is_well_named() {
            // Trips leave out a few long gaps of a true id. A zigzag makes most legs long.
            let are_most_long = self.score.median_length * 2.0 < other.score.median_length;
            !is_guess && are_most_long && (is_interleaved || other.is_counter)
        } else {
            is_interleaved
        };
        let mends_zigzag = may_zigzag
            && self.faults() <= other.faults()
            && self.score.length > 0.0
            && self.score.length * 2.0 < other.score.length;
        mends_faults || mends_clashes || mends_zigzag
    }

    /// Whether each row is a mover of its own, although one track through them all is believable.
    fn names_lone_movers(&self, survey: &Survey, is_globe: bool) -> bool {
        let Some(column) = self.column else { return false };
        // Receivers name their points `WPT001` and so on.
        let is_name = |text: &String| match is_globe {
            true => !text.contains(|sign: char| sign.is_ascii_digit()),
            false => number(text).is_none(),
        };
        self.is_well_named()
            && self.score.unnamed == 0
            && self.score.rows <= MOST_LONE_MOVERS
            && survey.cells(column).texts.iter().all(is_name)
    }
}

/// The column that has been picked as the id, and the column whose header is likeliest for one.
pub(super) struct Choice {
    pub(super) id: Option<usize>,
    /// The column that the headers alone suggest. If it groups the rows as `id` does, it names the tracks.
    /// `Some(None)` is a file in which no header has a usual name, whose one track is named after the file.
    pub(super) by_header: Option<Option<usize>>,
}

pub(super) fn choose(
    headers: &[Header],
    free: &[usize],
    survey: &Survey,
    is_globe: bool,
) -> Choice {
    let ranked = free.iter().filter_map(|&column| {
        let rank = rank(&headers[column], column, survey, is_globe)?;
        let is_counter = survey.cells(column).count_up();
        Some(Candidate {
            column: Some(column),
            rank,
            score: survey.score(Some(column)),
            is_counter,
        })
    });
    let nothing = Candidate {
        column: None,
        rank: Rank::Nothing,
        score: survey.score(None),
        is_counter: false,
    };
    let mut candidates = Vec::from_iter(ranked.chain([nothing]));
    candidates.sort_by_key(|candidate| candidate.rank);

    let usable = candidates.iter().copied().filter(Candidate::gives_tracks);
    let best =
        usable.reduce(|best, next| if next.improves_on(&best, is_globe) { next } else { best });
    let mut best = best.unwrap_or(nothing);
    let has_lone_movers = nothing.is_mostly_wild() && !survey.is_one_steady_track()
        || candidates[0].names_lone_movers(survey, is_globe);
    if best.column.is_none() && has_lone_movers && candidates[0].rank < Rank::Nothing {
        best = candidates[0];
    }
    let is_likely = |column: usize| {
        candidates.iter().any(|it| it.column == Some(column) && it.rank < Rank::Plausible)
    };
    let by_header = match likeliest(headers, free.iter().copied(), &USUAL)[..] {
        [] => Some(None),
        [only] if is_likely(only) => Some(Some(only)),
        _ => None,
    };
    Choice { id: best.column, by_header }
}

/// `None` for a column that cannot be the id.
fn rank(header: &Header, column: usize, survey: &Survey, is_globe: bool) -> Option<Rank> {
    let texts = survey.cells(column).texts.iter().filter(|text| !text.is_empty());
    let numbers: Option<Vec<Fixed>> = texts.clone().map(|text| number(text)).collect();
    let likeness = header.likeness(&USUAL);
    let is_called_id = header.has_any(&ID_WORDS) || header.lowercase.ends_with("id");
    if header.has_any(&NOT_MOVERS) || header.lowercase.contains("seg") {
        return likeness.map(|_| Rank::Unlikely);
    }
    if let Some(numbers) = &numbers
        && header.lowercase.contains("track")
        && !is_called_id
        && numbers.iter().all(|number| (Fixed::ZERO..=Fixed::from_int(360)).contains(number))
    {
        let is_heading =
            numbers.iter().any(has_fraction) || is_heading(column, numbers, survey, is_globe);
        return Some(if is_heading { Rank::Unlikely } else { Rank::Plausible });
    }
    let code = CODES.iter().position(|code| header.has_any(&[code]));
    let among = |things: &[&str]| {
        things.iter().position(|thing| {
            header.has_any(&[thing]) || header.lowercase.strip_prefix(thing) == Some("id")
        })
    };
    let mover = among(&MOVERS).map(|index| Rank::Identifier(CODES.len() + index));
    let mover = mover.or(among(&CARRIED).map(Rank::Carried));
    let is_flag = texts
        .clone()
        .all(|text| ["true", "false", "yes", "no"].iter().any(|it| it.eq_ignore_ascii_case(text)));
    Some(match (likeness, code, mover) {
        (Some(Likeness::Exact(index @ (0 | 1 | 3))), ..) => Rank::Usual(index),
        (Some(Likeness::Exact(2)), ..) => Rank::Name,
        (_, Some(code), _) => Rank::Identifier(code),
        (_, _, Some(rank)) if is_called_id => rank,
        (Some(likeness), ..) => Rank::Named(likeness),
        _ if is_flag || numbers.iter().flatten().any(has_fraction) => return None,
        (_, _, Some(_)) if header.words.len() == 1 => Rank::Plausible,
        _ => Rank::Unknown { is_numeric: numbers.is_some() },
    })
}

fn number(text: &str) -> Option<Fixed> {
    text.replacen(',', ".", 1).parse().ok()
}

fn has_fraction(number: &Fixed) -> bool {
    number.to_bits() as u32 != 0
}

/// Whether most legs point the way that the column says, in degrees clockwise from north. `numbers` are
/// its different values.
fn is_heading(column: usize, numbers: &[Fixed], survey: &Survey, is_globe: bool) -> bool {
    // A heading comes back to earlier values. Tracks follow one another, and are numbered from 0 or 1.
    let comes_back = survey.score(Some(column)).interleaved_legs > 0;
    if !comes_back && numbers.iter().all(|number| number.floor() <= numbers.len() as i128) {
        return false;
    }
    let aligned = if comes_back { ROUGHLY_ALIGNED } else { CLOSELY_ALIGNED };
    let mut balance = 0_i64;
    for leg in survey.legs(Some(column)).filter(|leg| leg.from != leg.to) {
        let heading = Angle::from_degrees(number(leg.id).unwrap_or_default());
        let DVec3 { x, y, z } = leg.from;
        let [east, north] = match is_globe {
            true => [DVec3::new(-y, x, 0.0), DVec3::new(-x * z, -y * z, x * x + y * y)],
            false => [DVec3::X, DVec3::Y],
        };
        let along = |axis: DVec3| dot(leg.to - leg.from, axis) / length(axis);
        let ahead = along(east) * heading.sin().to_f64() + along(north) * heading.cos().to_f64();
        balance += if ahead > aligned * leg.length() { 1 } else { -1 };
    }
    balance >= 0
}
