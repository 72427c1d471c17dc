//! The chunks in a client's view, and their props.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use farwater::Error;
use farwater::prelude::*;
use farwater::stream::{ChunkCoord, Detail, Observer};
use farwater::sync::{
    Chunk, ChunkDistance, ChunkInView, ChunkKey, ChunkObject, ChunkObjects, ChunkRecipe,
    ChunkSource, ObjectRecipe, ObjectTracker,
};
use farwater::terrain::Prop;
use farwater_server::{Connection, Login, News};
use serde_json::json;

use crate::{order, serve, serve_game, until, update};

/// Chunks of 8 by 8 tiles of grass, each with 64 / 16 = 4 oaks. From the centre of one, the centres of its
/// neighbours are 8 away (medium) and 11.3 (low), and the next are 16 (out of view).
const FOREST: &str = r#"
players.player = { position = [4, 4], visible = {} }
[terrain]
tile_thresholds = [-2, 2, 2]
biome_thresholds = [-2, -2, 2]
forest = { density = 0.0625, props = ["oak"] }
[chunks]
size = 8
tile = 1
props = true
high_detail = 5
medium_detail = 10
view_distance = 12
"#;

fn tiles(x: i128, y: i128) -> ChunkKey {
    ChunkKey::Tiles(ChunkCoord::new(x, y))
}

fn detail(client: &Connection, x: i128, y: i128) -> Option<Detail> {
    Some(client.chunk(tiles(x, y))?.detail)
}

fn props(client: &Connection) -> BTreeMap<Id, (String, Position)> {
    client.objects().map(|it| (it.id, (it.kind.to_string(), it.position))).collect()
}

async fn wait(client: &mut Connection, holds: impl Fn(&Connection) -> bool) {
    if !holds(client) {
        until(client, |_, client| holds(client).then_some(())).await;
    }
}

async fn must(client: &mut Connection, name: &str, value: &str) {
    assert_eq!(order(client, name, value).await, None);
}

async fn go(client: &mut Connection, x: i64) {
    must(client, "teleport", &format!("{{ entity = '@ada', position = [{x}, 4] }}")).await;
}

/// Fells an oak, makes one a stump, moves one within its chunk and one to the next, and plants a birch.
async fn change_props(ada: &mut Connection) -> BTreeMap<Id, (String, Position)> {
    wait(ada, |it| it.objects().count() == 9 * 4).await;
    let mut expected = props(ada);
    let here = Vec::from_iter(ada.objects_in(tiles(0, 0)).unwrap().iter().map(|it| it.id));
    update(ada).await;
    must(ada, "despawn", &format!("{{ entity = '{}' }}", here[0])).await;
    expected.remove(&here[0]);
    must(ada, "set", &format!("{{ entity = '{}', prop.kind = 'stump' }}", here[1])).await;
    expected.get_mut(&here[1]).unwrap().0 = "stump".to_owned();
    for (id, x) in [(here[2], 1), (here[3], 9)] {
        must(ada, "teleport", &format!("{{ entity = '{id}', position = [{x}, 2, 3] }}")).await;
        expected.get_mut(&id).unwrap().1 = Position::new(x, 2, 3);
    }
    must(ada, "spawn", "{ position = [5, 5], prop.kind = 'birch' }").await;
    let birch = |it: &Connection| it.objects().find(|it| &*it.kind == "birch").map(|it| it.id);
    wait(ada, |it| birch(it).is_some()).await;
    expected.insert(birch(ada).unwrap(), ("birch".to_owned(), Position::new(5, 5, 0)));
    wait(ada, |it| props(it) == expected).await;
    assert!(ada.objects_in(tiles(1, 0)).unwrap().get(here[3]).is_some());
    expected
}

#[tokio::test]
async fn chunks_in_view_come_at_their_detail_and_gain_more() {
    let server = serve(FOREST, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    wait(&mut ada, |it| it.chunks().count() == 9).await;
    let sizes = [(0, 0), (1, 0), (1, 1)].map(|(x, y)| ada.chunk(tiles(x, y)).unwrap().size);
    assert_eq!(sizes, [[8, 8, 1], [4, 4, 1], [2, 2, 1]]);

    // Medium detail holds the tile [10, 2], as its cell [1, 1], and does not hold [9, 2].
    let kinds =
        |it: &Connection| Vec::from_iter(it.chunk(tiles(1, 0)).unwrap().cells().map(|it| it.0));
    must(&mut ada, "set_tile", "{ position = [9, 2], kind = 'dirt' }").await;
    must(&mut ada, "set_tile", "{ position = [10, 2], kind = 'stone' }").await;
    wait(&mut ada, |it| kinds(it)[5] == 3).await;
    assert!(!kinds(&ada).contains(&2));
    let coarse = ada.chunk(tiles(1, 0)).unwrap().clone();

    go(&mut ada, 12).await;
    wait(&mut ada, |it| detail(it, 1, 0) == Some(Detail::High) && detail(it, 2, 1).is_some()).await;
    assert_eq!(kinds(&ada)[17..19], [2, 3]);
    assert_eq!(ada.chunk(tiles(1, 0)).unwrap().coarsened(Detail::Medium), coarse);
    // The chunk behind her is 16 away, and stays until it is over 12 + 8.
    assert_eq!([-1, 0].map(|x| detail(&ada, x, 0)), [Some(Detail::Medium), Some(Detail::High)]);
    go(&mut ada, 17).await;
    wait(&mut ada, |it| detail(it, -1, 0).is_none()).await;
    assert!(ada.objects_in(tiles(-1, 0)).is_none());
}

#[tokio::test]
async fn props_come_with_their_chunk_and_then_their_changes() {
    let server = serve(FOREST, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    let expected = change_props(&mut ada).await;
    ada.reconnect().await.unwrap();
    assert_eq!(ada.objects().count(), 0);
    wait(&mut ada, |it| props(it) == expected).await;
    let simulation = server.stop().unwrap();
    for (id, (kind, position)) in &expected {
        assert_eq!(&*simulation.get::<Prop>(*id).unwrap().kind, kind);
        assert_eq!(simulation.get(*id), Some(position));
    }
}

#[tokio::test]
async fn props_of_unloaded_chunks_come_from_a_reopened_store() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = folder.join(format!("props-{}", std::process::id()));
    std::fs::create_dir_all(&folder).unwrap();
    let open = || serve(FOREST, |settings| settings.store = Some(folder.join("forest.db")));
    let server = open();
    let mut ada = server.join(server.operator("ada")).await;
    let expected = change_props(&mut ada).await;
    go(&mut ada, 8004).await;
    // Without an observer she loads nothing, and still sees.
    must(&mut ada, "remove", "{ entity = '@ada', component = 'observer' }").await;
    server.stop().unwrap();

    let server = open();
    let mut ada = server.join(server.operator("ada")).await;
    go(&mut ada, 4).await;
    wait(&mut ada, |it| props(it) == expected).await;
    let simulation = server.stop().unwrap();
    // Only the birch and the oak that left its chunk are in the world.
    assert_eq!(expected.keys().filter(|id| simulation.get::<Prop>(**id).is_some()).count(), 2);
    std::fs::remove_dir_all(folder).unwrap();
}

#[tokio::test]
async fn chunks_in_view_give_way_to_those_that_are_asked_for() {
    let server = serve(FOREST, |settings| settings.limits.chunks = 5);
    let mut ada = server.join(Login::named("ada")).await;
    wait(&mut ada, |it| it.objects().count() == 5 * 4).await;
    assert!(ada.chunks().all(|chunk| chunk.detail <= Detail::Medium));
    ada.ask_for(tiles(2, 2));
    until(&mut ada, |news, _| matches!(news, News::OutOfView(_)).then_some(())).await;
    assert_eq!((ada.chunks().count(), ada.objects().count()), (5, 5 * 4));
    assert_eq!([0, 2].map(|at| detail(&ada, at, at)), [Some(Detail::High); 2]);

    ada.ask_for(tiles(0, -1));
    wait(&mut ada, |it| detail(it, 0, -1) == Some(Detail::High)).await;
    ada.forget(tiles(0, -1));
    wait(&mut ada, |it| detail(it, 0, -1) == Some(Detail::Medium)).await;
}

#[tokio::test]
async fn a_view_larger_than_the_backlog_comes_bit_by_bit() {
    let world = "players.player.visible = {}\nchunks = { size = 32, tile = 1, load_radius = 3 }";
    let server = serve(world, |settings| settings.limits.backlog_bytes = 16 << 10);
    let mut ada = server.join(Login::named("ada")).await;
    wait(&mut ada, |it| it.chunks().count() == 49).await;
    assert!(ada.received_bytes() > 64 << 10);
}

#[tokio::test]
async fn the_view_follows_new_settings() {
    let server = serve(FOREST, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    wait(&mut ada, |it| it.chunks().count() == 9).await;
    let steps = [
        ("view_distance = 100, high_detail = 100, load_radius = 3", 49),
        // These two leave a margin of one chunk.
        ("load_radius = 1", 25),
        ("view_distance = 4", 9),
    ];
    for (settings, count) in steps {
        must(&mut ada, "farwater_configure", &format!("{{ chunks = {{ {settings} }} }}")).await;
        wait(&mut ada, |it| {
            let is_detailed = it.chunks().all(|chunk| chunk.detail == Detail::High);
            is_detailed && it.chunks().count() == count && it.objects().count() == count * 4
        })
        .await;
    }
}

#[tokio::test]
async fn an_edit_does_not_wait_for_the_rest_of_the_view() {
    let world = "players.player.visible = {}\nchunks = { size = 32, tile = 1, load_radius = 5 }";
    // This backlog has room for one chunk after each update.
    let server = serve(world, |settings| settings.limits.backlog_bytes = 40 << 10);
    let mut ada = server.join(server.operator("ada")).await;
    wait(&mut ada, |it| it.chunk(tiles(0, 0)).is_some()).await;
    let before = ada.chunk(tiles(0, 0)).unwrap().clone();
    must(&mut ada, "set_tile", "{ position = [1, 1], kind = 'stone', elevation = 1 }").await;
    let held = ada.chunks().count();
    wait(&mut ada, |it| it.chunk(tiles(0, 0)) != Some(&before)).await;
    assert!(ada.chunks().count() <= held + 2);
}

#[tokio::test]
async fn a_prop_that_replaces_another_on_one_tick_is_seen() {
    let server = serve(FOREST, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    wait(&mut ada, |it| it.objects().count() == 9 * 4).await;
    let oak = ada.objects().next().unwrap().id;
    let despawn: farwater::format::Value = format!("{{ entity = '{oak}' }}").parse().unwrap();
    update(&mut ada).await;
    ada.send("despawn", &despawn).unwrap();
    must(&mut ada, "spawn", "{ position = [5, 5], prop.kind = 'birch' }").await;
    wait(&mut ada, |it| !props(it).contains_key(&oak) && it.objects().count() == 9 * 4).await;
}

#[tokio::test]
async fn props_that_the_game_spawns_are_paced_too() {
    let mut world = "players.player = { position = [4, 4], visible = {} }\n".to_owned();
    world += "chunks = { size = 8, tile = 1, load_radius = 1 }\n";
    for index in 0..9 * 100 {
        let [x, y] = [index % 3, index / 3 % 3].map(|chunk| chunk * 8 - 4);
        world += &format!("[[spawn]]\nposition = [{x}, {y}]\nprop.kind = 'post'\n");
    }
    let server = serve(&world, |settings| settings.limits.backlog_bytes = 32 << 10);
    let mut ada = server.join(Login::named("ada")).await;
    wait(&mut ada, |it| it.objects().count() == 9 * 100).await;
    // One chunk's posts may take a quarter of the backlog, so each has an update to itself.
    let mut bob = server.join(Login::named("bob")).await;
    let mut updates = 0;
    until(&mut bob, |news, it| {
        updates += usize::from(matches!(news, News::Update(_)));
        (it.objects().count() == 9 * 100).then_some(())
    })
    .await;
    assert!(updates >= 7, "{updates}");
}

static CELLS_FAIL: AtomicBool = AtomicBool::new(true);
static OBJECTS_FAIL: AtomicBool = AtomicBool::new(true);

/// One chunk with one object, whose reads fail for as long as a test wants. Any edit counts as its own.
struct Flaky;

const FLAKY: ChunkKey = ChunkKey::Custom(0, [0; 3]);

fn fail_if(flag: &AtomicBool) -> Result<(), Error> {
    if flag.load(Relaxed) { Err(Error::failure("the disk is busy")) } else { Ok(()) }
}

impl ChunkSource for Flaky {
    type Place = ();

    fn place_of(key: ChunkKey) -> Option<()> {
        (key == FLAKY).then_some(())
    }

    fn distance((): (), _: Position, _: &Observer, _: &World) -> Result<ChunkDistance, Error> {
        Ok(ChunkDistance::new(0, [1, 1]))
    }

    fn is_edited((): (), _: &World) -> bool {
        true
    }

    fn recipe((): (), _: &World) -> Result<ChunkRecipe, Error> {
        Ok(Box::new(|| fail_if(&CELLS_FAIL).map(|()| Chunk::new(FLAKY, [0; 3], [1; 3], &[7]))))
    }

    fn in_view(_: Position, _: &Observer, _: usize, _: &World) -> Vec<ChunkInView> {
        vec![ChunkInView::new(FLAKY, Detail::High, 1, 1)]
    }

    fn detail((): (), _: Position, _: &World) -> Option<Detail> {
        Some(Detail::High)
    }

    fn object_tracker(_: &World) -> Option<Box<dyn ObjectTracker>> {
        Some(Box::new(Self))
    }
}

impl ObjectTracker for Flaky {
    fn listen(&mut self, _: &World) {}

    fn update(&mut self, _: &World) -> Vec<ChunkKey> {
        Vec::new()
    }

    fn count(&self, _: ChunkKey) -> usize {
        1
    }

    fn recipe(&self, _: ChunkKey, _: &World) -> Result<ObjectRecipe, Error> {
        let post = ChunkObject::new(Id::of("post"), "post".into(), Position::ZERO);
        Ok(Box::new(|| fail_if(&OBJECTS_FAIL).map(|()| ChunkObjects::new([post]))))
    }
}

#[tokio::test]
async fn a_chunk_and_its_objects_recover_from_failed_reads() {
    fn game(game: &mut Game) {
        game.add(farwater::standard).serve_chunks::<Flaky>();
    }
    let server = serve_game(game, FOREST, |_| {});
    let mut ada = server.join(server.operator("ada")).await;
    until(&mut ada, |news, _| matches!(news, News::NoChunk { .. }).then_some(())).await;
    CELLS_FAIL.store(false, Relaxed);
    must(&mut ada, "set_tile", "{ position = [1, 1], kind = 'stone' }").await;
    wait(&mut ada, |it| it.objects_in(FLAKY).is_some()).await;
    OBJECTS_FAIL.store(false, Relaxed);
    wait(&mut ada, |it| it.objects_in(FLAKY).unwrap().iter().len() == 1).await;
}

#[test]
fn only_a_client_that_watches_is_sent_what_it_has_not_asked_for() {
    let server = serve(FOREST, |_| {});
    let mut ada = server.raw_as("ada");
    ada.send(json!({"chunk": {"tiles": [1, 1]}}));
    let chunk = ada.until("chunk");
    assert_eq!((&chunk["size"], chunk.get("detail")), (&json!([8, 8, 1]), None));
    for _ in 0..5 {
        let message = ada.0.read().unwrap();
        assert!(message.is_ping() || message.to_text().unwrap().starts_with(r#"{"update""#));
    }
    ada.send(json!({"watch": {}}));
    let seen = ada.until("seen_chunk");
    assert_eq!(seen["detail"], "high");
    assert_eq!(seen["chunk"]["key"], json!({"tiles": [0, 0]}));
    let objects = ada.until("objects");
    assert_eq!(objects["kinds"], json!(["oak"]));
    assert_eq!(objects["placed"].as_array().unwrap().len(), 4);
}
