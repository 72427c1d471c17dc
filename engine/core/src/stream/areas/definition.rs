//! Areas and borders as they are written.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::settings::AreaRadii;
use crate::Error;
use crate::error::not_negative;
use crate::math::{Fixed, Position, Vector};
use crate::sim::Name;
use crate::space::Bounds;

/// A named box of the world that loads and unloads as a whole. It is an `[[area]]`, and the command
/// `add_area`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Area {
    /// A name that no other area has.
    pub name: Arc<str>,
    /// The centre of its box.
    #[serde(default)]
    pub position: Position,
    /// The edges of its box. The default is 1000 × 1000 × 100.
    #[serde(default = "default_size")]
    pub size: Vector,
    /// The path of a TOML file with its entities and assets.
    pub scene: Option<String>,
    /// The paths of assets, before those of the scene.
    #[serde(default)]
    pub assets: Vec<String>,
    /// Where its own coordinates start, if not at its centre. Its scene is written in them.
    pub local_origin: Option<Position>,
    /// It loads when an observer is this near, whatever the observer's radius.
    pub load_distance: Option<Fixed>,
    /// It stays loaded while an observer is this near. The default is 1.5 × `load_distance`.
    pub unload_distance: Option<Fixed>,
    /// An area of higher priority loads first, and wins where boxes overlap.
    #[serde(default)]
    pub priority: i64,
    /// Whether it is wanted and kept wherever the observers are.
    #[serde(default)]
    pub always_loaded: bool,
}

fn default_size() -> Vector {
    Vector::new(1000, 1000, 100)
}

impl Area {
    /// An area of the default size around `position`.
    pub fn new(name: &str, position: Position) -> Self {
        Self {
            name: name.into(),
            position,
            size: default_size(),
            scene: None,
            assets: Vec::new(),
            local_origin: None,
            load_distance: None,
            unload_distance: None,
            priority: 0,
            always_loaded: false,
        }
    }

    /// Where its own coordinates start: at `local_origin`, or else at its centre.
    pub fn origin(&self) -> Position {
        self.local_origin.unwrap_or(self.position)
    }

    /// Whether its box holds `position`. The low faces are in, and the high faces out.
    pub fn contains(&self, position: Position) -> bool {
        self.bounds().holds(position)
    }

    pub(crate) fn bounds(&self) -> Bounds {
        Bounds::around(self.position, self.size)
    }

    /// Its distances for an observer with these radii. What is wanted is always kept.
    pub(super) fn reach(&self, radii: AreaRadii) -> AreaRadii {
        let half_again = self.load_distance.map(|load| load.mul_ratio(3, 2).unwrap_or(Fixed::MAX));
        let unload = self.unload_distance.or(half_again).unwrap_or(radii.unload);
        AreaRadii { load: self.load_distance.unwrap_or(radii.load).min(unload), unload }
    }

    pub(super) fn check(&self, radii: AreaRadii) -> Result<(), Error> {
        Error::require(Name::is_valid(&self.name), "name", || {
            format!("a name has 1 to {} bytes and no control characters", Name::MAX_BYTES)
        })?;
        let is_solid =
            [self.size.x, self.size.y, self.size.z].iter().all(|edge| *edge > Fixed::ZERO);
        Error::require(is_solid, "size", || "each of the three edges must be above zero".into())?;
        let load = self.load_distance.unwrap_or(radii.load);
        not_negative(load, "load_distance")?;
        Error::require(
            self.unload_distance.is_none_or(|unload| unload >= load),
            "unload_distance",
            || format!("this must be at least the load distance, {load}"),
        )
    }
}

/// A zone between two areas in which an observer keeps both loaded. It is a `[[border]]`, and the command
/// `add_border`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Border {
    /// The names of two areas.
    pub between: [Arc<str>; 2],
    /// Both are wanted while an observer is within half of this of both. The default is 50.
    #[serde(default = "default_overlap")]
    pub overlap: Fixed,
}

fn default_overlap() -> Fixed {
    Fixed::from_int(50)
}

impl Border {
    /// A border between two areas.
    pub fn new(one: &str, other: &str, overlap: impl Into<Fixed>) -> Self {
        Self { between: [one.into(), other.into()], overlap: overlap.into() }
    }
}
