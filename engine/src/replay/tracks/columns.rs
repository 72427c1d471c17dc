//! Which column of a CSV file holds what.

use serde::Deserialize;

use crate::Error;

/// The key `columns`: headers that the user picks.
#[derive(Default, Deserialize)]
pub(super) struct Chosen {
    time: Option<String>,
    tick: Option<String>,
    id: Option<String>,
    x: Option<String>,
    y: Option<String>,
    z: Option<String>,
    latitude: Option<String>,
    longitude: Option<String>,
    elevation: Option<String>,
}

pub(super) struct Columns {
    pub(super) time: usize,
    pub(super) counts_ticks: bool,
    pub(super) id: Option<usize>,
    pub(super) is_globe: bool,
    /// x and y, or latitude and longitude.
    pub(super) across: [usize; 2],
    pub(super) up: Option<usize>,
}

struct Finder<'a> {
    headers: &'a [&'a str],
    taken: Vec<usize>,
}

impl Finder<'_> {
    /// The chosen header, or the one with a usual name, or the only one that contains such a
    /// name. The first usual name is the key in `columns`.
    fn find(&mut self, chosen: &Option<String>, usual: &[&str]) -> Result<Option<usize>, Error> {
        let found = match chosen {
            Some(chosen) => {
                let found = self.headers.iter().position(|header| header == chosen);
                let unknown = || Error::unknown("column", chosen, self.headers.iter().copied());
                Some(found.ok_or_else(unknown)?)
            }
            None => self.guess(usual)?,
        };
        self.taken.extend(found);
        Ok(found)
    }

    fn guess(&self, usual: &[&str]) -> Result<Option<usize>, Error> {
        let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<usize> {
            let free = (0..self.headers.len()).filter(|column| !self.taken.contains(column));
            free.filter(|&column| matches(&self.headers[column].to_lowercase())).collect()
        };
        let exact = usual.iter().map(|name| matching(&|header| header == *name));
        let as_word = matching(&|header| {
            header.split(|c: char| !c.is_alphanumeric()).any(|word| usual.contains(&word))
        });
        let inside = matching(&|h| usual.iter().any(|name| name.len() > 3 && h.contains(name)));
        // Short names turn up inside other words, as `id` does in `humidity`.
        let at_end = matching(&|h| usual.iter().any(|name| name.len() > 1 && h.ends_with(name)));
        match exact.chain([as_word, inside, at_end]).find(|found| !found.is_empty()).as_deref() {
            None => Ok(None),
            Some(&[only]) => Ok(Some(only)),
            Some(several) => {
                let (key, first, second) =
                    (usual[0], self.headers[several[0]], self.headers[several[1]]);
                Err(Error::input(format_args!(
                    "both {first:?} and {second:?} could be the {key}; \
                     pick one with `columns = {{ {key} = {first:?} }}`"
                )))
            }
        }
    }

    fn missing(&self, what: &str, key: &str) -> Error {
        let headers = crate::error::shorten(&self.headers.join(", ")).to_string();
        Error::input(format_args!(
            "no column holds {what} (the header is: {headers}); \
             name it with `columns = {{ {key} = \"…\" }}`"
        ))
    }
}

impl Columns {
    pub(super) fn find(headers: &[&str], chosen: &Chosen) -> Result<Self, Error> {
        let mut finder = Finder { headers, taken: Vec::new() };
        let has = |name: &str| headers.iter().any(|header| header.eq_ignore_ascii_case(name));

        let by_tick = chosen.tick.is_some() || chosen.time.is_none() && has("tick") && !has("time");
        let time = if by_tick {
            None
        } else {
            finder.find(&chosen.time, &["time", "timestamp", "datetime", "date", "seconds", "t"])?
        };
        let tick = if time.is_none() { finder.find(&chosen.tick, &["tick"])? } else { None };

        let is_flat = chosen.x.is_some() || chosen.y.is_some() || has("x") && has("y");
        let (mut latitude, mut longitude) = (None, None);
        if !is_flat || chosen.latitude.is_some() || chosen.longitude.is_some() {
            latitude = finder.find(&chosen.latitude, &["latitude", "lat"])?;
            longitude = finder.find(&chosen.longitude, &["longitude", "lon", "lng", "long"])?;
        }
        let is_globe = latitude.is_some() || longitude.is_some();
        let chosen_up = chosen.elevation.clone().or_else(|| chosen.z.clone());
        let (across, up) = if is_globe {
            let latitude = latitude.ok_or_else(|| finder.missing("the latitude", "latitude"))?;
            let longitude =
                longitude.ok_or_else(|| finder.missing("the longitude", "longitude"))?;
            let usual = ["elevation", "ele", "altitude", "alt", "z"];
            ([latitude, longitude], finder.find(&chosen_up, &usual)?)
        } else {
            let x = finder.find(&chosen.x, &["x"])?;
            let x = x.ok_or_else(|| finder.missing("x or the latitude", "x"))?;
            let y = finder.find(&chosen.y, &["y"])?.ok_or_else(|| finder.missing("y", "y"))?;
            ([x, y], finder.find(&chosen_up, &["z"])?)
        };
        Ok(Self {
            time: time.or(tick).ok_or_else(|| finder.missing("the time or the tick", "time"))?,
            counts_ticks: time.is_none(),
            id: finder.find(&chosen.id, &["id", "mmsi", "name", "entity", "track"])?,
            is_globe,
            across,
            up,
        })
    }

    /// The choice, as the key `columns` would write it.
    pub(super) fn describe(&self, headers: &[&str]) -> String {
        let time = if self.counts_ticks { "tick" } else { "time" };
        let [a, b, up] =
            if self.is_globe { ["latitude", "longitude", "elevation"] } else { ["x", "y", "z"] };
        let [first, second] = self.across.map(Some);
        let roles =
            [("id", self.id), (time, Some(self.time)), (a, first), (b, second), (up, self.up)];
        let roles = roles.map(|(role, column)| Some(format!("{role} = {:?}", headers[column?])));
        format!("columns = {{ {} }}", roles.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
