//! The cells of the chunks that clients hold, and their edits.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::sync::{Chunk, ChunkKey, ChunkRead, ChunkRecipe};

use super::thread::{ChunkThread, make};
use crate::link::Link;
use crate::sessions::client::Hold;
use crate::wire::Reply;

/// A client that holds a chunk.
#[derive(Clone)]
struct Holder {
    hold: Hold,
    link: Arc<Link>,
    /// Whether it was last sent `no_chunk`, and so has neither cells nor objects.
    lacks_chunk: Arc<AtomicBool>,
}

/// A chunk that has been sent, and the clients that hold it and so get its edits.
struct SentChunk {
    holders: Vec<Holder>,
    /// Regenerates the chunk as the clients have it. The recipe takes far less memory than the chunk would.
    /// Only the chunk thread locks it.
    as_sent: Arc<Mutex<Option<ChunkRecipe>>>,
    is_stale: bool,
}

/// Clients, each with a chunk, that the chunk thread lists for the tick's thread.
type Mailbox = Arc<Mutex<Vec<(ChunkKey, Arc<Link>)>>>;

/// Sends each chunk's cells at each holder's detail, and then their edits.
#[derive(Default)]
pub(super) struct SentCells {
    chunks: BTreeMap<ChunkKey, SentChunk>,
    /// Requests that were refused because the chunk's edits could not be read.
    refused: Mailbox,
    /// Chunks that have been sent after a `no_chunk`.
    recovered: Mailbox,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn no_chunk(key: ChunkKey, why: &Error) -> Reply {
    Reply::NoChunk { key, reason: why.message().to_owned() }
}

/// The read of a chunk, or one that fails if there is none.
pub(super) fn read_or_failure(key: ChunkKey, world: &World) -> ChunkRead {
    key.read_later(world).unwrap_or_else(|error| Box::new(|| Err(error)))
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
    fn new(key: ChunkKey, world: &World, thread: &ChunkThread) -> Self {
        let sent = Self { holders: Vec::new(), as_sent: Arc::default(), is_stale: false };
        let as_sent = sent.as_sent.clone();
        let read = read_or_failure(key, world);
        thread.run(move || *lock(&as_sent) = make(read).ok());
        sent
    }

    /// Sends the edits that the holders lack.
    fn refresh(&mut self, key: ChunkKey, recovered: &Mailbox, world: &World, thread: &ChunkThread) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        // A recipe runs only once, so one is made now and one is kept.
        let read_to_send = read_or_failure(key, world);
        let read_to_keep = read_or_failure(key, world);
        let as_sent = self.as_sent.clone();
        let holders = self.holders.clone();
        let recovered = recovered.clone();
        thread.run_change(move || {
            let old = std::mem::replace(&mut *lock(&as_sent), make(read_to_keep).ok());
            let old = old.and_then(|recipe| make(recipe).ok());
            let new = make(read_to_send).and_then(make);
            let mut replies = BTreeMap::new();
            for Holder { hold, link, lacks_chunk } in holders {
                let lacked_chunk = lacks_chunk.swap(new.is_err(), Relaxed);
                let reply =
                    replies.entry((hold, lacked_chunk)).or_insert_with(|| match (&old, &new) {
                        (Some(old), Ok(new)) if !lacked_chunk => edit(old, new, hold),
                        (_, Ok(new)) => Some(whole(new, hold)),
                        (_, Err(error)) => Some(no_chunk(key, error)),
                    });
                if let Some(reply) = reply {
                    link.send(reply);
                }
                if lacked_chunk && new.is_ok() {
                    lock(&recovered).push((key, link));
                }
            }
        });
    }

    fn remove_holder(&mut self, link: &Arc<Link>) {
        self.holders.retain(|holder| !Arc::ptr_eq(&holder.link, link));
    }
}

impl SentCells {
    pub(super) fn notice_edits(&mut self, world: &World) {
        self.chunks.iter_mut().for_each(|(key, sent)| sent.is_stale |= key.is_edited(world));
    }

    pub(super) fn send_edits(&mut self, world: &World, thread: &ChunkThread) {
        for (key, sent) in &mut self.chunks {
            sent.refresh(*key, &self.recovered, world, thread);
        }
    }

    /// The chunks that have been sent after a `no_chunk` since the last call, each with its client.
    pub(super) fn take_recovered(&mut self) -> Vec<(ChunkKey, Arc<Link>)> {
        std::mem::take(&mut lock(&self.recovered))
    }

    /// The chunks that a client has been refused since the last call, and has not asked for again.
    pub(super) fn take_refused(&mut self, link: &Arc<Link>) -> Vec<ChunkKey> {
        let is_refused =
            |holder: &Holder| Arc::ptr_eq(&holder.link, link) && holder.lacks_chunk.load(Relaxed);
        let mut refused = lock(&self.refused);
        refused.retain(|(_, client)| !client.is_closed());
        let own = refused.extract_if(.., |(_, client)| Arc::ptr_eq(client, link));
        own.map(|(key, _)| key)
            .filter(|key| {
                self.chunks.get(key).is_some_and(|sent| sent.holders.iter().any(is_refused))
            })
            .collect()
    }

    /// Sends the chunk that `read` gives, in place of any copy that the client has.
    pub(super) fn give(
        &mut self,
        key: ChunkKey,
        read: ChunkRead,
        (hold, link): (Hold, Arc<Link>),
        world: &World,
        thread: &ChunkThread,
    ) {
        let sent = self.chunks.entry(key).or_insert_with(|| SentChunk::new(key, world, thread));
        sent.remove_holder(&link);
        sent.refresh(key, &self.recovered, world, thread);
        let lacks_chunk = Arc::new(AtomicBool::new(false));
        sent.holders.push(Holder { hold, link: link.clone(), lacks_chunk: lacks_chunk.clone() });
        let refused = self.refused.clone();
        link.making.fetch_add(1, Relaxed);
        thread.run(move || {
            if link.is_closed() {
                link.making.fetch_sub(1, Relaxed);
                return;
            }
            let recipe = make(read);
            let is_refused = recipe.is_err() && hold == Hold::Asked;
            let chunk = recipe.and_then(make);
            lacks_chunk.store(chunk.is_err(), Relaxed);
            if is_refused {
                lock(&refused).push((key, link.clone()));
            }
            let reply = match chunk {
                Ok(chunk) => whole(&chunk, hold),
                Err(error) => no_chunk(key, &error),
            };
            // This comes first, as the client may ask for another chunk as soon as it has the reply.
            link.making.fetch_sub(1, Relaxed);
            link.send(&reply);
        });
    }

    pub(super) fn let_go(&mut self, key: ChunkKey, link: &Arc<Link>) {
        let Some(sent) = self.chunks.get_mut(&key) else { return };
        sent.remove_holder(link);
        if sent.holders.is_empty() {
            self.chunks.remove(&key);
        }
    }
}
