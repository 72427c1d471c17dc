//! The bits of a tile's collision flags. The bits for walls come from [`Side::wall`].

use super::Side;

/// An object stands on the tile.
pub const OBJECT: u32 = 0x100;
/// A decoration of the floor that nobody can walk on.
pub const FLOOR_DECORATION: u32 = 0x4_0000;
/// A floor that nobody can walk on. Water has it, and so has all that is beyond a deck.
pub const BLOCKED_FLOOR: u32 = 0x20_0000;
/// Any of these keeps actors off a tile.
pub const BLOCKED: u32 = OBJECT | FLOOR_DECORATION | BLOCKED_FLOOR;

/// Converts wall or object bits to the matching bits that block projectiles and sight.
pub const fn opaque(walls_or_object: u32) -> u32 {
    (walls_or_object & (WALLS | OBJECT)) << 9
}

pub(super) const WALLS: u32 = 0xff;

pub(super) const fn obstacle(walls_or_object: u32, blocks_sight: bool) -> u32 {
    if blocks_sight { walls_or_object | opaque(walls_or_object) } else { walls_or_object }
}

/// For each [`Side`], the flags of a tile that stop a step onto it in that direction.
pub(super) const STOPS: [u32; 8] = {
    let mut stops = [BLOCKED; 8];
    let mut index = 0;
    while index < 8 {
        let back = Side::ALL[index].opposite();
        stops[index] |= back.wall();
        if let Some([across, along]) = back.parts() {
            stops[index] |= across.wall() | along.wall();
        }
        index += 1;
    }
    stops
};
