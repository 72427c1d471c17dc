use farwater::format::Value;
use farwater::prelude::*;
use farwater::sim::Refused;
use farwater::space::Rebased;
use farwater::stream::Crossed;
use serde::{Deserialize, Serialize};

use super::{Log, assert_fails, build, logged};
use crate::start_with;

#[derive(Clone, Serialize, Deserialize)]
struct Rang;

fn ring(mut rings: ResMut<Events<Rang>>) {
    rings.emit(Rang);
}

fn count<E: farwater::sim::Payload>(events: Res<Events<E>>, mut log: ResMut<Log>) {
    log.0.push(events.all().len() as u64);
}

#[test]
fn a_reader_before_every_writer_is_refused() {
    assert_fails(
        build(|game| {
            game.add(farwater::standard).add(farwater::kit).event::<Rang>("rang");
            game.system(Phase::Logic, (count::<Rang>, ring));
        }),
        &["`count<Rang>` reads the event `rang` before `ring` emits it", "make it a message"],
    );
    let standard = |game: &mut Game| _ = game.add(farwater::standard);
    assert_fails(
        build(|game| _ = game.add(standard).system(Phase::Logic, count::<Arrived>)),
        &["`arrived`", "`Phase::Helm`"],
    );
    // A command can rebase an origin too, and that is before any system.
    build(|game| _ = game.add(standard).system(Phase::Logic, count::<Rebased>)).unwrap();
    assert_fails(
        build(|game| _ = game.add(standard).system(Phase::Logic, count::<Crossed>)),
        &["`Phase::Streaming`"],
    );
    build(|game| _ = game.add(standard).system(Phase::AfterMotion, count::<Arrived>)).unwrap();
    build(|game| _ = game.add(standard).system(Phase::Logic, (count::<Refused>, count::<Joined>)))
        .unwrap();
}

#[test]
fn a_reader_after_a_handler_or_an_exclusive_writer_is_accepted() {
    let ring_anywhere = |world: &mut World| world.resource_mut::<Events<Rang>>().emit(Rang);
    let systems = (ring_anywhere, count::<Rang>, ring);
    assert_eq!(
        logged(
            &mut build(|game| _ = game.event::<Rang>("rang").system(Phase::Logic, systems))
                .unwrap()
        ),
        [1]
    );

    let ring_on_order = |_: In<Sent<Rang>>, rings: ResMut<Events<Rang>>| -> Result<(), Refusal> {
        ring(rings);
        Ok(())
    };
    let game = |game: &mut Game| {
        game.event::<Rang>("rang")
            .command("ring", ring_on_order)
            .system(Phase::Logic, (count::<Rang>, ring));
    };
    let mut simulation = build(game).unwrap();
    simulation.send(&Rang).unwrap();
    assert_eq!(logged(&mut simulation), [1]);
}

#[test]
fn each_command_draws_its_own_numbers_whatever_others_send() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Roll;

    let rolls = |senders: &[u64]| {
        let roll = |In(sent): In<Sent<Roll>>, mut log: ResMut<Log>| -> Result<(), Refusal> {
            log.0.extend([sent.random("hit").next_u64(), sent.random("damage").next_u64()]);
            Ok(())
        };
        let mut simulation = build(|game| _ = game.command("roll", roll)).unwrap();
        [(); 2].map(|()| {
            senders
                .iter()
                .for_each(|sender| simulation.send_from(Id::nth(*sender), &Roll).unwrap());
            logged(&mut simulation)
        })
    };
    let all = rolls(&[2, 1, 1]);
    assert_eq!(std::collections::BTreeSet::from_iter(all.concat()).len(), 12);
    assert_eq!(all.map(|tick| tick[2..].to_vec()), rolls(&[1, 1]));
}

#[test]
fn a_probe_is_not_run_before_its_tick() {
    let game = |game: &mut Game| {
        game.add(farwater::standard)
            .probe("never", |_: u8, _| -> Result<u8, _> { panic!("it has run") });
    };
    let scenario = "ticks = 2\nat = [{ tick = 2, spawn = { name = 'late' } }]";
    let playback = start_with(Simulation::builder(game), scenario).unwrap();
    let check = |probe: &str, argument: Value| playback.simulation().check_probe(probe, &argument);
    check("never", Value::from(1_u64)).unwrap();
    check("sees", "late".into()).unwrap();
    check("sees", "#9".into()).unwrap();
    assert_fails(check("sees", "lats".into()), &["late"]);
    assert!(check("never", "one".into()).is_err());
}
