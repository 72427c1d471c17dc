use std::io::Write;

use base64::Engine;
use farwater::Error;
use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sailing::{Collision, Level, Side, flags};
use farwater::sim::Memory;

use crate::start_with;

pub(crate) fn load(keys: &str, files: &[(&str, &str)]) -> Result<Playback, Error> {
    let content =
        files.iter().fold(Memory::default(), |all, (path, text)| all.with(path, text.as_bytes()));
    start_with(
        Simulation::builder(farwater::standard).content(content),
        &format!("ticks = 1\n[[map]]\n{keys}"),
    )
}

/// The tiles from `corner` as a scenario would draw them, but with a wall's first letter where
/// there is one.
fn picture(world: &Playback, level: usize, corner: [i64; 2], size: [i64; 2]) -> Vec<String> {
    let tiles = Collision::of(world.simulation().world(), None, Level::ALL[level]);
    let sign =
        |at: Position| match Side::ALL.iter().position(|side| tiles.flags(at) & side.wall() != 0) {
            _ if tiles.is_water(at) => '~',
            _ if tiles.flags(at) & flags::BLOCKED != 0 => '#',
            wall => wall.map_or('.', |side| b"wesn"[side].into()),
        };
    let row =
        |y| (0..size[0]).map(|x| sign(Position::new(corner[0] + x, corner[1] + y, 0))).collect();
    (0..size[1]).rev().map(row).collect()
}

#[test]
fn text_flags_and_coasts_land_where_they_are_put() {
    let files = [
        ("a.json", r#"{"x": 1, "flags": [256, 0, 0, 2097152, -2147483648, 0]}"#),
        ("b.txt", "title\r\n-1 -1 0000000000000203\r\n"),
    ];
    for (keys, expected) in [
        ("at = [-8, -8]\nrows = ['~..', '#..']", ["~..~", "#..~"]),
        ("at = [-8, -8]\nflags = [256, 0, 0, 2097152, 0, 0]\nwidth = 3", ["#..~", "#..~"]),
        ("at = [-8, -8]\nflags = 'a.json'\nwidth = 3\nwater = 0x200000", ["~..~", "#..~"]),
        ("coast = 'b.txt'", ["~.~~", "..~~"]),
        (
            "walls = [{ at = [-8, -8], side = 'east' }]\n[[map]]\nat = [-8, -8]\nrows = ['...']",
            ["~~~~", "ew.~"],
        ),
    ] {
        assert_eq!(picture(&load(keys, &files).unwrap(), 0, [-8, -8], [4, 2]), expected, "{keys}");
    }
}

const TILESET: &str = r#"<tileset><tile id="1" type="water"/><tile id="2" class="Blocked"/>
<tile id="3"><properties><property name="wall_north" type="bool" value="true"/></properties></tile>
<tile id="4" class="floor"/></tileset>"#;

fn tiled(attributes: &str, layers: &str) -> Result<Playback, Error> {
    let map = format!(
        "<?xml version=\"1.0\"?>\n<map orientation=\"orthogonal\" height=\"2\" tilewidth=\"16\" tileheight=\"8\" {attributes}>\n\
         <tileset firstgid=\"1\" source=\"set.tsx\"/>\n{layers}</map>"
    );
    let template = r#"<template><object class="blocked" width="32" height="8"/></template>"#;
    load(
        "file = 'maps/a.tmx'\nat = [10, 20]",
        &[("maps/a.tmx", &map), ("maps/set.tsx", TILESET), ("maps/rock.tx", template)],
    )
}

fn layer(data: &str) -> String {
    format!("<layer width=\"3\" height=\"2\">\n{data}</layer>")
}

fn packed(numbers: &[u32], compression: &str) -> String {
    let bytes = Vec::from_iter(numbers.iter().flat_map(|n| n.to_le_bytes()));
    let level = flate2::Compression::fast();
    let mut out = Vec::new();
    match compression {
        "zlib" => flate2::write::ZlibEncoder::new(&mut out, level).write_all(&bytes).unwrap(),
        "gzip" => flate2::write::GzEncoder::new(&mut out, level).write_all(&bytes).unwrap(),
        _ => out = bytes,
    }
    let text = base64::prelude::BASE64_STANDARD.encode(out);
    layer(&format!("<data encoding=\"base64\" compression=\"{compression}\">\n {text}\n</data>"))
}

#[test]
fn every_encoding_of_tiled_gives_the_same_tiles() {
    let numbers = [3, 1, 2, 0, 1, 1];
    let plain = numbers.map(|gid| format!("<tile gid=\"{gid}\"/>")).concat();
    let texts = [
        layer("<data encoding=\"csv\">\n3,1,2,\r\n0,1,1\n</data>"),
        layer(&format!("<data>{plain}</data>")),
    ];
    for layers in texts.into_iter().chain(["", "zlib", "gzip"].map(|how| packed(&numbers, how))) {
        assert_eq!(
            picture(&tiled("", &layers).unwrap(), 0, [10, 20], [3, 2]),
            ["#.~", "~.."],
            "{layers}"
        );
    }
    let chunk = r#"<layer><data encoding="csv"><chunk x="-2" y="-1" width="2" height="2">3,1,1,1</chunk></data></layer>"#;
    assert_eq!(
        picture(&tiled("infinite=\"1\"", chunk).unwrap(), 0, [8, 20], [3, 3]),
        ["#.~", "..~", "~~~"]
    );
}

#[test]
fn a_wall_turns_with_its_tile() {
    // Tiled writes a quarter turn clockwise as the diagonal flip and the horizontal one.
    for (flips, wall) in
        [(0b000, "n"), (0b101, "e"), (0b110, "s"), (0b011, "w"), (0b100, "n"), (0b010, "s")]
    {
        let world = tiled("", &packed(&[4 | flips << 29, 0, 0, 0, 0, 0], "")).unwrap();
        assert_eq!(picture(&world, 0, [10, 21], [1, 1]), [wall], "{flips:03b}");
    }
}

#[test]
fn layers_groups_and_objects_mark_what_is_under_them() {
    let upstairs = r#"<group><properties><property name="level" type="int" value="2"/></properties><objectgroup>
        <object class="floor" x="0" y="0" width="48" height="16"/><object template="rock.tx" x="16" y="0"/>
        <object gid="2" x="0" y="16" width="16" height="8"/><object name="spawn" x="40" y="12"><ellipse/></object>
        </objectgroup></group>"#;
    let layers =
        [packed(&[2, 2, 2, 1, 1, 1], ""), packed(&[1, 5, 0, 0, 0, 3], ""), upstairs.to_owned()]
            .concat();
    let world = tiled("", &layers).unwrap();
    assert_eq!(
        [0, 2].map(|level| picture(&world, level, [10, 20], [3, 2])),
        [["~.~", "..#"], [".##", "~.."]]
    );
}

#[test]
fn a_bad_map_is_named_with_its_line_and_cause() {
    let deep = "<group>".repeat(100_000);
    for (loaded, expected) in [
        (load("rows = [\n'..',\n'.x']", &[]), "test.toml:5:1: map.rows: tile 2 of this row is 'x'"),
        (
            load("rows = [\n'..',\n'.']", &[]),
            "test.toml:5:1: map.rows: this row has 1 tiles, the first 2",
        ),
        (
            load("rows = ['.']\nlevel = 4", &[]),
            "test.toml:4:9: map.level: a level is from 0 to 3, not 4",
        ),
        (
            load("flags = [0, 0, 0]\nwidth = 0", &[]),
            "test.toml:4:9: map.width: 3 flags do not make rows of 0",
        ),
        (load("flags = 'a'\nwidth = 1", &[("a", "[0,\nx]")]), "a:2:1: expected a JSON list"),
        (
            load("coast = 'a'", &[("a", "1 1 0000000000000000\n2 2 ff")]),
            "a:2: expected a zone's x and y",
        ),
        (load("file = 'a'", &[]), "test.toml:3:8: map.file: cannot read \"a\""),
        (
            tiled("", &packed(&[1; 5], "zlib")),
            "maps/a.tmx:5: its size says 6 tiles, but there are fewer",
        ),
        (
            tiled("", &packed(&vec![0; 5_000_000], "zlib")),
            "maps/a.tmx:5: its size says 6 tiles, but there are more",
        ),
        (tiled("", &packed(&[1; 6], "zstd")), "maps/a.tmx:5: \"zstd\" is not read"),
        (
            tiled("", "<layer width=\"4000000000\" height=\"9\"><data/></layer>"),
            "maps/a.tmx:4: a layer has at most",
        ),
        (
            tiled(
                "",
                "<objectgroup><object class=\"water\" width=\"1e9\" height=\"1e9\"/></objectgroup>",
            ),
            "maps/a.tmx:4: maps draw at most",
        ),
        (
            tiled("", "<objectgroup><object class=\"water\" x=\"NaN\"/></objectgroup>"),
            "maps/a.tmx:4: the object is over",
        ),
        (tiled("", &deep), "maps/a.tmx:4: a file has at most"),
    ] {
        let error = loaded.err().expect(expected).to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

/// The numbers of a map's tiles, layer by layer, as (column, row, number), read the plainest way.
fn placed_tiles(text: &str) -> Vec<(i64, i64, u32)> {
    let number = |tag: &str, key: &str| {
        let (_, rest) = tag.split_once('>')?.0.split_once(&format!(" {key}=\""))?;
        rest.split('"').next()?.parse::<i64>().ok()
    };
    let is_infinite = text.contains("<chunk ");
    let mut placed = Vec::new();
    for block in
        text.split(if is_infinite { "<chunk" } else { "<layer" }).filter(|b| b.starts_with(' '))
    {
        let data = if is_infinite { block } else { block.split_once("<data").unwrap().1 };
        let data = data.split(['>', '<']).nth(1).unwrap().trim();
        let numbers: Vec<u32> = if data.contains(',') {
            data.split(',').map(|one| one.trim().parse().unwrap()).collect()
        } else {
            let mut bytes = base64::prelude::BASE64_STANDARD.decode(data).unwrap();
            if text.contains("compression=\"zlib\"") {
                let mut inflate = flate2::write::ZlibDecoder::new(Vec::new());
                inflate.write_all(&bytes).unwrap();
                bytes = inflate.finish().unwrap();
            }
            bytes.as_chunks().0.iter().map(|four| u32::from_le_bytes(*four)).collect()
        };
        let [x, y, width] = ["x", "y", "width"].map(|key| number(block, key).unwrap_or(0));
        let all =
            (0..).zip(numbers).map(|(at, tile)| (x + at % width, y + at / width, tile << 4 >> 4));
        placed.extend(all.filter(|tile| tile.2 != 0));
    }
    placed
}

/// With `FARWATER_TILED_MAPS`, a folder of maps that Tiled has saved.
#[test]
fn every_tile_of_real_tiled_maps_is_in_its_place() {
    let Some(folder) = std::env::var_os("FARWATER_TILED_MAPS") else { return };
    let files = Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), std::fs::read_to_string(entry.path()).unwrap())
    }));
    let files = Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text)));
    for (name, text) in files.iter().filter(|(name, _)| name.ends_with(".tmx")) {
        let height = text.split(" height=\"").nth(1).unwrap().split('"').next().unwrap();
        let height = height.parse::<i64>().unwrap();
        let placed = placed_tiles(text);
        // One bit of the tiles' numbers at a time decides between blocked and floor.
        for bit in 0..8 {
            let [floor, blocked] =
                [0, 1].map(|set| Vec::from_iter((1..256).filter(|tile| tile >> bit & 1 == set)));
            let tiles = format!("tiles = {{ floor = {floor:?}, blocked = {blocked:?} }}");
            let world =
                load(&format!("at = [1000, -7]\nfile = '{name}'\n{tiles}"), &files).unwrap();
            let mut expected = vec![vec!['~'; 200]; 200];
            for (column, row, tile) in &placed {
                expected[(row + 50) as usize][(column + 50) as usize] =
                    ['.', '#'][(tile >> bit & 1) as usize];
            }
            let found = picture(&world, 0, [1000 - 50, -7 + height - 150], [200, 200]);
            assert!(found.into_iter().eq(expected.iter().map(String::from_iter)), "{name}");
        }
        println!("{name} has its {} tiles in place", placed.len());
    }
}

#[test]
fn a_tile_object_hangs_from_its_tilesets_anchor_also_through_a_template() {
    let files = [
        (
            "a.tmx",
            "<map height='2' tilewidth='8' tileheight='8'><tileset firstgid='5' source='a.tsx'/><objectgroup>
             <object gid='6' x='0' y='0' width='8' height='8'/><object template='a.tx' x='8' y='8'/></objectgroup></map>",
        ),
        ("a.tsx", "<tileset objectalignment='topleft'><tile id='1' class='blocked'/></tileset>"),
        (
            "a.tx",
            "<template><tileset firstgid='1' source='a.tsx'/><object gid='2' width='8' height='8'/></template>",
        ),
    ];
    assert_eq!(picture(&load("file = 'a.tmx'", &files).unwrap(), 0, [0, 0], [2, 2]), ["#~", "~#"]);
}

fn unset(name: &str) -> String {
    format!(r#"<properties><property name="{name}" type="bool" value="false"/></properties>"#)
}

#[test]
fn a_mark_that_is_false_overrides_what_it_would_inherit() {
    let floor = layer("<data encoding=\"csv\">1,1,1,1,1,1</data>");
    let tile = r#"y="8" width="16" height="8""#;
    let [blocked, wall_north, wall_south] = ["blocked", "wall_north", "wall_south"].map(unset);
    for (objects, expected) in [
        (r#"><object template="rock.tx"/>"#.to_owned(), "##."),
        (format!(r#"><object template="rock.tx">{blocked}</object>"#), "..."),
        (format!(r#"><object template="rock.tx">{}</object>"#, unset("water")), "##."),
        (
            format!(r#"><object gid="3" {tile}/><object gid="3" x="16" {tile}>{blocked}</object>"#),
            "#..",
        ),
        (format!(r#"><object gid="4" {tile}>{wall_north}</object>"#), "..."),
        (format!(r#"><object gid="4" {tile}>{wall_south}</object>"#), "n.."),
        (format!(r#"class="water"><object gid="3" {tile}>{blocked}</object>"#), "~.."),
        (
            format!(
                r#"class="blocked"><object x="1" y="1">{blocked}</object><object x="17" y="1"/>"#
            ),
            ".#.",
        ),
    ] {
        let world = tiled("", &format!("{floor}<objectgroup {objects}</objectgroup>")).unwrap();
        assert_eq!(picture(&world, 0, [10, 21], [3, 1]), [expected], "{objects}");
    }
    let open = floor.replace('\n', &blocked);
    let world = tiled("", &format!("<group class=\"blocked\">{open}</group>")).unwrap();
    assert_eq!(picture(&world, 0, [10, 21], [3, 1]), ["..."]);
}

#[test]
fn the_offsets_of_a_layer_and_its_groups_move_its_tiles() {
    let rock = layer("<data encoding=\"csv\">3,0,0,0,0,0</data>");
    for (group, own, expected) in [
        ("", r#"offsetx="32" offsety="8""#, ["~~~", "~~#"]),
        (r#"offsetx="32""#, r#"offsetx="-16""#, ["~#~", "~~~"]),
        ("", r#"offsetx="7" offsety="-3""#, ["#~~", "~~~"]),
        ("", r#"offsetx="9" offsety="5""#, ["~~~", "~#~"]),
    ] {
        let moved = rock.replace("<layer", &format!("<layer {own}"));
        let world = tiled("", &format!("<group {group}>{moved}</group>")).unwrap();
        assert_eq!(picture(&world, 0, [10, 20], [3, 2]), expected, "{group} {own}");
    }
}
