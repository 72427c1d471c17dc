//! Terrain that several areas edit.

use farwater::prelude::*;
use farwater::terrain::{TerrainView, Tile};
use proptest::prelude::*;

use super::{Areas, FOUR};

fn tile(world: &Simulation, x: i64) -> Tile {
    TerrainView::of(world.world()).unwrap().ground(Position::new(x, 0, 0)).unwrap().kind
}

/// The hash of the archive, which holds only edits in these worlds.
fn terrain_hash(world: &mut Simulation) -> farwater::sim::StateHash {
    world.part_hashes().iter().find(|(name, _)| *name == "archive").unwrap().1
}

#[test]
fn an_edit_reaches_the_other_areas_a_tick_later() {
    let more = "chunks = {}\nterrain.tile_thresholds = [2, 2, 2]\nat = [{ tick = 2, set_tile = { position = [-5, 0], kind = 'stone' } }]";
    let mut areas = Areas::two(farwater::standard, more);
    for expected in [[false, false], [true, false], [true, true]] {
        areas.step(1);
        assert_eq!(areas.each().map(|area| tile(area, -5) == Tile::Stone), expected);
    }
    assert!(areas.tables.messages.is_empty());
}

#[test]
fn an_area_never_sees_its_own_edit_undone_by_an_earlier_one() {
    let more = "chunks = {}
        spawn = [{ name = '@ada', position = [-3, 0] }]
        at = [
            { tick = 1, join = { player = 'ada', operator = true } },
            { tick = 2, set_tile = { position = [5, 0], kind = 'water' } },
            { tick = 2, from = '@ada', set_tile = { position = [5, 0], kind = 'stone' } },
            { tick = 3, from = '@ada', set_tile = { position = [5, 0], kind = 'dirt' } },
        ]";
    let mut areas = Areas::two(farwater::standard, more);
    areas.step(1);
    let [water, stone, dirt] = [Tile::Water, Tile::Stone, Tile::Dirt];
    for expected in [[stone, water], [dirt, stone], [dirt, dirt], [dirt, dirt], [dirt, dirt]] {
        areas.step(1);
        assert_eq!(areas.each().map(|area| tile(area, 5)), expected);
    }
}

/// An edit near zero, as the value of an `[[at]]`.
pub(super) fn any_edit() -> impl Strategy<Value = String> + Clone {
    let place = || (-6..6, -6..6, -3..3).prop_map(|(x, y, z)| format!("[{x}, {y}, {z}]"));
    let cell = || prop::sample::select(vec!["air", "sand", "stone"]);
    let kind = prop::sample::select(vec!["water", "dirt", "stone"]);
    let elevation = prop::sample::select(vec!["", ", elevation = 0.5"]);
    prop_oneof![
        (place(), cell()).prop_map(|(at, cell)| format!("set_voxel = {{ position = {at}, cell = '{cell}' }}")),
        (place(), place(), cell())
            .prop_map(|(from, to, cell)| format!("fill_box = {{ from = {from}, to = {to}, cell = '{cell}' }}")),
        (place(), 1..7, cell(), any::<bool>()).prop_map(|(at, radius, cell, on_surface)| {
            format!("fill_sphere = {{ position = {at}, radius = {radius}, cell = '{cell}', on_surface = {on_surface} }}")
        }),
        (-2..2, kind, elevation)
            .prop_map(|(x, kind, more)| format!("set_tile = {{ position = [{x}, -60], kind = '{kind}'{more} }}")),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn all_areas_end_with_the_same_terrain_however_far_they_drift_apart(
        edits in prop::collection::vec((2..8, 0..4, any_edit()), 1..24),
        turns in prop::collection::vec((prop::sample::subsequence(vec![0, 1, 2, 3], 1..=4), 1..4), 0..8),
    ) {
        let corners = ["[9, 9]", "[-9, 9]", "[9, -9]", "[-9, -9]"].into_iter().enumerate();
        let spawns = String::from_iter(corners.map(|(n, at)| format!("{{ name = 'digger{n}', position = {at} }},")));
        let edits = edits.iter().map(|(tick, by, edit)| format!("{{ tick = {tick}, from = 'digger{by}', {edit} }},"));
        let scenario = format!("{FOUR}chunks = {{}}\nvoxels = {{}}\nspawn = [{spawns}]\nat = [{}]", String::from_iter(edits));
        let mut areas = Areas::of(farwater::standard, &scenario);
        for (running, ticks) in turns {
            (0..ticks).for_each(|_| areas.step_only(&running));
        }
        areas.step(60);
        let hashes = Vec::from_iter(areas.areas.iter_mut().map(|area| terrain_hash(area.playback.simulation_mut())));
        prop_assert_eq!(&hashes, &[hashes[0]; 4]);
    }
}
