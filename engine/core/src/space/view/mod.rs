//! What a camera sees, for any renderer.

mod feed;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use glam::{DQuat, DVec3};

use self::feed::{Feed, Track};
use super::{LocalFrame, LocalTransform, Up};
use crate::math::{Fixed, Position, Shift};
use crate::sim::{Id, Simulation};

/// Where a camera is: at a fixed position, or on an entity that it follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Eye {
    At(Position),
    On(Id),
}

/// Where a [`View`] looks from, and how far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Camera {
    eye: Eye,
    frame: Option<Id>,
    range: Option<Fixed>,
    threshold: Fixed,
    up: Up,
}

impl Default for Camera {
    fn default() -> Self {
        Self::at(Position::ZERO)
    }
}

impl Camera {
    /// A camera at a fixed position, which follows no entity.
    pub fn at(position: Position) -> Self {
        let threshold = Fixed::from_int(1000);
        Self { eye: Eye::At(position), frame: None, range: None, threshold, up: Up::Z }
    }

    /// A camera that goes with `entity`, in whichever space that is. It stays where it is if the
    /// entity goes.
    pub fn following(entity: Id) -> Self {
        Self { eye: Eye::On(entity), ..Self::default() }
    }

    /// Measures in the axes of `frame`, such as the planet underfoot, in place of the root's.
    pub fn within(self, frame: Id) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Sees only what is at most this far away. It uses the main index if there is one.
    pub fn with_range(self, range: impl Into<Fixed>) -> Self {
        Self { range: Some(range.into()), ..self }
    }

    /// The view's origin jumps to the camera when that is more than this far away. The default
    /// is 1000.
    pub fn with_threshold(self, threshold: impl Into<Fixed>) -> Self {
        Self { threshold: threshold.into(), ..self }
    }

    /// Which axis points up.
    pub fn with_up(self, up: Up) -> Self {
        Self { up, ..self }
    }
}

/// What is new since a view last looked. Each list is in id order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewChanges {
    /// The entities that have come into view.
    pub appeared: Vec<Id>,
    /// The entities that stayed in view and have moved or turned, or have just come to rest.
    pub changed: Vec<Id>,
    /// The entities that are no longer in view.
    pub went: Vec<Id>,
    /// How far the view's origin jumped, if it did. Every translation has then changed.
    pub rebased: Option<Shift>,
}

/// A [`LocalTransform`] in f64.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct WideTransform {
    /// From the view's origin.
    pub translation: DVec3,
    /// In the view's axes.
    pub rotation: DQuat,
}

/// What a [`Camera`] sees, as interpolated transforms around a floating origin of its own. It is outside
/// the state, and can go to another thread.
///
/// It changes only when it [looks](Self::look), so a picture never mixes ticks.
pub struct View {
    feed: Arc<Mutex<Feed>>,
    tracks: HashMap<Id, Track>,
    frame: LocalFrame,
    tick: u64,
}

fn lock(feed: &Mutex<Feed>) -> MutexGuard<'_, Feed> {
    feed.lock().unwrap_or_else(PoisonError::into_inner)
}

impl View {
    /// A view of `simulation` that has not looked yet. Until it is dropped, each tick costs a
    /// visit to every entity in range.
    pub fn new(simulation: &mut Simulation, camera: Camera) -> Self {
        let feed = Arc::new(Mutex::new(Feed::new(camera)));
        let weak = Arc::downgrade(&feed);
        simulation.listen_while(move |world| {
            let Some(feed) = weak.upgrade() else { return false };
            lock(&feed).update(world);
            true
        });
        let frame = lock(&feed).frame_at_eye();
        Self { feed, tracks: HashMap::default(), frame, tick: simulation.tick() }
    }

    /// Makes it a camera at `position`, from the next tick.
    pub fn move_to(&mut self, position: Position) {
        lock(&self.feed).camera.eye = Eye::At(position);
    }

    /// Makes it follow `entity`, from the next tick.
    pub fn follow(&mut self, entity: Id) {
        lock(&self.feed).camera.eye = Eye::On(entity);
    }

    /// Catches up with the simulation, however many ticks have run.
    pub fn look(&mut self) -> ViewChanges {
        let mut guard = lock(&self.feed);
        let mut changes = ViewChanges::default();
        let feed = &mut *guard;
        for id in feed.unread.drain() {
            match feed.tracks.get(&id).map(|(track, _)| self.tracks.insert(id, *track)) {
                Some(None) => changes.appeared.push(id),
                Some(Some(_)) => changes.changed.push(id),
                None => {
                    if self.tracks.remove(&id).is_some() {
                        changes.went.push(id);
                    }
                }
            }
        }
        self.tick = feed.tick;
        if feed.frame != self.frame.carrier()
            || !feed.eye.is_within(self.frame.origin(), feed.camera.threshold)
        {
            changes.rebased = Some(feed.eye - self.frame.origin());
            self.frame = feed.frame_at_eye();
        }
        drop(guard);
        for ids in [&mut changes.appeared, &mut changes.changed, &mut changes.went] {
            ids.sort_unstable();
        }
        changes
    }

    /// The latest tick that it has seen.
    pub fn tick(&self) -> u64 {
        self.tick
    }

    /// Its origin and axes, to turn a picked point back into a position.
    pub fn frame(&self) -> LocalFrame {
        self.frame
    }

    /// The entities that it sees, in id order.
    pub fn entities(&self) -> Vec<Id> {
        let mut ids: Vec<Id> = self.tracks.keys().copied().collect();
        ids.sort_unstable();
        ids
    }

    /// The transform of `entity`, `fraction` of the way from the tick before the latest, at 0, to
    /// the latest, at 1. A fraction outside that is taken as the nearer end.
    pub fn transform(&self, entity: Id, fraction: f64) -> Option<LocalTransform> {
        let (position, rotation) = self.pose(entity, fraction)?;
        Some(LocalTransform {
            translation: self.frame.to_local(position),
            rotation: rotation.as_quat(),
        })
    }

    /// Like [`transform`](Self::transform), in f64.
    pub fn wide_transform(&self, entity: Id, fraction: f64) -> Option<WideTransform> {
        let (position, rotation) = self.pose(entity, fraction)?;
        let translation = self.turn((position - self.frame.origin()).to_f64());
        Some(WideTransform { translation, rotation })
    }

    fn pose(&self, entity: Id, fraction: f64) -> Option<(Position, DQuat)> {
        const PARTS: i128 = 1 << 53;
        let Track { before, latest } = self.tracks.get(&entity)?;
        let parts = ((fraction * PARTS as f64) as i128).clamp(0, PARTS);
        let [from, to] = [before, latest].map(|pose| pose.rotation.to_dquat());
        let rotation = match parts {
            _ if from == to => to,
            0 => from,
            PARTS => to,
            _ => from.slerp(to, fraction),
        };
        let axis = self.turn(rotation.xyz());
        let rotation = DQuat::from_xyzw(axis.x, axis.y, axis.z, rotation.w);
        Some((before.position.interpolate(latest.position, parts, PARTS), rotation))
    }

    fn turn(&self, world: DVec3) -> DVec3 {
        match self.frame.up() {
            Up::Z => world,
            Up::Y => DVec3::new(world.x, world.z, 0.0 - world.y),
        }
    }
}
