use farwater::bevy_ecs::hierarchy::{ChildOf, Children};
use farwater::prelude::*;
use farwater::sim::archive_entities;

use super::{assert_fails, build, log};
use crate::order;

#[derive(Component)]
struct Wear(u32);

#[derive(Resource)]
struct Tide(u32);

/// A world whose setup has made a `Tide`, and given its one entity a `Wear`.
fn set_up(game: impl FnOnce(&mut Game)) -> Simulation {
    let builder =
        Simulation::builder(|all| game(all.resource::<super::Log>("log"))).populate(|setup| {
            setup.insert_resource(Tide(1));
            setup.spawn((Name::new("hulk"), Wear(2)));
            Ok(())
        });
    builder.build().unwrap()
}

fn hulk(world: &mut World) -> bevy_ecs::world::EntityWorldMut<'_> {
    world.entity_mut(world.resource::<Ids>().entity(Id::nth(1)).unwrap())
}

#[test]
fn a_parameter_that_writes_unregistered_state_is_refused_before_the_first_tick() {
    fn wear_out(_: Query<&mut Wear>) {}
    fn turn(_: In<Sent<u8>>, _: ResMut<Tide>) -> Result<(), Refusal> {
        Ok(())
    }
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, wear_out)),
        &["`wear_out` writes `Wear`", "game.component"],
    );
    assert_fails(
        build(|game| _ = game.command("turn", turn)),
        &["`turn` writes `Tide`", "game.resource"],
    );
    build(|game| _ = game.cache_component::<Wear>().system(Phase::Logic, wear_out))
        .unwrap()
        .step()
        .unwrap();
}

#[test]
fn any_other_change_fails_its_tick_and_names_the_system() {
    fn insert(mut spawner: Spawner) {
        spawner.spawn(Id::nth(1), Wear(0));
    }
    fn insert_without_id(mut commands: Commands) {
        commands.spawn(Wear(0));
    }
    fn write(world: &mut World) {
        hulk(world).get_mut::<Wear>().unwrap().0 += 1;
    }
    fn replace(mut commands: Commands) {
        commands.insert_resource(Tide(2));
    }
    let cases: [(fn(&mut Game), &str); 6] = [
        (|game| _ = game.system(Phase::Logic, insert), "`insert` has changed `Wear`"),
        (
            |game| _ = game.system(Phase::Logic, insert_without_id),
            "`insert_without_id` has changed `Wear`",
        ),
        (|game| _ = game.system(Phase::Logic, write), "`write` has changed `Wear`"),
        (|game| _ = game.system(Phase::Logic, replace), "`replace` has changed `Tide`"),
        (
            |game| _ = game.system(Phase::Logic, |it: &mut World| _ = hulk(it).remove::<Wear>()),
            "has removed `Wear`",
        ),
        (
            |game| _ = game.system(Phase::Logic, |it: &mut World| _ = it.remove_resource::<Tide>()),
            "has removed `Tide`",
        ),
    ];
    for (fault, expected) in cases {
        let mut simulation = set_up(|game| {
            _ = game.system(Phase::Logic, log::<1>).add(fault).system(Phase::Logic, log::<2>)
        });
        assert_fails(simulation.step(), &["tick 1: ", expected]);
    }
}

#[test]
fn what_the_setup_made_is_fine_until_it_would_be_lost() {
    let read = |wear: Single<&Wear>, tide: Res<Tide>| assert_eq!(wear.0 + tide.0, 3);
    let mut simulation = set_up(|game| _ = game.system(Phase::Logic, read));
    let checkpoint = simulation.checkpoint().unwrap();
    simulation.step().unwrap();
    simulation.load(&simulation.save().unwrap()).and_then(|()| simulation.step()).unwrap();
    assert_eq!(order(&mut simulation, "despawn", "{ entity = 'hulk' }"), None);
    assert_fails(simulation.restore(&checkpoint), &["hulk is back without `Wear`"]);

    let put_away = |world: &mut World| archive_entities(world, &[Id::nth(1)]);
    assert_fails(
        set_up(|game| _ = game.system(Phase::Logic, put_away)).step(),
        &["hulk is put away with `Wear`"],
    );
}

#[test]
fn bevys_hierarchy_and_name_are_refused_in_favour_of_ours() {
    fn walk(_: Query<&Children>) {}
    fn adopt(world: &mut World) {
        let parent = hulk(world).id();
        world.spawn((Id::nth(2), ChildOf(parent)));
    }
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, walk)),
        &["`walk` reads Bevy's `Children`", "`Parent`"],
    );
    assert_fails(
        set_up(|game| _ = game.system(Phase::Logic, adopt)).step(),
        &["`adopt` has changed Bevy's `Child", "`Parent`"],
    );
    let named = Simulation::builder(|_| {}).populate(|setup| {
        setup.spawn(bevy_ecs::name::Name::new("hulk"));
        Ok(())
    });
    assert_fails(named.build(), &["the setup has added Bevy's `Name`", "Farwater's `Name`"]);
}
