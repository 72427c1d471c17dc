//! Guns, the bullets that they fire, and the damage that those do.

use farwater::bevy_ecs::system::SystemParam;
use farwater::prelude::*;
use farwater::space::IndexSettings;
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

/// In units a second, which is ten units a tick.
const BULLET_SPEED: Fixed = Fixed::from_int(600);
const BULLET_TICKS: u64 = 120;
const BULLET_DAMAGE: u32 = 25;
/// It is over half of a bullet's move in one tick, so a well-aimed one cannot pass through.
const HIT_RADIUS: Fixed = Fixed::from_int(6);

/// The component `hull`: the entity can be hit, and is destroyed at no points.
#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[require(Position)]
pub struct Hull {
    /// What it has left.
    pub points: u32,
}

impl Default for Hull {
    fn default() -> Self {
        Self { points: 100 }
    }
}

/// The component `gun`.
#[derive(Component, Clone, Serialize, Deserialize)]
pub struct Gun {
    /// The least number of ticks between two shots.
    pub reload_ticks: u32,
    /// The first tick on which it can fire again.
    pub ready_at: u64,
}

impl Default for Gun {
    fn default() -> Self {
        Self { reload_ticks: 15, ready_at: 0 }
    }
}

/// The component `projectile`: a bullet in flight.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Velocity, Visible)]
pub struct Projectile {
    /// Who fired it. It cannot hit them.
    pub shooter: Id,
    /// The tick on which it goes, if it has hit nothing.
    pub expires_at: u64,
}

/// The event `hit`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hit {
    /// What was hit.
    pub target: Id,
    /// Who fired.
    pub shooter: Id,
    /// The target's points afterwards. At zero it is destroyed.
    pub points: u32,
}

/// Finds the entities that can be hit.
pub type Targets = Index<With<Hull>>;

/// A system parameter that fires guns.
#[derive(SystemParam)]
pub struct Gunnery<'w, 's> {
    guns: ById<'w, 's, &'static mut Gun>,
    clock: Res<'w, Clock>,
    spawner: Spawner<'w, 's>,
}

impl Gunnery<'_, '_> {
    /// Fires the gun of `shooter` from `muzzle`, in the root. If it cannot, nothing changes.
    pub fn fire(
        &mut self,
        shooter: Id,
        muzzle: Position,
        direction: Vector,
    ) -> Result<(), Refusal> {
        let mut gun = self.guns.get_mut(shooter)?;
        let now = self.clock.tick();
        if now < gun.ready_at {
            return Err("the gun is reloading".into());
        }
        let velocity = direction.with_length(BULLET_SPEED).and_then(Velocity::from_vector);
        let velocity = velocity.ok_or("a shot needs a direction")?;
        gun.ready_at = now + u64::from(gun.reload_ticks);
        let projectile = Projectile { shooter, expires_at: now + BULLET_TICKS };
        self.spawner.spawn(shooter, (projectile, muzzle, velocity));
        Ok(())
    }
}

/// It goes by id, as the order decides which bullet destroys a hull.
fn resolve_hits(
    bullets: ById<(&Projectile, &Position)>,
    mut hulls: ById<&mut Hull>,
    targets: Res<Targets>,
    clock: Res<Clock>,
    mut hits: ResMut<Events<Hit>>,
    mut orders: ResMut<Orders>,
) -> Result {
    for (bullet, (&Projectile { shooter, expires_at }, position)) in bullets.iter() {
        let can_be_hit =
            |id: &Id| *id != shooter && hulls.get(*id).is_ok_and(|hull| hull.points > 0);
        let target = targets.within(*position, HIT_RADIUS).into_iter().find(can_be_hit);
        if let Some(target) = target {
            let mut hull = hulls.get_mut(target)?;
            hull.points = hull.points.saturating_sub(BULLET_DAMAGE);
            hits.emit(Hit { target, shooter, points: hull.points });
            if hull.points == 0 {
                orders.give(bullet, Despawn::new(target));
            }
        }
        if target.is_some() || clock.tick() >= expires_at {
            orders.give(bullet, Despawn::new(bullet));
        }
    }
    Ok(())
}

/// Adds guns, bullets and hulls.
pub fn feature(game: &mut Game) {
    game.component::<Hull>("hull").component::<Gun>("gun").component::<Projectile>("projectile");
    Targets::add(game, "targets", IndexSettings::new(100).without_partitions());
    game.event::<Hit>("hit").system(Phase::AfterMotion, resolve_hits);
    game.show_to_all::<Hull>().show_to_owner::<Gun>();
    game.announce(|hit: &Hit| Audience::Near(hit.target));
}
