//! How space is cut into sectors.

use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::generator::Generators;
use crate::Error;
use crate::math::{Fixed, Position, Vector};
use crate::stream::LoadLimits;

/// A sector's place in the grid: a position in the root, divided by the size and rounded down.
pub type SectorCoord = [i128; 3];

/// A resource with the settings of the section `sectors`. It exists if that was given.
#[derive(Resource, Clone)]
pub struct SectorGrid {
    pub(super) size: Fixed,
    pub(super) load_radius: u32,
    pub(super) unload_radius: u32,
    pub(super) limits: LoadLimits,
    pub(super) generators: Arc<Generators>,
    /// The corner of the sector [0, 0, 0]. Only the check `shift` moves it.
    pub(super) zero: Position,
}

impl SectorGrid {
    /// The edge of a sector.
    pub fn size(&self) -> Fixed {
        self.size
    }

    /// The sector that holds `position`.
    pub fn sector_at(&self, position: Position) -> SectorCoord {
        let zero = self.zero.to_bits();
        let position = position.to_bits();
        [0, 1, 2]
            .map(|axis| position[axis].saturating_sub(zero[axis]).div_euclid(self.size.to_bits()))
    }

    /// A sector's lowest corner. `None` if any of the sector is beyond the range, and it then never loads.
    pub fn corner(&self, at: SectorCoord) -> Option<Position> {
        let [x, y, z] = at.map(|at| Fixed::from_bits(at.checked_mul(self.size.to_bits())?));
        let corner = self.zero.checked_add(Vector::new(x?, y?, z?))?;
        corner.checked_add(Vector::new(self.size, self.size, self.size)).map(|_| corner)
    }
}

pub(super) fn move_by(world: &mut World, shift: Vector) -> Result<(), Error> {
    if let Some(mut grid) = world.get_resource_mut::<SectorGrid>() {
        grid.zero += shift;
    }
    Ok(())
}
