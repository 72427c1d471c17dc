use farwater::ErrorKind;
use farwater::prelude::*;
use farwater::replay::Scenario;

use crate::{get, start_with};

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("format = 2", "reads up to 1"),
        ("chunk = {}", "did you mean \"chunks\""),
        ("world.tick = '0ms'", "world.tick"),
        ("world.seed = 1.5", "text or a whole number"),
        ("chunks.load_radius = 100000", "at most 1000000 can load"),
        ("chunks = { load_radius = 3, unload_radius = 2 }", "at least the load radius"),
        ("chunks.tile = 0.001", "tiles across"),
        ("chunks.size = 0", "at least 1"),
        ("chunks.tile_version = 2", "reads up to 1"),
        ("spawn = [{ count = 1000000000000 }]", "too many"),
        ("spawn = [{ count = 15000000 }, { count = 15000000 }]", "at most 20000000"),
        ("spawn = [{ positon = [0, 0] }]", "did you mean \"position\""),
        ("spawn = [{ position = [nan, 0] }]", "nan"),
        ("spawn = [{ name = 'a' }, { name = 'a' }]", "already named"),
        ("spawn = [{ vessel.turn_rate = 129 }]", "from 1 to 128"),
        ("spawn = [{ vessel.speed = 4.5 }]", "from 0 to 4"),
        ("spawn = [{ vessel = {}, velocity = [1, 0] }]", "helm"),
        ("spawn = [{ vessel = {} }]\nworld.tick = '7ms'", "divides 600ms"),
        ("spawn = [{ origin.threshold = -1 }]", "negative"),
        ("at = [{ tick = 6, spawn = {} }]", "never comes"),
        ("at = [{ tick = 1, stear = {} }]", "did you mean \"steer\""),
        ("at = [{ tick = 1, despawn.entity = 'bot' }]\nspawn = [{ name = 'boat' }]", "\"boat\""),
        ("at = [{ tick = 1, steer = { vessel = '#1', heading = 2048 } }]", "0 to 2047"),
        ("at = [{ tick = 1, set = { position = [0, 0] } }]", "needs an `entity`"),
        ("at = [{ tick = 1, spawn = {}, despawn = {} }]", "one command"),
        ("tracks = [{ file = 'nowhere.csv' }]", "cannot read \"nowhere.csv\""),
        ("spawn = [{ name = }]", ""),
    ];
    for (mistake, expected) in cases {
        let builder = Simulation::builder(farwater::standard);
        let error = start_with(builder, &format!("ticks = 5\n{mistake}")).err().expect(mistake);
        let place = (error.kind(), error.file(), error.line());
        assert_eq!(place, (ErrorKind::Input, Some("test.toml"), Some(2)), "{error}");
        assert!(error.to_string().contains(expected), "{mistake}: {error}");
    }
}

#[test]
fn overrides_change_values_and_take_the_blame() {
    let start = |assignment| {
        let mut scenario = Scenario::parse("a.toml", "ticks = 1\n[[spawn]]\nname = 'boat'")?;
        scenario.set(assignment)?;
        scenario.start(Simulation::builder(farwater::standard))
    };
    for assignment in ["spawn.boat.position=[0, 9]", "spawn.0.position = [0, 9]"] {
        let world = start(assignment).unwrap();
        assert_eq!(get::<Position>(world.simulation(), "boat"), Position::new(0, 9, 0));
    }
    assert_eq!(
        start("world.tick=50ms").unwrap().simulation().clock().tick_length().to_string(),
        "50ms"
    );
    for assignment in ["chunks.size=-1", "chunk.size=1", "spawn.bot.count=1", "ticks", "ticks.a=1"]
    {
        let error = start(assignment).err().unwrap();
        assert_eq!(error.file(), Some(&*format!("--set {assignment}")));
    }
}

#[test]
fn commands_come_again_after_a_restore() {
    let mut world = crate::start("ticks = 3\nat = [{ tick = 2, spawn = {} }]");
    let checkpoint = world.simulation().checkpoint().unwrap();
    crate::run(&mut world).restore(&checkpoint).unwrap();
    assert_eq!(crate::run(&mut world).ids().count(), 1);
}

#[test]
fn a_scenario_over_the_limit_is_refused_whole() {
    let error = Scenario::parse("a.toml", vec![b' '; (64 << 20) + 1]).unwrap_err();
    assert_eq!(error.to_string(), "a.toml: a scenario is at most 64 MiB");
}

#[test]
fn a_promised_name_can_be_used_before_a_system_spawns_it() {
    fn hatch(clock: Res<Clock>, mut spawner: Spawner) {
        if clock.tick() == 1 {
            spawner.spawn(Id::of("nest"), (Name::new("chick"), Position::ZERO));
        }
    }
    fn game(game: &mut Game) {
        game.add(farwater::standard).system(Phase::Logic, hatch);
        game.section("eggs", |names: Vec<String>, setup| {
            names.into_iter().for_each(|name| setup.promise_name(name));
            Ok(())
        });
    }
    let moves =
        "ticks = 2\nat = [{ tick = 2, teleport = { entity = 'chick', position = [7, 0] } }]";
    let start = |scenario: &str| start_with(Simulation::builder(game), scenario);
    assert!(start(moves).is_err_and(|error| error.to_string().contains("chick")));
    let mut playback = start(&format!("eggs = ['chick']\n{moves}")).unwrap();
    assert_eq!(get::<Position>(crate::run(&mut playback), "chick"), Position::new(7, 0, 0));
}
