//! Locs in Tiled maps, and Tiled's JSON format.

use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sailing::{Collision, Level, flags};

use crate::maps::load;

/// The flags of a loc that is painted where no other tile is.
const OBJECT_WITHOUT_FLOOR: u32 = 0x20100 | flags::BLOCKED_FLOOR;

const TMX: &str = r#"<map height="2" tilewidth="16" tileheight="16">
 <tileset firstgid="1" source="set.tsx"/>
 <layer width="4" height="2"><data encoding="csv">1,1,1,2,1,1,1,1</data></layer>
 <objectgroup>
  <object type="table" x="0" y="0" width="32" height="16"/>
  <object gid="2147483651" x="0" y="32" width="16" height="16"/>
  <object template="rug.tx" x="16" y="16"><properties><property name="kind" type="int" value="6"/></properties></object>
  <object gid="2" x="32" y="32" width="16" height="16"><properties><property name="loc" type="bool" value="false"/></properties></object>
  <object x="56" y="24"><properties><property name="loc" type="class" propertytype="Loc"><properties>
   <property name="kind" type="int" value="7"/><property name="level" type="int" value="1"/>
  </properties></property></properties><point/></object>
  <object x="40" y="8"><properties><property name="kind" type="int" value="8"/></properties><ellipse/></object>
  <object x="40" y="8"><properties><property name="kind" value="elf"/><property name="loc" value="inn"/></properties></object>
 </objectgroup>
</map>"#;
const TSX: &str = r#"<tileset>
 <tile id="1" type="loc"><properties><property name="kind" type="int" value="2"/></properties></tile>
 <tile id="2" class="loc"><properties><property name="kind" type="int" value="3"/><property name="side" value="west"/></properties></tile>
</tileset>"#;
const TX: &str = r#"<template><object type="loc" width="16" height="16"><properties>
 <property name="kind" type="int" value="5"/><property name="solid" type="bool" value="false"/>
</properties></object></template>"#;

const TMJ: &str = r#"{ "height":2, "infinite":false, "orientation":"orthogonal", "layers":[
  { "data":[1, 1, 1, 2, 1, 1, 1, 1], "height":2, "type":"tilelayer", "width":4, "x":0, "y":0 },
  { "type":"group", "layers":[{ "type":"objectgroup", "objects":[
    { "height":16, "rotation":0, "type":"table", "width":32, "x":0, "y":0 },
    { "gid":2147483651, "height":16, "type":"", "width":16, "x":0, "y":32 },
    { "properties":[{ "name":"kind", "type":"int", "value":6 }], "template":"rug.tj", "x":16, "y":16 },
    { "gid":2, "height":16, "properties":[{ "name":"loc", "type":"bool", "value":false }], "width":16, "x":32, "y":32 },
    { "point":true, "properties":[{ "name":"loc", "type":"class", "value":{ "kind":7, "level":1 } }], "x":56.5, "y":24 },
    { "polygon":[{ "x":0, "y":0 }], "properties":[{ "name":"kind", "type":"int", "value":8 }], "x":40, "y":8 }]}]}],
  "tileheight":16, "tilesets":[{ "firstgid":1, "source":"set.tsj" }], "tilewidth":16, "type":"map" }"#;
const TSJ: &str = r#"{ "type":"tileset", "tiles":[
  { "id":1, "type":"loc", "properties":[{ "name":"kind", "type":"int", "value":2 }] },
  { "id":2, "class":"loc", "properties":[{ "name":"kind", "value":3 }, { "name":"side", "value":"west" }] }]}"#;
const TJ: &str = r#"{ "type":"template", "object":{ "height":16, "type":"loc", "width":16, "properties":[
  { "name":"kind", "type":"int", "value":5 }, { "name":"solid", "type":"bool", "value":false }]}}"#;

fn tiled(map: &str) -> Result<Playback, farwater::Error> {
    let files = [("a", map), ("set.tsx", TSX), ("rug.tx", TX), ("set.tsj", TSJ), ("rug.tj", TJ)];
    load("file = 'a'\nat = [10, 20]\nkinds = { table = 1 }", &files)
}

/// The flags and the kinds of loc of a tile, counted from the map's corner.
fn tile(playback: &Playback, level: usize, [x, y]: [i64; 2]) -> (u32, Vec<u32>) {
    let world = Collision::of(playback.simulation().world(), None, Level::ALL[level]);
    let at = Position::new(10 + x, 20 + y, 0);
    (world.flags(at), world.locs_at(at).iter().map(|loc| loc.kind).collect())
}

#[test]
fn classes_tiles_templates_and_properties_place_locs_in_either_format() {
    for map in [TMX, TMJ, &TMJ.replace(".tsj", ".tsx").replace(".tj", ".tx")] {
        let playback = tiled(map).unwrap();
        let row = |y| [0, 1, 2, 3].map(|x| tile(&playback, 0, [x, y]));
        let object = |kind| (0x20100, vec![kind]);
        assert_eq!(row(1), [object(1), object(1), (0, vec![]), (OBJECT_WITHOUT_FLOOR, vec![2])]);
        // The door's tile is flipped, so it is on the east side.
        assert_eq!(row(0), [(0x1008, vec![3]), (0x10080, vec![6, 3]), (0, vec![]), (0, vec![])]);
        assert_eq!(tile(&playback, 1, [3, 0]).1, [7]);
    }
}

fn json_layer(infinite: bool, layer: &str) -> String {
    format!(
        r#"{{ "height":1, "tileheight":16, "tilewidth":16, "infinite":{infinite},
        "tilesets":[{{ "firstgid":1, "source":"set.tsj" }}], "layers":[
        {{ {layer} }}]}}"#
    )
}

#[test]
fn json_layers_may_be_in_base64_or_in_chunks() {
    let base64 = r#""data":"AQAAAAIAAAA=", "encoding":"base64", "compression":"""#;
    let chunks = r#""chunks":[{ "data":[1, 1, 2], "x":-1, "y":0, "width":3, "height":1 }]"#;
    for (infinite, data) in [(false, base64), (true, chunks)] {
        let layer = format!(r#""type":"tilelayer", "width":2, "height":1, {data}"#);
        let playback = tiled(&json_layer(infinite, &layer)).unwrap();
        assert_eq!(
            [0, 1].map(|x| tile(&playback, 0, [x, 0])),
            [(0, vec![]), (OBJECT_WITHOUT_FLOOR, vec![2])]
        );
    }
}

#[test]
fn a_bad_loc_is_named_with_its_file_and_line() {
    let object = |fields: &str| {
        json_layer(false, &format!("\"type\":\"objectgroup\", \"objects\":[\n{{ {fields} }}]"))
    };
    for (map, expected) in [
        (TMX.replace("\"6\"", "\"-6\""), "a:7: a loc's `kind` is a whole number"),
        (TMX.replace("\"table\"", "\"loc\""), "a:5: a loc needs the property `kind`"),
        (
            TMX.replace("\"32\" h", "\"1040\" h"),
            "a:5: a loc covers at most 64 × 64 tiles, not 65 × 1",
        ),
        (
            object(r#""gid":3, "width":32, "height":16"#),
            "a:4: a loc with a `side` covers at most 1",
        ),
        (object(r#""type":"table", "ellipse":true"#), "a:4: a marked object is a rectangle"),
        (
            object("\"gid\":2, \"properties\":[\n{ \"name\":\"solid\", \"value\":\"no\" }]"),
            "a:5: a loc's `solid` is true or false, not \"no\"",
        ),
        (object(r#""properties":{ "blocked":true }"#), "a:4: a property has no `name`"),
        (object("x"), "a:4: bad JSON"),
        ("{\"a\":".repeat(1000), "a:1: bad JSON: a file has at most"),
        (TSJ.to_owned(), "a:1: expected Tiled's map, not \"tileset\""),
    ] {
        let error = tiled(&map).err().expect(expected).to_string();
        assert!(error.starts_with(expected), "{error}");
    }
    let files = [("a", TMX), ("set.tsx", &TSX.replace("west", "up")), ("rug.tx", TX)];
    let error = load("file = 'a'", &files).err().unwrap().to_string();
    assert!(error.starts_with("set.tsx:3: a loc's `side` is a side such as"), "{error}");
}
