//! The cells of the chunks that clients hold, and their edits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::sync::{Chunk, ChunkKey, ChunkRecipe};

use super::thread::{ChunkThread, make};
use crate::link::Link;
use crate::sessions::client::Hold;
use crate::wire::Reply;

/// A chunk that has been sent, and the clients that hold it and so get its edits.
struct SentChunk {
    holders: Vec<(Hold, Arc<Link>)>,
    /// Regenerates the chunk as the clients have it. The recipe takes far less memory than the chunk would.
    as_sent: ChunkRecipe,
    is_stale: bool,
}

/// Sends each chunk's cells at each holder's detail, and then their edits.
#[derive(Default)]
pub(super) struct SentCells(BTreeMap<ChunkKey, SentChunk>);

pub(super) fn no_chunk(key: ChunkKey, why: &Error) -> Reply {
    Reply::NoChunk { key, reason: why.message().to_owned() }
}

/// A chunk's recipe, or one that fails if there is none.
pub(super) fn recipe_or_failure(key: ChunkKey, world: &World) -> ChunkRecipe {
    key.recipe(world).unwrap_or_else(|error| Box::new(|| Err(error)))
}

fn whole(chunk: &Chunk, hold: Hold) -> Reply {
    match hold {
        Hold::Asked => Reply::Chunk(chunk.clone()),
        Hold::Seen(detail) => Reply::SeenChunk { detail, chunk: chunk.coarsened(detail) },
    }
}

fn edit(old: &Chunk, new: &Chunk, hold: Hold) -> Option<Reply> {
    let edit = match hold {
        Hold::Asked => old.edit_to(new),
        Hold::Seen(detail) => old.coarsened(detail).edit_to(&new.coarsened(detail)),
    };
    edit.map(Reply::Edit)
}

impl SentChunk {
    /// Sends the edits that the holders lack.
    fn refresh(&mut self, key: ChunkKey, world: &World, thread: &ChunkThread) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let old = std::mem::replace(&mut self.as_sent, recipe_or_failure(key, world));
        let new = recipe_or_failure(key, world);
        let holders = self.holders.clone();
        thread.run_change(move || {
            let old = make(old);
            let new = make(new);
            let mut replies = BTreeMap::new();
            for (hold, link) in holders {
                let reply = replies.entry(hold).or_insert_with(|| match (&old, &new) {
                    (Ok(old), Ok(new)) => edit(old, new, hold),
                    (_, Ok(new)) => Some(whole(new, hold)),
                    (_, Err(error)) => Some(no_chunk(key, error)),
                });
                if let Some(reply) = reply {
                    link.send(reply);
                }
            }
        });
    }

    fn remove_holder(&mut self, link: &Arc<Link>) {
        self.holders.retain(|(_, holder)| !Arc::ptr_eq(holder, link));
    }
}

impl SentCells {
    pub(super) fn notice_edits(&mut self, world: &World) {
        self.0.iter_mut().for_each(|(key, sent)| sent.is_stale |= key.is_edited(world));
    }

    pub(super) fn send_edits(&mut self, world: &World, thread: &ChunkThread) {
        self.0.iter_mut().for_each(|(key, sent)| sent.refresh(*key, world, thread));
    }

    /// Sends what `recipe` makes, in place of any copy that the client has.
    pub(super) fn give(
        &mut self,
        key: ChunkKey,
        recipe: ChunkRecipe,
        (hold, link): (Hold, Arc<Link>),
        world: &World,
        thread: &ChunkThread,
    ) {
        let sent = self.0.entry(key).or_insert_with(|| SentChunk {
            holders: Vec::new(),
            as_sent: recipe_or_failure(key, world),
            is_stale: false,
        });
        sent.remove_holder(&link);
        sent.refresh(key, world, thread);
        sent.holders.push((hold, link.clone()));
        link.making.fetch_add(1, Relaxed);
        thread.run(move || {
            let reply = (!link.is_closed()).then(|| match make(recipe) {
                Ok(chunk) => whole(&chunk, hold),
                Err(error) => no_chunk(key, &error),
            });
            link.making.fetch_sub(1, Relaxed);
            if let Some(reply) = reply {
                link.send(&reply);
            }
        });
    }

    pub(super) fn let_go(&mut self, key: ChunkKey, link: &Arc<Link>) {
        let Some(sent) = self.0.get_mut(&key) else { return };
        sent.remove_holder(link);
        if sent.holders.is_empty() {
            self.0.remove(&key);
        }
    }
}
