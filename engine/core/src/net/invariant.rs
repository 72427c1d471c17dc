//! The rule that a client which applies each update holds what a new client is given.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use bevy_ecs::prelude::*;

use super::channel::ChannelTypes;
use super::mirror::AnyMirror;
use super::{BulletinOf, Client, FeedOf, MirrorOf, Session};
use crate::sim::{CachedQuery, Id, Refusal, label};

/// The most viewers that are checked. Those with the lowest ids are chosen.
const MOST_FOLLOWED: usize = 16;

/// Both ends of a connection that exists only for the check: the server's record, and the client's mirrors.
struct SimulatedClient {
    client: Client,
    /// A mirror for each channel, or a single mirror if the game has no channel.
    mirrors: Vec<Box<dyn AnyMirror>>,
}

impl SimulatedClient {
    fn new(viewer: Id, world: &World) -> Self {
        let mut mirrors =
            Vec::from_iter(ChannelTypes::of(world).iter().map(|it| (it.new_mirror)()));
        if mirrors.is_empty() {
            mirrors.push(Box::new(MirrorOf::<()>::default()));
        }
        Self { client: Client::new(viewer), mirrors }
    }

    fn follow(&mut self, bulletin: &BulletinOf<()>) -> Result<(), String> {
        let viewer = self.client.viewer();
        let name = || label(bulletin.world, viewer);
        let update = bulletin.messages(&mut self.client);
        let whole = bulletin.messages(&mut Client::new(viewer));
        for mirror in &mut self.mirrors {
            if !mirror
                .follow(&update, &whole)
                .map_err(|error| format!("for {}, {error}", name()))?
            {
                return Err(format!("the mirror of {} differs from the server", name()));
            }
        }
        Ok(())
    }
}

/// What the invariant keeps from one tick to the next.
#[derive(Default)]
struct MirrorCheck {
    players: CachedQuery<&'static Id, With<Session>>,
    feed: FeedOf<()>,
    clients: BTreeMap<Id, SimulatedClient>,
}

impl MirrorCheck {
    fn run(&mut self, world: &World) -> Result<(), Refusal> {
        let channels = ChannelTypes::of(world).iter();
        let mut viewers = Vec::from_iter(channels.flat_map(|it| (it.likely_viewers)(world)));
        self.players.each(world, |id| viewers.push(*id));
        viewers.sort_unstable();
        viewers.dedup();
        viewers.truncate(MOST_FOLLOWED);
        self.clients.retain(|viewer, _| viewers.contains(viewer));
        if viewers.is_empty() {
            return Ok(());
        }
        let bulletin = self.feed.update(world);
        for viewer in viewers {
            let new = || SimulatedClient::new(viewer, world);
            self.clients.entry(viewer).or_insert_with(new).follow(&bulletin)?;
        }
        Ok(())
    }
}

pub(super) fn mirrors_match() -> impl Fn(&World) -> Result<(), Refusal> + Send + Sync {
    let check = Mutex::new(MirrorCheck::default());
    move |world| check.lock().unwrap_or_else(PoisonError::into_inner).run(world)
}
