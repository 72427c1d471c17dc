//! Which column says who moves. The headers are those of real exports.

use super::{assert_plays_as, hashes, open, refusal};

/// A mover's index, a sample's index, and the cells `time,lat,lon`.
type Row<'a> = &'a dyn Fn(usize, usize, &str) -> String;

/// Three movers, 11 km apart, report in turn while they go north at 11 m/s.
fn file(header: &str, row: Row) -> String {
    let mut text = format!("{header}\n");
    for sample in 0..12 {
        for mover in 0..3 {
            let latitude = 40.0 + sample as f64 * 0.001;
            let longitude = 8.0 + mover as f64 * 0.13;
            let cells =
                format!("{},{latitude:.3},{longitude:.2}", 1_700_000_000 + sample * 10 + mover);
            text += &(row(mover, sample, &cells) + "\n");
        }
    }
    text
}

fn clean() -> String {
    file("id,time,lat,lon", &|mover, _, cells| format!("m{mover},{cells}"))
}

#[test]
fn a_row_number_is_not_the_id() {
    for header in [
        "id,name,time,lat,lon",
        "fid,track_name,time,lat,lon",
        "OBJECTID,VesselName,BaseDateTime,LAT,LON",
        "event-id,individual-local-identifier,timestamp,location-lat,location-long",
    ] {
        let row: Row = &|mover, sample, cells| format!("{},m{mover},{cells}", sample * 3 + mover);
        assert_plays_as(&file(header, row), &clean());
    }
}

#[test]
fn a_heading_is_not_the_id() {
    for heading in ["0", "359.5"] {
        let row: Row = &|mover, _, cells| format!("{heading},m{mover},{cells}");
        assert_plays_as(&file("track,icao24,time,lat,lon", row), &clean());
    }
    let row: Row = &|mover, sample, cells| format!("{}.5,m{mover},{cells}", sample % 3);
    assert_plays_as(&file("true_track,callsign,time,lat,lon", row), &clean());
}

#[test]
fn a_segment_is_not_the_id() {
    let row: Row = &|mover, sample, cells| format!("m{mover}-{},m{mover},{cells}", sample / 4);
    assert_plays_as(&file("seg_id,ssvid,timestamp,lat,lon", row), &clean());
    let row: Row =
        &|mover, sample, cells| format!("m{mover},{},{},{cells}", sample / 4, sample % 4);
    let header = "track_fid,track_seg_id,track_seg_point_id,time,lat,lon";
    assert_plays_as(&file(header, row), &clean());
}

#[test]
fn trips_with_long_gaps_between_them_are_not_the_id() {
    let mut text = "mmsi,trip_id,time,lat,lon\n".to_owned();
    for sample in 0..12 {
        for ship in ["a", "b"] {
            let trip = sample / 4;
            text += &format!(
                "{ship},{ship}{trip},{},4{trip}.{sample:03},8\n",
                trip * 9000 + sample * 10
            );
        }
    }
    assert_eq!(names(&text), "a b");
}

#[test]
fn the_data_finds_an_id_whose_header_says_nothing() {
    let row: Row = &|mover, _, cells| format!("blue,m{mover},{cells}");
    assert_plays_as(&file("colour,kennung,time,lat,lon", row), &clean());
}

#[test]
fn one_mover_with_row_numbers_is_one_track() {
    let clean = "time,lat,lon\n0,40,8\n10,40.001,8\n20,40.002,8\n";
    assert_plays_as("id,time,lat,lon\n1,0,40,8\n2,10,40.001,8\n3,20,40.002,8\n", clean);
}

#[test]
fn a_chosen_id_is_taken_whatever_its_data() {
    let text = "id,time,lat,lon\n1,0,40,8\n2,10,40.001,8\n3,20,40.002,8\n";
    assert_eq!(open(text, "columns.id = 'id'").unwrap().simulation().ids().count(), 3);
    assert_ne!(hashes(text, "columns.id = 'id'"), hashes(text, ""));
}

#[test]
fn movers_that_nothing_tells_apart_are_refused() {
    let text = "time,lat,lon\n0,40,8\n0,41,8\n9,40,8.001\n9,41,8.001\n";
    assert!(refusal(text, "").contains("columns = { id"));
}

/// The names of the entities, in order.
fn names(rows: &str) -> String {
    let world = open(rows.replace(' ', "\n"), "").unwrap();
    let ids = world.simulation().ids();
    let mut names = Vec::from_iter(ids.all().into_iter().filter_map(|id| ids.name(id)));
    names.sort_unstable();
    names.join(" ")
}

#[test]
fn a_true_id_outlasts_a_column_that_only_seems_to_fit_better() {
    for (rows, expected) in [
        (
            "id,time,lat,lon,to a,0,10,20,X a,3600,10.2,20,Y a,7200,10.0001,20,X a,10800,10.2001,20,Y",
            "a",
        ),
        ("id,time,lat,lon,q a,0,10,20,1 a,60,10.001,20,1 a,120,12,20,9 a,180,10.003,20,1", "a"),
        (
            "time,lat,lon,q 0,10,20,1 60,10.001,20,1 120,12,20,9 180,10.003,20,1 240,10.004,20,1",
            "log",
        ),
        ("id,time,x,y,map a,0,0,0,m a,1,1,0,m a,2,9000,0,n a,3,9001,0,n", "a"),
        ("id,time,x,y,act a,0,0,0,go a,0,1,0,hop a,1,2,0,go a,1,3,0,hop", "a"),
        ("id,time,x,y a,0,10,10 b,5,50,10 c,9,90,10", "a b c"),
        ("name,device_id,time,x,y a,d,0,0,0 a,d,1,1,0 b,d,8,2,0 b,d,9,3,0", "a b"),
        ("track,time,lat,lon 7,0,10,20 7,60,10.001,20 12,600,10.01,20 12,660,10.011,20", "12 7"),
        (
            "station_id,time,lat,lon 8,0,10,20 9,9,10,20.001 8,60,10.001,20 9,69,10.001,20.001",
            "8 9",
        ),
    ] {
        assert_eq!(names(rows), expected, "{rows}");
    }
}

#[test]
fn a_false_id_is_passed_over_in_a_small_file_too() {
    for (rows, expected) in [
        (
            "id,time,lat,lon 1,0,10,20 2,60,10.001,20 3,120,12,20 4,180,10.003,20 5,240,10.004,20",
            "log",
        ),
        ("id,time,lat,lon 1,0,0,10 2,60,3,13 3,120,6,16 4,180,9,19", "log"),
        ("name,time,lat,lon WPT1,0,10,20 WPT2,60,10.001,20 WPT3,120,10.002,20", "log"),
        (
            "id,car,time,lat,lon 1,a,0,10,20 2,a,60,10.001,20 1,b,3600,10.1,20 2,b,3660,10.101,20",
            "a b",
        ),
        ("time,who,lat,lon 0,a,10,20 0,b,10.005,20 60,a,10.1,20 60,b,10.105,20", "a b"),
        ("track,time,lat,lon 0,0,50,8 1,60,50.02,8 1,120,50.04,8 0,180,50.06,8", "log"),
    ] {
        assert_eq!(names(rows), expected, "{rows}");
    }
}
