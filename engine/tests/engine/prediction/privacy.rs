//! What a player may not see reaches no client.

use std::collections::BTreeSet;

use super::*;

const SEED: u64 = 0x1234_5678_9abc_def1;

fn has(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// LEB128, in which the stream writes ids and postcard writes any whole number.
fn varint(number: u128) -> Vec<u8> {
    farwater::format::binary::Writer::default().number(number).bytes.clone()
}

#[test]
fn hidden_components_unseen_entities_private_data_and_the_seed_are_in_no_update() {
    let world = format!(
        "world.seed = {SEED}
        players.player = {{ engine = {{}}, cargo = 'OWN-CARGO', diary = 'OWN-DIARY' }}
        spawn = [{{ name = 'base', position = [5, 0], frame = {{}}, paint = 'BASE-PAINT' }}]"
    );
    let mut server = Server::start(game, &world, usize::MAX);
    let first = server.update();
    let mut predictor = Predictor::new(game, server.client.viewer(), &first).unwrap();
    for spawn in [
        "{ name = 'near', parent = 'base', engine = {}, paint = 'NEAR-PAINT', cargo = 'NEAR-CARGO', diary = 'NEAR-DIARY' }",
        "{ name = 'far', position = [1001, 0], visible = {}, paint = 'FAR-PAINT' }",
        "{ name = 'ghost', position = [1, 0], paint = 'GHOST-PAINT' }",
        "{ name = 'cave', independent = true }",
        "{ name = 'inside', parent = 'cave', visible = {}, paint = 'INSIDE-PAINT' }",
    ] {
        send(server.simulation(), "spawn", spawn);
    }
    let mut sent = bytes_of(&first);
    for tick in 0..20 {
        sent.extend(server.step_and_show(&mut predictor));
        send(
            server.simulation(),
            "set",
            &format!("{{ entity = 'near', cargo = '{tick}NEAR-CARGO{tick}' }}"),
        );
    }

    for shown in ["OWN-CARGO", "NEAR-PAINT"] {
        assert!(has(&sent, shown.as_bytes()), "{shown}");
    }
    for hidden in ["DIARY", "NEAR-CARGO", "FAR-", "GHOST-", "INSIDE-", "BASE-", "PRIVATE-PRIZE"] {
        assert!(!has(&sent, hidden.as_bytes()), "{hidden}");
    }
    assert!(has(&sent, &varint(server.id("near").to_bits())));
    for unseen in ["far", "ghost", "cave", "inside"] {
        assert!(!has(&sent, &varint(server.id(unseen).to_bits())), "{unseen}");
    }
    assert!(!has(&sent, &SEED.to_le_bytes()) && !has(&sent, &varint(SEED.into())));
    // `Engine` requires a diary, and its default must not pass for the real one.
    assert_eq!(predictor.simulation().get::<Diary>(server.id("@ada")), None);
}

#[test]
fn what_is_no_longer_owned_loses_its_private_components() {
    let spawns = "spawn = [{ name = 'crate', visible = {}, cargo = 'ore' }]";
    let mut server = Server::start(game, spawns, usize::MAX);
    let mut predictor = server.connect(game);
    for (owner, expected) in [("@ada", Some(Cargo("ore".to_owned()))), ("crate", None)] {
        send(server.simulation(), "set", &format!("{{ entity = 'crate', owned_by = '{owner}' }}"));
        server.step_and_show(&mut predictor);
        assert_eq!(predictor.simulation().get(server.id("crate")), expected.as_ref());
    }
}

#[test]
fn a_client_can_draw_from_no_private_stream_and_has_no_seed() {
    fn gambling(game: &mut Game) {
        let gamble = |clock: Res<Clock>| _ = clock.random("loot", Id::nth(1));
        game.add(super::game).predicted(|game| _ = game.system(Phase::Logic, gamble));
    }
    fn peeking(game: &mut Game) {
        let peek = |clock: Res<Clock>| _ = clock.seed();
        game.add(super::game).predicted(|game| _ = game.system(Phase::Logic, peek));
    }
    for (game, expected) in [
        (gambling as fn(&mut Game), "write `game.public_stream(\"loot\")`"),
        (peeking, "a client has no seed"),
    ] {
        let error = Server::start(game, "", usize::MAX).connect(game).advance(2, 0).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_public_stream_is_the_same_after_a_load_and_differs_by_seed() {
    let build = |seed: u64| Simulation::builder(game).content(files()).seed(seed).build().unwrap();
    let draw = |simulation: &Simulation| simulation.clock().random("spread", Id::nth(1)).next_u64();
    let mut loaded = build(1);
    loaded.load(&build(1).save().unwrap()).unwrap();
    assert_eq!(draw(&loaded), draw(&build(1)));
    assert_ne!(draw(&loaded), draw(&build(2)));
    let private = Simulation::builder(farwater::standard).seed(1).build().unwrap();
    assert_ne!(draw(&loaded), draw(&private));
}

#[test]
fn a_predicted_system_that_reads_what_clients_lack_is_refused() {
    #[derive(Resource, Clone, Default, Serialize, Deserialize)]
    struct Score(u32);
    let reads_data = |game: &mut Game| _ = game.system(Phase::Logic, |_: Res<Loot>| {});
    let reads_resource = |game: &mut Game| {
        _ = game.resource::<Score>("score").system(Phase::Logic, |_: ResMut<Score>| {})
    };
    for (wrong, expected) in [
        (reads_data as fn(&mut Game), "game.public_data::<Loot>()"),
        (reads_resource, "game.show_resource::<Score>()"),
    ] {
        let built =
            Simulation::builder(|it| _ = it.add(game).predicted(wrong)).content(files()).build();
        let error = built.err().unwrap();
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn of_a_frame_that_is_out_of_view_a_client_gets_no_component_and_no_event() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Hum(Id);
    fn humming(game: &mut Game) {
        let hum = |painted: ById<&Paint>, mut events: ResMut<Events<Hum>>| {
            painted.iter().for_each(|(id, _)| events.emit(Hum(id)))
        };
        game.add(super::game)
            .event::<Hum>("hum")
            .system(Phase::Logic, hum)
            .announce(|hum: &Hum| Audience::Near(hum.0));
    }
    let spawns = "spawn = [
        { name = 'base', position = [5000, 0], frame = {}, visible = {}, paint = 'red' },
        { name = 'rider', parent = 'base', position = [-5000, 0], visible = {}, paint = 'red' },
    ]";
    let mut server = Server::start(humming, spawns, usize::MAX);
    let mut predictor = server.connect(humming);
    server.step_and_show(&mut predictor);
    let shown = predictor.simulation();
    assert_eq!(
        BTreeSet::from_iter(shown.events::<Hum>().iter().map(|hum| hum.0)),
        [server.id("rider")].into()
    );
    assert_eq!(
        (shown.get(server.id("base")), shown.get::<Paint>(server.id("base"))),
        (Some(&Position::new(5000, 0, 0)), None)
    );
}

#[test]
fn a_client_rebuilds_only_the_caches_that_it_predicts_with() {
    #[derive(Resource, Default)]
    struct Prizes(usize);
    #[derive(Resource, Default)]
    struct Reach(i64);
    fn caching(game: &mut Game) {
        game.add(super::game).cache::<Prizes>().cache::<Reach>();
        game.on_restore(|loot: Res<Loot>, mut prizes: ResMut<Prizes>| prizes.0 = loot.prize.len());
        game.on_restore(|tuning: Res<Tuning>, mut reach: ResMut<Reach>| {
            reach.0 = tuning.muzzle_speed
        });
        game.predicted(|game| _ = game.system(Phase::Logic, |_: Res<Reach>| {}));
    }
    let predictor = Server::start(caching, "", usize::MAX).connect(caching);
    let world = predictor.simulation().world();
    assert_eq!((world.resource::<Prizes>().0, world.resource::<Reach>().0), (0, 300));

    let needs_prizes = |game: &mut Game| {
        _ = game.add(caching).predicted(|game| _ = game.system(Phase::Logic, |_: Res<Prizes>| {}))
    };
    let error = Simulation::builder(needs_prizes).content(files()).build().err().unwrap();
    assert!(error.to_string().contains("game.public_data::<Loot>()"), "{error}");
}
