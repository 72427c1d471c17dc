//! Players whose property, or whose frame, is in another area.

use farwater::prelude::*;
use farwater::space::Parent;

use super::Areas;

#[test]
fn property_in_another_area_leaves_and_comes_back_with_its_owner() {
    let more = "players.player.position = [-50, 0]
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 1, spawn = { name = 'boat', position = [50, 0], vessel = {}, owned_by = '@ada' } },
            { tick = 3, leave = { player = '@ada' } },
            { tick = 5, spawn = { name = 'boat', position = [-90, 0] } },
            { tick = 6, join = { player = 'ada' } },
        ]";
    let mut areas = Areas::two(farwater::standard, more);
    for is_there in [true, true, true, false, false, false, true] {
        areas.step(1);
        assert_eq!(areas.have("boat"), [false, is_there]);
    }
    assert_eq!(areas.get("boat"), Some(&OwnedBy(areas.each()[0].find("@ada").unwrap())));
}

#[test]
fn a_player_starts_and_comes_back_aboard_a_frame_that_has_crossed() {
    let more = "players.player = { parent = 'raft', position = [-1, 1] }
        spawn = [{ name = 'raft', position = [-9, 0], velocity = [5, 0], frame = {} }]
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 2, leave = { player = '@ada' } },
            { tick = 7, join = { player = 'ada' } },
            { tick = 7, join = { player = 'bob' } },
        ]";
    let mut areas = Areas::two(farwater::standard, more);
    assert_eq!(areas.home, "a");
    areas.step(9);
    for player in ["ada", "bob"] {
        let name = format!("@{player}");
        assert_eq!(areas.have(&name), [false, true]);
        assert_eq!(areas.get(&name), Some(&Parent(Id::nth(1))));
        assert_eq!(areas.tables.players[player].as_deref(), Some("b"));
    }
}

#[test]
fn a_player_who_starts_anew_gets_the_vessel_that_they_had_in_another_area() {
    let more = "map = [{ at = [800, 800], rows = ['....', '....'] }]
        players.vessel = { position = [-20, 0], vessel.deck = { from = [100, 100], zones = [1, 1] } }
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 2, despawn = { entity = '@ada' } },
            { tick = 3, teleport = { entity = '@ada/vessel', position = [90, 0] } },
            { tick = 6, join = { player = 'ada' } },
        ]";
    let mut areas = Areas::two(farwater::standard, more);
    areas.step(8);
    assert_eq!([areas.have("@ada"), areas.have("@ada/vessel")], [[false, true]; 2]);
}

#[test]
fn property_that_arrives_late_is_put_away_if_its_owner_has_left_meanwhile() {
    let more = "players.player.position = [-50, 0]
        at = [
            { tick = 1, join = { player = 'ada' } },
            { tick = 1, spawn = { name = 'boat', position = [50, 0], vessel = {}, owned_by = '@ada' } },
            { tick = 3, teleport = { entity = 'boat', position = [-30, 0] } },
            { tick = 5, leave = { player = '@ada' } },
            { tick = 12, join = { player = 'ada' } },
        ]";
    let mut areas = Areas::two(farwater::standard, more);
    areas.step(2);
    for area in [0, 1] {
        (0..6).for_each(|_| areas.step_only(&[area]));
    }
    areas.step(2);
    assert_eq!(areas.have("boat"), [false, false]);
    areas.step(3);
    assert_eq!(areas.have("boat"), [true, false]);
}
