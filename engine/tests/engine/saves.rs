//! Saves of many entities, and what a load refuses.

use farwater::bevy_ecs::lifecycle::HookContext;
use farwater::bevy_ecs::world::DeferredWorld;
use farwater::prelude::*;
use farwater::sim::{Builder, differences};
use serde::{Deserialize, Serialize};

use crate::{run, start, start_with};

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Health(u32);

#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(storage = "SparseSet")]
struct Burning(u8);

/// `count` entities of several archetypes, and on tick 1 a third as many with derived ids.
fn crowd(count: u32) -> Builder {
    let breed = move |clock: Res<Clock>, mut spawner: Spawner| {
        for number in (0..count / 3).filter(|_| clock.tick() == 1) {
            spawner.spawn(Id::of("nest"), (Health(number), Velocity::new(1, 2, 3)));
        }
    };
    let builder = Simulation::builder(move |game| {
        game.add(farwater::standard).component::<Health>("health").component::<Burning>("burning");
        game.system(Phase::Logic, breed);
    });
    builder.populate(move |setup| {
        for number in 0..count {
            let id = setup.spawn(Position::new(i64::from(number), 0, 0));
            match number % 5 {
                0 => setup.insert(id, (Health(number), Burning(number as u8)))?,
                1 => setup.insert(id, Name::new(format!("n{number}")))?,
                2 => setup.insert(id, Velocity::new(number as i32, 0, 0))?,
                _ => {}
            }
        }
        Ok(())
    })
}

#[test]
fn a_world_of_many_groups_loads_into_any_other() {
    // More than a load keeps from its first reading.
    const COUNT: u32 = 210_000;
    let mut world = crowd(COUNT).threads(3).build().unwrap();
    world.step().unwrap();
    let save = world.save().unwrap();
    let mut unlike =
        crowd(9000).populate(|setup| setup.insert(Id::nth(4), Burning(1))).build().unwrap();
    unlike.step().and_then(|()| unlike.step()).unwrap();
    for mut other in [crowd(0).build().unwrap(), unlike] {
        other.load(&save).unwrap();
        assert_eq!((other.hash(), other.ids().count()), (world.hash(), 280_000));
        assert_eq!(other.get::<Burning>(Id::nth(200_001)).unwrap().0, 200_000_u32 as u8);
        assert_eq!(other.find("n200001"), Some(Id::nth(200_002)));
        // It has one thread and another storage order.
        assert!(other.save().unwrap() == save);
    }
    world.step().unwrap();
    let found = differences([&save, &world.save().unwrap()], |part| part == "position", 2).unwrap();
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.entity.unwrap())), [Id::nth(3), Id::nth(8)]);
}

#[test]
fn a_new_resource_differs_from_an_older_save_only_once_it_leaves_its_default() {
    #[derive(Resource, Clone, Default, Serialize, Deserialize)]
    struct Score(u32);
    let older = start("ticks = 1").simulation().save().unwrap();
    for (scenario, expected) in
        [("ticks = 1", &[][..]), ("ticks = 1\nresources.score = 3", &["score"])]
    {
        let game = |game: &mut Game| _ = game.add(farwater::standard).resource::<Score>("score");
        let newer =
            start_with(Simulation::builder(game), scenario).unwrap().simulation().save().unwrap();
        for saves in [[&*older, &newer], [&newer, &older]] {
            let found = differences(saves, |_| true, 9).unwrap();
            assert_eq!(Vec::from_iter(found.iter().map(|it| &it.part)), expected);
        }
    }
}

#[test]
fn a_moving_entity_takes_under_fifty_bytes() {
    let builder =
        Simulation::builder(|game| _ = game.add(farwater::standard).component::<Health>("health"));
    let scenario = "ticks = 1\nworld.tick = '60Hz'
        spawn = [{ count = 10000, rotation = {axis = [0, 0, 1], degrees = 9}, health = 100, scatter = { radius = 1e6, speed = 30 } }]";
    let size = run(&mut start_with(builder, scenario).unwrap()).save().unwrap().len();
    assert!(size < 50 * 10_000, "{size}");
}

#[test]
fn a_save_is_written_in_pieces_and_a_full_disk_is_an_error() {
    struct Pieces(Vec<usize>);
    impl std::io::Write for Pieces {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.push(bytes.len());
            Ok(bytes.len())
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let world = crowd(50_000).build().unwrap();
    let mut pieces = Pieces(Vec::new());
    world.save_to(&mut pieces).unwrap();
    let whole = world.save().unwrap().len();
    assert_eq!(pieces.0.iter().sum::<usize>(), whole);
    assert!(pieces.0.iter().all(|piece| *piece < whole / 10));
    assert!(
        world.save_to(&mut [0; 99][..]).unwrap_err().message().starts_with("cannot write the save")
    );
}

#[test]
fn a_save_refuses_the_settings_that_a_store_refuses() {
    let save = start("ticks = 1\n[chunks]\n[voxels]").simulation().save().unwrap();
    for (other, cause) in [
        ("chunks.size = 256\n[voxels]", "the save's `chunks.size` is 512, not 256"),
        ("chunks.tile = 8\n[voxels]", "the save's `chunks.tile` is 16, not 8"),
        ("terrain.octaves = 2\n[chunks]\n[voxels]", "the save's `terrain.octaves` is 4, not 2"),
        ("voxels.cell_size = 2\n[chunks]", "the save's `voxels.cell_size` is 1, not 2"),
        ("[voxels]", "is false, not none"),
    ] {
        let error = start(&format!("ticks = 1\n{other}")).simulation_mut().load(&save).unwrap_err();
        assert!(error.to_string().ends_with(cause), "{error}");
    }
    start("ticks = 1\nchunks.load_radius = 1\n[voxels]").simulation_mut().load(&save).unwrap();
}

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Crew(u32);

/// Counts itself in the first entity's crew.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
#[component(on_insert = sign_on)]
struct Sailor;

fn sign_on(mut world: DeferredWorld, _: HookContext) {
    let ship = world.resource::<Ids>().entity(Id::nth(1)).unwrap();
    if let Some(mut crew) = world.get_mut::<Crew>(ship) {
        crew.0 += 1;
    }
}

#[test]
fn a_hook_that_writes_to_an_entity_of_another_group_is_undone() {
    let world = |sailors: u32| {
        let builder = Simulation::builder(|game| {
            _ = game
                .component::<Crew>("crew")
                .component::<Sailor>("sailor")
                .always_run_hooks::<Sailor>()
        });
        let builder = builder.populate(move |setup| {
            setup.spawn(Crew(0));
            (0..sailors).for_each(|_| _ = setup.spawn(Sailor));
            Ok(())
        });
        builder.build().unwrap()
    };
    let mut loaded = world(0);
    loaded.load(&world(9000).save().unwrap()).unwrap();
    assert_eq!(loaded.get::<Crew>(Id::nth(1)).unwrap().0, 9000);
}

#[test]
#[ignore = "slow: `just slow` and CI run it"]
fn a_spawner_cannot_pass_the_entities_that_a_save_holds() {
    fn breed(mut spawner: Spawner) {
        spawner.spawn(Id::nth(1), ());
    }
    let builder =
        Simulation::builder(|game| _ = game.system(Phase::Logic, breed)).populate(|setup| {
            (1..20_000_000).for_each(|_| _ = setup.spawn(()));
            Ok(())
        });
    let mut full = builder.build().unwrap();
    full.step().unwrap();
    let error = full.step().unwrap_err().to_string();
    assert_eq!(error, "tick 2: the system `breed`: a world holds at most 20000000 entities");
}
