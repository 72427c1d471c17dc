//! Working out from a file's rows what its header does not say.

use csv::StringRecord;
use foldhash::HashMap;

use super::Table;
use super::columns::{PlaceColumns, TimeColumns};
use super::dialect::CommaClues;
use super::identity::{self, Choice};
use super::layout::{Layout, cell};
use super::survey::{Leg, Survey};
use crate::Error;
use crate::math::Fixed;
use crate::replay::tracks::log::BELIEVABLE_SPEED;
use crate::replay::tracks::place::Place;
use crate::replay::tracks::source::Source;
use crate::replay::tracks::time::{self, NumberFormat, SECOND, TimeClues, TimeFormat};

/// Nothing on the Earth or in orbit round it goes so fast, in metres a second.
const IMPOSSIBLE_SPEED: f64 = 20_000.0;
/// How far the lengths in x and y may be from those in degrees, and still be metres.
const SCALE_TOLERANCE: f64 = 0.05;
/// The longest leg of an untimed track in degrees, in metres.
const LONGEST_UNTIMED_LEG: f64 = 200_000.0;
/// A logger can write several fixes under one time, but not this many metres apart.
const APART: f64 = 1000.0;

/// The result of inference: how to read a file's rows, and which column is the id.
pub(super) struct Inferred {
    pub(super) layout: Layout,
    pub(super) id: Option<usize>,
    /// Set if the file could as well be read in another way, to the error that says so.
    pub(super) ambiguity: Option<Error>,
}

/// One candidate layout, with a sample of the rows read under it and the id that this suggests.
struct Trial {
    layout: Layout,
    survey: Survey,
    choice: Choice,
}

/// The working state while the layout of one file is inferred.
struct Inference<'a> {
    table: &'a Table<'a>,
    source: &'a Source,
    rows: usize,
    clues: TimeClues,
    ambiguity: Option<Error>,
}

pub(super) fn infer(table: &Table, source: &Source) -> Result<Inferred, Error> {
    let mut inference =
        Inference { table, source, rows: 0, clues: TimeClues::default(), ambiguity: None };
    let mut layout = Layout {
        columns: table.columns.clone(),
        width: table.headers.len(),
        has_decimal_commas: inference.has_decimal_commas()?,
        is_nmea: false,
        times: TimeFormat::default(),
    };
    layout.is_nmea = is_nmea(&layout, &table.preview);
    layout.times = inference.time_format(&layout)?;

    let trial = inference.try_layout(layout)?;
    let trial = inference.prefer_degrees(trial)?;
    let trial = inference.prefer_serials(trial)?;
    inference.check_clocks(&trial.layout);
    inference.check_is_one_mover(&trial);
    let Choice { mut id, by_header } = trial.choice;
    if let Some(namer) = by_header
        && namer != id
        && inference.group_alike(&trial.layout, [id, namer])?
    {
        id = namer;
    }
    Ok(Inferred { layout: trial.layout, id, ambiguity: inference.ambiguity })
}

/// Beside hemispheres, numbers that are too great or too long for degrees are degrees and minutes.
fn is_nmea(layout: &Layout, preview: &[StringRecord]) -> bool {
    let PlaceColumns { across, hemispheres, .. } = layout.columns.place;
    let is_too_great = |row: &&StringRecord| {
        across.into_iter().zip([90, 360]).any(|(column, limit)| {
            let text = layout.number(row, column);
            let is_padded = text.find('.').is_some_and(|digits| digits >= 4);
            text.parse().is_ok_and(|it: Fixed| is_padded || it > Fixed::from_int(limit))
        })
    };
    let has_place = |row: &&StringRecord| !cell(row, across[0]).is_empty();
    hemispheres.iter().all(Option::is_some)
        && preview.iter().filter(is_too_great).count() * 2
            > preview.iter().filter(has_place).count()
}

impl Inference<'_> {
    /// Records that the file is ambiguous. The first cause is kept.
    fn doubt(&mut self, cause: impl std::fmt::Display) {
        let line = self.table.dialect.header_line.into();
        self.ambiguity.get_or_insert_with(|| Error::input(cause).at(Some(line), None));
    }

    fn has_decimal_commas(&self) -> Result<bool, Error> {
        if let Some(given) = self.source.decimal_comma {
            return Ok(given);
        }
        if !self.table.dialect.may_have_commas_in_fields() {
            return Ok(false);
        }
        let place = self.table.columns.place;
        let time = match self.table.columns.time {
            TimeColumns::Untimed => None,
            TimeColumns::Tick(time) | TimeColumns::Time { time, .. } => Some(time),
        };
        let mut clues = CommaClues::default();
        self.table.each_row(|row, line| {
            let numbers = place.across.into_iter().chain(place.up).chain(time);
            numbers.for_each(|column| clues.see(cell(row, column), line));
            Ok(())
        })?;
        clues.is_decimal(place.is_globe)
    }

    fn time_header_words(&self) -> &[String] {
        match self.table.columns.time {
            TimeColumns::Time { time, .. } => &self.table.headers[time].words,
            _ => &[],
        }
    }

    /// Infers how the file writes its times, and counts the rows on the way.
    fn time_format(&mut self, layout: &Layout) -> Result<TimeFormat, Error> {
        self.table.each_row(|row, _| {
            self.rows += 1;
            if let Some((time, date)) = layout.time_texts(row) {
                self.clues.see(&time, date.as_deref());
            }
            Ok(())
        })?;
        let guessed = self.clues.number_format(self.time_header_words());
        let numbers = self.source.time_format.unwrap_or(guessed);
        let counts_from_midnight = self.clues.count_from_midnight(numbers);
        let is_undated = self.clues.are_clocks(numbers);
        let uses_dates = counts_from_midnight || is_undated || !self.clues.are_numbers();
        let order = self.source.date_order.or_else(|| self.clues.date_order());
        if order.is_none() && uses_dates {
            self.doubt(
                "the dates do not show whether the day or the month comes first; \
                 set `date_order` to \"dmy\" or \"mdy\"",
            );
        }
        Ok(TimeFormat {
            order: order.unwrap_or_default(),
            numbers,
            counts_from_midnight,
            is_undated,
        })
    }

    fn try_layout(&self, layout: Layout) -> Result<Trial, Error> {
        let columns = &layout.columns;
        let candidates = columns.id.map_or_else(|| columns.free.clone(), |id| vec![id]);
        let has_seconds = matches!(columns.time, TimeColumns::Time { .. });
        let mut survey = Survey::new(self.rows, &candidates, has_seconds);
        let mut index = 0;
        self.table.each_row(|row, _| {
            if survey.wants(index)
                && let Ok((moment, place)) = layout.read(row)
                && (moment.is_some() || self.source.speed.is_some())
            {
                survey.add(row, moment.map(time::Moment::nanoseconds), place);
            }
            index += 1;
            Ok(())
        })?;
        let survey = survey.finish();
        let choice = match columns.id {
            Some(id) => Choice { id: Some(id), by_header: None },
            None => {
                identity::choose(&self.table.headers, &candidates, &survey, columns.place.is_globe)
            }
        };
        Ok(Trial { layout, survey, choice })
    }

    /// Switches from x and y to degrees if x and y are degrees themselves, or are not to scale.
    fn prefer_degrees(&mut self, flat: Trial) -> Result<Trial, Error> {
        if flat.layout.columns.place.is_globe || self.source.columns.has_coordinates() {
            return Ok(flat);
        }
        if let Some(place) = flat.layout.columns.other_place {
            let mut layout = flat.layout.clone();
            layout.columns.place = place;
            let globe = self.try_layout(layout)?;
            let score = globe.survey.score(globe.choice.id);
            // Degrees that most rows lack, never change or leap about cannot stand in for x and y.
            let has_degrees = score.rows * 2 > flat.survey.score(None).rows
                && score.length > 0.0
                && score.wild_legs * 2 <= score.legs;
            if has_degrees {
                return Ok(if self.is_to_scale(&flat, &globe) { flat } else { globe });
            }
        }
        self.try_x_and_y_as_degrees(flat)
    }

    fn is_to_scale(&self, flat: &Trial, globe: &Trial) -> bool {
        let lengths = [flat, globe].map(|it| it.survey.score(globe.choice.id).length);
        let reaches = [flat, globe].map(|it| it.survey.reach());
        let [on_plane, on_globe] = reaches;
        // Degrees that are rounded make a path longer, but move its far end by only their last digit.
        let last_digit = (0..self.decimals(&globe.layout)).fold(111_000.0, |step, _| step / 10.0);
        let rounding = f64::min(last_digit, on_plane);
        (lengths[0] - lengths[1]).abs() <= SCALE_TOLERANCE * lengths[1]
            || (on_plane - on_globe).abs() <= SCALE_TOLERANCE * on_globe + rounding
    }

    /// The most decimals of a coordinate.
    fn decimals(&self, layout: &Layout) -> usize {
        let across = layout.columns.place.across;
        let cells =
            self.table.preview.iter().flat_map(|row| across.map(|it| layout.number(row, it)));
        cells.map(|cell| time::decimals(&cell)).max().unwrap_or(0)
    }

    /// The greatest sizes of x and of y.
    fn extent(&self, flat: &Layout) -> [Fixed; 2] {
        let places = self.table.preview.iter().filter_map(|row| match flat.read(row) {
            Ok((_, Place::Flat(across))) => Some(across.map(Fixed::abs)),
            _ => None,
        });
        places.fold([Fixed::ZERO; 2], |[x, y], next| [x.max(next[0]), y.max(next[1])])
    }

    /// Takes x and y for degrees if they then give believable speeds, and the file looks like a GIS export
    /// in two ways: it has calendar times, and it writes coordinates as such an export does.
    fn try_x_and_y_as_degrees(&mut self, flat: Trial) -> Result<Trial, Error> {
        let [x, y] = self.extent(&flat.layout);
        let names = flat.layout.columns.place.across.map(|it| self.table.headers[it].text.as_str());
        let decimals = self.decimals(&flat.layout);
        let has_capitals = names == ["X", "Y"];
        let is_dated = flat.survey.latest_time().is_some_and(|time| time > 100_000_000 * SECOND);
        // Small worlds have whole numbers or start from zero, which as degrees is open sea.
        let is_like_a_place = decimals > 0 && x.max(y) > Fixed::from_int(1);
        let signs = match is_like_a_place {
            true => u8::from(is_dated) + u8::from(has_capitals || decimals >= 5),
            false => u8::from(is_dated && has_capitals),
        };
        let is_in_range = x <= Fixed::from_int(360) && y <= Fixed::from_int(90);
        if signs == 0 || !is_in_range || matches!(flat.layout.columns.time, TimeColumns::Tick(_)) {
            return Ok(flat);
        }
        let mut layout = flat.layout.clone();
        layout.columns.read_as_degrees(&self.table.headers);
        let globe = self.try_layout(layout)?;
        let score = globe.survey.score(globe.choice.id);
        let is_too_long =
            |leg: &Leg| leg.seconds.is_infinite() && leg.length() > LONGEST_UNTIMED_LEG;
        let wild_legs =
            score.wild_legs + globe.survey.legs(globe.choice.id).filter(is_too_long).count();
        // An export may have a few wrong fixes. A player who mostly stands still has a few fast legs too.
        let tolerated = if has_capitals && is_dated { score.legs / 3 } else { 0 };
        let is_one_mover_each = score.legs >= flat.survey.score(flat.choice.id).legs / 2;
        if score.length == 0.0 || wild_legs > tolerated || !is_one_mover_each {
            return Ok(flat);
        }
        if signs == 2 {
            return Ok(globe);
        }
        let [x, y] = names;
        self.doubt(format_args!(
            "{x:?} and {y:?} could be degrees, as they barely move; say which with \
             `columns = {{ longitude = {x:?}, latitude = {y:?} }}` or `columns = {{ x = {x:?}, y = {y:?} }}`"
        ));
        Ok(flat)
    }

    /// Takes numbers for a spreadsheet's days if nothing would go so fast in as many seconds.
    fn prefer_serials(&mut self, trial: Trial) -> Result<Trial, Error> {
        let Trial { layout, survey, choice } = &trial;
        let is_open = self.source.time_format.is_none()
            && layout.times.numbers == NumberFormat::Seconds
            && self.clues.may_be_serials(self.time_header_words());
        let speed = if is_open { survey.usual_speed(choice.id) } else { None };
        let Some(speed) = speed.filter(|speed| *speed > BELIEVABLE_SPEED as f64) else {
            return Ok(trial);
        };
        let is_globe = layout.columns.place.is_globe;
        if self.clues.have_seconds_of_days() || is_globe && speed > IMPOSSIBLE_SPEED {
            let times = TimeFormat { numbers: NumberFormat::Serial, ..TimeFormat::default() };
            return self.try_layout(Layout { times, ..trial.layout });
        }
        if is_globe && survey.legs(choice.id).all(|leg| leg.seconds <= 1.0) {
            self.doubt(
                "the times could be seconds or a spreadsheet's days; \
                 set `time_format` to \"seconds\" or \"serial\"",
            );
        }
        Ok(trial)
    }

    /// Flags times that could be seconds or `hhmmss`. Without degrees the file may be a game's log, so both
    /// are as likely.
    fn check_clocks(&mut self, layout: &Layout) {
        let is_guess =
            self.source.time_format.is_none() && layout.times.numbers == NumberFormat::Hhmmss;
        if is_guess
            && !layout.columns.place.is_globe
            && self.clues.could_be_seconds(self.time_header_words())
        {
            self.doubt(
                "the times could be seconds or clocks; set `time_format` to \"seconds\" or \"hhmmss\"",
            );
        }
    }

    /// Flags a file that has no id but seems to hold several movers. Of samples with one time only the last
    /// would be played, so the other movers would be lost.
    fn check_is_one_mover(&mut self, Trial { layout, survey, choice }: &Trial) {
        if choice.id.is_some() || !layout.columns.place.is_globe {
            return;
        }
        let clashes = survey.legs(None).filter(|leg| leg.seconds == 0.0 && leg.length() > APART);
        if clashes.count() * 5 > survey.legs(None).count() * 2 {
            self.doubt(
                "many rows have one time and places far apart, and no column tells their movers \
                 apart; name it with `columns = { id = \"…\" }`",
            );
        }
    }

    /// Whether two columns put the usable rows into the same tracks. No column gives one track.
    fn group_alike(&self, layout: &Layout, columns: [Option<usize>; 2]) -> Result<bool, Error> {
        let mut partners: [HashMap<String, String>; 2] = Default::default();
        let mut is_alike = true;
        self.table.each_row(|row, _| {
            let ids = columns.map(|column| column.map_or("", |it| cell(row, it)));
            if !is_alike || partners[0].get(ids[0]).is_some_and(|known| known == ids[1]) {
                return Ok(());
            }
            if layout.read(row).is_ok() {
                is_alike = partners[0].insert(ids[0].to_owned(), ids[1].to_owned()).is_none()
                    && partners[1].insert(ids[1].to_owned(), ids[0].to_owned()).is_none();
            }
            Ok(())
        })?;
        Ok(is_alike)
    }
}
