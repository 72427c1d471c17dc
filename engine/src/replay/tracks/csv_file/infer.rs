//! Working out from a file's rows what its header does not say.

use csv::StringRecord;
use foldhash::HashMap;

use super::Table;
use super::columns::{PlaceColumns, TimeColumns};
use super::dialect::CommaClues;
use super::identity::{self, Choice};
use super::layout::{Layout, cell};
use super::survey::Survey;
use crate::Error;
use crate::math::Fixed;
use crate::replay::tracks::Source;
use crate::replay::tracks::place::Place;
use crate::replay::tracks::time::{self, NumberFormat, SECOND, TimeClues, TimeFormat};

/// Nothing on the Earth or in orbit round it goes so fast, in metres a second.
const IMPOSSIBLE_SPEED: f64 = 20_000.0;
/// In units a second. It is 5 mm/s if they are metres, and faster than an airliner if they are degrees.
const CREEP: f64 = 0.005;
/// How far the lengths in x and y may be from those in degrees, and still be metres.
const SCALE_TOLERANCE: f64 = 0.05;
/// A logger can write several fixes under one time, but not this many metres apart.
const APART: f64 = 1000.0;

/// How a file is read.
pub(super) struct Inferred {
    pub(super) layout: Layout,
    pub(super) id: Option<usize>,
    /// Why it could as well be read in another way.
    pub(super) ambiguity: Option<Error>,
}

/// A layout, with what the rows look like under it.
struct Trial {
    layout: Layout,
    survey: Survey,
    choice: Choice,
}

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

/// Beside hemispheres, numbers that are too great for degrees are degrees and minutes.
fn is_nmea(layout: &Layout, preview: &[StringRecord]) -> bool {
    let PlaceColumns { across, hemispheres, .. } = layout.columns.place;
    let is_too_great = |row: &&StringRecord| {
        across.into_iter().zip([90, 360]).any(|(column, limit)| {
            layout.number(row, column).parse().is_ok_and(|it: Fixed| it > Fixed::from_int(limit))
        })
    };
    let has_place = |row: &&StringRecord| !cell(row, across[0]).is_empty();
    hemispheres.iter().all(Option::is_some)
        && preview.iter().filter(is_too_great).count() * 2
            > preview.iter().filter(has_place).count()
}

impl Inference<'_> {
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

    /// It also counts the rows.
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
        let is_untimed = matches!(columns.time, TimeColumns::Untimed);
        let mut survey = Survey::new(self.rows, &candidates, has_seconds);
        let mut index = 0;
        self.table.each_row(|row, line| {
            if survey.wants(index)
                && let Ok((moment, place)) = layout.read(row)
                && let Some(time) =
                    moment.map(time::Moment::nanoseconds).or(is_untimed.then_some(line.into()))
            {
                survey.add(row, time, place);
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

    /// Leaves x and y for degrees where they are degrees themselves, or not to scale.
    fn prefer_degrees(&mut self, flat: Trial) -> Result<Trial, Error> {
        if flat.layout.columns.place.is_globe || self.source.columns.has_coordinates() {
            return Ok(flat);
        }
        let mut layout = flat.layout.clone();
        if let Some(place) = layout.columns.other_place {
            layout.columns.place = place;
            let globe = self.try_layout(layout)?;
            let [on_plane, on_globe] = [&flat, &globe].map(|it| it.survey.score(globe.choice.id));
            let is_to_scale =
                (on_plane.length - on_globe.length).abs() <= SCALE_TOLERANCE * on_globe.length;
            // Degrees that most rows lack, or that never change, cannot stand in for x and y.
            let has_degrees = on_globe.rows * 2 > on_plane.rows && on_globe.length > 0.0;
            if has_degrees {
                return Ok(if is_to_scale { flat } else { globe });
            }
            layout = flat.layout.clone();
        }
        let signs = self.signs_of_degrees(&flat);
        if signs == 1 {
            let [x, y] = layout.columns.place.across.map(|it| &self.table.headers[it].text);
            self.doubt(format_args!(
                "{x:?} and {y:?} could be degrees, as they barely move; say which with \
                 `columns = {{ longitude = {x:?}, latitude = {y:?} }}` or `columns = {{ x = {x:?}, y = {y:?} }}`"
            ));
        }
        if signs < 2 {
            return Ok(flat);
        }
        layout.columns.read_as_degrees(&self.table.headers);
        self.try_layout(layout)
    }

    /// If x and y are in range for degrees and barely move as metres: in how many ways of two the
    /// file looks like a GIS export. It has calendar times, and it writes coordinates as one does.
    fn signs_of_degrees(&self, flat: &Trial) -> u8 {
        let Trial { layout, survey, choice } = flat;
        let places = self.table.preview.iter().filter_map(|row| match layout.read(row) {
            Ok((_, Place::Flat(across))) => Some(across.map(Fixed::abs)),
            _ => None,
        });
        let [x, y] = places.fold([Fixed::ZERO; 2], |[x, y], next| [x.max(next[0]), y.max(next[1])]);
        let is_in_range = x <= Fixed::from_int(360) && y <= Fixed::from_int(90);
        // Small worlds start from zero, which as degrees is open sea.
        let is_off_zero = x.max(y) > Fixed::from_int(1);
        let barely_moves = match layout.columns.time {
            TimeColumns::Tick(_) => false,
            TimeColumns::Untimed => survey.legs(choice.id).all(|leg| leg.length() < 0.1),
            TimeColumns::Time { .. } => survey.usual_speed(choice.id).is_some_and(|it| it < CREEP),
        };
        let across = layout.columns.place.across;
        let cells =
            self.table.preview.iter().flat_map(|row| across.map(|it| layout.number(row, it)));
        let decimals = cells.map(|cell| time::decimals(&cell)).max().unwrap_or(0);
        if !(is_in_range && is_off_zero && barely_moves && decimals > 0) {
            return 0;
        }
        let is_dated = survey.latest_time().is_some_and(|time| time > 100_000_000 * SECOND);
        let has_capitals = across.map(|it| self.table.headers[it].text.as_str()) == ["X", "Y"];
        u8::from(is_dated) + u8::from(has_capitals || decimals >= 5)
    }

    /// Takes numbers for a spreadsheet's days if nothing could go so fast in as many seconds.
    fn prefer_serials(&self, trial: Trial) -> Result<Trial, Error> {
        let Trial { layout, survey, choice } = &trial;
        let is_open = self.source.time_format.is_none()
            && layout.times.numbers == NumberFormat::Seconds
            && layout.columns.place.is_globe
            && self.clues.may_be_serials(self.time_header_words());
        if !is_open || survey.usual_speed(choice.id).is_none_or(|speed| speed < IMPOSSIBLE_SPEED) {
            return Ok(trial);
        }
        let times = TimeFormat { numbers: NumberFormat::Serial, ..TimeFormat::default() };
        self.try_layout(Layout { times, ..trial.layout })
    }

    /// Of samples with one time only the last would be played, so the other movers would be lost.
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
