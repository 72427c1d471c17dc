//! The objects of the chunks that watching clients hold, and their changes.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use farwater::bevy_ecs::world::World;
use farwater::sync::{ChunkKey, ChunkObjects, ObjectTracker};

use super::thread::{ChunkThread, make};
use crate::link::Link;
use crate::wire::Reply;

/// How long a chunk whose objects could not be read waits for another try.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The objects of one chunk, and the clients that get their changes.
struct SentList {
    holders: Vec<Arc<Link>>,
    /// The objects as the clients have them. Only the chunk thread locks it.
    as_sent: Arc<Mutex<ChunkObjects>>,
    is_stale: bool,
    /// When the latest listing began, and whether it has failed.
    listed_at: Instant,
    has_failed: Arc<AtomicBool>,
}

/// The held chunks of one kind, and the tracker of their objects. It lasts while any client watches.
struct TrackedKind {
    /// Any key of this kind.
    example: ChunkKey,
    tracker: Box<dyn ObjectTracker>,
    lists: BTreeMap<ChunkKey, SentList>,
}

/// Sends each chunk's objects once, and then their changes.
#[derive(Default)]
pub(super) struct SentObjects(Vec<TrackedKind>);

impl SentList {
    /// Begins the first listing of a chunk's objects. That is no change, so it holds back no edits.
    fn new(
        key: ChunkKey,
        tracker: &dyn ObjectTracker,
        world: &World,
        thread: &ChunkThread,
    ) -> Self {
        let mut list = Self {
            holders: Vec::new(),
            as_sent: Arc::default(),
            is_stale: false,
            listed_at: Instant::now(),
            has_failed: Arc::default(),
        };
        thread.run(list.listing_job(key, tracker, world));
        list
    }

    /// A job that lists the objects and sends what has changed. If they cannot be read, they stay as they were.
    fn listing_job(
        &mut self,
        key: ChunkKey,
        tracker: &dyn ObjectTracker,
        world: &World,
    ) -> impl FnOnce() + Send + use<> {
        self.is_stale = false;
        self.listed_at = Instant::now();
        self.has_failed.store(false, Relaxed);
        let recipe = tracker.recipe(key, world);
        let holders = self.holders.clone();
        let as_sent = self.as_sent.clone();
        let has_failed = self.has_failed.clone();
        move || {
            let Ok(new) = recipe.and_then(make) else {
                has_failed.store(true, Relaxed);
                return;
            };
            let mut as_sent = as_sent.lock().unwrap_or_else(PoisonError::into_inner);
            let changes = as_sent.changes_to(&new, key);
            *as_sent = new;
            if !changes.is_empty() {
                let reply = Reply::ObjectChanges(changes);
                holders.iter().for_each(|link| link.send(&reply));
            }
        }
    }

    /// Lists the objects again if they may have changed, or if a failed listing is due another try.
    fn refresh(
        &mut self,
        key: ChunkKey,
        tracker: &dyn ObjectTracker,
        world: &World,
        thread: &ChunkThread,
    ) {
        let is_retry_due = self.has_failed.load(Relaxed) && self.listed_at.elapsed() >= RETRY_DELAY;
        if self.is_stale || is_retry_due {
            thread.run_change(self.listing_job(key, tracker, world));
        }
    }

    fn send_all(&self, key: ChunkKey, link: Arc<Link>, thread: &ChunkThread) {
        let as_sent = self.as_sent.clone();
        thread.run(move || {
            let as_sent = as_sent.lock().unwrap_or_else(PoisonError::into_inner);
            link.send(&Reply::Objects(ChunkObjects::default().changes_to(&as_sent, key)));
        });
    }
}

impl SentObjects {
    pub(super) fn listen(&mut self, world: &World) {
        self.0.iter_mut().for_each(|kind| kind.tracker.listen(world));
    }

    /// Drops the trackers that no held chunk needs.
    pub(super) fn drop_idle_trackers(&mut self) {
        self.0.retain(|kind| !kind.lists.is_empty());
    }

    /// Finds the chunks whose objects may have changed since the last update.
    pub(super) fn notice_changes(&mut self, world: &World) {
        for kind in &mut self.0 {
            for key in kind.tracker.update(world) {
                if let Some(list) = kind.lists.get_mut(&key) {
                    list.is_stale = true;
                }
            }
        }
    }

    pub(super) fn send_changes(&mut self, world: &World, thread: &ChunkThread) {
        for TrackedKind { tracker, lists, .. } in &mut self.0 {
            for (key, list) in lists {
                list.refresh(*key, &**tracker, world, thread);
            }
        }
    }

    /// The kind of `key`, which it begins to track if need be. `None` if that kind has no objects.
    fn track(&mut self, key: ChunkKey, world: &World) -> Option<&mut TrackedKind> {
        if let Some(index) = self.0.iter().position(|kind| kind.example.is_same_kind(key)) {
            return self.0.get_mut(index);
        }
        let mut tracker = key.object_tracker(world)?;
        tracker.update(world);
        self.0.push(TrackedKind { example: key, tracker, lists: BTreeMap::new() });
        self.0.last_mut()
    }

    /// How many of a chunk's objects are in the world.
    pub(super) fn count(&mut self, key: ChunkKey, world: &World) -> usize {
        self.track(key, world).map_or(0, |kind| kind.tracker.count(key).min(ChunkObjects::MAX))
    }

    /// Sends all the objects of a chunk, in place of any that the client has for it.
    pub(super) fn give(
        &mut self,
        key: ChunkKey,
        link: Arc<Link>,
        world: &World,
        thread: &ChunkThread,
    ) {
        let Some(TrackedKind { tracker, lists, .. }) = self.track(key, world) else { return };
        let list =
            lists.entry(key).or_insert_with(|| SentList::new(key, &**tracker, world, thread));
        list.holders.retain(|holder| !Arc::ptr_eq(holder, &link));
        list.refresh(key, &**tracker, world, thread);
        list.holders.push(link.clone());
        list.send_all(key, link, thread);
    }

    /// Sends all the objects of a chunk again, if the client still holds them.
    pub(super) fn resend(&self, key: ChunkKey, link: Arc<Link>, thread: &ChunkThread) {
        let Some(list) = self.0.iter().find_map(|kind| kind.lists.get(&key)) else { return };
        if list.holders.iter().any(|holder| Arc::ptr_eq(holder, &link)) {
            list.send_all(key, link, thread);
        }
    }

    pub(super) fn let_go(&mut self, key: ChunkKey, link: &Arc<Link>) {
        for kind in &mut self.0 {
            let Some(list) = kind.lists.get_mut(&key) else { continue };
            list.holders.retain(|holder| !Arc::ptr_eq(holder, link));
            if list.holders.is_empty() {
                kind.lists.remove(&key);
            }
        }
    }
}
