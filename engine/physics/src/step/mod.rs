//! The physics of one tick.
//!
//! It runs before the engine's motion. It wakes islands, groups the bodies, solves each group, and writes those that
//! something has acted on. The engine's motion then passes over them, and moves all others on their exact paths.

mod activity;
mod events;
mod free;
mod groups;
mod sensors;
mod strays;
mod trail;

use std::sync::Arc;

use activity::Activity;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use events::TouchChanges;
pub use events::{Parted, Touched};
use farwater_core::math::{Period, Position, Rotation, Vector, Velocity};
use farwater_core::profile::{Work, zone};
use farwater_core::sim::{Clock, Events, Game, Ids, Workers};
use farwater_core::space::angular_velocity::AngularVelocity;
pub(crate) use free::finish_free_motion;
use groups::{Group, Grouping};
use sensors::Sensing;
use trail::Trail;

use crate::island::{Failure, Island, Memory, Outcome, Solved};
use crate::scene::{Restores, Scene};
use crate::terrain::TerrainSource;

/// A body costs the solver about as much as this many rows cost the engine's simplest systems.
const ROWS_FOR_A_BODY: usize = 512;

/// A query for what physics writes. A system may have removed some of it from a body.
type Bodies<'w, 's> = Query<
    'w,
    's,
    (
        &'static mut Position,
        &'static mut Velocity,
        Option<&'static mut Rotation>,
        Option<&'static mut AngularVelocity>,
    ),
>;

/// What a step reads beside the [`Scene`].
#[derive(SystemParam)]
pub(crate) struct Context<'w> {
    terrain: TerrainSource<'w>,
    restores: Res<'w, Restores>,
    clock: Res<'w, Clock>,
    ids: Res<'w, Ids>,
    workers: Res<'w, Workers>,
}

/// What a step writes beside the bodies.
#[derive(SystemParam)]
pub(crate) struct Outputs<'w, 's> {
    touched: ResMut<'w, Events<Touched>>,
    parted: ResMut<'w, Events<Parted>>,
    commands: Commands<'w, 's>,
}

pub(crate) fn step(
    mut scene: ResMut<Scene>,
    mut memory: ResMut<Memory>,
    mut activity: ResMut<Activity>,
    mut grouping: Local<Grouping>,
    mut bodies: Bodies,
    mut outputs: Outputs,
    context: Context,
) -> Result {
    let scene = &mut *scene;
    // A tool that follows changed state would encode every island on every tick.
    let memory = memory.bypass_change_detection();
    if let Some((id, error)) = scene.fault() {
        let label = id.map_or("physics".to_owned(), |id| context.ids.label(id));
        return Err(format!("{label}: {error}").into());
    }
    let terrain = context.terrain.terrain();
    let tick = context.clock.tick_length();

    let sorting = zone(Work::Engine, "find islands");
    activity.release_emptied(scene, &mut outputs.commands);
    activity.wake(scene, memory, terrain, *context.restores)?;
    let mut changes = TouchChanges::default();
    let mut groups =
        grouping.find(scene, &memory.awake, &activity, terrain, context.clock.tick())?;
    for island in grouping.hand_over(std::mem::take(&mut memory.awake), &mut groups) {
        changes.former.extend(&island.touches);
    }
    groups.iter().for_each(|group| scene.changed.extend(group.members.iter().copied()));
    let mut sensing = Sensing::new(scene, &memory.overlaps);
    drop(sorting);

    let outcomes = solve(&mut groups, scene, tick, &context.workers);
    let mut outcomes =
        outcomes.map_err(|Failure(id, cause)| format!("{} {cause}", context.ids.label(id)))?;

    let _zone = zone(Work::Engine, "write bodies");
    for (group, outcome) in groups.iter().zip(&mut outcomes) {
        for solved in &mut outcome.solved {
            strays::stop(solved, group, scene, terrain, &mut sensing.candidates)?;
        }
    }
    for (Group { members, island, .. }, outcome) in groups.into_iter().zip(outcomes) {
        for solved in &outcome.solved {
            let slot = members[solved.member];
            activity.note_solved(slot);
            if !sensing.candidates.is_empty() {
                sensing.trails.insert(slot, Trail::solved(solved));
            }
            write(solved, scene[slot].entity, &mut bodies, tick);
        }
        changes.add(outcome.former_touches, &island.touches, outcome.begun);
        if outcome.falls_asleep {
            activity.note_asleep(&members, island.key());
            memory.sleeping.insert(island.key(), island);
        } else {
            memory.awake.push(island);
        }
    }
    sensing.finish(scene, &activity, &mut memory.overlaps, &mut changes);
    changes.emit(&mut outputs.touched, &mut outputs.parted);
    activity.mark_moved(scene, &mut outputs.commands);
    free::begin_free_motion(scene, &activity, &mut bodies, tick);
    scene.end_step();
    Ok(())
}

fn solve(
    groups: &mut [Group],
    scene: &Scene,
    tick: Period,
    workers: &Workers,
) -> Result<Vec<Outcome>, Failure> {
    let rows = groups.iter().map(|group| group.members.len() * ROWS_FOR_A_BODY).sum();
    let outcomes = workers.map(rows, groups.iter_mut(), |Group { members, obstacles, island }| {
        let _zone = zone(Work::Job, "solve an island");
        let contents = groups::contents(members, obstacles, scene);
        Arc::<Island>::make_mut(island).step(&contents, tick)
    });
    outcomes.into_iter().collect()
}

fn write(solved: &Solved, entity: Option<Entity>, bodies: &mut Bodies, tick: Period) {
    let Some(Ok((mut position, mut velocity, rotation, turn))) =
        entity.map(|it| bodies.get_mut(it))
    else {
        return;
    };
    *position = solved.position;
    *velocity = solved.velocity;
    let Some((mut rotation, mut turn)) = rotation.zip(turn) else { return };
    match solved.turning {
        Some((new_rotation, new_turn)) => {
            *rotation = new_rotation;
            turn.0 = new_turn;
        }
        None if turn.0 != Vector::ZERO => *rotation = turn.over(tick) * *rotation,
        None => {}
    }
}

pub(crate) fn register(game: &mut Game) {
    game.cache::<Activity>().event::<Touched>("touched").event::<Parted>("parted");
}
