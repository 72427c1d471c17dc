//! Which columns of a CSV file hold the time and the place.

use csv::StringRecord;
use serde::Deserialize;

use super::header::{Header, likeliest};
use crate::Error;
use crate::replay::tracks::place::Axis;
use crate::replay::tracks::time::{has_date_and_clock, is_written_clock, is_written_date};

const TIME: [&str; 6] = ["time", "timestamp", "datetime", "date", "seconds", "t"];
/// Tried if no header has one of those.
const RARER_TIME: [&str; 3] = ["utc", "epoch", "ts"];
/// What the header of a time of day is made of, beside a column of dates.
const CLOCK_WORDS: [&str; 18] = [
    "time",
    "timestamp",
    "t",
    "clock",
    "hour",
    "seconds",
    "s",
    "utc",
    "gmt",
    "local",
    "gps",
    "of",
    "day",
    "hhmm",
    "hhmmss",
    "hh",
    "mm",
    "ss",
];
const UNIVERSAL: [&str; 2] = ["utc", "gmt"];
const LATITUDE: [&str; 2] = ["latitude", "lat"];
const LONGITUDE: [&str; 4] = ["longitude", "lon", "lng", "long"];
const ELEVATION: [&str; 5] = ["elevation", "ele", "altitude", "alt", "z"];
/// A header with one of these is about a coordinate, and does not hold it.
const DERIVED: [&str; 20] = [
    "acc",
    "accel",
    "acceleration",
    "accuracy",
    "azimuth",
    "dir",
    "err",
    "error",
    "gyro",
    "hem",
    "hemisphere",
    "mag",
    "rate",
    "ref",
    "sd",
    "snr",
    "speed",
    "std",
    "unit",
    "velocity",
];
/// What the header of a hemisphere is made of, as in `N/S` and `lat_dir`.
const HEMISPHERE_WORDS: [&str; 8] = ["n", "s", "e", "w", "ns", "ew", "hem", "hemisphere"];
/// A column with one of these may hold `N` and `S` that are no hemisphere.
const BEARING_WORDS: [&str; 7] =
    ["dir", "direction", "heading", "course", "bearing", "bound", "wind"];

/// The key `columns`: headers that the user picks.
#[derive(Default, Deserialize)]
pub(crate) struct Chosen {
    time: Option<String>,
    date: Option<String>,
    tick: Option<String>,
    id: Option<String>,
    x: Option<String>,
    y: Option<String>,
    z: Option<String>,
    latitude: Option<String>,
    longitude: Option<String>,
    elevation: Option<String>,
}

impl Chosen {
    /// Whether the user has said which kind of coordinates to read.
    pub(super) fn has_coordinates(&self) -> bool {
        [&self.x, &self.y, &self.latitude, &self.longitude].into_iter().any(Option::is_some)
    }
}

#[derive(Clone, Copy)]
pub(super) enum TimeColumns {
    Untimed,
    Tick(usize),
    Time {
        time: usize,
        /// For a time that has none.
        date: Option<DateColumns>,
        /// `AM` or `PM`.
        half_day: Option<usize>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum DateColumns {
    Whole(usize),
    YearMonthDay([usize; 3]),
}

#[derive(Clone, Copy)]
pub(super) struct PlaceColumns {
    pub(super) is_globe: bool,
    /// x and y, or latitude and longitude.
    pub(super) across: [usize; 2],
    /// Of the latitude and of the longitude.
    pub(super) hemispheres: [Option<usize>; 2],
    pub(super) up: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Columns {
    pub(super) time: TimeColumns,
    pub(super) place: PlaceColumns,
    /// The latitude and the longitude of a file that has x and y too.
    pub(super) other_place: Option<PlaceColumns>,
    /// If the user has picked it.
    pub(super) id: Option<usize>,
    /// Those that hold none of the above.
    pub(super) free: Vec<usize>,
}

impl Columns {
    /// `preview` is the first rows. A file needs no times if its tracks have a speed.
    pub(super) fn find(
        headers: &[Header],
        preview: &[StringRecord],
        chosen: &Chosen,
        needs_time: bool,
    ) -> Result<Self, Error> {
        let mut finder = Finder { headers, preview, free: (0..headers.len()).collect() };
        let id = finder.take_chosen(&chosen.id)?;
        let time = finder.time(chosen)?;
        let is_chosen_globe = chosen.latitude.is_some() || chosen.longitude.is_some();
        let is_flat =
            chosen.x.is_some() || chosen.y.is_some() || finder.has("x") && finder.has("y");
        let mut other_place = None;
        let place = if is_flat && !is_chosen_globe {
            if !chosen.has_coordinates() {
                other_place = finder.clone().globe(chosen).ok().flatten();
            }
            finder.flat(chosen)?
        } else if let Some(globe) = finder.globe(chosen)? {
            globe
        } else {
            finder.flat(chosen)?
        };
        if needs_time && matches!(time, TimeColumns::Untimed) {
            return Err(finder.missing("the time or the tick", "time"));
        }
        Ok(Self { time, place, other_place, id, free: finder.free })
    }

    /// Takes x for the longitude and y for the latitude.
    pub(super) fn read_as_degrees(&mut self, headers: &[Header]) {
        let [x, y] = self.place.across;
        let free = self.free.iter().copied().filter(|&it| !headers[it].has_any(&DERIVED));
        let elevation = likeliest(headers, free, &ELEVATION).first().copied();
        let up = self.place.up.or(elevation);
        self.place = PlaceColumns { is_globe: true, across: [y, x], hemispheres: [None; 2], up };
    }

    /// The choice, as the key `columns` would write it.
    pub(super) fn describe(&self, id: Option<usize>, headers: &[Header]) -> String {
        let mut roles = vec![("id", id)];
        match self.time {
            TimeColumns::Untimed => {}
            TimeColumns::Tick(tick) => roles.push(("tick", Some(tick))),
            TimeColumns::Time { time, date, .. } => {
                if let Some(DateColumns::Whole(date)) = date {
                    roles.push(("date", Some(date)));
                }
                roles.push(("time", Some(time)));
            }
        }
        let PlaceColumns { is_globe, across: [first, second], up, .. } = self.place;
        let keys = if is_globe { ["latitude", "longitude", "elevation"] } else { ["x", "y", "z"] };
        roles.extend(keys.into_iter().zip([Some(first), Some(second), up]));
        let entry = |(role, column): (&str, Option<usize>)| {
            Some(format!("{role} = {:?}", headers[column?].text))
        };
        format!(
            "columns = {{ {} }}",
            Vec::from_iter(roles.into_iter().filter_map(entry)).join(", ")
        )
    }
}

/// Gives columns their roles, one after another.
#[derive(Clone)]
struct Finder<'a> {
    headers: &'a [Header],
    preview: &'a [StringRecord],
    free: Vec<usize>,
}

impl Finder<'_> {
    fn time(&mut self, chosen: &Chosen) -> Result<TimeColumns, Error> {
        let mut date = self.take_chosen(&chosen.date)?;
        let by_tick =
            chosen.tick.is_some() || chosen.time.is_none() && self.has("tick") && !self.has("time");
        let time = match self.take_chosen(&chosen.time)? {
            _ if by_tick => None,
            Some(time) => Some(time),
            None => self.guess_time()?,
        };
        let Some(mut time) = time.or_else(|| date.take()) else {
            let tick = self.find(&chosen.tick, &["tick"])?;
            return Ok(tick.map_or(TimeColumns::Untimed, TimeColumns::Tick));
        };
        if date.is_none() && !self.cells(time).any(has_date_and_clock) {
            if !is_date(&self.headers[time]) {
                date = self.take_partner(time, is_date);
            } else if chosen.time.is_none()
                && let Some(clock) = self.take_partner(time, |header| header.has_only(&CLOCK_WORDS))
            {
                date = Some(std::mem::replace(&mut time, clock));
            }
        }
        let date = date.map(DateColumns::Whole).or_else(|| self.take_unnamed_date(time));
        let is_half_day =
            |cell: &str| cell.eq_ignore_ascii_case("am") || cell.eq_ignore_ascii_case("pm");
        let half_day = Some(time + 1).filter(|&next| self.holds_mostly(next, is_half_day));
        Ok(TimeColumns::Time { time, date, half_day: self.take(half_day) })
    }

    /// For a column of clocks, the date under a header that does not say `date`, or in three columns.
    fn take_unnamed_date(&mut self, time: usize) -> Option<DateColumns> {
        let named = |names: &[&str]| {
            self.free.iter().copied().find(|&column| self.headers[column].has_only(names))
        };
        let parts = [named(&["year", "yyyy"]), named(&["month"]), named(&["day", "dd"])];
        if let [Some(year), Some(month), Some(day)] = parts
            && !self.cells(time).any(|cell| has_date_and_clock(cell) || is_written_date(cell))
        {
            parts.into_iter().for_each(|part| _ = self.take(part));
            return Some(DateColumns::YearMonthDay([year, month, day]));
        }
        if !self.holds_mostly(time, is_written_clock) {
            return None;
        }
        let dates = self.free.iter().copied().find(|&it| self.holds_mostly(it, is_written_date));
        self.take(dates).map(DateColumns::Whole)
    }

    fn guess_time(&mut self) -> Result<Option<usize>, Error> {
        let mut found = likeliest(self.headers, self.free.iter().copied(), &TIME);
        if found.is_empty() {
            let is_rarer = |&column: &usize| self.headers[column].has_any(&RARER_TIME);
            found = self.free.iter().copied().filter(is_rarer).collect();
        }
        self.prefer(&mut found, |header| !is_date(header));
        self.prefer(&mut found, |header| header.has_any(&UNIVERSAL));
        self.take_only(&found, "time")
    }

    /// The clock that goes with a date, or the reverse: the one whose header differs only in that,
    /// or else one that `is_partner` accepts.
    fn take_partner(
        &mut self,
        column: usize,
        is_partner: impl Fn(&Header) -> bool,
    ) -> Option<usize> {
        let rest = |header: &Header| {
            let mut words = header.words.clone();
            words.retain(|word| !matches!(word.as_str(), "date" | "time" | "d" | "t"));
            words
        };
        let own = &self.headers[column];
        let is_twin =
            |header: &Header| rest(header) == rest(own) && is_date(header) != is_date(own);
        let is_candidate =
            |header: &Header| !header.words.is_empty() && is_twin(header) || is_partner(header);
        let mut found = self.free.clone();
        found.retain(|&column| is_candidate(&self.headers[column]));
        self.prefer(&mut found, is_twin);
        self.take(found.first().copied())
    }

    /// `None` if the file has neither a latitude nor a longitude.
    fn globe(&mut self, chosen: &Chosen) -> Result<Option<PlaceColumns>, Error> {
        let latitude = self.find(&chosen.latitude, &LATITUDE)?;
        let longitude = self.find(&chosen.longitude, &LONGITUDE)?;
        if latitude.is_none() && longitude.is_none() {
            return Ok(None);
        }
        let latitude = latitude.ok_or_else(|| self.missing("the latitude", "latitude"))?;
        let longitude = longitude.ok_or_else(|| self.missing("the longitude", "longitude"))?;
        let hemispheres = [
            self.take_hemisphere(latitude, Axis::LATITUDE, &LATITUDE),
            self.take_hemisphere(longitude, Axis::LONGITUDE, &LONGITUDE),
        ];
        let up = self.take_up(chosen, &ELEVATION)?;
        Ok(Some(PlaceColumns { is_globe: true, across: [latitude, longitude], hemispheres, up }))
    }

    fn flat(&mut self, chosen: &Chosen) -> Result<PlaceColumns, Error> {
        let x =
            self.find(&chosen.x, &["x"])?.ok_or_else(|| self.missing("x or the latitude", "x"))?;
        let y = self.find(&chosen.y, &["y"])?.ok_or_else(|| self.missing("y", "y"))?;
        let up = self.take_up(chosen, &["z"])?;
        Ok(PlaceColumns { is_globe: false, across: [x, y], hemispheres: [None; 2], up })
    }

    /// A column of `N` and `S`, or of `E` and `W`, that is named for the coordinate or is next to it.
    fn take_hemisphere(&mut self, coordinate: usize, axis: Axis, names: &[&str]) -> Option<usize> {
        let is_hemisphere = |&column: &usize| {
            let header = &self.headers[column];
            let is_named = header.likeness(names).is_some() || header.has_any(&HEMISPHERE_WORDS);
            let is_beside = column.abs_diff(coordinate) == 1 && !header.has_any(&BEARING_WORDS);
            (is_named || is_beside)
                && self.holds_mostly(column, |cell| axis.is_negative(cell).is_some())
        };
        let found = self.free.iter().copied().find(is_hemisphere);
        self.take(found)
    }

    /// Of an aircraft's two altitudes, the one from its pressure is the less exact.
    fn take_up(&mut self, chosen: &Chosen, names: &[&str]) -> Result<Option<usize>, Error> {
        let chosen = chosen.elevation.clone().or_else(|| chosen.z.clone());
        if chosen.is_some() {
            return self.take_chosen(&chosen);
        }
        let mut found = self.guess(names);
        self.prefer(&mut found, |header| !header.lowercase.contains("baro"));
        self.prefer(&mut found, |header| !super::is_in_feet(header));
        self.take_only(&found, names[0])
    }

    /// The chosen header, or the only one that is likeliest by its name. The first name is the key
    /// in `columns`.
    fn find(&mut self, chosen: &Option<String>, names: &[&str]) -> Result<Option<usize>, Error> {
        if chosen.is_some() {
            return self.take_chosen(chosen);
        }
        self.take_only(&self.guess(names), names[0])
    }

    fn guess(&self, names: &[&str]) -> Vec<usize> {
        let free = self.free.iter().copied().filter(|&it| !self.headers[it].has_any(&DERIVED));
        likeliest(self.headers, free, names)
    }

    /// Keeps only the columns that `is_better` accepts, if there are any.
    fn prefer(&self, columns: &mut Vec<usize>, is_better: impl Fn(&Header) -> bool) {
        if columns.iter().any(|&column| is_better(&self.headers[column])) {
            columns.retain(|&column| is_better(&self.headers[column]));
        }
    }

    fn take_chosen(&mut self, chosen: &Option<String>) -> Result<Option<usize>, Error> {
        let Some(chosen) = chosen else { return Ok(None) };
        let mut known = self.headers.iter().map(|header| header.text.as_str());
        let unknown = Error::unknown("column", chosen, known.clone());
        let column = known.position(|header| header == chosen).ok_or(unknown)?;
        Ok(self.take(Some(column)))
    }

    fn take_only(&mut self, columns: &[usize], key: &str) -> Result<Option<usize>, Error> {
        if let [first, second, ..] = *columns {
            let [first, second] = [first, second].map(|column| &self.headers[column].text);
            return Err(Error::input(format_args!(
                "both {first:?} and {second:?} could be the {key}; \
                 pick one with `columns = {{ {key} = {first:?} }}`"
            )));
        }
        Ok(self.take(columns.first().copied()))
    }

    fn take(&mut self, column: Option<usize>) -> Option<usize> {
        self.free.retain(|free| Some(*free) != column);
        column
    }

    fn has(&self, name: &str) -> bool {
        self.headers.iter().any(|header| header.lowercase == name)
    }

    /// Those of the preview that are not empty.
    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.preview.iter().filter_map(move |row| row.get(column)).filter(|cell| !cell.is_empty())
    }

    /// Whether most of a column's cells are of one kind. A row of units under the header is not.
    fn holds_mostly(&self, column: usize, is_of_kind: impl Fn(&str) -> bool) -> bool {
        let of_kind = self.cells(column).filter(|cell| is_of_kind(cell)).count();
        of_kind * 2 > self.cells(column).count()
    }

    fn missing(&self, what: &str, key: &str) -> Error {
        let headers = Vec::from_iter(self.headers.iter().map(|header| header.text.as_str()));
        Error::input(format_args!(
            "no column holds {what} (the header is: {}); name it with `columns = {{ {key} = \"…\" }}`",
            crate::error::shorten(&headers.join(", "))
        ))
    }
}

/// GPSBabel calls it `utc_d`.
fn is_date(header: &Header) -> bool {
    let is_named = header.has_any(&["date"]) || header.lowercase == "utc_d";
    is_named && !header.has_any(&["time"])
}
