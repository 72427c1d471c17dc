//! One game before and after a change to a rule and to a component.

use farwater::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Resource, Serialize, Deserialize)]
struct Rules {
    spoils_every: u64,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct OldCargo {
    tons: i64,
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Cargo {
    iced: bool,
    tons: i64,
}

pub(crate) fn register(game: &mut Game, is_new: bool) {
    game.data::<Rules>("rules", "rules.toml");
    let is_due = |rules: &Rules, clock: &Clock| clock.tick().is_multiple_of(rules.spoils_every);
    if is_new {
        let spoil = move |mut holds: Query<&mut Cargo>, rules: Res<Rules>, clock: Res<Clock>| {
            for mut cargo in holds.iter_mut().filter(|_| is_due(&rules, &clock)) {
                cargo.tons -= if cargo.tons <= 35 && !cargo.iced { 2 } else { 1 };
            }
        };
        game.component::<Cargo>("cargo").system(Phase::Logic, spoil);
    } else {
        let spoil = move |mut holds: Query<&mut OldCargo>, rules: Res<Rules>, clock: Res<Clock>| {
            holds
                .iter_mut()
                .filter(|_| is_due(&rules, &clock))
                .for_each(|mut cargo| cargo.tons -= 1);
        };
        game.component::<OldCargo>("cargo").system(Phase::Logic, spoil);
    }
}
