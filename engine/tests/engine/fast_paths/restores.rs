use farwater::bevy_ecs::lifecycle::HookContext;
use farwater::bevy_ecs::world::DeferredWorld;
use farwater::prelude::*;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Sandbox, Team};
use crate::{order, start_with};

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]

    #[test]
    fn a_restore_gives_the_state_of_a_load_and_the_same_future(seed: u64) {
        let mut sandbox = Sandbox::new(seed, 0, "space.cell = 30");
        let mut loaded = Sandbox::new(seed, 0, "space.cell = 30").simulation;
        let mut states = Vec::new();
        for _ in 0..25 {
            let simulation = &mut sandbox.simulation;
            states.push((simulation.checkpoint().unwrap(), simulation.save().unwrap(), simulation.hash()));
            (0..sandbox.rng.below(4)).for_each(|_| sandbox.step());
            if sandbox.rng.chance(1, 2) {
                continue;
            }
            let (checkpoint, save, hash) = &states[sandbox.rng.below(states.len() as u64) as usize];
            let simulation = &mut sandbox.simulation;
            let entities = Vec::from_iter(simulation.ids().all().into_iter().map(|id| (id, simulation.ids().entity(id))));
            simulation.restore(checkpoint).unwrap();
            prop_assert!(simulation.save().unwrap() == *save);
            prop_assert_eq!(simulation.hash(), *hash);
            prop_assert_eq!(simulation.check_invariants(), Ok(()));
            for (id, entity) in entities {
                prop_assert!([entity, None].contains(&simulation.ids().entity(id)));
            }
            loaded.load(save).unwrap();
            prop_assert_eq!(simulation.ids().all_named(), loaded.ids().all_named());
            simulation.step().unwrap();
            loaded.step().unwrap();
            prop_assert_eq!(simulation.hash(), loaded.hash());
        }
    }
}

/// When it goes, it changes the first entity in the way that it holds.
#[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
#[component(on_despawn = meddle)]
struct Meddler(u8);

fn meddle(mut world: DeferredWorld, context: HookContext) {
    let Meddler(way) = *world.get(context.entity).unwrap();
    let first = world.resource::<Ids>().entity(Id::nth(1)).unwrap();
    let mut commands = world.commands();
    let mut first = commands.entity(first);
    match way {
        0 => _ = first.insert(Position::new(9, 9, 9)),
        1 => _ = first.insert(Team(9)),
        2 => _ = first.insert(Rotation::IDENTITY),
        3 => _ = first.remove::<Team>(),
        _ => first.despawn(),
    }
}

#[test]
fn what_a_hook_does_during_a_restore_is_undone_too() {
    for way in 0..5 {
        let builder = Simulation::builder(|game| {
            _ = game.add(super::game).component::<Meddler>("meddler").always_run_hooks::<Meddler>()
        });
        let scenario = "ticks = 1\nspawn = [{ team = 1 }, { team = 2 }]";
        let mut simulation = start_with(builder, scenario).unwrap().into_simulation();
        simulation.step().unwrap();
        let checkpoint = simulation.checkpoint().unwrap();
        let save = simulation.save().unwrap();
        assert_eq!(order(&mut simulation, "spawn", &format!("{{ meddler = {way} }}")), None);
        simulation.restore(&checkpoint).unwrap();
        assert!(simulation.save().unwrap() == save, "{way}");
    }
}

#[test]
fn a_restore_inserts_only_into_the_entities_that_differ() {
    /// How many times a `Counted` has been inserted.
    #[derive(Resource, Default)]
    struct Inserts(usize);

    #[derive(Component, Clone, Default, Serialize, Deserialize)]
    #[component(on_insert = count)]
    struct Counted;

    fn count(mut world: DeferredWorld, _: HookContext) {
        world.resource_mut::<Inserts>().0 += 1;
    }

    let builder = Simulation::builder(|game| {
        game.add(farwater::standard)
            .cache::<Inserts>()
            .component::<Counted>("counted")
            .always_run_hooks::<Counted>();
    });
    let scenario = "ticks = 1\nspawn = [{ count = 100, counted = true }]";
    let mut simulation = start_with(builder, scenario).unwrap().into_simulation();
    let checkpoint = simulation.checkpoint().unwrap();
    order(&mut simulation, "despawn", "{ entity = '#7' }");
    order(&mut simulation, "spawn", "{ counted = true }");
    let before = simulation.world().resource::<Inserts>().0;
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(simulation.world().resource::<Inserts>().0, before + 1);
}

#[test]
fn a_cache_that_hooks_keep_follows_a_restore() {
    #[derive(Resource, Default)]
    struct Total(i64);

    #[derive(Component, Clone, Copy, Default, Serialize, Deserialize)]
    #[component(on_insert = add::<1>, on_discard = add::<-1>)]
    struct Weight(i64);

    fn add<const SIGN: i64>(mut world: DeferredWorld, context: HookContext) {
        let Weight(weight) = *world.get(context.entity).unwrap();
        world.resource_mut::<Total>().0 += SIGN * weight;
    }

    let builder = Simulation::builder(|game| {
        game.add(farwater::standard)
            .cache::<Total>()
            .component::<Weight>("weight")
            .always_run_hooks::<Weight>();
    });
    let scenario = "ticks = 1\nspawn = [{ weight = 1 }, { weight = 20 }]";
    let mut simulation = start_with(builder, scenario).unwrap().into_simulation();
    let checkpoint = simulation.checkpoint().unwrap();
    order(&mut simulation, "set", "{ entity = '#2', weight = 300 }");
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(simulation.world().resource::<Total>().0, 21);
}
