//! Random play near the corner of four areas ends as it does on one server.
//!
//! The commands are some ticks apart, and the worlds are compared once they are at rest, so that the delay of a
//! tick cannot show.

use std::collections::{BTreeMap, BTreeSet};

use farwater::format::Value;
use farwater::prelude::*;
use farwater::sim::ArchiveView;
use farwater::space::spheres::{self, Spheres, Sweep};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use super::edits::any_edit;
use super::{Areas, FOUR, parts, whole};

const ACTIONS: u64 = 12;
const ACTION_TICKS: u64 = 3;
/// A round has its actions, and then time for the longest walk.
const ROUND_TICKS: u64 = ACTIONS * ACTION_TICKS + 44;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Bullet;

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Hits(u32);

/// It leaves with its owner.
#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Crate;

#[derive(Clone, Serialize, Deserialize)]
struct Strike {
    target: Id,
}

fn game(game: &mut Game) {
    game.add(farwater::standard).add(spheres::feature);
    game.component::<Bullet>("bullet").component::<Hits>("hits").component::<Crate>("crate");
    game.leaves_with_owner::<Crate>();
    game.command("strike", |In(strike): In<Sent<Strike>>, mut all: ById<&mut Hits>| {
        all.get_mut(strike.target)?.0 += 1;
        Ok(())
    });
    game.system(
        Phase::AfterMotion,
        |bullets: ById<(&Position, &Velocity, &Bullet)>,
         spheres: Res<Spheres>,
         mut orders: ResMut<Orders>| {
            for (id, (position, velocity, _)) in bullets.iter() {
                if let Some(contact) =
                    spheres.first_contact(Sweep::latest_move(*position, *velocity), |_| true)
                {
                    orders.give(id, Strike { target: contact.entity });
                    orders.give(id, Despawn::new(id));
                }
            }
        },
    );
}

/// Land lies around zero. A crewed ship sails east, to the north of it.
fn world() -> String {
    let land = format!("'{}',", ".".repeat(24)).repeat(24);
    format!(
        "{FOUR}chunks = {{}}
        voxels = {{}}
        terrain.tile_thresholds = [2, 2, 2]
        map = [{{ at = [-12, -12], rows = [{land}] }}, {{ at = [8000, 8000], rows = ['....', '....', '....', '....'] }}]
        players.player = {{ parent = 'ship', position = [1, 1] }}
        spawn = [
            {{ name = '@op', position = [-30, -30] }},
            {{ name = 'ship', position = [-40, 100], vessel = {{ angle = 1536, speed = 0.5, deck = {{ from = [1000, 1000], zones = [1, 1] }} }} }},
            {{ name = 'cook', parent = 'ship', position = [2, 2], actor = {{}} }},
            {{ name = 'npc0', position = [-9, -9], actor = {{}} }},
            {{ name = 'npc1', position = [9, 9], actor = {{}} }},
            {{ name = 'target0', position = [-6, 1, 50], velocity = [0.08, 0], radius = 3, hits = 0 }},
            {{ name = 'target1', position = [1, -2, 50], velocity = [0, 0.03], radius = 2, hits = 0 }},
            {{ name = 'target2', position = [4, 5, 50], radius = 4, hits = 0 }},
        ]\n"
    )
}

/// A command from the host, or from an operator in the south-west.
fn from_anyone(command: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (prop::sample::select(vec!["", "from = '@op', "]), command)
        .prop_map(|(from, command)| format!("{from}{command}"))
}

fn any_action() -> impl Strategy<Value = String> {
    let shape = prop_oneof![
        (1..8, 1..8).prop_map(|(x, y)| format!("kind = 1, size = [{x}, {y}]")),
        prop::sample::select(vec!["north", "east"])
            .prop_map(|side| format!("kind = 2, side = '{side}'")),
        Just("restore = true".to_owned()),
    ];
    let wall = (-4..2, -4..2, shape)
        .prop_map(|(x, y, shape)| format!("set_loc = {{ position = [{x}, {y}], {shape} }}"));
    let owner = prop::sample::select(vec!["", ", owned_by = '@p0'", ", owned_by = '@p1'"]);
    let property = (0..3, -20..20, -20..20, -1..=1, owner).prop_map(|(n, x, y, drift, owner)| {
        format!("spawn = {{ name = 'crate{n}', position = [{x}, {y}, 99], velocity = [{drift}e-1, 0], crate = {{}}{owner} }}")
    });
    let change = prop_oneof![
        (0..3).prop_map(|n| format!("despawn = {{ entity = 'crate{n}' }}")),
        (0..3, -20..20).prop_map(|(n, x)| format!(
            "teleport = {{ entity = 'crate{n}', position = [{x}, 5, 99] }}"
        )),
        (0..3).prop_map(|n| format!(
            "spawn = {{ name = 'crate{n}', parent = 'ship', position = [3, 3] }}"
        )),
    ];
    let shot = (-14..14, -14..14, -3..3).prop_map(|(x, y, miss): (i32, i32, i32)| {
        format!(
            "spawn = {{ position = [{x}, {y}, 50], velocity = [{}, {}], bullet = {{}} }}",
            miss - x * 2 / 3,
            -y * 2 / 3
        )
    });
    prop_oneof![
        3 => from_anyone(wall),
        2 => from_anyone(any_edit()),
        2 => from_anyone(property),
        1 => from_anyone(change),
        3 => shot,
        2 => (0..2).prop_map(|n| format!("join = {{ player = 'p{n}' }}")),
        1 => (0..2).prop_map(|n| format!("leave = {{ player = '@p{n}' }}")),
    ]
}

fn any_walks() -> impl Strategy<Value = [String; 2]> {
    let walk = |n: u8| {
        from_anyone((-11..11, -11..11).prop_map(move |(x, y)| {
            format!("walk = {{ actor = 'npc{n}', to = [{x}, {y}], run = true }}")
        }))
    };
    [walk(0).boxed(), walk(1).boxed()]
}

/// The named entities by name, and what the others are.
fn outcome(all: &[&Simulation]) -> (BTreeMap<String, Vec<String>>, BTreeSet<String>) {
    let mut named = BTreeMap::new();
    let mut others = BTreeSet::new();
    for world in all {
        for id in world.ids().all() {
            match world.ids().name(id) {
                Some(name) => {
                    // A teleport that is forwarded comes a tick later, so a crate has drifted less since.
                    let is_compared =
                        |part: &String| !name.starts_with("crate") || !part.starts_with("position");
                    let parts = parts(all, name).into_iter().filter(is_compared).collect();
                    assert!(
                        named.insert(name.to_owned(), parts).is_none(),
                        "two entities are named {name}"
                    );
                }
                None => {
                    let parts =
                        ["position", "loc", "bullet"].map(|part| world.read(id, part).unwrap());
                    others.insert(format!("{parts:?}"));
                }
            }
        }
    }
    (named, others)
}

/// What the archive has for the tiles and the voxels that can be edited.
fn edits(world: &Simulation) -> Vec<Option<Value>> {
    let around = |x| (-2..2).flat_map(move |y| (-2..2).map(move |z| format!("{x},{y},{z}")));
    let voxels = (-2..2)
        .flat_map(around)
        .flat_map(|at| ["voxels", "regions"].map(|scale| format!("farwater/{scale}/{at}")));
    let tiles = (-1..1).flat_map(|x| (-4..0).map(move |y| format!("farwater/tiles/{x},{y}")));
    voxels.chain(tiles).map(|key| ArchiveView::of(world.world()).value(&key).unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(32))]

    #[test]
    fn walls_edits_crews_owners_and_shots_come_out_as_on_one_server(
        rounds in prop::collection::vec((prop::collection::vec(any_action(), ACTIONS as usize), any_walks()), 3),
    ) {
        // The last of these let the others mention their names.
        let mut script = "{ tick = 1, join = { player = 'op', operator = true } },
            { tick = 999, join = { player = 'p0' } }, { tick = 999, join = { player = 'p1' } },
            { tick = 999, spawn = { name = 'crate0' } }, { tick = 999, spawn = { name = 'crate1' } },
            { tick = 999, spawn = { name = 'crate2' } },\n".to_owned();
        for (round, (actions, walks)) in (0..).zip(&rounds) {
            let start = round * ROUND_TICKS + 2;
            let actions = (0..).zip(actions).map(|(number, action)| (start + number * ACTION_TICKS, action));
            let walks = walks.iter().map(|walk| (start + ACTIONS * ACTION_TICKS, walk));
            script.extend(actions.chain(walks).map(|(tick, command)| format!("{{ tick = {tick}, {command} }},\n")));
        }
        let scenario = format!("{}at = [{script}]", world());
        let mut areas = Areas::of(game, &scenario);
        let mut alone = whole(game, &scenario);
        for _ in &rounds {
            areas.step(ROUND_TICKS);
            (0..ROUND_TICKS).for_each(|_| alone.step().unwrap());
            let all = Vec::from_iter(areas.all());
            prop_assert_eq!(outcome(&all), outcome(&[alone.simulation()]), "{}", script);
            for area in &all {
                prop_assert_eq!(edits(area), edits(alone.simulation()), "{}", script);
            }
        }
    }
}
