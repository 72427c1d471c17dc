//! Guns, the bullets that they fire, and the damage that those do.

use farwater::bevy_ecs::system::SystemParam;
use farwater::look::{Look, Shape};
use farwater::prelude::*;
use farwater::sim::expiry::{self, Expires};
use farwater::space::spheres::{self, Spheres, Sweep};
use farwater::stream::Copies;
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

/// In units a second, on top of the gun's own velocity.
pub const BULLET_SPEED: Fixed = Fixed::from_int(600);
const BULLET_LIFE: Period = Period::from_secs(2);
const BULLET_DAMAGE: u32 = 25;

/// The component `hull`: a bullet that meets the entity's `radius` damages it. At no points it is destroyed.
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
    /// The least time between two shots.
    pub reload: Period,
    /// It runs from the latest shot.
    pub reloading: Timer,
}

impl Default for Gun {
    fn default() -> Self {
        Self { reload: Period::from_millis(250), reloading: Timer::default() }
    }
}

/// The component `projectile`: a bullet in flight.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Velocity, Visible, Expires::after(BULLET_LIFE))]
pub struct Projectile {
    /// Who fired it. It cannot hit them.
    pub shooter: Id,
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

/// A system parameter that fires guns.
#[derive(SystemParam)]
pub struct Gunnery<'w, 's> {
    guns: ById<'w, 's, &'static mut Gun>,
    root: InRoot<'w, 's>,
    clock: Res<'w, Clock>,
    spawner: Spawner<'w, 's>,
}

impl Gunnery<'_, '_> {
    /// Fires the gun of `shooter` along `direction`, in the axes of the root. If it cannot, nothing changes.
    pub fn fire(&mut self, shooter: Id, direction: Vector) -> Result<(), Refusal> {
        let mut gun = self.guns.get_mut(shooter)?;
        if !gun.reloading.is_finished(&self.clock) {
            return Err("the gun is reloading".into());
        }
        let shot = direction.with_length(BULLET_SPEED).ok_or("a shot needs a direction")?;
        let muzzle = self.root.position(shooter)?;
        let velocity = self.root.velocity(shooter)? + Velocity::per_second(shot);
        gun.reloading = Timer::start(gun.reload, &self.clock);
        self.spawner.spawn(shooter, (Projectile { shooter }, muzzle, velocity));
        Ok(())
    }
}

/// The command `strike`: a bullet damages a hull. In a cluster, the engine takes it to the target's area.
#[derive(Clone, Serialize, Deserialize)]
struct Strike {
    target: Id,
    shooter: Id,
}

/// A system parameter that damages hulls.
#[derive(SystemParam)]
struct Damage<'w, 's> {
    hulls: ById<'w, 's, &'static mut Hull>,
    hits: ResMut<'w, Events<Hit>>,
    orders: ResMut<'w, Orders>,
}

impl Damage<'_, '_> {
    fn deal(&mut self, Strike { target, shooter }: Strike, bullet: Id) -> Result<(), Refusal> {
        let mut hull = self.hulls.get_mut(target)?;
        hull.points = hull.points.saturating_sub(BULLET_DAMAGE);
        self.hits.emit(Hit { target, shooter, points: hull.points });
        if hull.points == 0 {
            self.orders.give(bullet, Despawn::new(target));
        }
        Ok(())
    }
}

fn strike(In(strike): In<Sent<Strike>>, mut damage: Damage) -> Result<(), Refusal> {
    let bullet = strike.sender().unwrap_or_default();
    damage.deal(strike.into_inner(), bullet)
}

/// Any sphere stops a bullet. It goes by id, as the order decides which bullet destroys a hull.
fn resolve_hits(
    bullets: ById<(&Projectile, &Position, &Velocity)>,
    spheres: Res<Spheres>,
    copies: Res<Copies>,
    mut damage: Damage,
) {
    for (bullet, (&Projectile { shooter }, position, velocity)) in bullets.iter() {
        let is_wrecked = |id: Id| damage.hulls.get(id).is_ok_and(|hull| hull.points == 0);
        let flight = Sweep::latest_move(*position, *velocity);
        let Some(contact) = spheres.first_contact(flight, |id| id != shooter && !is_wrecked(id))
        else {
            continue;
        };
        let strike = Strike { target: contact.entity, shooter };
        damage.orders.give(bullet, Despawn::new(bullet));
        if copies.get::<Hull>(strike.target).is_some() {
            damage.orders.give(bullet, strike);
        } else {
            // What has no hull takes no damage.
            _ = damage.deal(strike, bullet);
        }
    }
}

/// Adds guns, bullets and hulls.
pub fn feature(game: &mut Game) {
    game.add(farwater::stream::feature).add(spheres::feature).add(expiry::feature);
    game.component::<Hull>("hull").component::<Gun>("gun").component::<Projectile>("projectile");
    game.event::<Hit>("hit").command("strike", strike).system(Phase::AfterMotion, resolve_hits);
    game.look(|_: &Projectile| {
        Look::new(Shape::Line).size(10).along_velocity().colour([255, 213, 79])
    });
    game.look(|hull: &Hull| {
        Look::default().colour([186, 104, 200]).label(format_args!("{} points", hull.points))
    });
    game.show_to_all::<Hull>().show_to_all::<Projectile>().show_to_owner::<Gun>();
    game.announce(|hit: &Hit| Audience::Near(hit.target));
}
