//! A voxel world, on which a pilot steps out of a landed ship, walks and digs.

use farwater::look::{Look, Shape};
use farwater::physics::Character;
use farwater::prelude::*;
use farwater::sim::Slot;
use farwater::stream::Focus;
use farwater::sync::Visible;
use farwater::voxel::{Block, Cell, FillSphere, Opacity, Scale, Volume, Voxels};
use serde::{Deserialize, Serialize};

use crate::ships::{Cruising, Ship};
use crate::weapons::Projectile;

/// In units a second.
pub const WALKING_SPEED: Fixed = Fixed::from_int(6);
/// How far a pilot's eyes are above their position.
pub const EYE_HEIGHT: Fixed = Fixed::lit("0.7");
const JUMP_SPEED: Fixed = Fixed::from_int(6);
/// A little more than a cell, so that a pilot walks up a hill.
const STEP_HEIGHT: Fixed = Fixed::lit("1.05");
/// A ship has landed when it is slower than this, and the ground beside it is within [`HATCH_REACH`].
const LANDED_SPEED: Fixed = Fixed::from_int(3);
/// How far east of the middle of its ship a pilot steps out.
const HATCH_OFFSET: Fixed = Fixed::from_int(8);
const HATCH_REACH: Fixed = Fixed::from_int(16);
const DIG_REACH: Fixed = Fixed::from_int(8);
const DIG_RADIUS: Fixed = Fixed::from_int(2);

/// The component `pilot`. A client knows no ground to predict it on, so the player does not own it.
#[derive(Component, Clone, Default, PartialEq, Serialize, Deserialize)]
#[require(Visible)]
pub struct Pilot {
    /// The ship that it has stepped out of.
    pub ship: Id,
}

/// The component `parked`: this ship's pilot is outside.
#[derive(Component, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Parked {
    /// Its pilot.
    pub pilot: Id,
}

/// The command `step_out`. The ship must have landed.
#[derive(Clone, Serialize, Deserialize)]
pub struct StepOut {
    /// Which ship.
    pub ship: Id,
}

/// The command `step_in`. The pilot must be near the ship.
#[derive(Clone, Serialize, Deserialize)]
pub struct StepIn {
    /// Which ship.
    pub ship: Id,
}

/// The command `walk`, which holds until the next.
#[derive(Clone, Serialize, Deserialize)]
pub struct Walk {
    /// Whose pilot.
    pub ship: Id,
    /// Its velocity over the ground. One over [`WALKING_SPEED`] is cut down to that.
    pub velocity: Vector,
    /// Whether it also jumps, once.
    #[serde(default)]
    pub jump: bool,
}

/// The command `dig`: takes a ball of ground away where a pilot looks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Dig {
    /// Whose pilot.
    pub ship: Id,
    /// Where to, in the axes of the root. Its length does not matter.
    pub direction: Vector,
}

fn is_ground(block: Block) -> bool {
    block.opacity() == Opacity::Opaque
}

fn pilot_of(ship: Id, parked: &ById<&Parked>) -> Result<Id, Refusal> {
    parked.get(ship).map(|parked| parked.pilot).map_err(|_| "the pilot is in the ship".into())
}

fn step_out(
    In(sent): In<Sent<StepOut>>,
    mut ships: ById<(Entity, &Position, &mut Velocity, Has<Parked>), With<Ship>>,
    voxels: Voxels,
    mut spawner: Spawner,
    mut commands: Commands,
    mut orders: ResMut<Orders>,
) -> Result<(), Refusal> {
    let (entity, position, mut velocity, is_parked) = ships.get_mut(sent.ship)?;
    if is_parked {
        return Err("the pilot is outside already".into());
    }
    let hatch = position.saturating_add(Vector::X * HATCH_OFFSET);
    let ground = voxels.view::<Block>()?.surface(hatch, is_ground)?.map(|(top, _)| top);
    let ground = ground.filter(|ground| ground.is_within(*position, HATCH_REACH));
    let ground = ground.filter(|_| velocity.to_vector().magnitude() <= LANDED_SPEED);
    let ground = ground.ok_or("the ship has not landed")?;
    let mut character = Character::default();
    character.step = STEP_HEIGHT;
    // A pilot starts above the cells around its feet, as one that is stuck in them could not move.
    let start = ground.saturating_add(Vector::new(0, 0, 3));
    let pilot = spawner.spawn(sent.ship, (Pilot { ship: sent.ship }, character, start));
    *velocity = Velocity::ZERO;
    commands.entity(entity).insert(Parked { pilot });
    if sent.sender() == Some(sent.ship) {
        orders.give(pilot, Focus::new(sent.ship, Some(pilot)));
    }
    Ok(())
}

fn step_in(
    In(sent): In<Sent<StepIn>>,
    parked: ById<&Parked>,
    root: InRoot,
    mut orders: ResMut<Orders>,
) -> Result<(), Refusal> {
    let pilot = pilot_of(sent.ship, &parked)?;
    if !root.position(pilot)?.is_within(root.position(sent.ship)?, HATCH_REACH) {
        return Err("the ship is too far away".into());
    }
    orders.give(pilot, Despawn::new(pilot));
    Ok(())
}

fn walk(
    In(walk): In<Sent<Walk>>,
    parked: ById<&Parked>,
    mut characters: ById<&mut Character>,
) -> Result<(), Refusal> {
    let mut character = characters.get_mut(pilot_of(walk.ship, &parked)?)?;
    character.walk = Vector { z: Fixed::ZERO, ..walk.velocity }.clamp_length_max(WALKING_SPEED);
    if walk.jump && character.ground.is_some() {
        character.jump = JUMP_SPEED;
    }
    Ok(())
}

fn dig(
    In(dig): In<Sent<Dig>>,
    parked: ById<&Parked>,
    root: InRoot,
    voxels: Voxels,
    mut orders: ResMut<Orders>,
) -> Result<(), Refusal> {
    let pilot = pilot_of(dig.ship, &parked)?;
    let eye = root.position(pilot)?.saturating_add(Vector::Z * EYE_HEIGHT);
    let reach = dig.direction.with_length(DIG_REACH).ok_or("digging needs a direction")?;
    let hit = voxels.view::<Block>()?.cast(eye, eye.saturating_add(reach), is_ground)?;
    let hit = hit.ok_or("there is no ground in reach")?;
    orders.give(pilot, FillSphere::new(hit.position, DIG_RADIUS, Block::AIR));
    Ok(())
}

/// A pilot goes when its ship is destroyed or its player leaves, and a ship without a pilot outside can fly.
fn pair_pilots(
    pilots: ById<&Pilot>,
    ships: ById<(Entity, &Parked)>,
    mut commands: Commands,
    mut orders: ResMut<Orders>,
) {
    for (id, _) in pilots.iter().filter(|(_, pilot)| ships.get(pilot.ship).is_err()) {
        orders.give(id, Despawn::new(id));
    }
    for (_, (ship, _)) in ships.iter().filter(|(_, (_, parked))| pilots.get(parked.pilot).is_err())
    {
        commands.entity(ship).remove::<Parked>();
    }
}

/// A ship does not fly without its pilot, whatever commands were still on their way.
fn hold_parked(
    mut ships: Query<(Entity, &mut Ship, Has<Cruising>), With<Parked>>,
    mut commands: Commands,
) {
    for (entity, mut ship, is_cruising) in &mut ships {
        if is_cruising || ship.thrust != Vector::ZERO {
            ship.thrust = Vector::ZERO;
            commands.entity(entity).remove::<Cruising>();
        }
    }
}

/// Only loaded ground stops a bullet. Looking at any other would generate a chunk for each bullet, on every tick.
fn stop_bullets(
    bullets: ById<&Position, With<Projectile>>,
    voxels: Voxels,
    volume: Res<Volume>,
    mut orders: ResMut<Orders>,
) -> Result {
    let Ok(view) = voxels.view::<Block>() else { return Ok(()) };
    for (bullet, &position) in bullets.iter() {
        let chunk = view.grid().piece_at(Scale::Chunk, view.grid().cell_at(position));
        if chunk.is_some_and(|chunk| volume.state(chunk).is_loaded())
            && is_ground(view.get(position)?)
        {
            orders.give(bullet, Despawn::new(bullet));
        }
    }
    Ok(())
}

/// Adds voxels, which a scenario turns on with `[planet]`, and lets each player command their own pilot.
pub fn feature(game: &mut Game) {
    game.add(farwater::voxel::feature);
    game.component::<Pilot>("pilot").component::<Parked>("parked").show_to_owner::<Parked>();
    game.command("step_out", step_out).command("step_in", step_in);
    game.command("walk", walk).command("dig", dig);
    game.system_at(Phase::Logic, Slot::First, hold_parked);
    game.system(Phase::Logic, pair_pilots).system(Phase::AfterMotion, stop_bullets);
    game.show_to_all::<Pilot>().look(|_: &Pilot| Look::new(Shape::Cuboid).colour([255, 145, 0]));
    game.open(|it: &StepOut, player, world| check_owner(it.ship, player, world));
    game.open(|it: &StepIn, player, world| check_owner(it.ship, player, world));
    game.open(|it: &Walk, player, world| check_owner(it.ship, player, world));
    game.open(|it: &Dig, player, world| check_owner(it.ship, player, world));
}
