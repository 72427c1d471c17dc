//! What a camera sees, for any renderer.

mod camera;
mod components;
mod feed;
mod fraction;
mod snapshot;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bevy_ecs::component::Component;

pub use self::camera::Camera;
use self::camera::Eye;
pub use self::components::ViewComponents;
use self::feed::Feed;
use self::fraction::Fraction;
pub use self::fraction::WideTransform;
use self::snapshot::{Interval, Track};
use super::{LocalFrame, LocalTransform};
use crate::math::{Position, Shift};
use crate::sim::{Id, Simulation};

/// What is new since a view last looked. Each list is in id order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ViewChanges {
    /// The entities that have come into view.
    pub appeared: Vec<Id>,
    /// The entities that stayed in view and have moved or turned, or have just come to rest. A rebase moves
    /// them all.
    pub changed: Vec<Id>,
    /// The entities that are no longer in view.
    pub went: Vec<Id>,
    /// How far the view's origin jumped, if it did. Every translation has then changed.
    pub rebased: Option<Shift>,
}

/// What a [`Camera`] sees, as interpolated transforms around a floating origin of its own. It is outside
/// the state, and can go to another thread.
///
/// It changes only when it [looks](Self::look), so a picture never mixes ticks.
pub struct View {
    shared: Arc<Mutex<Shared>>,
    interval: Arc<Interval>,
    frame: LocalFrame,
    tick: u64,
    /// The rank by id of the entity after the one that was last asked for. Callers mostly go in id order.
    next_rank: AtomicUsize,
}

/// What a view and its feed tell each other. Neither holds the lock while it works.
struct Shared {
    camera: Camera,
    included: ViewComponents,
    interval: Arc<Interval>,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl View {
    /// A view of `simulation` that has not looked yet. Until it is dropped, each tick costs a
    /// visit to every entity in range.
    pub fn new(simulation: &mut Simulation, camera: Camera) -> Self {
        Self::including(simulation, camera, ViewComponents::default())
    }

    /// Like [`new`](Self::new), but it has the `included` components at its first look, even if no tick has
    /// run since.
    pub fn including(
        simulation: &mut Simulation,
        camera: Camera,
        included: ViewComponents,
    ) -> Self {
        let shared = Arc::new(Mutex::new(Shared { camera, included, interval: Arc::default() }));
        let weak = Arc::downgrade(&shared);
        let mut feed = Feed::default();
        simulation.listen_while(move |world| {
            let Some(shared) = weak.upgrade() else { return false };
            let camera = lock(&shared).camera;
            let included = lock(&shared).included.clone();
            let mut interval = feed.update(world, camera);
            interval.components =
                included.0.iter().map(|it| (it.copy)(world, interval.ids())).collect();
            lock(&shared).interval = Arc::new(interval);
            true
        });
        let frame = lock(&shared).interval.latest.frame;
        let tick = simulation.tick();
        Self { shared, interval: Arc::default(), frame, tick, next_rank: AtomicUsize::new(0) }
    }

    /// Makes it a camera at `position`, from the next tick.
    pub fn move_to(&mut self, position: Position) {
        lock(&self.shared).camera.eye = Eye::At(position);
    }

    /// Makes it follow `entity`, from the next tick.
    pub fn follow(&mut self, entity: Id) {
        lock(&self.shared).camera.eye = Eye::On(entity);
    }

    /// Makes it copy each `T` in view, from the next tick, for [`get`](Self::get).
    pub fn include<T: Component + Clone>(&mut self) -> &mut Self {
        lock(&self.shared).included.include::<T>();
        self
    }

    /// An [included](Self::include) component of an entity in view, as the latest tick left it.
    pub fn get<T: Component>(&self, entity: Id) -> Option<&T> {
        self.column::<T>()?[self.row(entity)?].as_ref()
    }

    /// An [included](Self::include) component of every entity in view, in the order of
    /// [`transforms`](Self::transforms). It is `None` for a type that is not included.
    pub fn column<T: Component>(&self) -> Option<&[Option<T>]> {
        let mut columns = self.interval.components.iter();
        columns.find_map(|column| column.downcast_ref::<Vec<Option<T>>>()).map(Vec::as_slice)
    }

    /// Catches up with the simulation, however many ticks have run.
    pub fn look(&mut self) -> ViewChanges {
        let old = self.frame;
        let earlier = self.interval.clone();
        self.advance();
        let rebased = (self.frame != old).then(|| self.frame.origin() - old.origin());
        ViewChanges { rebased, ..changes_between(&earlier, &self.interval) }
    }

    /// Like [`look`](Self::look), for a caller that goes through all the [`transforms`](Self::transforms)
    /// anyway. It does not work out what has changed, and only says whether anything may have.
    pub fn advance(&mut self) -> bool {
        let interval = lock(&self.shared).interval.clone();
        self.frame = interval.latest.frame;
        self.tick = interval.tick;
        let earlier = std::mem::replace(&mut self.interval, interval);
        !Arc::ptr_eq(&earlier, &self.interval)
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
        self.interval.latest.order.rows().map(|row| self.interval.ids()[row]).collect()
    }

    /// The entities that it sees, in the order of [`transforms`](Self::transforms).
    pub fn ids(&self) -> &[Id] {
        self.interval.ids()
    }

    /// Every entity that it sees with its [`transform`](Self::transform), in no stated order. This is the
    /// quick way to draw them all.
    #[inline]
    pub fn transforms(&self, fraction: f64) -> impl ExactSizeIterator<Item = (Id, LocalTransform)> {
        let fraction = Fraction::new(fraction);
        let rows = self.interval.ids().iter().enumerate();
        rows.map(move |(row, id)| (*id, fraction.transform(self.interval.track(row)).narrow()))
    }

    /// The transform of `entity`, `fraction` of the way from the tick before the latest, at 0, to
    /// the latest, at 1. A fraction outside that is taken as the nearer end.
    ///
    /// An entity that has just been teleported, or whose frame has, is at its new place for the whole tick.
    pub fn transform(&self, entity: Id, fraction: f64) -> Option<LocalTransform> {
        self.wide_transform(entity, fraction).map(WideTransform::narrow)
    }

    /// Like [`transform`](Self::transform), in f64.
    pub fn wide_transform(&self, entity: Id, fraction: f64) -> Option<WideTransform> {
        Some(Fraction::new(fraction).transform(self.track(entity)?))
    }

    fn track(&self, entity: Id) -> Option<Track> {
        Some(self.interval.track(self.row(entity)?))
    }

    #[inline]
    fn row(&self, entity: Id) -> Option<usize> {
        let order = &self.interval.latest.order;
        let is_it = |rank: &usize| order.row(*rank).is_some_and(|row| order.ids()[row] == entity);
        let likely = Some(self.next_rank.load(Ordering::Relaxed)).filter(is_it);
        let rank = likely.or_else(|| order.rank_of(entity))?;
        self.next_rank.store(rank + 1, Ordering::Relaxed);
        order.row(rank)
    }
}

/// The lists of what a view finds new when it goes from `earlier` to `later`.
fn changes_between(earlier: &Arc<Interval>, later: &Arc<Interval>) -> ViewChanges {
    #[derive(Clone, Copy, PartialEq)]
    enum Change {
        None,
        Appeared,
        Changed,
    }

    if Arc::ptr_eq(earlier, later) {
        return ViewChanges::default();
    }
    let order = &later.latest.order;
    let has_same_rows = Arc::ptr_eq(order, &earlier.latest.order);
    let (earlier_rows, went) =
        (!has_same_rows).then(|| order.compare_with(&earlier.latest.order)).unzip();
    // Transforms are compared in storage order, which reads memory in order, and only then listed by id.
    let change_of = |row: usize| match earlier_rows.as_ref().map_or(Some(row), |rows| rows.get(row))
    {
        None => Change::Appeared,
        Some(old) if earlier.latest.translations[old] != later.latest.translations[row] => {
            Change::Changed
        }
        Some(old) if earlier.track(old) != later.track(row) => Change::Changed,
        Some(_) => Change::None,
    };
    let by_row = Vec::from_iter((0..later.ids().len()).map(change_of));
    let list = |wanted: Change| {
        let count = by_row.iter().filter(|change| **change == wanted).count();
        let mut ids = Vec::with_capacity(count);
        let rows = order.rows().filter(|row| by_row[*row] == wanted).take(count);
        ids.extend(rows.map(|row| later.ids()[row]));
        ids
    };
    ViewChanges {
        appeared: list(Change::Appeared),
        changed: list(Change::Changed),
        went: went.unwrap_or_default(),
        rebased: None,
    }
}
