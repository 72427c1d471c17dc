//! Edits as they go to the other areas of a cluster: the cells that they have set, chunk by chunk.

use bevy_ecs::prelude::*;
use farwater_core::format::{Value, binary};
use farwater_core::sim::{Game, Refusal};
use farwater_core::stream::SharedEdits;
use serde::{Deserialize, Serialize};

use super::batch::EditBatch;
use super::runs::{Run, decode};
use crate::voxel::view::Reader;
use crate::voxel::{Piece, Scale};

/// The shared edit `farwater_voxels`: the cells that an edit has set in one chunk.
#[derive(Clone, Serialize, Deserialize)]
struct ChunkResult {
    chunk: [i64; 3],
    /// The bytes of the runs, as the archive holds them.
    runs: Value,
}

impl ChunkResult {
    fn new(chunk: Piece, runs: &[Run]) -> Self {
        let mut runs = runs.to_vec();
        runs.sort_unstable_by_key(|run| run.start);
        let mut out = binary::Writer::default();
        let mut done = 0;
        for run in runs {
            out.number(run.start - done).number(run.end - run.start).number(run.bits);
            done = run.end;
        }
        Self { chunk: chunk.at, runs: Value::Bytes(out.bytes) }
    }
}

/// Applies an edit, and sends its cells to the other areas. A chunk belongs to the area that has its middle.
pub(super) fn make_and_send(batch: EditBatch, world: &mut World) -> Result<(), Refusal> {
    let mut results = Vec::new();
    if SharedEdits::are_sent(world) {
        let grid = Reader::of(world)?.grid;
        for (chunk, runs) in batch.chunk_runs() {
            let span = grid.span(chunk);
            let middle = [0, 1, 2].map(|axis| span.low[axis].midpoint(span.high[axis]));
            results.push((grid.corner(middle), ChunkResult::new(chunk, runs)));
        }
    }
    batch.make(world)?;
    results.iter().try_for_each(|(place, result)| SharedEdits::send_result(world, *place, result))
}

fn apply(result: &ChunkResult, world: &mut World) -> Result<(), Refusal> {
    let grid = Reader::of(world)?.grid;
    let chunk = grid.piece(Scale::Chunk, result.chunk).ok_or("that chunk is not in the grid")?;
    // An extracted scenario has no type for bytes, and writes them as a list of numbers.
    let bytes = match &result.runs {
        Value::Bytes(bytes) => bytes.clone(),
        list => list.decode()?,
    };
    let shape = grid.layout.held(Scale::Chunk);
    let span = grid.span(chunk);
    let mut batch = EditBatch::new(grid, span)?;
    for run in decode(&bytes, 0, shape)? {
        let mut start = run.start as usize;
        while start < run.end as usize {
            let within = shape.place(start);
            let count = (shape.side(0) - within[0]).min(run.end as usize - start);
            let [x, y, z] = [0, 1, 2].map(|axis| span.low[axis] + within[axis] as i64);
            batch.row(x..x + count as i64, y, z, run.bits);
            start += count;
        }
    }
    Ok(batch.make(world)?)
}

pub(super) fn feature(game: &mut Game) {
    game.shared_edit("farwater_voxels", apply);
}
