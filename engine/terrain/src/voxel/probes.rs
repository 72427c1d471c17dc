//! The probes by which a scenario's expectations ask about voxels.

use bevy_ecs::prelude::*;
use farwater_core::Error;
use farwater_core::format::Value;
use farwater_core::math::{Fixed, Position};
use farwater_core::sim::Game;
use farwater_core::stream::LoadState;
use serde::{Deserialize, Serialize};

use super::cell::Kind;
use super::view::Reader;
use super::{Face, Opacity, Scale, Volume};

/// The result of the probe `voxel`: the cell at a position.
#[derive(Clone, Serialize, Deserialize)]
struct VoxelAnswer {
    cell: Value,
    /// The load state of the cell's chunk.
    state: LoadState,
}

/// The result of the probe `voxel_surface`: the highest opaque cell of a column, if there is one.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SurfaceAnswer {
    hit: bool,
    height: Option<Fixed>,
    cell: Option<Value>,
}

/// The arguments of the probe `voxel_ray`: the ends of a line.
#[derive(Deserialize)]
struct RayQuestion {
    from: Position,
    to: Position,
}

/// The result of the probe `voxel_ray`: the first opaque cell on the line, if there is one.
#[derive(Clone, Default, Serialize, Deserialize)]
struct RayAnswer {
    hit: bool,
    cell: Option<Value>,
    at: Option<[i64; 3]>,
    face: Option<Face>,
    position: Option<Position>,
}

pub(super) fn is_opaque(kind: Kind) -> bool {
    kind.opacity == Opacity::Opaque
}

fn voxel(position: Position, world: &World) -> Result<VoxelAnswer, Error> {
    let reader = Reader::of(world)?;
    let cell = reader.grid.cell_at(position);
    let state =
        reader.grid.piece_at(Scale::Chunk, cell).map(|at| world.resource::<Volume>().state(at));
    Ok(VoxelAnswer {
        cell: reader.cache.source().write(reader.kind(cell)?)?,
        state: state.unwrap_or_default(),
    })
}

fn surface(position: Position, world: &World) -> Result<SurfaceAnswer, Error> {
    let reader = Reader::of(world)?;
    let Some((top, kind)) = reader.surface(position, &is_opaque)? else {
        return Ok(SurfaceAnswer::default());
    };
    Ok(SurfaceAnswer {
        hit: true,
        height: Some(top.z),
        cell: Some(reader.cache.source().write(kind)?),
    })
}

fn ray(RayQuestion { from, to }: RayQuestion, world: &World) -> Result<RayAnswer, Error> {
    let reader = Reader::of(world)?;
    let Some(hit) = reader.cast(from, to, &is_opaque)? else { return Ok(RayAnswer::default()) };
    let cell = Some(reader.cache.source().write(hit.cell)?);
    Ok(RayAnswer {
        hit: true,
        cell,
        at: Some(hit.at),
        face: hit.face,
        position: Some(hit.position),
    })
}

pub(super) fn feature(game: &mut Game) {
    game.probe("voxel", voxel).probe("voxel_surface", surface).probe("voxel_ray", ray);
    game.probe("planet", |position: Position, world| {
        let grid = Reader::of(world)?.grid;
        let planet = grid.planet().ok_or_else(|| Error::input("there is no `[planet]`"))?;
        let [x, y, _] = grid.cell_at(position);
        Ok(planet.climate([x, y]))
    });
    for name in ["voxel", "voxel_surface", "voxel_ray", "planet"] {
        game.probe_needs(name, |world| Reader::of(world).map(drop));
    }
}
