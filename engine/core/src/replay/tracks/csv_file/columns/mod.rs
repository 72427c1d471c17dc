//! Which columns of a CSV file hold the time and the place.

mod time;

use csv::StringRecord;
use serde::Deserialize;

pub(super) use self::time::{DateColumns, TimeColumns};
use super::header::{Header, is_in_feet, likeliest};
use crate::Error;
use crate::replay::tracks::place::Axis;

const LATITUDE: [&str; 2] = ["latitude", "lat"];
const LONGITUDE: [&str; 4] = ["longitude", "lon", "lng", "long"];
const ELEVATION: [&str; 5] = ["elevation", "ele", "altitude", "alt", "z"];
/// A header with one of these is about a coordinate, and does not hold it.
const DERIVED: [&str; 19] = [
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
    "unit",
    "velocity",
];
/// What the header of a hemisphere is made of, as in `N/S` and `lat_dir`.
const HEMISPHERE_WORDS: [&str; 8] = ["n", "s", "e", "w", "ns", "ew", "hem", "hemisphere"];
/// A column with one of these may hold `N` and `S` that are no hemisphere.
const BEARING_WORDS: [&str; 5] = ["heading", "course", "bearing", "bound", "wind"];

/// The key `columns` of a `[[tracks]]` table: the headers that the user names, in place of the guessed
/// ones.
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

/// The indices of the columns that hold a sample's position.
#[derive(Clone, Copy)]
pub(super) struct PlaceColumns {
    pub(super) is_globe: bool,
    /// x and y, or latitude and longitude.
    pub(super) across: [usize; 2],
    /// The columns of `N` or `S` and of `E` or `W`, if the file has them.
    pub(super) hemispheres: [Option<usize>; 2],
    pub(super) up: Option<usize>,
}

/// The role of each column of a file, by index.
#[derive(Clone)]
pub(super) struct Columns {
    pub(super) time: TimeColumns,
    pub(super) place: PlaceColumns,
    /// The latitude and the longitude of a file that has x and y too.
    pub(super) other_place: Option<PlaceColumns>,
    /// The id column, if the user has named it.
    pub(super) id: Option<usize>,
    /// The columns that have no role yet, and so may be the id.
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
    /// `None` if the file has neither a latitude nor a longitude.
    fn globe(&mut self, chosen: &Chosen) -> Result<Option<PlaceColumns>, Error> {
        let latitude = self.find(&chosen.latitude, &LATITUDE)?;
        let longitude = self.find(&chosen.longitude, &LONGITUDE)?;
        if latitude.is_none() && longitude.is_none() {
            return Ok(None);
        }
        let latitude = latitude.ok_or_else(|| self.missing("the latitude", "latitude"))?;
        let longitude = longitude.ok_or_else(|| self.missing("the longitude", "longitude"))?;
        let hemispheres = self.hemisphere_pair().map_or_else(
            || {
                [
                    self.hemisphere(latitude, Axis::LATITUDE, &LATITUDE),
                    self.hemisphere(longitude, Axis::LONGITUDE, &LONGITUDE),
                ]
            },
            |pair| pair.map(Some),
        );
        self.free.retain(|free| !hemispheres.contains(&Some(*free)));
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

    /// The only column of `N` and `S` and the only one of `E` and `W`, whatever they are called.
    fn hemisphere_pair(&self) -> Option<[usize; 2]> {
        let only = |axis: Axis| {
            let mut found = self.free.iter().copied().filter(|&column| {
                !self.headers[column].has_any(&BEARING_WORDS)
                    && self.holds_mostly(column, |cell| axis.is_negative(cell).is_some())
            });
            found.next().filter(|_| found.next().is_none())
        };
        Some([only(Axis::LATITUDE)?, only(Axis::LONGITUDE)?])
    }

    /// A column of `N` and `S`, or of `E` and `W`, that is named for the coordinate or is next to it.
    fn hemisphere(&self, coordinate: usize, axis: Axis, names: &[&str]) -> Option<usize> {
        let is_hemisphere = |&column: &usize| {
            let header = &self.headers[column];
            let is_named = header.likeness(names).is_some() || header.has_any(&HEMISPHERE_WORDS);
            let is_bearing =
                header.has_any(&BEARING_WORDS) || header.has_any(&["dir", "direction"]);
            let is_beside = column.abs_diff(coordinate) == 1 && !is_bearing;
            (is_named || is_beside)
                && self.holds_mostly(column, |cell| axis.is_negative(cell).is_some())
        };
        self.free.iter().copied().find(is_hemisphere)
    }

    /// Picks the elevation column. Of an aircraft's two altitudes, the barometric one is the less exact.
    fn take_up(&mut self, chosen: &Chosen, names: &[&str]) -> Result<Option<usize>, Error> {
        let chosen = chosen.elevation.clone().or_else(|| chosen.z.clone());
        if chosen.is_some() {
            return self.take_chosen(&chosen);
        }
        let mut found = self.guess(names);
        self.prefer(&mut found, |header| !header.lowercase.contains("baro"));
        self.prefer(&mut found, |header| !is_in_feet(header));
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

    /// A column's cells in the preview, without the empty ones.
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
