//! Draws Skirmish without a window, checks the pictures, and writes them to a folder: `screenshots FOLDER`.
//!
//! The same scene is drawn at zero and 10²⁴ units from there, and the two must be equal in every pixel.

mod studio;

use std::path::PathBuf;

use bevy::prelude::*;
use farwater::math::{Position, Vector};
use farwater::replay::Scenario;
use farwater::sim::Id;
use farwater_bevy::prelude::*;
use farwater_bevy::render::DebugGizmos;
use skirmish::planet::{Dig, StepOut};
use skirmish::ships::{Fire, Fly};

use self::studio::{Picture, Studio};

const FAR: i128 = 10_i128.pow(24);
/// Hues in degrees.
const GRASS: [f32; 2] = [70.0, 140.0];
const SEA: [f32; 2] = [205.0, 225.0];
const SHIP: [f32; 2] = [192.0, 204.0];
const BULLET: [f32; 2] = [42.0, 50.0];
const SOIL: [f32; 2] = [15.0, 40.0];
const OUTLINE: [f32; 2] = [57.0, 63.0];

/// The game's own world, moved along x. The belt's rubble depends on where it is, so no belt loads.
fn coast(x: i128, player: [i128; 3]) -> Result<Scenario> {
    let mut scenario = skirmish_play::scenario();
    scenario.set("sectors.load_radius=0")?;
    scenario.set("players.player.scatter.radius=0")?;
    let places = [
        ("voxels.origin", [1_888_868, -5_484_960, 0]),
        ("players.player.position", player),
        ("spawn.0.position", [0, 400, 220]),
        ("spawn.3.position", [0, -100, 120]),
    ];
    for (key, [east, north, up]) in places {
        scenario.set(&format!("{key}=[{}, {north}, {up}]", x + east))?;
    }
    Ok(scenario)
}

fn start(studio: &mut Studio, scenario: Scenario) -> Result<Id> {
    studio.start(Source::parsed_scenario(skirmish::game, scenario).as_player("ada"))?;
    Ok(studio.session().player().ok_or("nobody has joined")?)
}

fn looking(from: [f32; 3], at: [f32; 3]) -> Transform {
    Transform::from_translation(from.into()).looking_at(at.into(), Vec3::Y)
}

/// A ship that fires as it flies towards the sea.
fn flight(studio: &mut Studio, x: i128) -> Result<Picture> {
    let ship = start(studio, coast(x, [0, -300, 100])?)?;
    studio.session().send(Fly { ship, thrust: Vector::new(0, 5, 10) });
    studio.session().step(300);
    studio.session().send(Fire { ship, direction: Vector::new(1, 10, 1) });
    studio.session().step(4);
    studio.take([(Viewpoint::following(ship), looking([-26.0, 16.0, 34.0], [14.0, -2.0, -40.0]))])
}

fn shore(studio: &mut Studio) -> Result<Picture> {
    studio
        .take([(Viewpoint::at(Position::new(-60, 260, 210)), looking([0.0; 3], [-2.0, -7.0, 9.0]))])
}

/// A pit that a pilot has dug beside the ship. The ground is drawn first, so its mesh has had to follow the edits.
fn dig(studio: &mut Studio) -> Result<[Picture; 2]> {
    let ship = start(studio, coast(0, [0, -260, 56])?)?;
    studio.session().step(300);
    studio.session().send(StepOut { ship });
    studio.session().step(90);
    let view = || [(Viewpoint::following(ship), looking([24.0, 14.0, 14.0], [9.0, -6.0, 0.0]))];
    let before = studio.take(view())?;
    for [x, y, z] in [[4, 0, -2], [4, 2, -2], [4, -2, -2], [4, 0, -2], [4, 1, -3], [4, -1, -3]] {
        studio.session().send(Dig { ship, direction: Vector::new(x, y, z) });
        studio.session().step(5);
    }
    Ok([before, studio.take(view())?])
}

/// On the left a ship over the coast, and on the right three more, 10²⁴ units away.
fn far_apart(studio: &mut Studio) -> Result<Picture> {
    let mut scenario = coast(0, [0, -300, 100])?;
    scenario.set("physics.gravity=[0, 0, 0]")?;
    let far = format!("position=[{FAR}, 0, 50000], scatter.radius=25, ship={{}}");
    scenario.set(&format!("spawn.3={{count=3, {far}}}"))?;
    let ship = start(studio, scenario)?;
    studio.session().step(300);
    let behind = looking([-20.0, 16.0, 60.0], [0.0; 3]);
    let far = Position::new(FAR.to_string().parse::<farwater::math::Fixed>()?, 0, 50_000);
    studio.take([(Viewpoint::following(ship), behind), (Viewpoint::at(far), behind)])
}

/// The engine's other terrain.
fn tiles(studio: &mut Studio) -> Result<Picture> {
    let text = "chunks = { size = 64, tile = 1, load_radius = 3 }\nspawn = [{ observer = {} }]";
    let game = |game: &mut farwater::sim::Game| _ = game.add(farwater::terrain::feature);
    studio.start(Source::parsed_scenario(game, Scenario::parse("tiles.toml", text)?))?;
    studio.session().step(3);
    studio
        .take([(Viewpoint::at(Position::new(0, -150, 120)), looking([0.0; 3], [0.0, -3.0, -4.0]))])
}

fn main() -> Result {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: screenshots FOLDER")?);
    std::fs::create_dir_all(&folder)?;
    let mut studio = Studio::new();
    let far = flight(&mut studio, FAR)?.saved(&folder, "far")?;
    let zero = flight(&mut studio, 0)?.saved(&folder, "zero")?;
    let shore = shore(&mut studio)?.saved(&folder, "coast")?;
    let [undug, dug] = dig(&mut studio)?;
    let dug = dug.saved(&folder, "dig")?;
    studio.set_gizmos(DebugGizmos::ALL);
    let gizmos = flight(&mut studio, 0)?.saved(&folder, "gizmos")?;
    studio.set_gizmos(DebugGizmos::default());
    let apart = far_apart(&mut studio)?.saved(&folder, "two-cameras")?;
    let tiles = tiles(&mut studio)?.saved(&folder, "tiles")?;

    let [left, right] = apart.halves();
    let checks = [
        ("the scene is the same at 1e24", zero == far),
        ("it has grass", zero.share(GRASS) > 0.1),
        ("it has sea", zero.share(SEA) > 0.05),
        ("it has the ship", zero.share(SHIP) > 0.002),
        ("it has the bullet", zero.share(BULLET) > 0.0),
        ("the coast has land and sea", shore.share(GRASS) > 0.1 && shore.share(SEA) > 0.1),
        ("digging lays soil bare", dug.share(SOIL) > undug.share(SOIL) + 0.002),
        ("gizmos outline the chunks", gizmos.share(OUTLINE) > zero.share(OUTLINE) + 0.005),
        ("each camera has ships", left.share(SHIP) > 0.002 && right.share(SHIP) > 0.002),
        ("only the left one has ground", left.share(GRASS) > 0.1 && right.share(GRASS) == 0.0),
        ("tiles have grass and water", tiles.share(GRASS) > 0.05 && tiles.share(SEA) > 0.01),
    ];
    for (claim, holds) in checks {
        println!("{}: {claim}", if holds { "ok" } else { "FAILED" });
    }
    if checks.iter().all(|(_, holds)| *holds) { Ok(()) } else { Err("a picture is wrong".into()) }
}
