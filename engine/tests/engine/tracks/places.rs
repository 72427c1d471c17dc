//! The ways to write a place, and to write that there is none.

use super::{DEGREE, assert_at, assert_plays_as, hashes, open, refusal};

const CLEAN: &str = "time,lat,lon\n0,-33.75,-70.5\n90,-33.625,-70.25\n";

#[test]
fn every_way_to_write_a_place_plays_alike() {
    for file in [
        "time,lat,N/S,lon,E/W\n0,33.75,S,70.5,W\n90,33.625,S,70.25,W\n",
        "time,lat,lon,lat_dir,lon_dir\n0,33.75,70.5,s,w\n90,33.625,70.25,South,West\n",
        "time,lat,dir,lon,dir\n0,33.75,S,70.5,W\n90,33.625,S,70.25,W\n",
        "time,lat,ns,lon,ew\n0,-33.75,S,-70.5,W\n90,-33.625,S,-70.25,W\n",
        "time,lat,ns,lon,ew\n0,3345.000,S,07030.000,W\n90,3337.500,S,07015.000,W\n",
        "time,lat,lon\n0,33.75S,70.5W\n90,S 33.625,W 70.25\n",
        "time,lat,lon\n0,33°45'S,70°30'W\n90,33°37′30″S,70°15′0″W\n",
        "time,lat,lon\n0,-33.75,289.5\n90,-33.625,289.75\n",
        "time,x,y,lat,lon\n0,1,1,-33.75,-70.5\n90,2,1,-33.625,-70.25\n",
        "X,Y,time\n-70.5,-33.75,2024-03-01 00:00:00\n-70.25,-33.625,2024-03-01 00:01:30\n",
    ] {
        assert_plays_as(file, CLEAN);
    }
}

#[test]
fn x_and_y_that_could_be_either_are_refused_until_they_are_named() {
    let file = "time,X,Y\n0,-70.5,-33.75\n90,-70.25,-33.625\n";
    assert!(refusal(file, "").contains("columns = { longitude = \"X\", latitude = \"Y\" }"));
    assert_eq!(hashes(file, "columns = { longitude = 'X', latitude = 'Y' }"), hashes(CLEAN, ""));
    let mut flat = open(file, "columns = { x = 'X', y = 'Y' }").unwrap();
    assert_at(&mut flat, 0, "log", [-70.5, -33.75, 0.0]);
}

#[test]
fn a_games_x_and_y_stay_lengths() {
    let idle = "time,x,y\n1700000000,10.000001,20\n1700000001,10.000002,20\n1700000002,10.000001,20\n1700000003,11.4,20\n";
    assert_at(&mut open(idle, "").unwrap(), 3, "log", [11.4, 20.0, 0.0]);
    let racing = "time,x,y,g_lat,g_long\n0,0,0,0.1,0.2\n1,10,0,0.3,0.1\n";
    assert_at(&mut open(racing, "").unwrap(), 1, "log", [10.0, 0.0, 0.0]);
}

#[test]
fn a_sample_without_a_fix_is_left_out() {
    for missing in ["0,0", "0.000000,0.000000", "91,181", ",", "NaN,NaN"] {
        let file = CLEAN.replace("90,", &format!("30,{missing}\n40,{missing}\n90,"));
        assert_plays_as(&file, CLEAN);
    }
    let dated = "time,lat,lon\n1700000000,60,5\n1700000060,60.001,5\n";
    assert_plays_as(&dated.replace("lon\n", "lon\n0,0,0\n"), dated);
    assert_eq!(open("lat,lon\n60,5\n0,0\n60.001,5\n", "speed = 10").unwrap().ticks(), 12);
    // The first sample sets the map's scale, so it must not be this one.
    assert_plays_as(&CLEAN.replace("lon\n", "lon\n0,0,0\n"), CLEAN);
}

#[test]
fn a_track_may_pass_through_zero() {
    let mut world = open("time,lat,lon\n0,0,-0.001\n10,0,0\n40,0.001,0\n", "").unwrap();
    assert_at(&mut world, 10, "log", [0.0; 3]);
}

#[test]
fn an_unknown_elevation_follows_from_its_neighbours() {
    let file = |middle: &str| format!("time,lat,lon,ele\n0,1,1,300\n1,1,1,{middle}\n4,1,1,340\n");
    for unknown in ["", "NaN", "n/a", "null", "-9999", "-32768", "0"] {
        assert_plays_as(&file(unknown), &file("310"));
    }
    let ends = "time,lat,lon,ele\n0,0,1,\n1,0,1,7\n2,0,1,\n";
    assert_at(&mut open(ends, "").unwrap(), 0, "log", [DEGREE, 0.0, 7.0]);
    assert_at(&mut open(ends, "").unwrap(), 2, "log", [DEGREE, 0.0, 7.0]);
}

#[test]
fn feet_become_metres() {
    let mut world = open("time,lat,lon,altitude_ft\n0,0,1,1000\n", "").unwrap();
    assert_at(&mut world, 0, "log", [DEGREE, 0.0, 304.8]);
}

#[test]
fn an_untimed_track_plays_beside_timed_ones_at_the_speed() {
    let gpx = r#"<gpx><rte><name>plan</name><rtept lat="0" lon="1"/><rtept lat="0.001" lon="1"/></rte>
        <trk><name>log</name><trkseg>
        <trkpt lat="0" lon="1"><time>2020-01-01T00:00:00Z</time></trkpt>
        <trkpt lat="0" lon="1.001"><time>2020-01-01T00:00:04Z</time></trkpt>
        </trkseg></trk></gpx>"#;
    let mut world = open(gpx, "speed = 10").unwrap();
    assert_eq!(world.ticks(), 12);
    assert_at(&mut world, 2, "plan", [DEGREE, 20.0, 0.0]);
    assert_at(&mut world, 2, "log", [DEGREE * 1.0005, 0.0, 0.0]);
}

#[test]
fn in_a_file_of_ticks_the_speed_is_still_in_seconds() {
    let files = farwater::sim::Memory::default()
        .with("a.csv", "id,tick,x,y\na,0,0,0\na,1,1,0\nb,NA,0,0\nb,,0,30\n");
    let builder = farwater::sim::Simulation::builder(farwater::standard).content(files);
    let scenario = "world.tick = '2s'\ntracks = [{ file = 'a.csv', speed = 5 }]";
    assert_at(&mut crate::start_with(builder, scenario).unwrap(), 2, "b", [0.0, 20.0, 0.0]);
}
