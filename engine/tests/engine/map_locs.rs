//! The map's locs: in collision, under `set_loc`, and as clients see them.

use farwater::prelude::*;
use farwater::sailing::{Collision, Level, PlacedLoc, StaticMap, use_map};
use farwater::sync::{Client, Feed, Message, Mirror, StandardReplica};

use crate::maps::load;
use crate::{order, start};

/// Two ships whose decks copy the zone (0, 0), and a player beside them.
const FLEET: &str = "spawn = [
    { name = 'one', vessel.deck = { from = [0, 0], zones = [1, 1] } },
    { name = 'two', vessel.deck = { from = [0, 0], zones = [1, 1] } },
    { name = 'ada', actor.kind = 'player' },
]";
const FLOOR: &str = "rows = ['........', '........', '........', '........']";
/// Objects that overlap, a door, and a plank that hangs over the edge of a deck.
const LOCS: [&str; 5] = [
    "[1, 1], size = [2, 2], kind = 1",
    "[2, 2], size = [2, 1], kind = 2, blocks_sight = false",
    "[0, 0], size = [4, 4], kind = 3, solid = false",
    "[5, 1], side = 'east', kind = 4",
    "[-1, 3], size = [2, 1], kind = 5",
];

fn furnished(settings: &str) -> String {
    let locs = LOCS.map(|loc| format!("{{ at = {loc} }}")).join(", ");
    format!("ticks = 1\n{FLEET}\n{settings}\n[[map]]\nlocs = [{locs}]\n[[map]]\n{FLOOR}")
}

/// The flags and the locs of each tile of the floor in one world.
fn survey(simulation: &Simulation, vessel: Option<&str>) -> Vec<(u32, Vec<PlacedLoc>)> {
    let parent = vessel.map(|name| simulation.find(name).unwrap());
    let world = Collision::of(simulation.world(), parent, Level::GROUND);
    let tiles = (0..32).map(|index| Position::new(index % 8, index / 8, 0));
    tiles.map(|at| (world.flags(at), world.locs_at(at))).collect()
}

#[test]
fn a_loc_of_the_map_acts_as_one_from_set_loc_does() {
    let mut drawn = start(&furnished(""));
    let drawn = drawn.simulation_mut();
    let mut built = start(&format!("ticks = 1\n{FLEET}\n[[map]]\n{FLOOR}"));
    let built = built.simulation_mut();
    for loc in LOCS {
        assert_eq!(order(built, "set_loc", &format!("{{ position = {loc} }}")), None);
    }
    let untouched = survey(built, None);
    assert_eq!(untouched[8 + 1].0, 0x20100);
    assert_eq!(survey(drawn, None), untouched);

    let edits = [
        ("[2, 1]", ""),
        ("[1, 1]", ", kind = 7"),
        ("[0, 0]", ""),
        ("[6, 1], side = 'west'", ", kind = 8, solid = false"),
        ("[-1, 3]", ""),
        ("[2, 2]", ", size = [3, 2], kind = 9"),
    ];
    for (place, what) in edits {
        order(built, "set_loc", &format!("{{ position = {place}{what} }}"));
        let aboard = format!("{{ parent = 'one', position = {place}{what} }}");
        assert_eq!(order(drawn, "set_loc", &aboard), None);
        assert_eq!(survey(drawn, Some("one")), survey(built, None), "{aboard}");
        assert_eq!(survey(drawn, Some("two")), untouched);
        assert_eq!(survey(drawn, None), untouched);
    }

    let edited = drawn.checkpoint().unwrap();
    for (place, _) in edits {
        order(
            drawn,
            "set_loc",
            &format!("{{ parent = 'one', position = {place}, restore = true }}"),
        );
    }
    assert_eq!(survey(drawn, Some("one")), untouched);
    assert_eq!(drawn.ids().all().len(), 3);
    drawn.restore(&edited).unwrap();
    assert_eq!(survey(drawn, Some("one")), survey(built, None));
}

/// Both ends of Ada's connection, with the messages going through their binary form.
struct Link {
    feed: Feed,
    client: Client,
    mirror: Mirror,
}

impl Link {
    fn new(simulation: &Simulation) -> Self {
        let client = Client::new(simulation.find("ada").unwrap()).without_empty_headings();
        Self { feed: Feed::default(), client, mirror: Mirror::default() }
    }

    /// Updates the mirror. Returns the kinds of loc that it has in the root and on each ship, in order.
    fn sync(&mut self, simulation: &Simulation) -> [Vec<u32>; 3] {
        let bulletin = self.feed.update(simulation.world());
        for message in bulletin.messages(&mut self.client) {
            let bytes = message.write_binary(Vec::new()).unwrap();
            self.mirror.apply(&Message::read_binary::<StandardReplica>(&bytes).unwrap().0).unwrap();
        }
        let scene = self.mirror.scene();
        assert_eq!(*scene, bulletin.scene(self.client.viewer()));
        assert_eq!(Some(scene.digest()), bulletin.digest(&self.client));
        [None, simulation.find("one"), simulation.find("two")].map(|vessel| {
            let locs = scene.worlds.get(&vessel).into_iter().flat_map(|world| world.locs());
            let mut kinds = Vec::from_iter(locs.map(|loc| loc.kind));
            kinds.sort_unstable();
            kinds
        })
    }
}

#[test]
fn a_mirror_has_the_locs_of_each_world() {
    let mut playback = start(&furnished(""));
    let simulation = playback.simulation_mut();
    let mut link = Link::new(simulation);
    let all = [1, 2, 3, 4, 5];
    assert_eq!(link.sync(simulation), [all, all, all]);
    let before = simulation.checkpoint().unwrap();

    order(simulation, "set_loc", "{ parent = 'one', position = [1, 1], kind = 7 }");
    order(simulation, "set_loc", "{ position = [6, 1], side = 'west' }");
    assert_eq!(link.sync(simulation), [&[1, 2, 3, 5][..], &[2, 3, 4, 5, 7], &all]);

    order(simulation, "teleport", "{ entity = 'ada', position = [32, 0] }");
    assert_eq!(link.sync(simulation), [&[1, 2][..], &[], &[]]);

    simulation.restore(&before).unwrap();
    assert_eq!(link.sync(simulation), [all, all, all]);
}

#[test]
fn over_the_cap_the_nearest_locs_stay() {
    let playback = start(&furnished("view = { most_zones = 2, zones = 200000000 }"));
    // Ada is at the ships' pivots, which are at (4, 4) on their decks.
    let seen = Link::new(playback.simulation()).sync(playback.simulation());
    assert_eq!(seen, [[1, 3], [2, 4], [2, 4]]);
}

#[test]
fn a_map_that_is_drawn_in_code_has_locs() {
    let rock = PlacedLoc::new(Position::new(-3, 70, 0), 6);
    let mut map = StaticMap::default();
    map.add_loc(rock).unwrap();
    map.set_land([-3, 70], Level::GROUND, 0).unwrap();
    let game = move |game: &mut Game| use_map(game.add(farwater::standard), map);
    let simulation = Simulation::builder(game).build().unwrap();
    let world = Collision::of(simulation.world(), None, Level::GROUND);
    assert_eq!(world.flags(rock.position), 0x20100);
    assert_eq!(world.locs_at(rock.position), [rock]);
}

#[test]
fn a_bad_loc_is_named_with_its_line_and_cause() {
    for (fields, expected) in [
        ("at = [0, 0]", "kind"),
        ("at = [0, 0], kind = 1, size = [65, 1]", "a size is from 1 to 64, not 65"),
        ("at = [0, 0], kind = 1, size = [2, 1], side = 'north'", "a wall has none"),
        ("at = [0, 0], kind = 1, lifetime = 3", "lifetime"),
    ] {
        let error = load(&format!("locs = [\n{{ {fields} }}]"), &[]).err().unwrap().to_string();
        assert!(error.starts_with("test.toml:4:") && error.contains(expected), "{error}");
    }
}
