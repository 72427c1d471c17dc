//! What code builds is what a scenario writes.

use farwater::format::Value;
use farwater::prelude::*;
use farwater::sailing::{Deck, Disembark, Level, Projectile, SpotAnimation};
use farwater::sim::{Archive, Order};
use farwater::space::{Axis, Camera, Rebase, ResetOrigin, Spin, View};
use farwater::stream::{Focus, Pin};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::start;

#[track_caller]
fn assert_is<T: Serialize + DeserializeOwned>(built: T, written: &str) {
    let read: T = written.parse::<Value>().unwrap().decode().unwrap();
    assert_eq!(Value::of(&built), Value::of(&read));
}

#[test]
fn commands() {
    let [one, two] = [1, 2].map(Id::nth);
    assert_is(Walk::up_to(one, two).running(), "{ actor = '#1', target = '#2', run = true }");
    assert_is(Disembark::new(one), "{ actor = '#1' }");
    assert_is(Rebase::new(one), "{ entity = '#1' }");
    assert_is(ResetOrigin::new(one), "{ entity = '#1' }");
    assert_is(Focus::new(one, Some(two)), "{ player = '#1', on = '#2' }");
    assert_is(
        Pin::new(Position::new(1, 2, 0), "5s".parse().unwrap()),
        "{ position = [1, 2], duration = '5s' }",
    );
}

#[test]
fn components() {
    let world = start(
        "ticks = 1
        spawn = [{ actor = { size = 3, level = 2 }, spin = { axis = [0, 0, 1], period = '9s' }, spot_animation.kind = 5, projectile = { kind = 4, target = '#1' } },
            { vessel = { angle = 1536, level = 2, deck = { from = [9, 9], zones = [1, 2], pivot = [1, 0], level = 2, helm = [3, 4] } } }]",
    );
    let simulation = world.simulation();
    let [one, two] = [1, 2].map(Id::nth);
    let level = Value::Int(2).decode::<Level>().unwrap();
    assert_eq!(
        simulation.get(one),
        Some(&Actor::new(ActorKind::Npc).with_size(3).unwrap().with_level(level))
    );
    assert_eq!(simulation.get(one), Some(&Spin::new(Axis::Z, "9s".parse().unwrap())));
    assert_eq!(simulation.get(one), Some(&SpotAnimation::new(5)));
    assert_eq!(simulation.get(one), Some(&Projectile::new(4, one)));
    let deck = Deck::new([9, 9], [1, 2]).unwrap().with_level(level).with_helm([3, 4]).unwrap();
    let vessel = Vessel::new(Heading::EAST)
        .with_level(level)
        .with_deck(deck.with_pivot(Vector::new(1, 0, 0)).unwrap());
    assert_eq!(simulation.get(two), Some(&vessel));
}

#[test]
fn a_command_from_an_entity_carries_its_id() {
    let mut simulation = start("ticks = 1\nspawn = [{ vessel = {} }]").into_simulation();
    let steer = Steer::new(Id::nth(1));
    simulation
        .send_from(Id::nth(1), &steer)
        .and(simulation.mailbox().send_from(Id::nth(1), &steer))
        .unwrap();
    simulation.step().unwrap();
    let orders = Vec::from_iter(simulation.applied_orders().iter().map(Order::to_string));
    assert_eq!(orders, [r##"steer { vessel = "#1", astern = false } from "#1""##; 2]);
}

#[test]
fn a_camera_can_be_moved_and_the_index_asked_by_cell() {
    let mut simulation = start("ticks = 1\nspace = { cell = 10, partitions = true }\nspawn = [{}, { position = [15, 0] }, { position = [99, 0] }]").into_simulation();
    let mut view = View::new(&mut simulation, Camera::following(Id::nth(1)).with_threshold(1));
    view.move_to(Position::new(500, 0, 0));
    simulation.step().unwrap();
    view.look();
    assert_eq!(view.frame().origin(), Position::new(500, 0, 0));
    let index = simulation.world().resource::<Index>();
    assert_eq!(index.cells_in_cube(index.cell_at(Position::ZERO), 2).len(), 2);
    let second = simulation.ids().entity(Id::nth(2)).unwrap();
    assert_eq!(index.partition_of(second).unwrap().entities(), [1, 2].map(Id::nth));
}

#[test]
fn a_games_archive_is_state() {
    let count = |mut archive: Archive, clock: Res<Clock>| -> bevy_ecs::error::Result {
        let earlier: u64 = archive.get("count")?.unwrap_or(0);
        assert_eq!((earlier + 1, archive.remove("other")?), (clock.tick(), false));
        Ok(archive.put("count", &(earlier + 1))?)
    };
    let [mut first, mut second] = [(); 2].map(|()| {
        Simulation::builder(|game| _ = game.system(Phase::Logic, count)).build().unwrap()
    });
    (0..3).for_each(|_| first.step().unwrap());
    second.load(&first.save().unwrap()).unwrap();
    first.step().and(second.step()).unwrap();
    assert_eq!(first.hash(), second.hash());
}
