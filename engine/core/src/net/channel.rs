//! Replication that a game or a feature adds: a channel on the server, and a replica on the client.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::sync::Arc;

use bevy_ecs::prelude::*;

use super::mirror::{AnyMirror, MirrorOf};
use super::{BinaryReader, ChannelMessage, Envelope, IndexTable, Message};
use crate::Error;
use crate::math::Position;
use crate::sim::{Game, Id, Ids};
use crate::space::{Pose, Poses};
use crate::stream::CameraOn;

/// A client's point of view, from which a [`Channel`] decides what the client should have.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Viewer<'a> {
    /// The world that the bulletin is of.
    pub world: &'a World,
    /// The client's entity.
    pub id: Id,
    /// That entity, or the one that its camera is on.
    pub eye: Id,
    /// The independent frame that the eye is in, or `None` for the root.
    pub space: Option<Id>,
    /// The eye's position in the root of that space.
    pub position: Position,
}

impl<'a> Viewer<'a> {
    /// `None` for an entity that has gone or has no position.
    pub(super) fn find(world: &'a World, id: Id) -> Option<Self> {
        let entity = world.get_resource::<Ids>()?.entity(id)?;
        let eye = CameraOn::eye_of(world.entity(entity), world)?;
        let space = world.space_of(eye);
        Some(Self { world, id, eye, space, position: world.pose_in(eye, space)?.position })
    }
}

/// The messages that channels have for one client in one bulletin.
pub struct Outbox {
    pub(super) first: Vec<Message>,
    pub(super) later: Vec<Message>,
    pub(super) wants_every_heading: bool,
}

impl Outbox {
    /// Sends `message` after the engine's `entities`.
    pub fn send(&mut self, message: impl ChannelMessage) {
        self.later.push(Message::Channel(Envelope::new(message)));
    }

    /// Sends `message` before the engine's `entities`.
    pub fn send_first(&mut self, message: impl ChannelMessage) {
        self.first.push(Message::Channel(Envelope::new(message)));
    }

    /// Whether to send a [heading](ChannelMessage::IS_HEADING) that has nothing under it.
    pub fn wants_every_heading(&self) -> bool {
        self.wants_every_heading
    }
}

/// The server's end of some replication. [`Game::channel`] adds one, and each feed has its own.
///
/// For each bulletin it reads the world once. For each client, on any thread, it then works out what
/// the client should have, and sends the difference from what the client had. A client may miss any
/// number of bulletins, and the world may be restored between two.
pub trait Channel: Default + Send + Sync + 'static {
    /// What the server remembers that one client has. The default is nothing.
    type Interest: Default + Send + Sync + 'static;
    /// The client's end.
    type Replica: Replica;

    /// The names of its [tables](Self::table), if it sends entities. A client that has an entity of
    /// one is shown its components and hears of events near it, and the probe `sees` lists it.
    const TABLES: &'static [&'static str] = &[];

    /// Reads the world for the bulletin with this number. They count from 1.
    fn read(&mut self, world: &World, bulletin: u64);

    /// What a client should have now. A client with no position gets the default interest instead.
    fn interest(&self, viewer: &Viewer) -> Self::Interest;

    /// Sends what takes a client from `before`, which it got in the bulletin `told`, to `now`.
    fn send(
        &self,
        world: &World,
        before: &Self::Interest,
        told: u64,
        now: &Self::Interest,
        out: &mut Outbox,
    );

    /// The table with this place in [`TABLES`](Self::TABLES).
    fn table(&self, _number: usize) -> Option<&dyn IndexTable> {
        None
    }

    /// Calls `visit` with the number of a table and ascending indexes in it, until all of `interest` is
    /// covered.
    fn visit_indexes(_interest: &Self::Interest, _visit: &mut dyn FnMut(usize, &[u32])) {}

    /// What the [digest](Replica::digest) of a client with this interest must be.
    fn digest(&self, _world: &World, _interest: &Self::Interest) -> u64 {
        0
    }

    /// Entities that could be a client's, beside the players who have joined. After each tick the
    /// harness checks the replicas of some of them.
    fn likely_viewers(_world: &World) -> Vec<Id> {
        Vec::new()
    }
}

/// What a client holds of a [`Channel`]. `()` holds nothing, and a pair of replicas is a replica.
pub trait Replica: Clone + Debug + Default + PartialEq + Send + Sync + 'static {
    /// Applies a message, and ignores those of other channels. It must not panic on any.
    fn apply(&mut self, message: &Envelope) -> Result<(), Error>;

    /// The pose of an entity that it holds, in the entity's parent, and that parent.
    fn local_pose(&self, _entity: Id) -> Option<(Pose, Option<Id>)> {
        None
    }

    /// A sum of [terms](super::digest_term), which a checked connection compares with the
    /// [server's](Channel::digest).
    fn digest(&self) -> u64 {
        0
    }

    /// The reader of the message that has this [number](ChannelMessage::NUMBER), if it is its channel's.
    fn binary_reader(_number: u32) -> Option<BinaryReader> {
        None
    }
}

impl Replica for () {
    fn apply(&mut self, _: &Envelope) -> Result<(), Error> {
        Ok(())
    }
}

impl<A: Replica, B: Replica> Replica for (A, B) {
    fn apply(&mut self, message: &Envelope) -> Result<(), Error> {
        self.0.apply(message)?;
        self.1.apply(message)
    }

    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        self.0.local_pose(entity).or_else(|| self.1.local_pose(entity))
    }

    fn digest(&self) -> u64 {
        self.0.digest().wrapping_add(self.1.digest())
    }

    fn binary_reader(number: u32) -> Option<BinaryReader> {
        A::binary_reader(number).or_else(|| B::binary_reader(number))
    }
}

/// A [`Channel::Interest`] with its type erased.
pub(super) type AnyInterest = Arc<dyn Any + Send + Sync>;

/// A [`Channel`] with its types erased. An interest of another type counts as none.
pub(super) trait AnyChannel: Send + Sync {
    fn channel_type(&self) -> TypeId;
    fn read(&mut self, world: &World, bulletin: u64);
    fn interest(&self, viewer: Option<&Viewer>) -> AnyInterest;
    fn send(
        &self,
        world: &World,
        before: Option<&AnyInterest>,
        told: u64,
        now: &AnyInterest,
        out: &mut Outbox,
    );
    fn table_names(&self) -> &'static [&'static str];
    fn table(&self, number: usize) -> Option<&dyn IndexTable>;
    fn visit_indexes(&self, interest: &AnyInterest, visit: &mut dyn FnMut(usize, &[u32]));
    fn digest(&self, world: &World, interest: &AnyInterest) -> u64;
}

impl<C: Channel> AnyChannel for C {
    fn channel_type(&self) -> TypeId {
        TypeId::of::<C>()
    }

    fn read(&mut self, world: &World, bulletin: u64) {
        Channel::read(self, world, bulletin);
    }

    fn interest(&self, viewer: Option<&Viewer>) -> AnyInterest {
        Arc::new(viewer.map(|viewer| Channel::interest(self, viewer)).unwrap_or_default())
    }

    fn send(
        &self,
        world: &World,
        before: Option<&AnyInterest>,
        told: u64,
        now: &AnyInterest,
        out: &mut Outbox,
    ) {
        let nothing = C::Interest::default();
        let before = before.and_then(|before| before.downcast_ref()).unwrap_or(&nothing);
        Channel::send(self, world, before, told, now.downcast_ref().unwrap_or(&nothing), out);
    }

    fn table_names(&self) -> &'static [&'static str] {
        C::TABLES
    }

    fn table(&self, number: usize) -> Option<&dyn IndexTable> {
        Channel::table(self, number)
    }

    fn visit_indexes(&self, interest: &AnyInterest, visit: &mut dyn FnMut(usize, &[u32])) {
        if let Some(interest) = interest.downcast_ref() {
            C::visit_indexes(interest, visit);
        }
    }

    fn digest(&self, world: &World, interest: &AnyInterest) -> u64 {
        interest.downcast_ref().map_or(0, |interest| Channel::digest(self, world, interest))
    }
}

/// A registered [`Channel`] type, with the constructors of its server end and its client end.
pub(super) struct ChannelType {
    pub(super) type_id: TypeId,
    pub(super) table_names: &'static [&'static str],
    pub(super) new: fn() -> Box<dyn AnyChannel>,
    pub(super) new_mirror: fn() -> Box<dyn AnyMirror>,
    pub(super) likely_viewers: fn(&World) -> Vec<Id>,
}

/// The channels of a game, in the order in which they were added.
#[derive(Resource, Default)]
pub(super) struct ChannelTypes(Vec<ChannelType>);

impl ChannelTypes {
    pub(super) fn of(world: &World) -> &[ChannelType] {
        world.get_resource::<Self>().map_or(&[], |types| &types.0)
    }
}

impl Game {
    /// Adds a [`Channel`] to all that tells clients of the world: the server, snapshots and the checks.
    pub fn channel<C: Channel>(&mut self) -> &mut Self {
        let types = &mut self.cache_mut::<ChannelTypes>().0;
        if types.iter().all(|known| known.type_id != TypeId::of::<C>()) {
            types.push(ChannelType {
                type_id: TypeId::of::<C>(),
                table_names: C::TABLES,
                new: || Box::new(C::default()),
                new_mirror: || Box::new(MirrorOf::<C::Replica>::default()),
                likely_viewers: C::likely_viewers,
            });
        }
        self
    }
}
