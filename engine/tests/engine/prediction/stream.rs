//! What the state stream sends, and that the client's copy is exact.

use farwater::math::Rng;
use farwater::space::{Parent, Poses, Spin};
use farwater::sync::{Message, Mirror, StateMirror};

use super::*;

/// Everything here moves, and nothing acts on it.
const CLOCKWORK: &str = "
players.player = { position = [1e24, 0], velocity = [3, 1], engine.thrust = [0.1, 0.2, 0.3] }
spawn = [
    { name = 'sun', position = [1e24, 500], velocity = [1, 2, 3] },
    { name = 'planet', orbit = { around = 'sun', semi_major_axis = 90, eccentricity = 0.3, period = '7s' } },
    { name = 'moon', orbit = { around = 'planet', semi_major_axis = 9, period = '2s' }, frame = {}, spin.period = '3s' },
    { name = 'cart', parent = 'moon', position = [1, 0], velocity = [0.1, 0], frame = {}, angular_velocity = [1, 2, 3] },
    { name = 'rider', parent = 'cart', position = [0, 1], visible = {}, paint = 'red', label = ['a', 'b'] },
    { name = 'rock', position = [1e24, 9], velocity = [5, 0], stationary = {}, visible = {}, label = 7 },
    { name = 'top', position = [1e24, -9], spin = { axis = [1, 2, 3], period = '1s' }, angular_velocity = [0, 1, 0], visible = {} },
]";

#[track_caller]
fn assert_shown_exactly(server: &Simulation, predictor: &Predictor) {
    let shown = predictor.simulation();
    assert_eq!(shown.tick(), server.tick());
    for id in shown.ids().all() {
        let state = |it: &Simulation| {
            let motion = (
                it.get::<Velocity>(id).copied(),
                it.get::<Spin>(id).copied(),
                it.get::<Parent>(id).copied(),
            );
            (it.world().root_pose(id), motion)
        };
        assert_eq!(
            state(shown),
            state(server),
            "{} on tick {}",
            server.ids().label(id),
            server.tick()
        );
    }
}

#[test]
fn velocity_thrust_spin_and_orbits_need_no_bytes() {
    let mut server = Server::start(game, CLOCKWORK, usize::MAX);
    server.client = Client::new(server.id("@ada")).with_state(usize::MAX);
    let mut predictor = server.connect(game);
    for tick in 0..500 {
        let bytes = server.step_and_show(&mut predictor);
        assert_shown_exactly(server.simulation(), &predictor);
        // It takes two ticks to see that a thrust is steady. An empty update is a number, a length and a byte of flags.
        assert!(tick < 2 || bytes.len() == 3, "{bytes:?} on tick {tick}");
    }
    assert_eq!(predictor.simulation().ids().all(), server.simulation().ids().all());
}

#[test]
fn the_copy_stays_exact_through_random_edits_missed_bulletins_and_restores() {
    for seed in 0..8 {
        let mut rng = Rng::from_key(seed);
        let mut server = Server::start(game, CLOCKWORK, usize::MAX);
        let mut predictor = server.connect(game);
        let checkpoint = server.simulation().checkpoint().unwrap();
        for _ in 0..300 {
            let ids = server.simulation().ids().all();
            let others = Vec::from_iter(ids.iter().filter(|id| **id != server.client.viewer()));
            let [a, b] = [(); 2].map(|()| rng.pick(&others).map_or(Id::default(), |id| **id));
            let n = rng.range(-900..=900);
            let (name, value) = match rng.below(12) {
                0 => ("set", format!("{{ entity = '{a}', velocity = [{n}.123456789, 1] }}")),
                1 => (
                    "set",
                    format!(
                        "{{ entity = '{a}', paint = 'a long name {n} that stays', visible = {{}} }}"
                    ),
                ),
                2 => (
                    "set",
                    format!(
                        "{{ entity = '{a}', label = {}, rotation = {{ axis = [1, 2, 3], degrees = {n} }} }}",
                        n.abs()
                    ),
                ),
                3 => ("set", format!("{{ entity = '{a}', owned_by = '@ada', cargo = 'ore' }}")),
                4 => ("teleport", format!("{{ entity = '{a}', position = [1e24, {}] }}", 2 * n)),
                5 => ("reparent", format!("{{ entity = '{a}', parent = '{b}' }}")),
                6 => (
                    "spawn",
                    format!(
                        "{{ position = [1e24, {n}], velocity = [0, {n}], visible = {{}}, frame = {{}} }}"
                    ),
                ),
                7 if rng.chance(1, 3) => ("despawn", format!("{{ entity = '{a}' }}")),
                8 => {
                    let parts = ["label", "orbit", "stationary", "visible", "owned_by", "spin"];
                    (
                        "remove",
                        format!(
                            "{{ entity = '{a}', component = '{}' }}",
                            rng.pick(&parts).unwrap()
                        ),
                    )
                }
                9 => ("set", format!("{{ entity = '@ada', engine.thrust = [{n}e-2, 0] }}")),
                _ => ("set", format!("{{ wind = [0, {n}e-3] }}")),
            };
            send(server.simulation(), name, &value);
            match rng.below(40) {
                0 => server.simulation().restore(&checkpoint).unwrap(),
                1 => _ = server.feed.update_for(server.playback.simulation().world(), Forms::STATE),
                2 => (0..5).for_each(|_| server.playback.step().unwrap()),
                _ => {}
            }
            server.step_and_show(&mut predictor);
            assert_shown_exactly(server.playback.simulation(), &predictor);
            let world = server.playback.simulation().world();
            assert_eq!(predictor.simulation().world().resource::<Wind>(), world.resource());
            let in_view = Feed::default().update(world).scene(predictor.player());
            for seen in in_view.entities.values() {
                assert_eq!(
                    predictor.simulation().get::<Paint>(seen.id),
                    world.find_component(seen.id)
                );
                assert_eq!(
                    predictor.simulation().get::<Label>(seen.id),
                    world.find_component(seen.id)
                );
                assert!(predictor.simulation().ids().entity(seen.id).is_some());
            }
        }
        assert!(predictor.mirror().checks() > 20);
    }
}

#[test]
fn an_entity_is_seen_as_far_as_its_own_range_in_both_forms() {
    let spawns = "spawn = [
        { name = 'planet', position = [1e15, -1e15], farwater_relevance.range = 1e15 },
        { name = 'star', position = [1e15, 0, 1000000000000001], farwater_relevance.range = 1e15 },
        { name = 'coin', position = [0, 10], farwater_relevance.range = 10 },
        { name = 'pin', position = [0, 10.001], farwater_relevance.range = 10 },
        { name = 'rock', position = [0, 1000], farwater_relevance.importance = 3 },
        { name = 'edge', position = [-3e28, 3e28], farwater_relevance.range = 3.9e28 },
    ]";
    let mut server = Server::start(game, spawns, usize::MAX);
    let expected = ["planet", "coin", "rock", "edge", "@ada"].map(|name| server.id(name));
    assert_eq!(server.connect(game).simulation().ids().all(), expected);
    let mut mirror = Mirror::default();
    let messages = server
        .feed
        .update(server.playback.simulation().world())
        .messages(&mut Client::new(expected[4]));
    messages.iter().for_each(|message| mirror.apply(message).unwrap());
    assert_eq!(Vec::from_iter(mirror.scene().entities.values().map(|seen| seen.id)), expected);
}

#[test]
fn over_the_budget_the_important_go_first_and_none_starves() {
    const BUDGET: usize = 200;
    // One entity may go over the budget. It has an id, two triples, and its rules.
    const LARGEST_ENTITY: usize = 48;
    let spawns = "spawn = [
        { name = 'boss', position = [900, 0], engine = {}, farwater_relevance.importance = 100 },
        { count = 60, scatter.radius = 800, engine = {} },
    ]";
    let mut server = Server::start(game, spawns, BUDGET);
    let mut predictor = server.connect(game);
    let ids = Vec::from_iter((1..=61).map(Id::nth));
    let mut exact_ticks = vec![0; ids.len()];
    let mut rng = Rng::from_key(1);
    for _ in 0..200 {
        for id in &ids {
            send(
                server.simulation(),
                "set",
                &format!("{{ entity = '{id}', velocity = [{}e-5, 0] }}", rng.below(1 << 20)),
            );
        }
        let bytes = server.step_and_show(&mut predictor);
        assert!(bytes.len() <= BUDGET + LARGEST_ENTITY, "{}", bytes.len());
        for (id, exact) in ids.iter().zip(&mut exact_ticks) {
            *exact += u32::from(
                predictor.mirror().velocity(*id) == server.simulation().get(*id).copied(),
            );
        }
    }
    assert_eq!(exact_ticks[0], 200);
    assert!(exact_ticks[1..].iter().all(|ticks| (3..100).contains(ticks)), "{exact_ticks:?}");
    (0..30).for_each(|_| _ = server.step_and_show(&mut predictor));
    assert_eq!(predictor.simulation().ids().count(), 62);
    assert_shown_exactly(server.simulation(), &predictor);
}

#[test]
fn a_damaged_update_is_refused_or_applied_and_never_panics() {
    let mut server = Server::start(game, CLOCKWORK, usize::MAX);
    let first = server.update();
    let [Message::State(whole)] = &first[..] else { panic!("{first:?}") };
    let mut rng = Rng::from_key(2);
    let mut refused = 0;
    for _ in 0..400 {
        let mut damaged = whole.clone();
        for _ in 0..=rng.below(3) {
            damaged[rng.below(whole.len() as u64) as usize] = rng.next_u64() as u8;
        }
        if StateMirror::default().apply(&damaged).is_err() {
            refused += 1;
        } else if let Ok(mut predictor) =
            Predictor::new(game, server.client.viewer(), &[Message::State(damaged)])
        {
            _ = predictor.advance(predictor.tick().saturating_add(3), 0);
        }
    }
    assert!((1..400).contains(&refused), "{refused}");
}

#[test]
fn a_client_with_another_build_is_told_so() {
    let mut server = Server::start(game, "", usize::MAX);
    let other = |other: &mut Game| _ = other.add(game).show_to_all::<Wall>();
    let error = Predictor::new(other, server.client.viewer(), &server.update()).err().unwrap();
    assert!(
        error
            .to_string()
            .contains("another build of the game, which differs in how it shows `wall`"),
        "{error}"
    );
}

#[test]
fn a_client_that_joins_settles_on_patches_if_those_fit_its_budget() {
    let mut server =
        Server::start(game, "spawn = [{ count = 100, scatter.radius = 800, engine = {} }]", 800);
    let mut predictor = server.connect(game);
    for tick in 0..100_u32 {
        for number in 1..=100 {
            send(
                server.simulation(),
                "set",
                &format!("{{ entity = '#{number}', velocity = [{}, 0] }}", tick.pow(3) % 7),
            );
        }
        server.step_and_show(&mut predictor);
    }
    assert_eq!(predictor.simulation().ids().count(), 101);
    assert_shown_exactly(server.simulation(), &predictor);
}

#[test]
fn a_server_that_comes_back_with_other_settings_is_refused() {
    let mut predictor = Server::start(game, "", usize::MAX).connect(game);
    predictor.receive(&Server::start(game, "", usize::MAX).update(), 0).unwrap();
    let error = predictor
        .receive(&Server::start(game, "world.seed = 1", usize::MAX).update(), 0)
        .unwrap_err();
    assert!(error.to_string().contains("other settings"), "{error}");
}

#[test]
fn the_components_of_what_a_channel_sends_still_come_as_values() {
    let mut world = crate::start(
        "ticks = 1\nat = [{ tick = 1, join.player = 'ada' }, { tick = 1, join.player = 'bob' }]",
    );
    let simulation = crate::run(&mut world);
    let [ada, bob] = ["@ada", "@bob"].map(|name| simulation.find(name).unwrap());
    let mut mirror = Mirror::default();
    let mut client = Client::new(ada).with_state(usize::MAX);
    let messages =
        Feed::default().update_for(simulation.world(), Forms::STATE).messages(&mut client);
    messages.iter().for_each(|message| mirror.apply(message).unwrap());
    assert_eq!(mirror.scene().component(bob, "session"), Some(&"bob".into()));
}
