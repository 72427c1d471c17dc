//! Commands for an entity in another area.

use farwater::prelude::*;
use farwater::sim::Refused;
use farwater::space::Family;
use farwater::stream::LateRefusal;
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Areas, FOUR};

/// The ticks on which its entity has been poked.
#[derive(Component, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Pokes(Vec<u64>);

/// Its entity pokes this one on each of the first ticks.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Poker(Id);

#[derive(Clone, Serialize, Deserialize)]
struct Poke {
    target: Id,
}

const POKING_TICKS: u64 = 30;

fn game(game: &mut Game) {
    game.add(farwater::standard).component::<Pokes>("pokes").component::<Poker>("poker");
    game.command(
        "poke",
        |In(poke): In<Sent<Poke>>, mut all: ById<&mut Pokes>, clock: Res<Clock>| {
            all.get_mut(poke.target)?.0.push(clock.tick());
            Ok(())
        },
    );
    // The rule needs both entities.
    game.open(|poke: &Poke, player, world| {
        check_owner(poke.target, player, world)?;
        let [from, to] = [player, poke.target].map(|id| world.component_of::<Position>(id));
        if from?.is_within(*to?, 100) { Ok(()) } else { Err("that is out of reach".into()) }
    });
    game.system(
        Phase::Logic,
        |all: Query<(&Id, &Poker)>, mut orders: ResMut<Orders>, clock: Res<Clock>| {
            for (id, poker) in all.iter().filter(|_| clock.tick() <= POKING_TICKS) {
                orders.give(*id, Poke { target: poker.0 });
            }
        },
    );
    // It circles zero, and so changes its area on about every third tick.
    game.system(Phase::Logic, |mut all: Query<(&Position, &mut Velocity), With<Pokes>>| {
        for (at, mut velocity) in &mut all {
            let [x, y] = [-at.y, at.x].map(|it| if it < Fixed::ZERO { -5 } else { 5 });
            *velocity = Velocity::new(x, y, 0);
        }
    });
}

#[test]
fn a_systems_command_arrives_on_the_next_tick() {
    let more = "spawn = [{ name = 'far', position = [400, 0], pokes = [] }, { position = [-400, 0], poker = 'far' }]";
    let mut areas = Areas::two(game, more);
    areas.step(POKING_TICKS + 5);
    assert_eq!(areas.get("far"), Some(&Pokes((2..=POKING_TICKS + 1).collect())));
    assert!(areas.tables.messages.is_empty());
}

#[test]
fn a_players_right_is_checked_where_the_entity_is_and_a_refusal_comes_back() {
    let more = "spawn = [
            { name = '@ada', position = [-30, 0] },
            { name = 'own', position = [30, 0], owned_by = '@ada', pokes = [] },
            { name = 'distant', position = [300, 0], owned_by = '@ada', pokes = [] },
            { name = 'other', position = [30, 0], pokes = [] },
        ]
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 2, from = '@ada', poke = { target = 'own' } },
            { tick = 2, from = '@ada', poke = { target = 'distant' } },
            { tick = 2, from = '@ada', poke = { target = 'other' } },
            { tick = 2, from = '@ada', poke = { target = '#99' } },
            { tick = 2, from = '@ada', despawn = { entity = 'own' } },
        ]";
    let mut areas = Areas::two(game, more);
    let mut heard = Vec::new();
    for _ in 0..9 {
        areas.step(1);
        heard.extend(areas.each()[0].events::<LateRefusal>().iter().map(|it| it.reason.clone()));
    }
    let pokes = ["own", "distant", "other"].map(|name| areas.get::<Pokes>(name).unwrap().0.clone());
    assert_eq!(pokes, [vec![3], vec![], vec![]]);
    assert_eq!(heard, ["that is out of reach", "other does not belong to @ada", "#99 is gone"]);
    assert_eq!(areas.have("@ada"), [true, false]);
    assert!(areas.tables.names.iter().any(|entry| entry.name == "@ada"));
    assert!(areas.tables.messages.is_empty());
}

#[test]
fn a_door_that_is_set_from_across_the_border_replaces_the_one_that_is_there() {
    let more = "spawn = [{ name = '@ada', position = [-3, 0] }]
        at = [
            { tick = 1, join = { player = 'ada', operator = true } },
            { tick = 1, set_loc = { position = [2, 0], kind = 1 } },
            { tick = 3, from = '@ada', set_loc = { position = [2, 0], kind = 2 } },
        ]";
    let mut areas = Areas::two(game, more);
    areas.step(6);
    for area in areas.each() {
        let collision = farwater::sailing::Collision::of(area.world(), None, Default::default());
        assert_eq!(
            Vec::from_iter(collision.locs_at(Position::new(2, 0, 0)).iter().map(|it| it.kind)),
            [2]
        );
    }
}

#[test]
fn a_scenarios_command_from_an_id_runs_only_where_that_sender_is() {
    let more = "spawn = [{ name = '@ada', position = [-9, 0] }, { name = 'raft', position = [9, 0], frame = {} }, { position = [-9, 0] }]
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 2, from = '#1', despawn = { entity = 'raft' } },
            { tick = 3, from = '#3', spawn = { parent = 'raft' } },
        ]";
    let mut areas = Areas::two(game, more);
    areas.step(9);
    assert_eq!(areas.each()[1].world().resource::<Family>().children(Id::nth(2)).count(), 1);
}

#[test]
fn a_sender_is_refused_once_too_many_of_its_commands_wait_for_an_area_that_is_down() {
    let pokes = "{ tick = 2, from = 'near', poke = { target = 'far' } },".repeat(256);
    let more = format!(
        "spawn = [{{ name = 'far', position = [400, 0], pokes = [] }}, {{ name = 'near', position = [-400, 0] }}]
        at = [{pokes} {{ tick = 3, from = 'near', poke = {{ target = 'far' }} }}]"
    );
    let mut areas = Areas::two(game, &more);
    (0..3).for_each(|_| areas.step_only(&[0]));
    assert!(areas.each()[0].events::<Refused>()[0].reason.contains("too many"));
    (0..3).for_each(|_| areas.step_only(&[1]));
    assert_eq!(areas.get("far"), Some(&Pokes(vec![3; 256])));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn each_command_arrives_once_however_far_the_areas_drift_apart(
        turns in prop::collection::vec((prop::sample::subsequence(vec![0, 1, 2, 3], 1..4), 1..8), 1..16),
    ) {
        let more = "spawn = [
            { name = 'fly', position = [4, 4], velocity = [0, 0], pokes = [] },
            { position = [-400, -400], poker = 'fly' },
            { position = [400, -400], poker = 'fly' },
        ]";
        let mut areas = Areas::of(game, &format!("{FOUR}{more}"));
        let mut refusals = 0;
        let mut step = |areas: &mut Areas, running: &[usize]| {
            areas.step_only(running);
            let worlds = Vec::from_iter(areas.all());
            refusals += running.iter().map(|area| worlds[*area].events::<Refused>().len()).sum::<usize>();
        };
        for (running, ticks) in turns {
            (0..ticks).for_each(|_| step(&mut areas, &running));
        }
        let last = areas.all().map(Simulation::tick).max().unwrap() + POKING_TICKS + 3;
        while let least = areas.all().map(Simulation::tick).min().unwrap() && least < last {
            let behind = Vec::from_iter(areas.all().enumerate().filter(|(_, it)| it.tick() == least).map(|it| it.0));
            step(&mut areas, &behind);
        }
        prop_assert_eq!(areas.get::<Pokes>("fly").unwrap().0.len() as u64, 2 * POKING_TICKS);
        prop_assert_eq!(refusals, 0);
    }
}
