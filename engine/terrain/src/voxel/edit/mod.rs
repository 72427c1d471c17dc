//! The commands that change cells, loaded or not.

mod batch;
mod model;
mod runs;
mod shared;
mod splice;
mod vox;

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::{Game, Payload, Refusal, Sent};
use serde::{Deserialize, Serialize};

use self::batch::{EditBatch, MAX_EDGE, too_large};
pub(super) use self::model::Models;
pub(super) use self::runs::{Edits, Run, key};
pub(super) use self::splice::RecentEdits;
use super::grid::Span;
use super::probes::is_opaque;
use super::view::Reader;
use super::{Cell, VoxelGrid};

/// The command `set_voxel`: sets one cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetVoxel {
    /// Any place in the cell.
    pub position: Position,
    /// What it becomes, as a scenario would write it.
    pub cell: Value,
}

/// The command `fill_box`: sets every cell of a box.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FillBox {
    /// Any place in the cell at one corner.
    pub from: Position,
    /// Any place in the cell at the opposite corner.
    pub to: Position,
    /// What the cells become.
    pub cell: Value,
}

/// The command `fill_sphere`. It sets the cells whose middles are in the sphere.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FillSphere {
    /// Its centre.
    pub position: Position,
    /// In units.
    pub radius: Fixed,
    /// What the cells become.
    pub cell: Value,
    /// Moves the centre up or down to the top of the highest opaque cell.
    #[serde(default)]
    pub on_surface: bool,
}

/// The command `stamp`: copies a `.vox` model into the grid. The model's empty cells leave the grid as it
/// is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stamp {
    /// Its name in `[voxels] models`.
    pub model: String,
    /// Any place in the cell at the lowest corner of its voxels, once it is turned.
    pub position: Position,
    /// Quarter turns, anticlockwise seen from above.
    #[serde(default)]
    pub turns: i8,
    /// Moves that corner up or down to the top of the highest opaque cell.
    #[serde(default)]
    pub on_surface: bool,
}

/// Serializes a cell for a command. If that fails, the command is refused when it is sent.
fn written(cell: impl Cell) -> Value {
    Value::of(&cell).unwrap_or_default()
}

impl SetVoxel {
    /// Sets the cell that holds `position`.
    pub fn new(position: Position, cell: impl Cell) -> Self {
        Self { position, cell: written(cell) }
    }
}

impl FillBox {
    /// Sets the cells from the one that holds `from` to the one that holds `to`.
    pub fn new(from: Position, to: Position, cell: impl Cell) -> Self {
        Self { from, to, cell: written(cell) }
    }

    fn span(&self, grid: &VoxelGrid) -> Result<Span, Error> {
        let way = grid.steps_between(self.from, self.to, MAX_EDGE).ok_or_else(too_large)?;
        let (from, within) = grid.locate(self.from);
        let to = [0, 1, 2]
            .map(|a| from[a] + (within[a] + way[a]).div_euclid(grid.cell.to_bits()) as i64);
        Ok(Span {
            low: [0, 1, 2].map(|a| from[a].min(to[a])),
            high: [0, 1, 2].map(|a| from[a].max(to[a])),
        })
    }
}

impl FillSphere {
    /// Sets the cells within `radius` of `position`.
    pub fn new(position: Position, radius: impl Into<Fixed>, cell: impl Cell) -> Self {
        Self { position, radius: radius.into(), cell: written(cell), on_surface: false }
    }

    /// How many cells the sphere reaches from the cell that holds its centre.
    fn reach(&self, grid: &VoxelGrid) -> Result<i64, Error> {
        let cells = (self.radius.to_bits() / grid.cell.to_bits()).min(MAX_EDGE.into()) as i64 + 1;
        if self.radius <= Fixed::ZERO || 2 * cells >= MAX_EDGE {
            let cause = format!("this is above zero, and under {} cells", MAX_EDGE / 2 - 1);
            return Err(Error::input(cause).under("radius"));
        }
        Ok(cells)
    }
}

impl Stamp {
    /// Puts a model, unturned, with its lowest corner at `position`.
    pub fn new(model: impl Into<String>, position: Position) -> Self {
        Self { model: model.into(), position, turns: 0, on_surface: false }
    }
}

fn bits_of(cell: &Value, world: &World) -> Result<u64, Error> {
    let kind = Reader::of(world)?.cache.source().read(cell);
    kind.map(|kind| kind.bits).map_err(|error| error.under("cell"))
}

fn settle(position: Position, on_surface: bool, reader: Reader) -> Result<Position, Error> {
    if !on_surface {
        return Ok(position);
    }
    let surface = reader.surface(position, &is_opaque)?;
    surface.map(|(top, _)| top).ok_or_else(|| Error::input("there is no surface there"))
}

fn fill_box(order: &FillBox, world: &mut World) -> Result<(), Refusal> {
    let grid = Reader::of(world)?.grid;
    let bits = bits_of(&order.cell, world)?;
    let span = order.span(grid)?;
    let mut batch = EditBatch::new(grid, span)?;
    span.rows().for_each(|[x, y, z]| batch.row(x..span.high[0] + 1, y, z, bits));
    shared::make_and_send(batch, world)
}

fn set_voxel(order: &SetVoxel, world: &mut World) -> Result<(), Refusal> {
    fill_box(&FillBox { from: order.position, to: order.position, cell: order.cell.clone() }, world)
}

fn fill_sphere(order: &FillSphere, world: &mut World) -> Result<(), Refusal> {
    let reader = Reader::of(world)?;
    let bits = bits_of(&order.cell, world)?;
    let (middle, within) = reader.grid.locate(settle(order.position, order.on_surface, reader)?);
    let span = Span::around(middle, [order.reach(reader.grid)?; 3]);
    let mut batch = EditBatch::new(reader.grid, span)?;
    // In half steps, from the centre to the middle of a cell.
    let edge = 2 * reader.grid.cell.to_bits();
    let radius = 2 * order.radius.to_bits();
    let away =
        |axis: usize, at: i64| i128::from(at - middle[axis]) * edge + edge / 2 - 2 * within[axis];
    for [_, y, z] in span.rows() {
        let Some(half) = (radius.pow(2) - away(1, y).pow(2) - away(2, z).pow(2)).checked_isqrt()
        else {
            continue;
        };
        let west = middle[0] - (half + away(0, middle[0])).div_euclid(edge) as i64;
        let east = middle[0] + (half - away(0, middle[0])).div_euclid(edge) as i64;
        batch.row(west..east + 1, y, z, bits);
    }
    shared::make_and_send(batch, world)
}

fn stamp(order: &Stamp, world: &mut World) -> Result<(), Refusal> {
    let reader = Reader::of(world)?;
    let low = reader.grid.cell_at(settle(order.position, order.on_surface, reader)?);
    let model = world.resource::<Models>().get(&order.model)?.turned(order.turns);
    let place = |at: [u16; 3]| [0, 1, 2].map(|axis| low[axis] + i64::from(at[axis]));
    let mut batch = EditBatch::new(reader.grid, Span { low, high: place(model.last) })?;
    for (at, bits) in model.cells {
        let [x, y, z] = place(at);
        batch.row(x..x + 1, y, z, bits);
    }
    shared::make_and_send(batch, world)
}

#[track_caller]
fn add_command<C: Payload>(
    game: &mut Game,
    name: &'static str,
    apply: fn(&C, &mut World) -> Result<(), Refusal>,
) {
    game.command(name, move |In(sent): In<Sent<C>>, world: &mut World| apply(&sent, world));
}

pub(super) fn feature(game: &mut Game) {
    game.after_commands(batch::write_edits).add(shared::feature);
    add_command(game, "set_voxel", set_voxel);
    game.validate(|order: &SetVoxel, world| bits_of(&order.cell, world).map(drop));
    add_command(game, "fill_box", fill_box);
    game.validate(|order: &FillBox, world| {
        bits_of(&order.cell, world)?;
        let grid = Reader::of(world)?.grid;
        let batch = order.span(grid).and_then(|span| EditBatch::new(grid, span));
        batch.map(drop).map_err(|error| error.under("to"))
    });
    add_command(game, "fill_sphere", fill_sphere);
    game.validate(|order: &FillSphere, world| {
        bits_of(&order.cell, world)?;
        order.reach(Reader::of(world)?.grid).map(drop)
    });
    add_command(game, "stamp", stamp);
    game.validate(|order: &Stamp, world| {
        Reader::of(world)?;
        world.resource::<Models>().get(&order.model).map(drop).map_err(|error| error.under("model"))
    });
}
