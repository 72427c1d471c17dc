//! The probe `farwater_sees_chunk`: what a viewer's client is sent of one chunk without asking.

use std::collections::BTreeMap;

use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::ChunkKey;
use super::chunk_source::Reach;
use crate::Error;
use crate::sim::{Game, Id};
use crate::stream::Detail;

/// The probe's argument.
#[derive(Deserialize)]
struct Question {
    viewer: Id,
    key: ChunkKey,
}

/// The probe's answer.
#[derive(Clone, Default, Serialize, Deserialize)]
struct SeenChunk {
    sent: bool,
    detail: Option<Detail>,
    cells: u64,
    objects: u64,
    /// How many objects there are of each kind.
    kinds: BTreeMap<String, u64>,
}

pub(super) fn feature(game: &mut Game) {
    game.probe("farwater_sees_chunk", sees_chunk);
}

fn sees_chunk(Question { viewer, key }: Question, world: &World) -> Result<SeenChunk, Error> {
    let reach = Reach::of(viewer, world)?;
    let Some(detail) = reach.check(key).ok().and_then(|()| reach.detail(key)) else {
        return Ok(SeenChunk::default());
    };
    let cells = key.recipe(world)?()?.coarsened(detail).cells().count() as u64;
    let mut seen = SeenChunk { sent: true, detail: Some(detail), cells, ..SeenChunk::default() };
    if let Some(mut tracker) = key.object_tracker(world) {
        tracker.update(world);
        for object in tracker.recipe(key, world)?()?.iter() {
            seen.objects += 1;
            *seen.kinds.entry(object.kind.to_string()).or_default() += 1;
        }
    }
    Ok(seen)
}
