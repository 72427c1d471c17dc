//! The section `streaming`.

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Period};
use crate::sim::Setup;
use crate::stream::Observer;

/// Keeps every product of a prediction within 256 bits.
const MAX_LOOKAHEAD_SECONDS: i64 = 3600;

/// The section `streaming`: how near an observer areas load and unload, and how fast.
#[derive(Resource, Clone, PartialEq, Deserialize)]
#[serde(default)]
pub(in crate::stream) struct AreaSettings {
    load_radius: Fixed,
    unload_radius: Fixed,
    pub(super) lookahead: Lookahead,
    pub(super) interval: Period,
    pub(super) max_concurrent_loads: u64,
    pub(super) load_ticks: u32,
    /// Whether a command has changed `load_radius`, after observers were checked against the section's.
    #[serde(skip)]
    has_new_radius: bool,
}

/// How far ahead in time an observer's position is predicted. `None` stands for zero.
#[derive(Clone, Copy, PartialEq, Deserialize)]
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

/// New values for the section `streaming`, in a [`Configure`](crate::stream::Configure). A field that is
/// `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StreamingChange {
    /// Areas this near are wanted.
    pub load_radius: Option<Fixed>,
    /// Areas this near are kept. By default it stays as far beyond `load_radius` as it was.
    pub unload_radius: Option<Fixed>,
    /// How far ahead observers are predicted, from `"0s"` to an hour.
    pub lookahead: Option<String>,
    /// How often loads are decided.
    pub interval: Option<Period>,
    /// How many areas may be loading.
    pub max_concurrent_loads: Option<u64>,
    /// How long a load takes. Those under way keep their tick, and no later one ends before them.
    pub load_ticks: Option<u32>,
}

impl StreamingChange {
    /// This change on top of `earlier`, which have led to the settings `now`.
    pub(in crate::stream) fn after(&self, earlier: &Self, now: &AreaSettings) -> Self {
        let observer = Observer { load_radius: self.load_radius, ..Observer::default() };
        let with_margin = self.load_radius.map(|_| now.radii_of(&observer).unload);
        Self {
            load_radius: self.load_radius.or(earlier.load_radius),
            unload_radius: self.unload_radius.or(with_margin).or(earlier.unload_radius),
            lookahead: self.lookahead.clone().or_else(|| earlier.lookahead.clone()),
            interval: self.interval.or(earlier.interval),
            max_concurrent_loads: self.max_concurrent_loads.or(earlier.max_concurrent_loads),
            load_ticks: self.load_ticks.or(earlier.load_ticks),
        }
    }

    pub(in crate::stream) fn apply_to(&self, base: &AreaSettings) -> Result<AreaSettings, Error> {
        let lookahead = self.lookahead.clone().map_or(Ok(base.lookahead), Lookahead::try_from);
        let settings = AreaSettings {
            load_radius: self.load_radius.unwrap_or(base.load_radius),
            unload_radius: self.unload_radius.unwrap_or(base.unload_radius),
            lookahead: lookahead.map_err(|error| error.under("lookahead"))?,
            interval: self.interval.unwrap_or(base.interval),
            max_concurrent_loads: self.max_concurrent_loads.unwrap_or(base.max_concurrent_loads),
            load_ticks: self.load_ticks.unwrap_or(base.load_ticks),
            has_new_radius: self.load_radius.is_some(),
        };
        settings.check().map(|()| settings)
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
            has_new_radius: false,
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
    fn check(&self) -> Result<(), Error> {
        self.radii_of(&Observer::default()).check()?;
        let at_least_one = || "this must be at least 1".into();
        Error::require(self.load_ticks >= 1, "load_ticks", at_least_one)?;
        Error::require(self.max_concurrent_loads >= 1, "max_concurrent_loads", at_least_one)
    }

    pub(in crate::stream) fn radii_of(&self, observer: &Observer) -> AreaRadii {
        let unload = self.unload_radius;
        let Some(load) = observer.load_radius else {
            return match observer.unload_radius {
                // An observer that was valid stays so: the radius that it takes from the section gives way.
                Some(unload) if self.has_new_radius && unload > Fixed::ZERO => {
                    AreaRadii { load: self.load_radius.min(unload - Fixed::STEP), unload }
                }
                own => AreaRadii { load: self.load_radius, unload: own.unwrap_or(unload) },
            };
        };
        let kept = load.checked_add(unload - self.load_radius).unwrap_or(Fixed::MAX);
        AreaRadii { load, unload: observer.unload_radius.unwrap_or(kept) }
    }
}

pub(super) fn load(settings: AreaSettings, setup: &mut Setup) -> Result<(), Error> {
    settings.check()?;
    replace_settings(setup.world_mut(), settings);
    Ok(())
}

/// Puts other settings in force.
pub(in crate::stream) fn replace_settings(world: &mut World, settings: AreaSettings) {
    // The index is laid out for queries of this radius.
    if settings.unload_radius != world.resource::<AreaSettings>().unload_radius {
        world.insert_resource(super::index::build(world.resource(), &settings));
    }
    world.insert_resource(settings);
}
