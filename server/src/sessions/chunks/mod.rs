//! Which chunks each client holds. A thread of their own reads and makes them.

mod cells;
mod objects;
mod thread;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use farwater::Error;
use farwater::bevy_ecs::world::World;
use farwater::host::Reach;
use farwater::sync::{ChunkInView, ChunkKey, ChunkPlace, ChunkRead};

use self::cells::{SentCells, no_chunk, read_or_failure};
use self::objects::SentObjects;
use self::thread::ChunkThread;
use super::client::{ClientState, Hold};
use crate::metrics::Metrics;
use crate::wire::{Reply, Request};

/// The most chunks that wait to be made for one client.
const MAX_MAKING: usize = 64;
/// The most chunks that a client is sent after one update without asking. It leaves room for its requests.
const MAX_UNASKED: usize = MAX_MAKING / 2;
/// About the most that a cell takes on the wire, which is in JSON.
const CELL_BYTES: usize = 12;
/// The same for an object.
const OBJECT_BYTES: usize = 100;

/// Sends clients the chunks that they ask for or see, and then the changes to those.
pub(super) struct Chunks {
    cells: SentCells,
    objects: SentObjects,
    thread: ChunkThread,
    metrics: Arc<Metrics>,
}

fn count_asked(client: &ClientState) -> usize {
    client.chunks.values().filter(|hold| **hold == Hold::Asked).count()
}

/// Fails if a limit stops the client from asking for a chunk. Chunks in view do not count, as they give way.
fn check_room(key: ChunkKey, client: &ClientState) -> Result<(), Error> {
    let most = client.link.limits.chunks as usize;
    // A watching client's count may have one more, from `pause_view`.
    if client.link.making.load(Relaxed) >= MAX_MAKING + usize::from(client.is_watching) {
        return Err(Error::input(format_args!("a client waits for at most {MAX_MAKING} chunks")));
    } else if count_asked(client) >= most && client.chunks.get(&key) != Some(&Hold::Asked) {
        return Err(Error::input(format_args!("a client holds at most {most} chunks")));
    }
    Ok(())
}

/// Every chunk that may come unasked, and half as many to ask for, which leaves a client room to move.
fn list_chunks(reach: &Reach, most: usize) -> Vec<ChunkPlace> {
    let is_in_view = |place: &ChunkPlace| reach.detail(place.key).is_some();
    let to_ask_for = reach.list(most / 2).into_iter().filter(|place| !is_in_view(place));
    reach.list(most).into_iter().filter(is_in_view).chain(to_ask_for).collect()
}

impl Chunks {
    pub(super) fn new(metrics: Arc<Metrics>) -> Result<Self, Error> {
        let thread = ChunkThread::start()?;
        Ok(Self { cells: SentCells::default(), objects: SentObjects::default(), thread, metrics })
    }

    /// Runs after every tick.
    pub(super) fn notice_edits(&mut self, world: &World) {
        self.cells.notice_edits(world);
        self.objects.listen(world);
    }

    /// Runs once for each update, before any client is served.
    pub(super) fn notice_objects(&mut self, has_watchers: bool, world: &World) {
        if !has_watchers {
            self.objects.drop_idle_trackers();
        }
        self.objects.notice_changes(world);
    }

    /// Sends what has changed. While the chunk thread is behind, changes gather and go out as one.
    pub(super) fn send_edits(&mut self, world: &World) {
        for (key, link) in self.cells.take_recovered() {
            self.objects.resend(key, link, &self.thread);
        }
        if !self.thread.is_behind() {
            self.cells.send_edits(world, &self.thread);
            self.objects.send_changes(world, &self.thread);
        }
    }

    /// Takes back the chunks that a client may no longer have, answers its requests, and sends it the
    /// chunks that have come into view.
    pub(super) fn serve(&mut self, client: &mut ClientState, world: &World) {
        let has_work = client.is_watching || client.chunks.len() + client.requests.len() > 0;
        let Some(player) = client.player().filter(|_| has_work) else { return };
        for key in self.cells.take_refused(&client.link) {
            self.let_go(key, client);
        }
        let reach = Reach::of(player, world);
        self.take_back_far_chunks(client, reach.as_ref().ok());
        let mut wants_list = false;
        for request in std::mem::take(&mut client.requests) {
            match request {
                Request::Chunk(key) => self.answer(key, client, &reach, world),
                Request::Forget(key) if client.chunks.get(&key) == Some(&Hold::Asked) => {
                    self.let_go(key, client);
                }
                Request::Forget(key) => self.take_back(key, client),
                Request::Watch {} => client.is_watching = true,
                Request::ListChunks {} => wants_list = true,
                Request::Hello(_)
                | Request::Command(_)
                | Request::TimedCommand(_)
                | Request::Timing {} => {}
            }
        }
        if wants_list {
            let most = client.link.limits.chunks as usize;
            let list = reach.as_ref().map(|reach| list_chunks(reach, most)).unwrap_or_default();
            self.thread.send(&client.link, Reply::ChunkList(list));
        }
        if let Ok(reach) = &reach
            && client.is_watching
        {
            let in_view = self.make_room_for_view(client, reach);
            self.send_view(&in_view, client, world);
        }
    }

    fn take_back_far_chunks(&mut self, client: &mut ClientState, reach: Option<&Reach>) {
        let stays = |key, hold| {
            reach.is_some_and(|reach| {
                reach.keeps(key) && (hold == Hold::Asked || reach.stays_in_view(key))
            })
        };
        let held = client.chunks.iter().map(|(key, hold)| (*key, *hold));
        for (key, hold) in Vec::from_iter(held.filter(|&(key, hold)| !stays(key, hold))) {
            self.let_go(key, client);
            let reply = match hold {
                Hold::Asked => no_chunk(key, &Error::input("it has gone out of range")),
                Hold::Seen(_) => Reply::OutOfView(key),
            };
            self.thread.send(&client.link, reply);
        }
    }

    /// Takes back any copy of a chunk from a watching client. It is sent anew if it is in view.
    fn take_back(&mut self, key: ChunkKey, client: &mut ClientState) {
        if client.is_watching && client.chunks.contains_key(&key) {
            self.let_go(key, client);
            self.thread.send(&client.link, Reply::OutOfView(key));
        }
    }

    fn answer(
        &mut self,
        key: ChunkKey,
        client: &mut ClientState,
        reach: &Result<Reach, Error>,
        world: &World,
    ) {
        let read = || {
            reach.as_ref().map_err(Error::clone)?.check(key)?;
            check_room(key, client)?;
            key.read_later(world)
        };
        match read() {
            Ok(read) => self.give(key, read, Hold::Asked, client, world),
            Err(error) => {
                client.link.send(&no_chunk(key, &error));
                // The client drops its copy on a refusal.
                self.take_back(key, client);
            }
        }
    }

    /// Returns the chunks in view that the client has room for, nearest first. It takes back as many
    /// others as would then be over its limit.
    fn make_room_for_view(&mut self, client: &mut ClientState, reach: &Reach) -> Vec<ChunkInView> {
        let most = client.link.limits.chunks as usize;
        let mut in_view = reach.in_view(most);
        in_view.retain(|chunk| client.chunks.get(&chunk.key) != Some(&Hold::Asked));
        in_view.truncate(most.saturating_sub(count_asked(client)));
        let missing = in_view.iter().filter(|chunk| !client.chunks.contains_key(&chunk.key));
        let excess = (client.chunks.len() + missing.count()).saturating_sub(most);
        if excess > 0 {
            let wanted = BTreeSet::from_iter(in_view.iter().map(|chunk| chunk.key));
            let held = client.chunks.iter();
            let spare = held.filter(|(key, hold)| **hold != Hold::Asked && !wanted.contains(*key));
            for key in Vec::from_iter(spare.map(|(key, _)| *key).take(excess)) {
                self.take_back(key, client);
            }
        }
        in_view
    }

    /// Sends the nearest of the chunks that the client lacks or has too coarsely. They fill at most a
    /// quarter of its backlog, so that a slow client gets them later and is not dropped for them.
    fn send_view(&mut self, in_view: &[ChunkInView], client: &mut ClientState, world: &World) {
        // The backlog does not show the chunks that have yet to be made.
        if client.link.making.load(Acquire) > 0 {
            return;
        }
        let most_bytes = client.link.limits.backlog_bytes as usize / 4;
        let mut bytes = client.link.backlog();
        let is_due = |chunk: &&ChunkInView| match client.chunks.get(&chunk.key) {
            Some(Hold::Seen(held)) => chunk.detail < *held,
            Some(Hold::Asked) => false,
            None => true,
        };
        let due = Vec::from_iter(in_view.iter().filter(is_due).take(MAX_UNASKED));
        if due.is_empty() {
            return;
        }
        for chunk in due {
            if bytes > most_bytes {
                break;
            }
            let objects = chunk.objects.max(self.objects.count(chunk.key, world));
            bytes += chunk.cells * CELL_BYTES + objects * OBJECT_BYTES;
            // A chunk that cannot be made is held all the same, so that the client is told only once.
            let read = read_or_failure(chunk.key, world);
            self.give(chunk.key, read, Hold::Seen(chunk.detail), client, world);
        }
        self.pause_view(client);
    }

    /// Sends no more of a client's view until the chunks so far, and their objects, are in its backlog.
    fn pause_view(&self, client: &ClientState) {
        let link = client.link.clone();
        link.making.fetch_add(1, Relaxed);
        self.thread.run(move || _ = link.making.fetch_sub(1, Release));
    }

    fn give(
        &mut self,
        key: ChunkKey,
        read: ChunkRead,
        hold: Hold,
        client: &mut ClientState,
        world: &World,
    ) {
        let was_held = client.chunks.insert(key, hold).is_some();
        self.metrics.chunks.inc();
        self.cells.give(key, read, (hold, client.link.clone()), world, &self.thread);
        // Objects are the same at every level of detail.
        let is_refinement = was_held && hold != Hold::Asked;
        if client.is_watching && !is_refinement {
            self.objects.give(key, client.link.clone(), world, &self.thread);
        }
    }

    fn let_go(&mut self, key: ChunkKey, client: &mut ClientState) {
        client.chunks.remove(&key);
        self.cells.let_go(key, &client.link);
        self.objects.let_go(key, &client.link);
    }

    pub(super) fn release(&mut self, client: Option<ClientState>) {
        let Some(mut client) = client else { return };
        while let Some((key, _)) = client.chunks.pop_first() {
            self.let_go(key, &mut client);
        }
    }
}
