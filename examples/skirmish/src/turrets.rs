//! Turrets, which turn to the nearest ship and fire at where it will be.

use farwater::look::{Look, Shape};
use farwater::prelude::*;
use farwater::space::{IndexSettings, Parent, Pose};
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

use crate::ships::Ship;
use crate::weapons::{BULLET_SPEED, Gun, Gunnery};

/// The component `turret`. It is usually mounted on a station, as the child of a frame that spins.
#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Position, Rotation, Visible, Gun)]
pub struct Turret {
    /// How far it sees ships.
    pub range: Fixed,
}

impl Default for Turret {
    fn default() -> Self {
        Self { range: Fixed::from_int(400) }
    }
}

fn defend(
    mut turrets: ById<(&Turret, &mut Rotation, Option<&Parent>)>,
    ships: Nearby<With<Ship>>,
    root: InRoot,
    frames: FramePoses,
    mut gunnery: Gunnery,
) -> Result {
    for (id, (turret, mut rotation, parent)) in turrets.iter_mut() {
        let Some(&(ship, _)) = ships.nearest(id, 1).first() else { continue };
        // A turret's `Position` is in its station's axes, so the aim is worked out in the root.
        let muzzle = root.position(id)?;
        let target = root.position(ship)?;
        if !muzzle.is_within(target, turret.range) {
            continue;
        }
        let drift = root.velocity(ship)? - root.velocity(id)?;
        let Some(shot) = Velocity::intercept(muzzle.vector_to(target), drift, BULLET_SPEED) else {
            continue;
        };
        let aim = Pose::new(muzzle, Rotation::looking_to(shot.to_vector(), Vector::Z));
        if let Some(on_station) = frames.convert(aim, None, parent.map(|parent| parent.0)) {
            *rotation = on_station.rotation;
        }
        // A gun that is reloading holds its fire.
        _ = gunnery.fire(id, shot.to_vector());
    }
    Ok(())
}

/// Adds turrets.
pub fn feature(game: &mut Game) {
    Index::<With<Ship>>::add(game, "ships", IndexSettings::new(400).without_partitions());
    game.component::<Turret>("turret").system(Phase::Logic, defend);
    game.look(|_: &Turret| Look::new(Shape::Arrow).size(16).colour([255, 107, 125]));
}
