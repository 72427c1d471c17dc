use farwater::bevy_ecs::message::MessageMutator;
use farwater::bevy_ecs::schedule::common_conditions::on_message;
use farwater::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Log, assert_fails, build, log, logged};

#[derive(Message, Clone, Serialize, Deserialize)]
struct Note(u64);

fn write(mut notes: MessageWriter<Note>, clock: Res<Clock>) {
    notes.write(Note(clock.tick()));
}

fn read<const BASE: u64>(mut notes: MessageReader<Note>, mut log: ResMut<Log>) {
    log.0.extend(notes.read().map(|note| BASE + note.0));
}

fn game(game: &mut Game) {
    game.message::<Note>("notes").system(Phase::Logic, (read::<100>, write, read::<200>));
}

#[test]
fn each_reader_gets_each_message_once_on_its_next_turn() {
    let mut simulation = build(game).unwrap();
    assert_eq!(
        [(); 3].map(|()| logged(&mut simulation)),
        [vec![201], vec![101, 202], vec![102, 203]]
    );
}

#[test]
fn a_message_on_its_way_outlasts_a_load_and_a_rollback() {
    let mut simulation = build(game).unwrap();
    simulation.step().unwrap();
    let checkpoint = simulation.checkpoint().unwrap();
    let mut loaded = build(game).unwrap();
    loaded.load(&simulation.save().unwrap()).unwrap();
    assert_eq!(logged(&mut loaded), [101, 202]);
    (0..5).for_each(|_| simulation.step().unwrap());
    simulation.restore(&checkpoint).unwrap();
    assert_eq!(logged(&mut simulation), [101, 202]);
    assert_eq!(simulation.hash(), loaded.hash());
}

#[test]
fn messages_that_nobody_reads_do_not_pile_up() {
    let mut simulation =
        build(|game| _ = game.message::<Note>("notes").system(Phase::Logic, write)).unwrap();
    (0..50).for_each(|_| simulation.step().unwrap());
    assert_eq!(simulation.read_world("notes").unwrap().items().unwrap().len(), 1);
}

#[test]
fn handlers_write_messages_and_mutators_and_conditions_see_them() {
    let post = |In(sent): In<Sent<Note>>, mut commands: Commands| -> Result<(), Refusal> {
        commands.write_message(sent.into_inner());
        Ok(())
    };
    let double = |mut notes: MessageMutator<Note>| notes.read().for_each(|note| note.0 *= 2);
    let mut simulation = build(|game| {
        game.message::<Note>("notes").command("post", post);
        game.system(Phase::Logic, (double, log::<1>.run_if(on_message::<Note>), read::<0>));
    })
    .unwrap();
    simulation.send(&Note(3)).and(simulation.send(&Note(4))).unwrap();
    assert_eq!(logged(&mut simulation), [1, 6, 8]);
    assert_eq!(logged(&mut simulation), [0; 0]);
}

#[test]
fn a_message_that_would_be_lost_is_refused() {
    assert_fails(
        build(|game| _ = game.system(Phase::Logic, read::<0>)),
        &["`Messages<Note>`", "game.message"],
    );
    let peek = |_: In<Sent<Note>>, _: MessageReader<Note>| -> Result<(), Refusal> { Ok(()) };
    assert_fails(
        build(|game| _ = game.message::<Note>("notes").command("peek", peek)),
        &["`peek` reads the message `notes`"],
    );
}

#[test]
fn a_system_with_the_whole_world_gets_messages_too() {
    let read = |world: &mut World| {
        let notes = Vec::from_iter(
            world
                .resource_mut::<farwater::bevy_ecs::message::Messages<Note>>()
                .drain()
                .map(|note| note.0),
        );
        world.resource_mut::<Log>().0.extend(notes);
    };
    let mut simulation =
        build(|game| _ = game.message::<Note>("note").system(Phase::Logic, (write, read))).unwrap();
    assert_eq!(logged(&mut simulation), [1]);
}

#[test]
fn a_message_in_a_save_is_migrated() {
    let game = |game: &mut Game| {
        game.message::<Note>("note").system(Phase::Logic, (read::<0>, write));
    };
    let mut old = build(game).unwrap();
    old.step().unwrap();
    let mut new = build(|all| {
        all.add(game).version::<Note>(2, |_, note| {
            farwater::format::Value::of(&Note(note.decode::<Note>()?.0 + 100))
        });
    })
    .unwrap();
    new.load(&old.save().unwrap()).unwrap();
    assert_eq!(logged(&mut new), [101]);
}
