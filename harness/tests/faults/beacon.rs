//! A game that announces an event on every tick.

use farwater::prelude::*;
use farwater::sync::Audience;
use serde::{Deserialize, Serialize};

use crate::Folder;

#[derive(Clone, Serialize, Deserialize)]
struct Flashed {
    on_tick: u64,
}

fn flash(clock: Res<Clock>, mut flashes: ResMut<Events<Flashed>>) {
    flashes.emit(Flashed { on_tick: clock.tick() });
}

pub(crate) fn register(game: &mut Game) {
    game.event::<Flashed>("flashed").system(Phase::Motion, flash);
    game.announce(|_: &Flashed| Audience::Everyone);
}

pub(crate) fn a_snapshot_has_the_announced_events_of_every_tick() {
    let scenario =
        "ticks = 6\nworld.tick = '200ms'\nsnapshot.messages = ['ada']\nspawn = [{ name = 'ada' }]";
    let here = Folder::with(&[]);
    std::fs::create_dir(here.0.path().join("scenarios")).unwrap();
    std::fs::write(here.0.path().join("scenarios/a.toml"), scenario).unwrap();
    here.run("beacon", "test --accept", 0);
    let output = here.read("snapshots/a.snap");
    for tick in 1..=6 {
        let is_told = |line: &&str| {
            line.contains("< ada: event") && line.contains(&format!("on_tick = {tick}"))
        };
        assert_eq!(output.lines().filter(is_told).count(), 1, "tick {tick}\n{output}");
    }
}
