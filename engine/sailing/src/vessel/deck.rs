//! A vessel's deck: an instance of part of the static map, which moves with the vessel.

use farwater_core::Error;
use farwater_core::math::{Fixed, Vector};
use farwater_core::sim::Id;
use farwater_core::space::Pivot;
use serde::{Deserialize, Serialize};

use crate::Level;
use crate::map::check_tile;
use crate::tile::check_size;

/// The world aboard a vessel: an instance of some zones of the static map, with all four levels. Its
/// coordinates start at its south-west corner.
///
/// It holds no tiles: all decks read the map and its locs, and each has only its own
/// [`Loc`](crate::Loc)s on top.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Deck {
    from: [i128; 2],
    zones: [u8; 2],
    #[serde(default)]
    pivot: Vector,
    #[serde(default)]
    level: Level,
    #[serde(default)]
    helm: Option<[u8; 2]>,
}

impl Deck {
    /// The most zones along each axis.
    pub const MAX_ZONES: u8 = 16;

    /// `zones` zones of 8 × 8 tiles east and north, with the zone `from` in the south-west.
    pub fn new(from: [i128; 2], zones: [u8; 2]) -> Result<Self, Error> {
        let deck = Self { from, zones, pivot: Vector::ZERO, level: Level::GROUND, helm: None };
        deck.check().map(|()| deck)
    }

    /// Returns this deck turning about a point that is up to 128 tiles east and north of its centre.
    pub fn with_pivot(self, pivot: Vector) -> Result<Self, Error> {
        let deck = Self { pivot, ..self };
        deck.check().map(|()| deck)
    }

    /// Returns this deck with another main level.
    #[must_use]
    pub fn with_level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Returns this deck with a helm: players steer only from this tile of its main level.
    pub fn with_helm(self, tile: [u8; 2]) -> Result<Self, Error> {
        let deck = Self { helm: Some(tile), ..self };
        deck.check().map(|()| deck)
    }

    /// The tile that players steer from. Without one, any will do.
    pub fn helm(&self) -> Option<[u8; 2]> {
        self.helm
    }

    /// Its south-west zone on the static map.
    pub fn first_zone(&self) -> [i128; 2] {
        self.from
    }

    /// Its south-west tile on the static map.
    #[inline]
    pub(crate) fn first_tile(&self) -> [i128; 2] {
        [self.from[0] * 8, self.from[1] * 8]
    }

    /// How many zones it has east and north.
    pub fn zones(&self) -> [u8; 2] {
        self.zones
    }

    /// How many tiles it has east and north.
    #[inline]
    pub fn size(&self) -> [u8; 2] {
        [self.zones[0].saturating_mul(8), self.zones[1].saturating_mul(8)]
    }

    /// The point, measured from its centre, that is at the vessel's position.
    pub fn pivot(&self) -> Vector {
        self.pivot
    }

    /// Its main level: the one that is boarded, and seen from outside.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The south-west tile of a vessel's deck in instance space, where no two decks overlap. It
    /// follows from the id alone, so it holds for life and on any machine.
    pub fn base_of(vessel: Id) -> [i128; 2] {
        [vessel.to_bits() as u64, (vessel.to_bits() >> 64) as u64]
            .map(|half| i128::from(half) * 256)
    }

    pub(crate) fn frame_pivot(&self) -> Pivot {
        let axis = |zones: u8, by: Fixed| (i64::from(zones) << 34) + by.to_bits() as i64;
        Pivot::from_bits([axis(self.zones[0], self.pivot.x), axis(self.zones[1], self.pivot.y)])
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        check_tile(self.from.map(|zone| zone.saturating_mul(8))).map_err(|e| e.under("from"))?;
        let sizes = self.zones.into_iter().try_for_each(|zones| check_size(zones, Self::MAX_ZONES));
        sizes.map_err(|error| error.under("zones"))?;
        let Vector { x, y, z } = self.pivot;
        if x.abs().max(y.abs()) > Fixed::from_int(128) || z != Fixed::ZERO {
            return Err(Error::input("a pivot is up to 128 tiles along x and y").under("pivot"));
        } else if self.helm.is_some_and(|[x, y]| x >= self.size()[0] || y >= self.size()[1]) {
            return Err(Error::input("this tile is off the deck").under("helm"));
        }
        Ok(())
    }
}
