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
