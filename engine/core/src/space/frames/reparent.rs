//! Moving an entity from one frame to another, without moving it in the world.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use serde::{Deserialize, Serialize};

use super::family::check_parent;
use super::turning::AngularVelocity;
use super::{Family, LocalMotion, Parent, Pose, Poses, Spin};
use crate::math::{Period, Position, Rotation, Velocity};
use crate::sim::{Clock, Edit, Id, Ids, Refusal, Sent, is_restoring};
use crate::space::forecast::{Forecaster, Forecasters};
use crate::space::motion::check_speed;
use crate::space::{Driven, Jump, Stationary};

/// The command `reparent`. The entity keeps its pose in the world. For this alone, an
/// [`Independent`](super::Independent) frame counts as an ordinary one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reparent {
    /// Who moves.
    pub entity: Id,
    /// Its new frame, or `None` for the root.
    pub parent: Option<Id>,
    /// Gives it the velocity that takes it where this tick would have, and keeps the direction of
    /// its spin's axis and its angular velocity. Otherwise their numbers stay, in the new axes.
    #[serde(default)]
    pub keep_motion: bool,
}

impl Reparent {
    /// Puts `entity` in `parent`.
    pub fn new(entity: Id, parent: Option<Id>) -> Self {
        Self { entity, parent, keep_motion: false }
    }
}

/// A view of the world's poses as one more tick of motion and spin would leave them.
struct NextTick<'w> {
    world: &'w World,
    tick: Period,
    forecasters: &'w [Forecaster],
}

impl crate::space::Sealed for NextTick<'_> {}

impl Poses for NextTick<'_> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        let entity = self.world.entity(self.world.resource::<Ids>().entity(entity)?);
        let mut motion = LocalMotion::of(entity)?;
        if let Some(forecast) =
            self.forecasters.iter().find_map(|forecast| forecast(entity, self.world))
        {
            motion.velocity = forecast.velocity;
            motion.rotation = Some(forecast.rotation);
            motion.angular_velocity = None;
        }
        Some((motion.next_pose(self.tick)?, entity.get::<Parent>().map(|parent| parent.0)))
    }

    fn is_independent(&self, _: Id) -> bool {
        false
    }
}

/// A view of the world's poses in which independent frames count as ordinary ones.
struct SingleSpace<'w>(&'w World);

impl crate::space::Sealed for SingleSpace<'_> {}

impl Poses for SingleSpace<'_> {
    fn local_pose(&self, entity: Id) -> Option<(Pose, Option<Id>)> {
        self.0.local_pose(entity)
    }

    fn is_independent(&self, _: Id) -> bool {
        false
    }
}

/// The velocity in `frame` that takes an entity where its frames' present velocities and spins would
/// in one tick.
pub(crate) fn velocity_in(world: &World, entity: Id, frame: Option<Id>) -> Option<Velocity> {
    forecast_velocity_in(world, entity, frame, &[])
}

/// Like [`velocity_in`], but with the motion that `forecasters` expect of the frames that they drive.
fn forecast_velocity_in(
    world: &World,
    entity: Id,
    frame: Option<Id>,
    forecasters: &[Forecaster],
) -> Option<Velocity> {
    let tick = world.resource::<Clock>().tick_length();
    let ahead = NextTick { world, tick, forecasters }.pose_in(entity, frame)?;
    let shift = ahead.position - SingleSpace(world).pose_in(entity, frame)?.position;
    Velocity::covering(shift, tick.numerator().into(), tick.denominator().into())
}

/// A planned change of parent: the values that the entity's components get in the new frame.
struct Move {
    entity: Entity,
    parent: Option<Id>,
    position: Position,
    rotation: Rotation,
    velocity: Option<Velocity>,
    spin: Option<Spin>,
    angular_velocity: Option<AngularVelocity>,
}

impl Move {
    fn plan(
        world: &World,
        &Reparent { entity: id, parent, keep_motion }: &Reparent,
    ) -> Option<Self> {
        let entity = world.entity(world.resource::<Ids>().entity(id)?);
        let pose = SingleSpace(world).pose_in(id, parent)?;
        let mut spin = entity.get::<Spin>().copied();
        let mut velocity = None;
        if keep_motion && !entity.contains::<Driven>() {
            let forecasters = &world.resource::<Forecasters>().0;
            velocity = Some(forecast_velocity_in(world, id, parent, forecasters)?);
        }
        let mut angular_velocity = None;
        if keep_motion {
            let to_new_axes = pose.rotation * world.local_pose(id)?.0.rotation.inverse();
            if let Some(spin) = &mut spin {
                spin.axis = spin.axis.turned(to_new_axes);
            }
            if let Some(AngularVelocity(rate)) = entity.get() {
                angular_velocity = Some(AngularVelocity(to_new_axes.rotate(*rate)?));
            }
        }
        let rotation = spin.map_or(pose.rotation, |spin| spin.rotation().inverse() * pose.rotation);
        Some(Self {
            entity: entity.id(),
            parent,
            position: pose.position,
            rotation,
            velocity,
            spin,
            angular_velocity,
        })
    }

    fn keeping_numbers(world: &World, id: Id, parent: Option<Id>) -> Option<Self> {
        let entity = world.resource::<Ids>().entity(id)?;
        let position = *world.get(entity)?;
        let rotation = world.get(entity).copied().unwrap_or_default();
        Some(Self {
            entity,
            parent,
            position,
            rotation,
            velocity: None,
            spin: None,
            angular_velocity: None,
        })
    }

    fn apply(self, world: &mut World) {
        let Ok(mut entity) = world.get_entity_mut(self.entity) else { return };
        entity.insert(self.position);
        // A driven entity's rotation is left to what drives it, such as a helm.
        let is_turned = self.rotation != Rotation::IDENTITY || entity.contains::<Rotation>();
        if is_turned && !entity.contains::<Driven>() {
            entity.insert(self.rotation);
        }
        if let Some(velocity) = self.velocity {
            entity.insert(velocity);
        }
        if let Some(spin) = self.spin {
            entity.insert(spin);
        }
        if let Some(angular_velocity) = self.angular_velocity {
            entity.insert(angular_velocity);
        }
        match self.parent {
            Some(parent) => entity.insert(Parent(parent)),
            None => entity.remove::<Parent>(),
        };
        Jump::Reframe(self.rotation).announce(&mut entity);
    }
}

pub(super) fn reparent(In(sent): In<Sent<Reparent>>, world: &mut World) -> Result<(), Refusal> {
    let entity = world.entity(world.resource::<Ids>().living(sent.entity)?);
    if let Some(parent) = sent.parent {
        check_parent(world, sent.entity, parent)?;
    }
    Edit::Reparent { entity, parent: sent.parent }.permit(world)?;
    if sent.keep_motion && entity.contains::<Stationary>() {
        return Err("a stationary entity goes with its frame, so it cannot keep its motion".into());
    }
    let planned = Move::plan(world, &sent).ok_or("it has no position in range there")?;
    if let Some(velocity) = &planned.velocity {
        check_speed(velocity, world)?;
    }
    planned.apply(world);
    Ok(())
}

pub(super) fn hand_over_children(mut world: DeferredWorld, context: HookContext) {
    // A restore sets every parent and pose itself, so it needs no handing over.
    let is_live = !is_restoring(&world);
    let Some(&frame) = world.get::<Id>(context.entity).filter(|_| is_live) else { return };
    let parent = world.local_pose(frame).and_then(|(_, parent)| parent);
    let plan = |child: Id| {
        // A child whose new position would be out of range keeps its local position and rotation.
        let planned = Move::plan(&world, &Reparent::new(child, parent));
        planned.or_else(|| Move::keeping_numbers(&world, child, parent))
    };
    let moves: Vec<Move> = world.resource::<Family>().children(frame).filter_map(plan).collect();
    world.commands().queue(move |world: &mut World| {
        for planned in moves {
            planned.apply(world);
        }
    });
}
