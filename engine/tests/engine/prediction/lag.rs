//! Lag compensation.

use farwater::sync::lag::{self, Rewind, SetLag};

use super::*;

/// A ray along y, from this x.
#[derive(Clone, Serialize, Deserialize)]
struct Snipe {
    x: Fixed,
}

/// What the ray met and where, and what a ball about its middle overlapped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sniped(Option<(Id, Position)>, Vec<Id>);

fn snipe(
    In(snipe): In<Sent<Snipe>>,
    rewind: Rewind,
    mut events: ResMut<Events<Sniped>>,
) -> Result<(), Refusal> {
    let past = rewind.as_seen_by(snipe.sender());
    let contact =
        past.first_contact(Position::new(snipe.x, 0, 0), Vector::new(0, 128, 0), |_| true);
    let near = past.overlapping(Position::new(snipe.x, 64, 0), 1);
    events.emit(Sniped(contact.map(|it| (it.entity, it.position)), near));
    Ok(())
}

fn sniping(game: &mut Game) {
    game.add(super::game).add(lag::feature).event::<Sniped>("sniped").command("snipe", snipe);
    game.open(|_: &Snipe, _, _| Ok(()));
}

/// After tick N the target is at x = 10 N. The window is twelve ticks.
const RANGE: &str = "lag.window = '200ms'
spawn = [{ name = 'target', position = [0, 64], velocity = [600, 0], radius = 2, rewindable = {} }]";

/// Ada shoots at `x` on tick 31, and says that she was looking at the tick `seen`.
fn shoot_at(server: &mut Server, x: i64, seen: u64) -> Sniped {
    let ada = server.id("@ada");
    let simulation = server.simulation();
    let on_tick_30 = simulation.save().unwrap();
    simulation.send(&SetLag::for_view(ada, seen, simulation.world()).unwrap()).unwrap();
    simulation.send_from(ada, &Snipe { x: x.into() }).unwrap();
    simulation.step().unwrap();
    let sniped = simulation.events::<Sniped>()[0].clone();
    simulation.load(&on_tick_30).unwrap();
    sniped
}

#[test]
fn a_shot_hits_where_its_sender_saw_the_target_but_no_further_back_than_the_window() {
    let mut server = Server::start(sniping, RANGE, usize::MAX);
    (1..30).for_each(|_| server.playback.step().unwrap());
    let target = server.id("target");
    for (seen, at) in
        [(30, 300), (25, 250), (18, 180), (17, 180), (0, 180), (31, 300), (u64::MAX, 300)]
    {
        let hit = Sniped(Some((target, Position::new(at, 62, 0))), vec![target]);
        assert_eq!(shoot_at(&mut server, at, seen), hit, "{seen}");
        for miss in [at - 10, at + 10] {
            assert_eq!(shoot_at(&mut server, miss, seen), Sniped(None, Vec::new()), "{seen}");
        }
    }
}

#[test]
fn no_player_sets_a_lag() {
    let mut server = Server::start(sniping, RANGE, usize::MAX);
    let ada = server.id("@ada");
    let simulation = server.simulation();
    simulation.send_from(ada, &SetLag::for_view(ada, 0, simulation.world()).unwrap()).unwrap();
    simulation.step().unwrap();
    assert_eq!(simulation.refusal(0), Some("`set_lag` needs the operator's right"));
}
