//! The section `streaming`.

use bevy_ecs::prelude::*;
use serde::Deserialize;

use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Period};
use crate::sim::Setup;
use crate::stream::Observer;

/// Keeps every product of a prediction within 256 bits.
const MAX_LOOKAHEAD_SECONDS: i64 = 3600;

/// The section `streaming`: how near an observer areas load and unload, and how fast.
#[derive(Resource, Clone, Deserialize)]
#[serde(default)]
pub(in crate::stream) struct AreaSettings {
    load_radius: Fixed,
    unload_radius: Fixed,
    pub(super) lookahead: Lookahead,
    pub(super) interval: Period,
    pub(super) max_concurrent_loads: u64,
    pub(super) load_ticks: u32,
}

/// How far ahead in time an observer's position is predicted. `None` stands for zero.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Lookahead(pub(super) Option<Period>);

impl TryFrom<String> for Lookahead {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        if ["0s", "0ms"].contains(&text.as_str()) {
            return Ok(Self(None));
        }
        let period: Period = text.parse().map_err(Error::input)?;
        if period.to_seconds() > Fixed::from_int(MAX_LOOKAHEAD_SECONDS) {
            return Err(Error::input("this must be at most an hour"));
        }
        Ok(Self(Some(period)))
    }
}

impl Default for AreaSettings {
    fn default() -> Self {
        Self {
            load_radius: Fixed::from_int(500),
            unload_radius: Fixed::from_int(800),
            lookahead: Lookahead(Some(Period::from_millis(3000))),
            interval: Period::from_millis(250),
            max_concurrent_loads: 2,
            load_ticks: 1,
        }
    }
}

/// The distance from an observer within which an area loads, and that beyond which it unloads.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::stream) struct AreaRadii {
    pub(super) load: Fixed,
    pub(super) unload: Fixed,
}

impl AreaRadii {
    pub(in crate::stream) fn check(self) -> Result<(), Error> {
        not_negative(self.load, "load_radius")?;
        Error::require(self.unload > self.load, "unload_radius", || {
            format!("this is {}, and must be more than `load_radius`, {}", self.unload, self.load)
        })
    }
}

impl AreaSettings {
    pub(in crate::stream) fn radii_of(&self, observer: &Observer) -> AreaRadii {
        let unload = self.unload_radius;
        let Some(load) = observer.load_radius else {
            return AreaRadii {
                load: self.load_radius,
                unload: observer.unload_radius.unwrap_or(unload),
            };
        };
        let kept = load.checked_add(unload - self.load_radius).unwrap_or(Fixed::MAX);
        AreaRadii { load, unload: observer.unload_radius.unwrap_or(kept) }
    }
}

pub(super) fn load(settings: AreaSettings, setup: &mut Setup) -> Result<(), Error> {
    settings.radii_of(&Observer::default()).check()?;
    let at_least_one = || "this must be at least 1".into();
    Error::require(settings.load_ticks >= 1, "load_ticks", at_least_one)?;
    Error::require(settings.max_concurrent_loads >= 1, "max_concurrent_loads", at_least_one)?;
    setup.insert_resource(super::index::AreaIndex::new(&settings));
    setup.insert_resource(settings);
    Ok(())
}
