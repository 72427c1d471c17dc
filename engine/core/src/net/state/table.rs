//! The server's copy of what its clients hold, and each entity's patch for the latest bulletin.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::OnceLock;

use bevy_ecs::prelude::*;
use foldhash::HashMap;

use super::codec::{Holder, Readers};
use super::components::Components;
use super::header::{Header, MAX_GAP};
use super::stamps::{Stamp, Stamper};
use crate::format::binary::Writer;
use crate::math::Position;
use crate::net::relevance::RangeIndex;
use crate::net::settings::ViewSettings;
use crate::net::visible::ChannelComponents;
use crate::net::{
    IndexTable, Indexes, Location, OwnedBy, Relevance, Scope, Session, VisibilityGrid, Visible,
};
use crate::shard::AdvancedCopies;
use crate::sim::{CachedQuery, Clock, Id, Ids, entry_hash};
use crate::space::trajectory::{Correction, Motion, MotionQuery, Trajectory};
use crate::space::{CachedPoses, Frame, Poses};
use crate::stream::Copies;

/// The id under which the shown resources are sent, as if they were one entity's components.
pub(super) const RESOURCES: Id = Id::from_bits(0);

/// Why a client holds an entity, from the least that it is told to the most. It indexes the arrays that have one
/// item for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The client holds what it carries, or what orbits it. It is told only of the motion.
    Dependent,
    Viewer,
    Owner,
}

const ROLES: usize = 3;

/// An entity as the world has it now.
struct Found<'a> {
    id: Id,
    motion: Motion,
    holder: Holder<'a>,
    /// `None` if its components must be packed to know whether they have changed.
    stamp: Option<Stamp>,
    owner: Id,
    is_visible: bool,
    relevance: Relevance,
}

/// An entity as exact clients hold it.
#[derive(Default)]
pub(super) struct Row {
    trajectory: Trajectory,
    pub(super) id: Id,
    /// For each [`Role`].
    components: [Components; ROLES],
    stamp: Option<Stamp>,
    /// The latest bulletin that it was in the world for.
    present: u64,
    /// The latest bulletin in which its velocity was not as foreseen, or was changing steadily.
    steered: u64,
    pub(super) relevance: Relevance,
    /// In the root of its space. It is kept only for what is visible.
    pub(super) position: Position,
}

/// What a client's update needs of a [`Row`]. It is kept apart, as nothing else is read of an entity that stays in
/// view.
#[derive(Clone, Default)]
pub(super) struct Entry {
    /// The bulletin in which its entity got this index. It is `u64::MAX` for an index that is free.
    pub(super) added: u64,
    /// For each [`Role`], where its patch is in the table's bytes.
    patches: [Range<u32>; ROLES],
    /// Whether it has a parent or orbits a body, which a client then needs too.
    pub(super) has_dependencies: bool,
}

/// The entities that a client may need: the visible, the frames, and what players own.
type Candidates = Or<(With<Visible>, With<Frame>, With<OwnedBy>, With<Session>)>;
type Candidate = (
    &'static Id,
    MotionQuery,
    EntityRef<'static>,
    Has<Visible>,
    Option<&'static OwnedBy>,
    Option<&'static Relevance>,
);

/// Every entity of the state stream, under a small index that it keeps.
#[derive(Default)]
pub(in crate::net) struct StateTable {
    /// The number of the latest bulletin, and of the one that the stream last started from.
    pub(super) number: u64,
    pub(super) started: u64,
    pub(super) clock: Clock,
    /// The ticks since the bulletin before.
    pub(super) gap: u64,
    pub(super) header: Vec<u8>,
    pub(super) rows: Vec<Row>,
    pub(super) entries: Vec<Entry>,
    pub(super) grid: VisibilityGrid,
    pub(super) ranges: RangeIndex,
    /// The entities that are [`OwnedBy`] each player.
    pub(super) by_owner: HashMap<Id, Indexes>,
    indexes: HashMap<Id, u32>,
    free: BinaryHeap<Reverse<u32>>,
    /// The indexes in the order in which they were read, which mostly repeats.
    order: Vec<u32>,
    present: usize,
    patches: Writer,
    /// For each index and [`Role`], the whole entity, once a client has needed it in this bulletin.
    wholes: Vec<[OnceLock<Vec<u8>>; ROLES]>,
    stamper: Stamper,
    query: CachedQuery<Candidate, Candidates>,
}

impl IndexTable for StateTable {
    fn index_of(&self, id: Id) -> Option<u32> {
        self.indexes.get(&id).copied()
    }

    fn id_at(&self, index: u32) -> Option<Id> {
        self.rows.get(index as usize).filter(|row| row.present == self.number).map(|row| row.id)
    }
}

/// Writes a correction, and a patch of the components if they differ.
fn write_patch(correction: &Correction, [old, new]: [&Components; 2], out: &mut Writer) {
    correction.write(old != new, out);
    if old != new {
        new.write_patch(old, out);
    }
}

impl StateTable {
    /// Reads the world for the bulletin with this number.
    pub(in crate::net) fn read(&mut self, world: &World, settings: &ViewSettings, number: u64) {
        self.start(world, settings, number);
        let clock = world.resource::<Clock>();
        let by_channel = world.get_resource::<ChannelComponents>().map_or(&[][..], |it| &it.0);
        let poses = CachedPoses::new(world);
        let mut bodies = Vec::new();
        let mut query = std::mem::take(&mut self.query);
        query.each(world, |(&id, motion, entity, is_visible, owner, relevance)| {
            let motion = Motion::from_query(&motion, world, clock);
            bodies.extend(motion.body());
            let found = Found {
                id,
                motion,
                holder: Holder::Entity(entity),
                stamp: Some(self.stamper.stamp(entity)),
                owner: owner.map_or(id, |owner| owner.0),
                is_visible: is_visible
                    && !by_channel.iter().any(|it| entity.contains_type_id(it.type_id)),
                relevance: relevance.copied().unwrap_or_default(),
            };
            self.note(&found, &poses);
        });
        self.query = query;
        while let Some(id) = bodies.pop() {
            if let Some(entity) = world.resource::<Ids>().entity(id).filter(|_| !self.has_read(id))
            {
                let found = Found::hidden(
                    id,
                    Motion::of(id, world, clock),
                    Holder::Entity(world.entity(entity)),
                );
                bodies.extend(found.motion.body());
                self.note(&found, &poses);
            }
        }
        if let Some(copies) = world.get_resource::<Copies>() {
            self.read_copies(copies, |id| by_channel.iter().any(|it| (it.is_on_copy)(copies, id)));
        }
        if self.stamper.codecs.slots().any(|(_, codec)| codec.is_resource) {
            self.note(&Found::hidden(RESOURCES, Motion::default(), Holder::World(world)), &poses);
        }
        self.finish();
    }

    /// Reads the entities of other areas, moved on to this tick so that one does not jump at the border. No client
    /// here owns one.
    fn read_copies(&mut self, copies: &Copies, is_sent_by_channel: impl Fn(Id) -> bool) {
        let advanced = AdvancedCopies::new(copies, &self.clock);
        let visible = copies.iter::<Visible>().map(|(id, _)| *id);
        for id in visible.chain(copies.iter::<Frame>().map(|(id, _)| *id)) {
            if !self.has_read(id) {
                let found = Found {
                    is_visible: copies.get::<Visible>(id).is_some() && !is_sent_by_channel(id),
                    relevance: copies.get(id).copied().unwrap_or_default(),
                    ..Found::hidden(id, advanced.motion(id), Holder::Copy(copies, id))
                };
                self.note(&found, &advanced);
            }
        }
    }

    fn start(&mut self, world: &World, settings: &ViewSettings, number: u64) {
        let clock = world.resource::<Clock>();
        let gap = clock.tick().checked_sub(self.clock.tick()).filter(|gap| *gap <= MAX_GAP);
        let is_next = self.started > 0
            && self.number + 1 == number
            && self.clock.tick_length() == clock.tick_length();
        match gap.filter(|_| is_next) {
            Some(gap) => self.gap = gap,
            None => {
                let header = Header::of(world).ok().and_then(|it| postcard::to_allocvec(&it).ok());
                *self =
                    Self { started: number, header: header.unwrap_or_default(), ..Self::default() };
            }
        }
        self.number = number;
        self.clock = clock.clone();
        self.present = 0;
        self.stamper.start(world);
        self.grid.reset(settings.entities, true, 0);
        self.ranges.clear();
        self.by_owner.clear();
        self.patches.bytes.clear();
    }

    fn has_read(&self, id: Id) -> bool {
        self.index_of(id).is_some_and(|index| self.rows[index as usize].present == self.number)
    }

    /// The index of an entity, which gets one if it is new.
    #[inline]
    fn find_or_add(&mut self, id: Id) -> u32 {
        let is_its = |index: &u32| {
            self.rows[*index as usize].id == id && self.entries[*index as usize].added != u64::MAX
        };
        if let Some(index) = self.order.get(self.present).copied().filter(is_its) {
            return index;
        }
        let index = self.index_of(id).unwrap_or_else(|| {
            let index = self.free.pop().map_or(self.rows.len(), |Reverse(free)| free as usize);
            self.rows.resize_with(self.rows.len().max(index + 1), Row::default);
            self.entries.resize(self.rows.len(), Entry::default());
            self.rows[index].id = id;
            self.entries[index].added = self.number;
            self.indexes.insert(id, index as u32);
            index as u32
        });
        self.order.resize(self.order.len().max(self.present + 1), index);
        self.order[self.present] = index;
        index
    }

    #[inline]
    fn note(&mut self, found: &Found, poses: &impl Poses) {
        let index = self.find_or_add(found.id);
        self.present += 1;
        self.update_row(index, found);
        if found.owner != found.id {
            self.by_owner.entry(found.owner).or_default().push(index);
        }
        if !found.is_visible {
            return;
        }
        let (space, position) = if found.motion.is_in_root() {
            (None, found.motion.place(self.clock.tick(), self.clock.tick_length()).0)
        } else {
            let space = poses.space_of(found.id);
            (space, poses.pose_in(found.id, space).map(|pose| pose.position))
        };
        let Some(position) = position else { return };
        self.rows[index as usize].position = position;
        match found.relevance.range {
            Some(range) => self.ranges.insert(found.id, space, position, range),
            None => self.grid.insert(index, &Location::new(Scope::Space(space, 0), position)),
        }
    }

    /// Brings a row up to date, and writes the patches that do the same for a client.
    #[inline]
    fn update_row(&mut self, index: u32, found: &Found) {
        let tick_length = self.clock.tick_length();
        let row = &mut self.rows[index as usize];
        let entry = &mut self.entries[index as usize];
        let is_new = entry.added == self.number;
        for _ in 0..self.gap {
            row.trajectory.advance(tick_length);
        }
        let is_steady = !is_new && row.steered + 1 == self.number;
        let correction = row.trajectory.follow(&found.motion, is_steady, tick_length);
        if row.trajectory.is_accelerating()
            || !is_new && correction.as_ref().is_some_and(Correction::steers)
        {
            row.steered = self.number;
        }
        let mut old = None;
        if found.stamp.is_none() || row.stamp != found.stamp {
            let codecs = &self.stamper.codecs;
            let all = codecs.pack_all(found.holder);
            if all != row.components[Role::Owner as usize] {
                let public = all.only(|slot| codecs.0[usize::from(slot)].readers == Readers::All);
                old = Some(std::mem::replace(
                    &mut row.components,
                    [Components::default(), public, all],
                ));
            }
        }
        row.stamp = found.stamp;
        row.present = self.number;
        row.relevance = found.relevance;
        entry.has_dependencies = found.motion.parent().is_some() || found.motion.body().is_some();
        entry.patches = Default::default();
        if is_new || correction.is_none() && old.is_none() {
            return;
        }
        let mut write = |components: [&Components; 2]| {
            let start = self.patches.bytes.len() as u32;
            if correction.is_some() || components[0] != components[1] {
                let none = Correction::default();
                write_patch(correction.as_ref().unwrap_or(&none), components, &mut self.patches);
            }
            start..self.patches.bytes.len() as u32
        };
        match &old {
            Some(old) => {
                entry.patches =
                    std::array::from_fn(|role| write([&old[role], &row.components[role]]))
            }
            None => entry.patches.fill(write([&row.components[Role::Dependent as usize]; 2])),
        }
    }

    fn finish(&mut self) {
        if self.present < self.indexes.len() {
            for (index, (row, entry)) in (0..).zip(self.rows.iter_mut().zip(&mut self.entries)) {
                if row.present != self.number && entry.added != u64::MAX {
                    self.indexes.remove(&std::mem::take(row).id);
                    self.free.push(Reverse(index));
                    *entry = Entry { added: u64::MAX, ..Entry::default() };
                }
            }
        }
        self.wholes.clear();
        self.wholes.resize_with(self.rows.len(), Default::default);
        self.grid.finish();
    }

    /// What takes an exact copy from the bulletin before to this one. It is empty if all went as foreseen.
    #[inline]
    pub(super) fn patch(&self, index: u32, role: Role) -> &[u8] {
        let Range { start, end } = self.entries[index as usize].patches[role as usize];
        &self.patches.bytes[start as usize..end as usize]
    }

    /// The entity's id, and a patch from nothing.
    pub(super) fn whole(&self, index: u32, role: Role) -> &[u8] {
        self.wholes[index as usize][role as usize].get_or_init(|| {
            let row = &self.rows[index as usize];
            let mut out = Writer::default();
            out.number(row.id.to_bits());
            let components = [&Components::default(), &row.components[role as usize]];
            write_patch(&row.trajectory.whole(self.clock.tick_length()), components, &mut out);
            out.bytes
        })
    }

    /// The entity's parent and the body that it orbits.
    pub(super) fn dependencies(&self, index: u32) -> impl Iterator<Item = u32> {
        let motion = self.rows[index as usize].trajectory.motion();
        [motion.parent(), motion.body()].into_iter().flatten().filter_map(|id| self.index_of(id))
    }

    /// What an entity adds to the digest of a client that holds it exactly.
    pub(super) fn digest_term(&self, index: u32, role: Role) -> u64 {
        let row = &self.rows[index as usize];
        digest_term(row.id, &row.trajectory, &row.components[role as usize])
    }
}

pub(super) fn digest_term(id: Id, trajectory: &Trajectory, components: &Components) -> u64 {
    entry_hash(&id, &(trajectory.motion(), components)) as u64
}

impl<'a> Found<'a> {
    /// An entity that no client sees for its own sake.
    fn hidden(id: Id, motion: Motion, holder: Holder<'a>) -> Self {
        Self {
            id,
            motion,
            holder,
            stamp: None,
            owner: id,
            is_visible: false,
            relevance: Relevance::default(),
        }
    }
}
