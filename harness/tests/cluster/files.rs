//! A cluster's assets, and what its areas put away.

use farwater::sim::ArchiveView;

use crate::postgres::Postgres;
use crate::{Place, assert_has, entities};

const SERVE: &str = "serve a.toml --store DB --listen 127.0.0.1:0 --node a --speed 1000";

#[test]
fn a_node_whose_assets_differ_is_refused_until_an_upgrade() {
    let postgres = Postgres::new();
    let here = Place::new(
        "area = [{ name = 'bay' }, { name = 'cove', position = [9000, 0], assets = ['./map.bin'] }]",
        postgres.url(),
    );
    here.write("map.bin", "old");
    here.run(&format!("{SERVE} --ticks 10"), 0);
    here.write("map.bin", "new");
    assert_has(
        &here.run(&format!("{SERVE} --ticks 20"), 2),
        "file \"map.bin\" differs from the world's",
    );
    std::fs::remove_file(here.folder.path().join("map.bin")).unwrap();
    assert_has(&here.run(&format!("{SERVE} --ticks 20"), 2), "file \"map.bin\" cannot be read");
    assert_eq!(postgres.sql("SELECT max(tick) FROM farwater.areas"), "10");

    here.write("map.bin", "new");
    here.run("cluster upgrade a.toml --store DB", 0);
    here.run(&format!("{SERVE} --ticks 20"), 0);
    assert_eq!(here.replay(|_| {})[1].tick(), 20);
    here.write("map.bin", "old");
    here.run(&format!("{SERVE} --ticks 30"), 2);
}

#[test]
fn a_large_asset_that_differs_stops_the_node_before_a_tick_commits_with_it() {
    let postgres = Postgres::new();
    let here = Place::new("area = [{ name = 'cove', assets = ['map.bin'] }]", postgres.url());
    let asset = std::fs::File::create(here.folder.path().join("map.bin")).unwrap();
    asset.set_len(65 << 20).unwrap();
    here.run(&format!("{SERVE} --ticks 1"), 0);
    asset.set_len(66 << 20).unwrap();
    assert_has(&here.run(SERVE, 2), "differs from the world's");
    assert_eq!(postgres.sql("SELECT count(*) FROM farwater.files"), "0");
}

/// Each player is put away on one tick, and comes back on a later one.
fn comings_and_goings() -> String {
    let stay = |n: u64| {
        let name = format!("p{}", n % 4);
        format!(
            "{{ tick = {}, join = {{ player = '{name}' }} }}, {{ tick = {}, leave = {{ player = '@{name}' }} }},",
            3 * n + 1,
            3 * n + 2
        )
    };
    format!(
        "ticks = 60\nplayers.player = {{ velocity = [1, 0], visible = {{}} }}\nat = [{}]",
        String::from_iter((0..20).map(stay))
    )
}

#[test]
fn what_is_put_away_is_in_the_database_and_in_no_save() {
    let postgres = Postgres::new();
    let here = Place::new(&comings_and_goings(), postgres.url());
    for ticks in [3, 14, 26, 38, 50, 60] {
        here.run(&format!("{SERVE} --ticks {ticks}"), 0);
    }
    assert_eq!(
        postgres
            .sql("SELECT count(*) FROM farwater.blobs WHERE until IS NULL AND bytes IS NOT NULL"),
        "4"
    );
    // The versions that no save needs have gone, but for those of the save before the latest.
    assert_eq!(postgres.sql("SELECT min(tick) FROM farwater.blobs"), "50");
    let hash =
        |text: String| text.lines().find(|line| line.starts_with("hash ")).unwrap().to_owned();
    let alone = hash(here.run("run a.toml", 0));
    assert_eq!(hash(here.run("replay DB", 0)), alone);

    here.run("cluster prune --store DB --keep-ticks 0", 0);
    assert_eq!(hash(here.run("replay DB", 0)), alone);
    let area = here.replay(|_| {}).remove(0);
    assert!(area.has_whole_archive() && entities([&area]).is_empty());
    assert!(ArchiveView::of(area.world()).value("farwater/player/p3").unwrap().is_some());
}
