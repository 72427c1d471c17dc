mod identity;
mod places;
mod sphere;
mod times;

use farwater::Error;
use farwater::prelude::*;
use farwater::replay::Playback;
use farwater::sim::{Memory, Notice};
use proptest::prelude::*;

use crate::{get, run, start_with};

/// Metres in a degree of latitude: 6,371,000 × π / 180.
const DEGREE: f64 = 111_194.926_644_558_74;

fn open(contents: impl AsRef<[u8]>, keys: &str) -> Result<Playback, Error> {
    let files = Memory::default().with("log.txt", contents);
    let scenario = format!("world.tick = '1s'\n[[tracks]]\nfile = 'log.txt'\n{keys}");
    start_with(Simulation::builder(farwater::standard).content(files), &scenario)
}

#[track_caller]
fn refusal(contents: impl AsRef<[u8]>, keys: &str) -> String {
    open(contents, keys).err().expect("it should be refused").to_string()
}

fn go_to(world: &mut Playback, tick: u64) {
    (world.simulation().tick()..tick).for_each(|_| world.step().unwrap());
}

fn position(world: &Playback, name: &str) -> [f64; 3] {
    let Position { x, y, z } = get(world.simulation(), name);
    [x, y, z].map(Fixed::to_f64)
}

/// The hash of each tick, which shows the names, the places and the times.
#[track_caller]
fn hashes(contents: impl AsRef<[u8]>, keys: &str) -> Vec<farwater::sim::StateHash> {
    let mut world = open(contents, keys).unwrap();
    let hash_of_tick = |tick| {
        go_to(&mut world, tick);
        (tick <= world.ticks()).then(|| world.simulation_mut().hash())
    };
    (0..500).map_while(hash_of_tick).collect()
}

#[track_caller]
fn assert_plays_as(file: &str, clean: &str) {
    assert!(hashes(file, "") == hashes(clean, ""), "{file}");
}

#[track_caller]
fn assert_at(world: &mut Playback, tick: u64, name: &str, expected: [f64; 3]) {
    go_to(world, tick);
    let found = position(world, name);
    assert!((0..3).all(|axis| (found[axis] - expected[axis]).abs() < 1e-6), "{found:?}");
}

fn warnings(world: &mut Playback) -> Vec<String> {
    let notices = world.simulation_mut().take_notices().into_iter();
    notices.filter_map(|n| if let Notice::Warning(text) = n { Some(text) } else { None }).collect()
}

#[test]
fn rows_are_sorted_and_the_later_of_two_wins() {
    let mut world = open("time,x,y\n14.5,9,0\n10,0,0\n12,1,1\n12,4,0\n", "").unwrap();
    assert_eq!(world.ticks(), 5);
    assert_at(&mut world, 1, "log", [2.0, 0.0, 0.0]);
    assert_at(&mut world, 3, "log", [6.0, 0.0, 0.0]);
    assert_at(&mut world, 5, "log", [9.0, 0.0, 0.0]);
}

#[test]
fn a_tick_column_counts_from_tick_zero() {
    let mut world = open("tick;x;y;z\n4;0;0;8\n6;0;0;0\n", "").unwrap();
    assert_at(&mut world, 2, "log", [0.0, 0.0, 8.0]);
    assert_at(&mut world, 5, "log", [0.0, 0.0, 4.0]);
}

#[test]
fn on_a_flat_map_longitude_is_scaled_at_the_earliest_sample_and_unwrapped() {
    let csv = "\u{feff}ID,pos_timestamp,longitude,latitude\r\n\
        b,20/03/2021 00:01,179.999,10\r\nb,20/03/2021 00:02,-179.999,10\r\na,20/03/2021 00:00,1,60\r\n";
    let mut world = open(csv, "projection = 'flat'").unwrap();
    assert_at(&mut world, 0, "a", [DEGREE / 2.0, DEGREE * 60.0, 0.0]);
    assert_at(&mut world, 90, "b", [DEGREE * 90.0, DEGREE * 10.0, 0.0]);
}

#[test]
fn times_with_offsets_are_comparable() {
    let csv = "time,x,y\n2021-03-20T01:00:00+01:00,0,0\n2021-03-20 00:00:07,1,0\n";
    assert_eq!(open(csv, "").unwrap().ticks(), 7);
}

#[test]
fn ambiguous_dates_need_an_order() {
    let csv = "time,x,y\n01/02/2021 0:00,0,0\n01/03/2021 0:00,1,0\n";
    assert!(open(csv, "").err().unwrap().to_string().contains("date_order"));
    assert_eq!(open(csv, "date_order = 'mdy'").unwrap().ticks(), 86_400);
    assert_eq!(open(csv, "date_order = 'dmy'").unwrap().ticks(), 28 * 86_400);
}

#[test]
fn columns_can_be_named() {
    let csv = "start_time,end_time,x,y\n0,0,0,0\n1,5,0,0\n";
    assert!(open(csv, "").err().unwrap().to_string().starts_with("log.txt:1: both"));
    assert_eq!(open(csv, "columns.time = 'end_time'").unwrap().ticks(), 5);
}

#[test]
fn unusable_rows_and_wild_legs_are_reported_by_line() {
    let csv = "time,lat,lon\r\n0,1,0\r\n\r\n1,91,0\r\nsoon,0,0\r\n2,2,0\r\n";
    let warnings = warnings(&mut open(csv, "").unwrap());
    assert!(warnings[0].contains("skipped 2 of 4") && warnings[0].contains("line 4: the latitude"));
    assert!(warnings[1].ends_with("1000 m/s: 1, the first ending on line 6"), "{warnings:?}");
}

#[test]
fn a_stray_date_is_refused_with_its_line() {
    let csv = "time,x,y\n2021-01-01T00:00Z,0,0\n1970-01-01T00:00Z,0,0\n2021-01-02T00:00Z,0,0\n";
    let error = open(csv, "").err().unwrap().to_string();
    assert!(error.contains("(line 3)") && error.contains("(line 4)"), "{error}");
}

#[test]
fn a_long_file_plays_when_the_scenario_gives_its_ticks() {
    let files = Memory::default().with("a.csv", "time,x,y\n0,0,0\n1e9,1e9,0\n");
    let builder = Simulation::builder(farwater::standard).content(files);
    let mut world = start_with(builder, "ticks = 5\ntracks = [{ file = 'a.csv' }]").unwrap();
    assert_at(&mut world, 5, "a", [3.0, 0.0, 0.0]);
}

#[test]
fn an_id_ends_a_header_and_z_can_name_the_elevation() {
    let csv = "humidity,VesselID,time,lat,lon,depth\n9,a,0,0,0,-4\n9,b,1,0,0,0\n";
    assert_at(&mut open(csv, "columns.z = 'depth'").unwrap(), 0, "a", [0.0, 0.0, -4.0]);
}

#[test]
fn a_quote_that_swallows_rows_is_refused_and_a_note_of_two_lines_is_not() {
    for rest in ["2,0,0,\n", "2,0,0,\"7 inch\n3,0,0,\n"] {
        let error = refusal(format!("time,x,y,note\n0,0,0,\n1,0,0,\"5 inch\n{rest}"), "");
        assert!(error.starts_with("log.txt:3: a quote"), "{error}");
    }
    let mut world = open("time,x,y,note\n0,0,0,\"wind,\nrain\"\n2,0,0,\n", "").unwrap();
    assert_eq!((world.ticks(), warnings(&mut world)), (2, vec![]));
}

#[test]
fn nothing_else_moves_a_tracked_entity() {
    let mut world = open("time,x,y\n0,0,0\n9,1,1\n", "").unwrap();
    for command in ["teleport", "set"] {
        let reason =
            crate::order(world.simulation_mut(), command, "{ entity = 'log', position = [5, 5] }");
        assert_eq!(reason.as_deref(), Some("its track says where it is"));
    }
}

const GPX: &str = r#"<?xml version="1.0"?>
<gpx><metadata><name>not this</name></metadata><trk><name>Fish &amp; chips</name><trkseg>
<trkpt lat="0" lon="0"><ele>10</ele><time>2020-01-01T00:00:00Z</time></trkpt>
<trkpt lat="0.001" lon="0"><ele>20</ele><time>2020-01-01T00:00:10Z</time>
<extensions><ele>5</ele></extensions></trkpt>
</trkseg></trk></gpx>"#;

#[test]
fn gpx_gives_names_times_and_elevations() {
    assert_at(&mut open(GPX, "").unwrap(), 5, "Fish & chips", [0.0, DEGREE / 2000.0, 15.0]);
    let cut = open(&GPX[..GPX.len() - 15], "").err().unwrap();
    assert_eq!((cut.file(), cut.line()), (Some("log.txt"), Some(6)));
}

#[test]
fn gpx_without_times_needs_a_speed() {
    let gpx = r#"<gpx><rte><rtept lat="0" lon="0"/><rtept lat="0.001" lon="0"/></rte></gpx>"#;
    assert!(open(gpx, "").err().unwrap().to_string().contains("`speed`"));
    let mut world = open(gpx, "speed = 10").unwrap();
    assert_eq!(world.ticks(), 12);
    assert_at(&mut world, 3, "track 1", [0.0, 30.0, 0.0]);
}

proptest! {
    #[test]
    fn a_mangled_file_plays_or_is_refused_by_name(
        sample in prop_oneof![
            Just(GPX),
            Just("icao24,date,time,lat,ns,lon,ew,alt\na,1 Mar 24,11:59 PM,89,S,179,W,-999\na,020324,000100,0,N,0,E,\n"),
            Just("id,time,x,y\na,1,3e28,0\n\"a\",2.5,-3e28,1\n")],
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let mut bytes = sample.as_bytes().to_vec();
        edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
        match open(bytes, "") {
            Ok(mut world) if world.ticks() < 1000 => prop_assert!(run(&mut world).ids().count() > 0),
            Ok(_) => {}
            Err(error) => prop_assert_eq!(error.file(), Some("log.txt")),
        }
    }
}

#[test]
fn a_file_gives_the_same_hash_however_it_was_saved() {
    let clean = "id,time,lat,lon\nåse,2021-03-20T00:00:00Z,30.125,32.5\nåse,2021-03-20T00:00:09Z,30.126,32.5\n";
    let commas = clean.replace(',', ";").replace('.', ",");
    let hash = |bytes: &[u8]| run(&mut open(bytes, "").unwrap()).hash();
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("sep=;\n{commas}"),
        format!("Fleet positions, March\n;;;\n\n{commas}"),
        commas.replace(';', "\t"),
        clean
            .replace("30.125", "\"30,125\"")
            .replace("30.126", "\"30,126\"")
            .replace("32.5", "\"32,5\""),
        clean.replace("time,lat,lon", "TIME,Lat,LON").replace('\n', "\n\n"),
        clean.replace("2021-03-20T", "20/03/2021 ").replace('Z', ""),
        clean.replace("2021-03-20T", "2021/03/20 "),
        clean.replace("2021-03-20T", "03/20/2021 ").replace('Z', ""),
        clean.replace("2021-03-20T00:00:0", "161619840").replace('Z', ""),
    ];
    let utf16 =
        |text: &str, unit: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(unit));
    let wide = [utf16(&texts[0], u16::to_le_bytes), utf16(&texts[0], u16::to_be_bytes)];
    for bytes in texts.iter().map(|text| text.as_bytes()).chain(wide.iter().map(Vec::as_slice)) {
        assert_eq!(hash(bytes), hash(clean.as_bytes()), "{}", String::from_utf8_lossy(bytes));
    }
    assert!(refusal(utf16(clean, u16::to_le_bytes), "").contains("byte-order mark"));

    let (windows, ..) = encoding_rs::WINDOWS_1252.encode(clean);
    assert!(refusal(&windows, "").starts_with("log.txt:2: the name"));
    assert_eq!(hashes(&windows, "encoding = 'windows-1252'"), hashes(clean, ""));
}

#[test]
fn a_comma_that_could_part_thousands_is_not_guessed_at() {
    let file = "time;x;y\n0;0;0\n1;1,250;0\n";
    let error = open(file, "").err().unwrap().to_string();
    assert!(error.contains("log.txt:3") && error.contains("`decimal_comma`"), "{error}");
    assert_at(&mut open(file, "decimal_comma = true").unwrap(), 1, "log", [1.25, 0.0, 0.0]);
    assert_at(&mut open(file, "decimal_comma = false").unwrap(), 1, "log", [1250.0, 0.0, 0.0]);
}
