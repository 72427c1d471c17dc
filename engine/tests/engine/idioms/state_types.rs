use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use farwater::prelude::*;
use farwater::sim::State;
use serde::{Deserialize, Serialize};

use super::{assert_fails, build};
use crate::{get, order, start_with};

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Holder<T> {
    held: T,
}

fn register<T: State>() -> Result<Simulation, farwater::Error> {
    build(|game| _ = game.resource::<Holder<T>>("holder"))
}

#[test]
fn a_hash_set_is_refused_at_any_depth() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    enum Mood {
        #[default]
        Calm,
        Angry {
            at: HashSet<Id>,
        },
    }
    assert_fails(register::<HashSet<u8>>(), &["Holder<", "held", "use a `BTreeSet`"]);
    assert_fails(register::<BTreeMap<Id, (u8, Vec<Mood>)>>(), &["use a `BTreeSet`"]);
    register::<(BTreeSet<u8>, HashMap<u8, u8>)>().unwrap();
}

#[test]
fn a_field_that_is_skipped_for_some_values_is_refused() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Ammo<const SKIPPED: u64> {
        #[serde(skip_serializing_if = "Ammo::<SKIPPED>::is_skipped")]
        rounds: u64,
    }
    impl<const SKIPPED: u64> Ammo<SKIPPED> {
        fn is_skipped(rounds: &u64) -> bool {
            *rounds == SKIPPED
        }
    }
    impl<const SKIPPED: u64> Default for Ammo<SKIPPED> {
        fn default() -> Self {
            Self { rounds: 6 }
        }
    }
    assert_fails(register::<Ammo<0>>(), &["held.rounds", "`skip_serializing_if`"]);
    assert_fails(register::<Ammo<6>>(), &["`skip_serializing_if`"]);
    assert_fails(register::<Option<Ammo<0>>>(), &["`skip_serializing_if`"]);

    // No sample has this value, so it is the save that refuses it.
    let mut simulation = build(|game| {
        game.resource::<Holder<Ammo<987_654>>>("holder");
        game.system(Phase::Logic, |mut ammo: ResMut<Holder<Ammo<987_654>>>| {
            ammo.held.rounds = 987_654
        });
    })
    .unwrap();
    simulation.step().unwrap();
    assert_fails(simulation.save(), &["`skip_serializing_if`"]);
}

#[test]
fn a_type_that_cannot_be_serialized_is_refused() {
    #[derive(Clone, Default, Serialize, Deserialize)]
    enum Handle {
        #[default]
        #[serde(skip)]
        Open,
    }
    assert_fails(register::<Handle>(), &["cannot be state", "Handle::Open cannot be serialized"]);
}

#[test]
fn a_games_struct_may_be_named_rotation() {
    #[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Rotation {
        crop: u8,
        years: u8,
    }
    impl Default for Rotation {
        fn default() -> Self {
            Self { crop: 1, years: 3 }
        }
    }
    let builder = Simulation::builder(|game| _ = game.component::<Rotation>("crops"));
    let playback = start_with(builder, "ticks = 1\nspawn = [{ name = 'field', crops.crop = 2 }]");
    let mut simulation = playback.unwrap().into_simulation();
    assert_eq!(get::<Rotation>(&simulation, "field"), Rotation { crop: 2, years: 3 });
    order(&mut simulation, "set", "{ entity = 'field', crops.years = 4 }");
    assert_eq!(get::<Rotation>(&simulation, "field"), Rotation { crop: 2, years: 4 });
}
