//! Which column says who moves. Headers put the candidates in order, and the data judges them: a
//! true id gives tracks of several samples at believable speeds.

use glam::DVec3;

use super::header::{Header, Likeness, likeliest};
use super::survey::{Score, Survey, dot, length};
use crate::math::{Angle, Fixed};

const USUAL: [&str; 5] = ["id", "mmsi", "name", "entity", "track"];
/// Registers that give each animal, ship, aircraft or storm a code of its own.
const CODES: [&str; 6] = ["mmsi", "ssvid", "icao24", "icao", "hex", "sid"];
/// Things that move, and then things that they carry or leave.
const MOVERS: [&str; 22] = [
    "individual",
    "animal",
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
    "device",
    "unit",
    "tag",
    "imo",
    "callsign",
    "flight",
    "track",
];
const ID_WORDS: [&str; 6] = ["id", "identifier", "fid", "uid", "number", "no"];
/// A header with one of these is about a part of a track or about one sample, even if it has `id`.
const NOT_MOVERS: [&str; 32] = [
    "seg",
    "segment",
    "leg",
    "lap",
    "point",
    "stop",
    "station",
    "port",
    "zone",
    "grid",
    "location",
    "place",
    "type",
    "class",
    "status",
    "state",
    "mode",
    "source",
    "sensor",
    "flag",
    "valid",
    "visible",
    "outlier",
    "fix",
    "quality",
    "sat",
    "satellites",
    "speed",
    "course",
    "heading",
    "accuracy",
    "error",
];
/// The cosine of 30°.
const ALIGNED: f64 = 0.866;

/// How readily a column is taken for the id, from the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// `id`, `mmsi` or `entity`.
    Usual(usize),
    /// Such as `icao24` or `vehicle_id`.
    Identifier(usize),
    /// Such as `name` or `trip_id`.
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

#[derive(Clone, Copy)]
struct Candidate {
    column: Option<usize>,
    rank: Rank,
    score: Score,
    /// Whether its header rules out that it numbers the rows.
    is_trusted: bool,
}

impl Candidate {
    fn faults(&self) -> usize {
        self.score.wild_legs + self.score.unnamed
    }

    /// Real logs have some wrong samples under any id.
    fn is_mostly_sound(&self) -> bool {
        self.faults() * 10 <= self.score.rows
    }

    fn gives_tracks(&self) -> bool {
        let Score { rows, unnamed, alone, .. } = self.score;
        unnamed * 2 <= rows && (alone * 2 <= rows || self.is_trusted)
    }

    /// Whether the data shows that `other` mixes up tracks that this tells apart.
    fn improves_on(&self, other: &Self) -> bool {
        let is_tolerated = other.rank < Rank::Nothing || self.rank == Rank::Unlikely;
        let mends_faults = !(is_tolerated && other.is_mostly_sound())
            && self.faults() * 4 < other.faults()
            && self.score.length < other.score.length;
        // Neighbours that report in turn make a zigzag, though each leg of it is believable.
        let mends_zigzag = self.score.interleaved_legs * 2 >= self.score.rows
            && self.faults() <= other.faults()
            && self.score.length > 0.0
            && self.score.length * 4.0 < other.score.length;
        mends_faults || mends_zigzag
    }
}

/// The id of a file, and the column whose header is likeliest for one.
pub(super) struct Choice {
    pub(super) id: Option<usize>,
    /// If it groups the rows as `id` does, it names the tracks. `Some(None)` is a file in which no
    /// header has a usual name, whose one track is named after the file.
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
        let is_trusted = matches!(rank, Rank::Usual(1..) | Rank::Identifier(_));
        Some(Candidate {
            column: Some(column),
            rank,
            score: survey.score(Some(column)),
            is_trusted,
        })
    });
    let nothing = Candidate {
        column: None,
        rank: Rank::Nothing,
        score: survey.score(None),
        is_trusted: true,
    };
    let mut candidates = Vec::from_iter(ranked.chain([nothing]));
    candidates.sort_by_key(|candidate| candidate.rank);

    let usable = candidates.iter().copied().filter(Candidate::gives_tracks);
    let best = usable.reduce(|best, next| if next.improves_on(&best) { next } else { best });
    let mut best = best.unwrap_or(nothing);
    if best.column.is_none() && !best.is_mostly_sound() {
        // The file has about one sample of each mover.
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
    if header.has_any(&NOT_MOVERS) {
        return likeness.map(|_| Rank::Unlikely);
    }
    if let Some(numbers) = &numbers
        && header.lowercase.contains("track")
        && !is_called_id
        && numbers.iter().all(|number| (Fixed::ZERO..=Fixed::from_int(360)).contains(number))
    {
        // Tracks are numbered from 0 or 1.
        let is_count = numbers.iter().all(|number| number.floor() <= numbers.len() as i128);
        let is_heading =
            numbers.iter().any(has_fraction) || !is_count && is_heading(column, survey, is_globe);
        return Some(if is_heading { Rank::Unlikely } else { Rank::Plausible });
    }
    let code = CODES.iter().position(|code| header.has_any(&[code]));
    let mover = MOVERS.iter().position(|mover| {
        header.has_any(&[mover]) || header.lowercase.strip_prefix(mover) == Some("id")
    });
    let is_flag = texts
        .clone()
        .all(|text| ["true", "false", "yes", "no"].iter().any(|it| it.eq_ignore_ascii_case(text)));
    Some(match (likeness, code, mover) {
        (Some(Likeness::Exact(index @ (0 | 1 | 3))), ..) => Rank::Usual(index),
        (_, Some(code), _) => Rank::Identifier(code),
        (_, _, Some(mover)) if is_called_id => Rank::Identifier(CODES.len() + mover),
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

/// Whether most legs point the way that the column says, in degrees clockwise from north.
fn is_heading(column: usize, survey: &Survey, is_globe: bool) -> bool {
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
        balance += if ahead > ALIGNED * leg.length() { 1 } else { -1 };
    }
    balance >= 0
}
