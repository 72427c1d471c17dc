//! The ways to write a time.

use super::{assert_plays_as, hashes, open, refusal};

/// The three times are 23:59:30 on 29 February 2024, and 00:00:00 and 00:01:00 on 1 March.
fn file(header: &str, times: [&str; 3]) -> String {
    let [first, second, third] = times;
    format!("{header},lat,lon\n{first},40,8\n{second},40.001,8\n{third},40.004,8\n")
}

#[test]
fn every_way_to_write_a_time_plays_alike() {
    let clean = file("time", ["0", "30", "90"]);
    for (header, times) in [
        ("time", ["1709251170000", "1709251200000", "1709251260000"]),
        ("time", ["1709251170000000", "1709251200000000", "1709251260000000"]),
        ("time", ["1709251170000000000", "1709251200000000000", "1709251260000000000"]),
        ("time", ["1.70925117E+12", "1.7092512E+12", "1.70925126E+12"]),
        ("time_ms", ["0", "30000", "90000"]),
        ("date,time", ["2024-02-29,23:59:30", "2024-03-01,00:00:00", "2024-03-01,0:01"]),
        ("Time,Date", ["23:59:30,2024/02/29", "00:00:00,2024/03/01", "00:01:00,2024/03/01"]),
        ("utc_d,utc_t", ["2024/02/29,23:59:30", "2024/03/01,00:00:00", "2024/03/01,00:01:00"]),
        ("time", ["2/29/2024 11:59:30 PM", "3/1/2024 12:00:00 AM", "3/1/2024 12:01 am"]),
        (
            "time",
            ["2/29/24 11:59:30\u{202f}AM", "2/29/24 12:00\u{202f}PM", "2/29/24 12:01\u{202f}PM"],
        ),
        ("date,time,half", ["2/29/24,11:59:30,PM", "3/1/24,12:00,AM", "3/1/24,12:01,AM"]),
        ("time", ["29-Feb-2024 23:59:30", "01-MAR-2024 00:00:00", "1 March 2024 00:01"]),
        (
            "time",
            [
                "\"Feb 29, 2024 11:59:30 PM\"",
                "Fri Mar 01 00:00:00 UTC 2024",
                "\"Fri, 01 Mar 2024 01:01:00 +0100\"",
            ],
        ),
        ("time", ["20240229235930", "20240301000000", "20240301000100"]),
        ("time", ["20240229T235930Z", "20240301T000000Z", "20240301T000100Z"]),
        ("date,time", ["20240229,235930", "20240301,000000", "20240301,000100"]),
        ("date,time", ["290224,235930.00", "010324,000000.00", "010324,000100.00"]),
        ("Date,Hora", ["2024-02-29,23:59:30", "2024-03-01,00:00:00", "2024-03-01,00:01:00"]),
        (
            "year,month,day,hour,minute,seconds",
            ["2024,2,29,23,59,30", "2024,3,1,0,0,0", "2024,3,1,0,1,0"],
        ),
        ("date,time", ["20240301,95930", "20240301,100000", "20240301,100100"]),
        ("time", ["235930", "000000", "000100"]),
        ("time", ["23:59:30", "00:00:00", "00:01:00"]),
        ("time", ["45351.99965278", "45352", "45352.00069444"]),
        ("date,time", ["45351,0.99965278", "45352,0", "45352,0.00069444"]),
    ] {
        assert_plays_as(&file(header, times), &clean);
    }
}

#[test]
fn a_clock_counts_from_its_date_over_several_days() {
    for (header, times) in [
        ("day,time", ["2024-02-28,06:00", "2024-03-01,00:00", "2024-03-01,18:00"]),
        ("year,month,day,time", ["2024,2,28,06:00", "2024,3,1,00:00", "2024,Mar,1,18:00"]),
        ("date,time", ["20240228,600", "20240301,0", "20240301,1800"]),
        ("date,time", ["20240228,60000", "20240301,0", "20240301,180000"]),
        ("date,time", ["20240228,21600", "20240301,0", "20240301,64800"]),
        ("date,time", ["20240228,6", "20240301,0", "20240301,18"]),
    ] {
        assert_eq!(open(file(header, times), "").unwrap().ticks(), 60 * 3600, "{times:?}");
    }
}

#[test]
fn seconds_that_resemble_another_format_stay_seconds() {
    for (times, ticks) in [
        (["45351.5", "45381.5", "45441.5"], 90),
        (["100000", "100050", "100100"], 100),
        (["1709251170", "1709251200", "1709251260"], 90),
        (["1801011200", "1801011210", "1801011220"], 20),
        (["36000.000000", "36010.016667", "36040.033333"], 41),
    ] {
        assert_eq!(open(file("time", times), "").unwrap().ticks(), ticks, "{times:?}");
    }
}

#[test]
fn numbers_that_could_be_either_are_refused() {
    assert!(refusal("time,x,y\n100000,0,0\n100100,1,0\n100200,2,0\n", "").contains("\"hhmmss\""));
    assert!(refusal("time,lat,lon\n45352.25,10,20\n45352.5,10.01,20\n", "").contains("\"serial\""));
    assert_eq!(open("time,x,y\n100000,0,0\n100010,1,0\n", "").unwrap().ticks(), 10);
}

#[test]
fn time_format_settles_what_a_number_is() {
    let clean = hashes(file("time", ["0", "30", "90"]), "");
    assert_eq!(hashes(file("time", ["0", "0.5", "1.5"]), "time_format = 'minutes'"), clean);
    assert_eq!(hashes(file("time", ["930", "1000", "1100"]), "time_format = 'hhmmss'"), clean);
    assert!(refusal(file("time", ["0", "1", "2"]), "time_format = 'weeks'").contains("serial"));
}
