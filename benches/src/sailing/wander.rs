//! Actors that walk about at random.

use farwater::prelude::*;

/// How far an actor strays from its home along each axis.
pub(crate) const WANDER: i64 = 5;

/// The tile that an actor wanders about. It never changes, so it need not be state.
#[derive(Component)]
pub(crate) struct Home(pub(crate) Position);

/// Each actor sets off for another tile in one cycle of eight, as in the original game.
pub(crate) fn wander(actors: Query<(&Id, &Home)>, clock: Res<Clock>, mut orders: ResMut<Orders>) {
    let turn = |id: &Id| (id.to_bits() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61;
    for (&id, home) in actors.iter().filter(|(id, _)| turn(id) == clock.tick() % 8) {
        let mut rng = clock.random("wander", id);
        let by = Vector::new(rng.range(-WANDER..=WANDER), rng.range(-WANDER..=WANDER), 0);
        orders.give(id, Walk::new(id, home.0 + by));
    }
}
