//! Turrets, which fire by themselves at the nearest ship.

use farwater::prelude::*;
use farwater::space::{Frames, Poses};
use farwater::sync::Visible;
use serde::{Deserialize, Serialize};

use crate::ships::Ship;
use crate::weapons::{Gun, Gunnery, Targets};

/// The component `turret`. It is usually mounted on a station, as the child of a frame that spins.
#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Position, Visible, Gun)]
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
    turrets: ById<&Turret>,
    ships: ById<&Ship>,
    targets: Res<Targets>,
    frames: Frames,
    mut gunnery: Gunnery,
) {
    // A turret's `Position` is in its station's axes, so the aim is worked out in the root.
    let place = |id: Id| Some(frames.pose_in(id, None)?.position);
    for (id, turret) in turrets.iter() {
        let Some(muzzle) = place(id) else { continue };
        let in_range = targets.within(muzzle, turret.range).into_iter();
        let places = in_range.filter(|target| ships.get(*target).is_ok()).filter_map(place);
        let nearest = places.min_by_key(|ship| ship.distance(muzzle));
        if let Some(direction) = nearest.and_then(|ship| (ship - muzzle).to_vector()) {
            // A gun that is reloading holds its fire.
            _ = gunnery.fire(id, muzzle, direction);
        }
    }
}

/// Adds turrets.
pub fn feature(game: &mut Game) {
    game.component::<Turret>("turret").system(Phase::Logic, defend);
}
