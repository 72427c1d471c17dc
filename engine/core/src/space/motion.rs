//! Moving at a velocity.

use std::sync::{Mutex, PoisonError};

use bevy_ecs::change_detection::{ContiguousMut, Tick};
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Driven, Jump, SkipsMotion, Stationary};
use crate::math::{Fixed, Period, Position, Velocity, read_ahead};
use crate::profile;
use crate::sim::{
    ById, ChangedRows, Clock, Edit, Events, Game, Id, Ids, Phase, Refusal, Sent, Workers,
};

/// The rows in one job: enough to hide the cost of handing it to a worker.
pub(super) const PIECE: usize = 16_384;

/// The command `teleport`. The entity keeps its velocity, and that tick's motion follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Teleport {
    /// Who jumps.
    pub entity: Id,
    /// Where to.
    pub position: Position,
}

impl Teleport {
    /// Puts `entity` at `position`.
    pub fn new(entity: Id, position: Position) -> Self {
        Self { entity, position }
    }
}

/// The event `reached_edge`: an entity met the end of the range of positions and stopped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReachedEdge {
    /// Who stopped.
    pub entity: Id,
}

impl ReachedEdge {
    /// For a feature that [drives](super::Driven) `entity`, and has had to stop it.
    pub fn new(entity: Id) -> Self {
        Self { entity }
    }
}

pub(super) fn feature(game: &mut Game) {
    game.command("teleport", teleport).event::<ReachedEdge>("reached_edge");
    game.predicted(|game| _ = game.system(Phase::Motion, (update_steps, move_entities)));
    game.cache_component::<Step>().cache_component::<SkipsMotion>().validate(check_speed);
}

pub(super) fn check_speed(velocity: &Velocity, world: &World) -> Result<(), crate::Error> {
    let step = Step::of(*velocity, world.resource::<Clock>().tick_length());
    step.map(drop).ok_or_else(|| crate::Error::input(TOO_FAST))
}

const TOO_FAST: &str = "this velocity goes 2^31 units or more along an axis in one tick";

fn teleport(In(sent): In<Sent<Teleport>>, world: &mut World) -> Result<(), Refusal> {
    let entity = world.resource::<Ids>().living(sent.entity)?;
    Edit::Teleport { entity: world.entity(entity), position: sent.position }.permit(world)?;
    Jump::Teleport.announce(world.entity_mut(entity).insert(sent.position));
    Ok(())
}

/// Velocity × tick length, rounded once and kept until the velocity changes. Moving is then
/// three integer additions, which give the same path wherever it starts.
#[derive(Component, Clone, Copy, Default, PartialEq)]
pub(super) struct Step([i64; 3]);

impl Step {
    fn of(velocity: Velocity, tick_length: Period) -> Option<Self> {
        let step = velocity.over(tick_length)?;
        let axis = |length: Fixed| i64::try_from(length.to_bits()).ok().filter(|&s| s != i64::MIN);
        Some(Self([axis(step.x)?, axis(step.y)?, axis(step.z)?]))
    }
}

/// A query for the entities that move at their velocity, to refresh their [`Step`].
type Steps<'w, 's> =
    Query<'w, 's, (&'static Id, Ref<'static, Velocity>, &'static mut Step), Without<Driven>>;

fn update_steps(
    mut movers: Steps,
    mut released: RemovedComponents<Driven>,
    mut releases: Local<Vec<Entity>>,
    clock: Res<Clock>,
    ids: Res<Ids>,
) -> Result {
    let mut too_fast: Option<Id> = None;
    let mut update =
        |id: Id, velocity: Velocity, step: &mut Step| match Step::of(velocity, clock.tick_length())
        {
            Some(new) => *step = new,
            None => too_fast = Some(too_fast.map_or(id, |least| least.min(id))),
        };
    // The step of a driven entity is stale, although its velocity may not have changed since.
    releases.extend(released.read());
    for entity in releases.drain(..) {
        if let Ok((id, velocity, mut step)) = movers.get_mut(entity) {
            update(*id, *velocity, &mut step);
        }
    }
    for (ids, velocities, mut steps) in movers.contiguous_iter_mut()? {
        let steps = steps.bypass_change_detection();
        for row in ChangedRows::of(&velocities).into_iter().flat_map(ChangedRows::rows) {
            update(ids[row], velocities[row], &mut steps[row]);
        }
    }
    too_fast.map_or(Ok(()), |id| Err(format!("{}: {TOO_FAST}", ids.label(id)).into()))
}

fn move_entities(
    mut movers: Query<
        (&Id, &mut Position, &Step),
        (With<Velocity>, Without<Driven>, Without<Stationary>, Without<SkipsMotion>),
    >,
    mut velocities: ById<&mut Velocity>,
    mut edges: ResMut<Events<ReachedEdge>>,
    workers: Res<Workers>,
) -> Result {
    let stopped = Mutex::new(Vec::new());
    for (ids, positions, steps) in movers.contiguous_iter_mut()? {
        let (positions, mut ticks) = ContiguousMut::bypass_change_detection_split(positions);
        let now = ticks.this_run();
        ticks.reborrow().slice(0..0).mark_all_as_changed();
        let rows = positions.chunks_mut(PIECE).zip(ticks.changed_mut().chunks_mut(PIECE));
        let pieces = rows.zip(steps.chunks(PIECE).zip(ids.chunks(PIECE)));
        workers.for_each(ids.len(), pieces, |((positions, changed), (steps, ids))| {
            let _zone = profile::zone(profile::Work::Job, "move");
            advance(positions, changed, steps, now, |row| {
                stopped.lock().unwrap_or_else(PoisonError::into_inner).push(ids[row]);
            });
        });
    }
    let mut stopped = stopped.into_inner().unwrap_or_else(PoisonError::into_inner);
    stopped.sort_unstable();
    for entity in stopped {
        *velocities.get_mut(entity)? = Velocity::ZERO;
        edges.emit(ReachedEdge { entity });
    }
    Ok(())
}

fn advance(
    positions: &mut [Position],
    changed: &mut [Tick],
    steps: &[Step],
    now: Tick,
    mut stop: impl FnMut(usize),
) {
    let rows = positions.iter_mut().zip(changed).zip(steps);
    for (row, ((position, changed), step @ &Step([x, y, z]))) in rows.enumerate() {
        read_ahead(step);
        if x | y | z == 0 {
            continue;
        }
        read_ahead(position);
        *changed = now;
        let sum = |at: Fixed, step: i64| at.to_bits().wrapping_add(step.into());
        let near_edge = |at: Fixed| (((at.to_bits() >> 64) as u64) ^ (1 << 63)).wrapping_add(2) < 4;
        if near_edge(position.x) | near_edge(position.y) | near_edge(position.z) {
            if !advance_near_edge(position, [x, y, z]) {
                stop(row);
            }
        } else {
            position.x = Fixed::from_bits_unchecked(sum(position.x, x));
            position.y = Fixed::from_bits_unchecked(sum(position.y, y));
            position.z = Fixed::from_bits_unchecked(sum(position.z, z));
        }
    }
}

/// Moves by `step`, stopping at the end of the range. Returns whether the whole step fitted.
#[cold]
fn advance_near_edge(position: &mut Position, step: [i64; 3]) -> bool {
    let [x, y, z] = step.map(|step| Fixed::from_bits_unchecked(step.into()));
    let step = crate::math::Vector { x, y, z };
    let fits = position.checked_add(step).is_some();
    *position = position.saturating_add(step);
    fits
}
