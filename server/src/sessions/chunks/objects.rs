//! The objects of the chunks that watching clients hold, and their changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use farwater::bevy_ecs::world::World;
use farwater::sync::{ChunkKey, ChunkObjects, ObjectTracker};

use super::thread::{ChunkThread, make};
use crate::link::Link;
use crate::wire::Reply;

/// The objects of one chunk, and the clients that get their changes.
struct SentList {
    holders: Vec<Arc<Link>>,
    /// The objects as the clients have them. Only the chunk thread locks it.
    as_sent: Arc<Mutex<ChunkObjects>>,
    is_stale: bool,
}

/// The held chunks of one kind, and the tracker of their objects. It lasts while any is held.
struct TrackedKind {
    tracker: Box<dyn ObjectTracker>,
    lists: BTreeMap<ChunkKey, SentList>,
}

/// Sends each chunk's objects once, and then their changes.
#[derive(Default)]
pub(super) struct SentObjects(Vec<TrackedKind>);

impl SentList {
    /// Lists the objects again, and sends what has changed. If they cannot be read, they stay as they were.
    fn refresh(
        &mut self,
        key: ChunkKey,
        tracker: &dyn ObjectTracker,
        world: &World,
        thread: &ChunkThread,
    ) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let Ok(recipe) = tracker.recipe(key, world) else { return };
        let holders = self.holders.clone();
        let as_sent = self.as_sent.clone();
        thread.run_change(move || {
            let Ok(new) = make(recipe) else { return };
            let mut as_sent = as_sent.lock().unwrap_or_else(PoisonError::into_inner);
            let changes = as_sent.changes_to(&new, key);
            *as_sent = new;
            if !changes.is_empty() {
                let reply = Reply::ObjectChanges(changes);
                holders.iter().for_each(|link| link.send(&reply));
            }
        });
    }
}

impl TrackedKind {
    fn covers(&self, key: ChunkKey) -> bool {
        self.lists.keys().next().is_some_and(|held| held.is_same_kind(key))
    }
}

impl SentObjects {
    pub(super) fn listen(&mut self, world: &World) {
        self.0.iter_mut().for_each(|kind| kind.tracker.listen(world));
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
        for TrackedKind { tracker, lists } in &mut self.0 {
            for (key, list) in lists {
                list.refresh(*key, &**tracker, world, thread);
            }
        }
    }

    /// The kind of `key`, which it begins to track if need be. `None` if that kind has no objects.
    fn track(&mut self, key: ChunkKey, world: &World) -> Option<&mut TrackedKind> {
        if let Some(index) = self.0.iter().position(|kind| kind.covers(key)) {
            return self.0.get_mut(index);
        }
        let mut tracker = key.object_tracker(world)?;
        tracker.update(world);
        self.0.push(TrackedKind { tracker, lists: BTreeMap::new() });
        self.0.last_mut()
    }

    /// Sends all the objects of a chunk, in place of any that the client has for it.
    pub(super) fn give(
        &mut self,
        key: ChunkKey,
        link: Arc<Link>,
        world: &World,
        thread: &ChunkThread,
    ) {
        let Some(TrackedKind { tracker, lists }) = self.track(key, world) else { return };
        let new = || SentList { holders: Vec::new(), as_sent: Arc::default(), is_stale: true };
        let list = lists.entry(key).or_insert_with(new);
        list.holders.retain(|holder| !Arc::ptr_eq(holder, &link));
        list.refresh(key, &**tracker, world, thread);
        list.holders.push(link.clone());
        let as_sent = list.as_sent.clone();
        thread.run(move || {
            let as_sent = as_sent.lock().unwrap_or_else(PoisonError::into_inner);
            link.send(&Reply::Objects(ChunkObjects::default().changes_to(&as_sent, key)));
        });
    }

    pub(super) fn let_go(&mut self, key: ChunkKey, link: &Arc<Link>) {
        for kind in &mut self.0 {
            let Some(list) = kind.lists.get_mut(&key) else { continue };
            list.holders.retain(|holder| !Arc::ptr_eq(holder, link));
            if list.holders.is_empty() {
                kind.lists.remove(&key);
            }
        }
        self.0.retain(|kind| !kind.lists.is_empty());
    }
}
