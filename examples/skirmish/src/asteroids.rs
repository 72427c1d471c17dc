//! Asteroid fields, which load around ships and remember what has been mined.

use farwater::look::{Look, Shape};
use farwater::physics::Collider;
use farwater::prelude::*;
use farwater::space::Stationary;
use farwater::space::spheres::{Radius, Spheres, Sweep};
use farwater::stream::sectors::{SectorContents, SectorGenerator};
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

use crate::ships::Ship;

/// The height of the belt, in sectors. Above and below it, space is empty.
const BELT_LAYER: i128 = 1;
const BEAM_LENGTH: Fixed = Fixed::from_int(200);
const TONS_AT_A_TIME: u32 = 10;

/// The component `asteroid`. It is gone when it has been mined out.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[require(Visible, Stationary)]
pub struct Asteroid {
    /// The tons that it has left.
    pub ore: u32,
}

/// The command `mine`: a beam takes ore from the first thing that it meets, if that is an asteroid.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mine {
    /// Which ship.
    pub ship: Id,
    /// Where to, in the axes of the root. Its length does not matter.
    pub direction: Vector,
}

/// Bullets and beams meet its `Radius`, and ships its `Collider`.
fn asteroid(ore: u32, radius: i64) -> (Asteroid, Radius, Collider) {
    (Asteroid { ore }, Radius::new(radius), Collider::ball(radius))
}

/// Gives each sector of the belt a large asteroid at its centre, and some small ones.
#[derive(Default)]
struct Belt;

impl SectorGenerator for Belt {
    const NAME: &'static str = "belt 1";

    fn generate(&self, sector: &mut SectorContents) {
        let [_, _, layer] = sector.at();
        if layer != BELT_LAYER {
            return;
        }
        let half = sector.size() * Fixed::HALF;
        sector.spawn(Vector::new(half, half, half), asteroid(30, 40));
        let mut rng = sector.random("rubble");
        for _ in 0..rng.range(4..=12) {
            let offset = sector.random_offset(&mut rng);
            sector.spawn(offset, asteroid(10, rng.range(3..=15)));
        }
    }
}

fn mine(
    In(mine): In<Sent<Mine>>,
    mut ships: ById<&mut Ship>,
    mut asteroids: ById<&mut Asteroid>,
    spheres: Res<Spheres>,
    root: InRoot,
    mut orders: ResMut<Orders>,
) -> Result<(), Refusal> {
    let mut ship = ships.get_mut(mine.ship)?;
    let beam = mine.direction.with_length(BEAM_LENGTH).ok_or("a beam needs a direction")?;
    let contact =
        spheres.first_contact(Sweep::ray(root.position(mine.ship)?, beam), |id| id != mine.ship);
    let target = contact.ok_or("the beam meets nothing")?.entity;
    let mut asteroid = asteroids.get_mut(target)?;
    let tons = asteroid.ore.min(TONS_AT_A_TIME);
    asteroid.ore -= tons;
    ship.ore = ship.ore.saturating_add(tons);
    if asteroid.ore == 0 {
        orders.give(mine.ship, Despawn::new(target));
    }
    Ok(())
}

/// Adds the belt, which a scenario turns on with `[sectors]`, and lets each player mine with their own ship.
pub fn feature(game: &mut Game) {
    game.component::<Asteroid>("asteroid").sector_generator::<Belt>().command("mine", mine);
    game.look(|_: &Asteroid| Look::new(Shape::Ball).colour([161, 136, 127]));
    game.show_to_all::<Asteroid>().show_to_all::<Radius>();
    game.open(|mine: &Mine, player, world| check_owner(mine.ship, player, world));
}
