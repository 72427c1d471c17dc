//! The simulation's side of a view: after each tick, it takes a snapshot of what the camera sees.

use std::convert::identity;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bevy_ecs::prelude::*;
use glam::{DQuat, DVec3};

use super::camera::{Camera, Eye};
use super::snapshot::{Interval, Snapshot};
use crate::math::{Fixed, Position};
use crate::profile;
use crate::sim::{Clock, EarlierRows, Id, IdOrder, Moment, StructuralChanges, Workers};
use crate::space::bulk::{ComposedRoutes, FrameSlots, Measure, PlacedQuery, Rows, Tables};
use crate::space::jump::Teleported;
use crate::space::motion::PIECE;
use crate::space::{Family, Index, LocalFrame, Place, Poses};

/// When the origin jumps further than this, an earlier f64 translation is too coarse to interpolate from.
/// No velocity takes a camera so far in one tick.
const LONGEST_SHIFT: Fixed = Fixed::from_int(1 << 34);

/// Some rows, and the slots of their frames unless they are in the root.
type Piece<'a> = (Rows<'a>, Option<&'a [u32]>);

/// Takes the snapshots of one [`View`](super::View).
#[derive(Default)]
pub(super) struct Feed {
    /// Where the eye is or last was, in the frame of the latest snapshot.
    eye: Position,
    latest: Arc<Snapshot>,
    moment: Option<Moment>,
    query: PlacedQuery,
    slots: FrameSlots,
    routes: ComposedRoutes,
    /// Every snapshot that has been made. One that nothing else holds is filled again, as new memory is slow.
    snapshots: Vec<Arc<Snapshot>>,
    /// The world's structural version, if the latest snapshot has a row for each of its rows.
    whole_version: Option<u64>,
}

impl Feed {
    /// Looks at `world` after a tick or a restore.
    pub(super) fn update(&mut self, world: &World, camera: Camera) -> Interval {
        let _zone = profile::zone(profile::Work::Engine, "view");
        let moment = Moment::of(world);
        let earlier = self.moment.replace(moment);
        let old = self.latest.frame;
        let carrier = self.find_eye(world, camera);
        let has_same_axes = earlier.is_some() && carrier == old.carrier();
        let mut frame = old;
        if !has_same_axes || !self.eye.is_within(old.origin(), camera.threshold) {
            frame = LocalFrame::new(self.eye).with_up(camera.up).within(carrier);
        }
        let free = self.snapshots.iter().position(|it| Arc::strong_count(it) == 1);
        let mut latest = free.map(|at| self.snapshots.swap_remove(at)).unwrap_or_default();
        self.fill(Arc::make_mut(&mut latest), world, frame, camera.range);
        self.snapshots.push(latest.clone());

        let mut before = std::mem::replace(&mut self.latest, latest.clone());
        // After a restore, or in other axes, there is no earlier tick to interpolate from.
        let is_next = has_same_axes && earlier.is_some_and(|earlier| moment.follows(earlier));
        if !is_next || !old.origin().is_within(frame.origin(), LONGEST_SHIFT) {
            before = latest.clone();
        }
        let mut earlier_rows = (!Arc::ptr_eq(&before.order, &latest.order))
            .then(|| latest.order.compare_with(&before.order).0);
        if world.get_resource::<Teleported>().is_some_and(|teleported| !teleported.0.is_empty()) {
            let unchanged = || EarlierRows::unchanged(latest.translations.len());
            forget_teleported(
                earlier_rows.get_or_insert_with(unchanged),
                &latest.order,
                world,
                carrier,
            );
        }
        let shift = frame.turn_wide((before.frame.origin() - frame.origin()).to_f64());
        let tick = world.resource::<Clock>().tick();
        Interval { tick, before, latest, shift, earlier_rows, components: Vec::new() }
    }

    /// Moves the eye, and returns the frame that it is measured in.
    fn find_eye(&mut self, world: &World, camera: Camera) -> Option<Id> {
        let old = self.latest.frame.carrier();
        match camera.eye {
            Eye::At(position) => {
                self.eye = position;
                camera.frame.or(old)
            }
            Eye::On(id) => {
                let is_there = world.local_pose(id).is_some();
                let frame =
                    camera.frame.or_else(|| if is_there { world.space_of(id) } else { old });
                self.eye = world.pose_in(id, frame).map_or(self.eye, |pose| pose.position);
                frame
            }
        }
    }

    fn fill(
        &mut self,
        snapshot: &mut Snapshot,
        world: &World,
        frame: LocalFrame,
        range: Option<Fixed>,
    ) {
        let tables = Tables::of(world, &mut self.query);
        let index =
            world.get_resource::<Index>().filter(|index| index.knows_frame(frame.carrier()));
        let eye = Place::new(frame.carrier(), self.eye);
        let near = index.zip(range).map(|(index, range)| index.within(eye, range));
        let near_slots;
        let mut pieces = Vec::<Piece>::new();
        if let Some(near) = &near {
            let rows = Vec::from_iter(
                near.iter().filter_map(|id| tables.row(Tables::locate(world, *id)?)),
            );
            self.slots.clear();
            near_slots = Vec::from_iter(rows.iter().map(|row| self.slots.of_first(row)));
            pieces.extend(rows.into_iter().zip(near_slots.chunks(1).map(Some)));
        } else {
            self.slots.follow(world, &tables);
            for table in tables.all().iter().filter(|table| !table.rows.is_independent) {
                let mut slots = self.slots.of_table(table.id).map(|slots| slots.chunks(PIECE));
                pieces.extend(
                    table
                        .rows
                        .chunks(PIECE)
                        .map(|rows| (rows, slots.as_mut().and_then(Iterator::next))),
                );
            }
        }
        self.routes.update(world, frame, self.slots.frames());
        snapshot.frame = frame;
        let is_complete = measure_all(snapshot, &pieces, Measure { world, routes: &self.routes });
        // The index has applied the range already.
        let range = range.filter(|_| near.is_none());
        let unseen = if is_complete && range.is_none() {
            Vec::new()
        } else {
            self.unseen(snapshot, &pieces, range)
        };

        let version = world.resource::<StructuralChanges>().version();
        let whole_version = Some(version).filter(|_| near.is_none() && unseen.is_empty());
        let has_same_rows = whole_version.is_some() && self.whole_version == whole_version;
        self.whole_version = whole_version;
        snapshot.order = self.latest.order.clone();
        if has_same_rows {
            return;
        }
        let mut ids = Vec::with_capacity(snapshot.translations.len());
        pieces.iter().for_each(|(rows, _)| ids.extend_from_slice(rows.ids));
        remove_rows(&mut ids, &unseen);
        remove_rows(&mut snapshot.translations, &unseen);
        remove_rows(&mut snapshot.rotations, &unseen);
        if snapshot.order.ids() != ids {
            snapshot.order = Arc::new(snapshot.order.for_ids(ids));
        }
    }

    /// The rows of `snapshot` that have no pose or are out of `range`, in order.
    fn unseen(&self, snapshot: &Snapshot, pieces: &[Piece], range: Option<Fixed>) -> Vec<usize> {
        let eye = snapshot.frame.turn_wide((self.eye - snapshot.frame.origin()).to_f64());
        let reach = range.map_or(f64::INFINITY, Fixed::to_f64);
        // Floats decide only what is clearly inside or outside. The exact route decides the rest.
        let margin =
            if range.is_some() { 1e-5 + 1e-12 * (reach.abs() + eye.length()) } else { 0.0 };
        let mut unseen = Vec::new();
        let mut translations = snapshot.translations.iter().enumerate();
        for (rows, slots) in pieces {
            for (own, (row, translation)) in translations.by_ref().take(rows.len()).enumerate() {
                let excess = translation.distance(eye) - reach;
                let is_exactly_within = |range| {
                    self.routes.is_within(
                        slots.map_or(0, |slots| slots[own]),
                        rows.positions[own],
                        self.eye,
                        range,
                    )
                };
                if !(excess < -margin || excess <= margin && range.is_some_and(is_exactly_within)) {
                    unseen.push(row);
                }
            }
        }
        unseen
    }
}

/// Gives `snapshot` a row for each row of `pieces`. Returns whether every one has a pose.
fn measure_all(snapshot: &mut Snapshot, pieces: &[Piece], measure: Measure) -> bool {
    let count = pieces.iter().map(|(rows, _)| rows.len()).sum();
    snapshot.translations.resize(count, DVec3::ZERO);
    snapshot.rotations.resize(count, DQuat::IDENTITY);
    let mut translations = &mut snapshot.translations[..];
    let mut rotations = &mut snapshot.rotations[..];
    let jobs = pieces.iter().filter_map(|piece| {
        let length = piece.0.len();
        Some((piece, translations.split_off_mut(..length)?, rotations.split_off_mut(..length)?))
    });
    let is_complete = AtomicBool::new(true);
    let workers = measure.world.resource::<Workers>();
    workers.for_each(count, jobs, |(&(rows, slots), translations, rotations)| {
        if !measure.rows(rows, slots, (translations, identity), (rotations, identity)) {
            is_complete.store(false, Ordering::Relaxed);
        }
    });
    is_complete.into_inner()
}

/// Removes the items at `rows`, which are in order.
fn remove_rows<T>(list: &mut Vec<T>, rows: &[usize]) {
    if rows.is_empty() {
        return;
    }
    let mut removed = rows.iter().copied().peekable();
    let mut row = 0;
    list.retain(|_| {
        row += 1;
        removed.next_if_eq(&(row - 1)).is_none()
    });
}

/// Stops the interpolation of all that a teleport has moved as seen from `frame`: a teleported entity with
/// its riders, or, if `frame` went along, everything else.
fn forget_teleported(rows: &mut EarlierRows, order: &IdOrder, world: &World, frame: Option<Id>) {
    let family = world.resource::<Family>();
    let teleported = &world.resource::<Teleported>().0;
    let carriers = Vec::from_iter(frame.into_iter().flat_map(|id| Family::ancestors(world, id)));
    let others = teleported.iter().copied().filter(|id| !carriers.contains(id));
    for id in family.descendants(others, |_| true) {
        if let Some(row) = order.rank_of(id).and_then(|rank| order.row(rank)) {
            rows.forget(row);
        }
    }
    if let Some(innermost) = carriers.iter().find(|id| teleported.contains(id)) {
        let aboard = family.descendants([*innermost], |_| true);
        for (row, id) in order.ids().iter().enumerate() {
            if !aboard.contains(id) {
                rows.forget(row);
            }
        }
    }
}
