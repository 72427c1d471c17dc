//! The chunks that clients hold. The tick only reads their edits; a thread of their own makes them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Sender, channel};

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::host::Reach;
use farwater::sync::{Chunk, ChunkKey, ChunkRecipe};

use super::client::ClientState;
use crate::link::Link;
use crate::metrics::Metrics;
use crate::wire::{Reply, Request};

/// The most chunks that wait to be made for one client.
const MAX_MAKING: usize = 64;

/// Work for the chunk thread, such as generating a chunk and sending it.
type Job = Box<dyn FnOnce() + Send>;

/// A chunk that has been sent, and the clients that hold it and so get its edits.
struct SentChunk {
    holders: Vec<Arc<Link>>,
    /// Regenerates the chunk as the clients have it. The recipe takes far less memory than the chunk would.
    as_sent: ChunkRecipe,
    is_stale: bool,
}

/// Sends chunks to the clients that ask, and then their edits.
pub(super) struct Chunks {
    held: BTreeMap<ChunkKey, SentChunk>,
    /// One thread runs the jobs in order, so no edit overtakes its chunk.
    jobs: Sender<Job>,
    /// How many of the unfinished jobs are edits.
    editing: Arc<AtomicUsize>,
    metrics: Arc<Metrics>,
}

/// Generates a chunk, and turns a panic into an error, as a generator is the game's own code.
fn make(recipe: ChunkRecipe) -> Result<Chunk, Error> {
    let made = std::panic::catch_unwind(std::panic::AssertUnwindSafe(recipe));
    made.unwrap_or_else(|_| Err(Error::failure("its generator has failed")))
}

fn no_chunk(key: ChunkKey, why: &Error) -> Reply {
    Reply::NoChunk { key, reason: why.message().to_owned() }
}

impl Chunks {
    pub(super) fn new(metrics: Arc<Metrics>) -> Result<Self, Error> {
        let (jobs, queue) = channel::<Job>();
        let thread = std::thread::Builder::new().name("farwater-chunks".to_owned());
        thread.spawn(move || queue.into_iter().for_each(|job| job())).map_err(Error::failure)?;
        Ok(Self { held: BTreeMap::new(), jobs, editing: Arc::default(), metrics })
    }

    fn later(&self, job: impl FnOnce() + Send + 'static) {
        _ = self.jobs.send(Box::new(job));
    }

    pub(super) fn notice_edits(&mut self, world: &World) {
        self.held.iter_mut().for_each(|(key, held)| held.is_stale |= key.is_edited(world));
    }

    /// Sends the edits of stale chunks. While the chunk thread is behind, edits gather and go out as one.
    pub(super) fn send_edits(&mut self, world: &World) {
        if self.editing.load(Relaxed) == 0 {
            let stale = self.held.iter().filter(|(_, held)| held.is_stale).map(|(key, _)| *key);
            for key in Vec::from_iter(stale) {
                self.refresh(key, world);
            }
        }
    }

    fn refresh(&mut self, key: ChunkKey, world: &World) {
        let Some(held) = self.held.get_mut(&key).filter(|held| held.is_stale) else { return };
        let now = || key.recipe(world).unwrap_or_else(|error| Box::new(|| Err(error)));
        let old = std::mem::replace(&mut held.as_sent, now());
        let new = now();
        let holders = held.holders.clone();
        let editing = self.editing.clone();
        held.is_stale = false;
        editing.fetch_add(1, Relaxed);
        self.later(move || {
            let reply = match (make(old), make(new)) {
                (Ok(old), Ok(new)) => old.edit_to(&new).map(Reply::Edit),
                (_, Ok(new)) => Some(Reply::Chunk(new)),
                (_, Err(error)) => Some(no_chunk(key, &error)),
            };
            if let Some(reply) = &reply {
                for link in &holders {
                    link.send(reply);
                }
            }
            editing.fetch_sub(1, Relaxed);
        });
    }

    /// Answers a client's requests, and takes back the chunks that are now out of its range.
    pub(super) fn serve(&mut self, client: &mut ClientState, world: &World) {
        let Some(player) =
            client.player().filter(|_| client.chunks.len() + client.requests.len() > 0)
        else {
            return;
        };
        let reach = Reach::of(player, world);
        for key in
            client.chunks.extract_if(.., |key| !reach.as_ref().is_ok_and(|reach| reach.keeps(*key)))
        {
            self.let_go(key, &client.link);
            let link = client.link.clone();
            self.later(move || {
                link.send(&no_chunk(key, &Error::input("it has gone out of range")))
            });
        }
        for request in std::mem::take(&mut client.requests) {
            match request {
                Request::Chunk(key) => {
                    let allowed =
                        reach.as_ref().map_err(Error::clone).and_then(|reach| reach.check(key));
                    if let Err(error) = allowed.and_then(|()| self.give(key, client, world)) {
                        client.link.send(&no_chunk(key, &error));
                    }
                }
                Request::Forget(key) if client.chunks.remove(&key) => {
                    self.let_go(key, &client.link)
                }
                _ => {}
            }
        }
    }

    fn give(
        &mut self,
        key: ChunkKey,
        client: &mut ClientState,
        world: &World,
    ) -> Result<(), Error> {
        let link = client.link.clone();
        let most = client.link.limits.chunks;
        if link.making.load(Relaxed) >= MAX_MAKING {
            return Err(Error::input(format_args!(
                "a client waits for at most {MAX_MAKING} chunks"
            )));
        } else if client.chunks.len() >= most as usize && !client.chunks.contains(&key) {
            return Err(Error::input(format_args!("a client holds at most {most} chunks")));
        }
        self.refresh(key, world);
        let recipe = key.recipe(world)?;
        let held = match self.held.remove(&key) {
            Some(held) => held,
            None => SentChunk { holders: Vec::new(), as_sent: key.recipe(world)?, is_stale: false },
        };
        let held = self.held.entry(key).or_insert(held);
        if client.chunks.insert(key) {
            held.holders.push(link.clone());
        }
        link.making.fetch_add(1, Relaxed);
        self.metrics.chunks.inc();
        self.later(move || {
            let made = if link.is_closed() { None } else { Some(make(recipe)) };
            link.making.fetch_sub(1, Relaxed);
            if let Some(made) = made {
                link.send(&made.map_or_else(|e| no_chunk(key, &e), Reply::Chunk));
            }
        });
        Ok(())
    }

    fn let_go(&mut self, key: ChunkKey, link: &Arc<Link>) {
        let Some(held) = self.held.get_mut(&key) else { return };
        held.holders.retain(|holder| !Arc::ptr_eq(holder, link));
        if held.holders.is_empty() {
            self.held.remove(&key);
        }
    }

    pub(super) fn release(&mut self, client: Option<ClientState>) {
        let Some(client) = client else { return };
        for key in &client.chunks {
            self.let_go(*key, &client.link);
        }
    }
}
