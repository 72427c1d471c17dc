//! Many areas, a long journey with a store, and the rate at which chunks load.

use farwater::format::Value;
use farwater::prelude::*;
use farwater::replay::Scenario;
use farwater::store::Store;
use farwater::terrain::{SetTile, TerrainView, Tile};

use crate::{Comparison, alone, in_turns};

pub(crate) fn text(error: impl ToString) -> String {
    error.to_string()
}

pub(crate) fn figure(simulation: &Simulation, name: &str) -> u64 {
    let figures = simulation.report().figures();
    figures.iter().find(|(known, _)| *known == name).map_or(0, |(_, figure)| *figure)
}

pub(crate) fn start(scenario: &str, threads: usize) -> Result<Simulation, String> {
    let scenario = Scenario::parse("bench", format!("ticks = 1\n{scenario}")).map_err(text)?;
    let playback = scenario.start(Simulation::builder(farwater::standard).threads(threads));
    Ok(playback.map_err(text)?.into_simulation())
}

/// A square of areas 1000 apart, and an observer that goes round in the 10 × 10 of its corner.
fn among_areas(count: i32, edge: i32) -> Result<Simulation, String> {
    let side = (1..).find(|side| side * side >= count).unwrap_or(1);
    let area = |n: i32| {
        let mut area = farwater::stream::Area::new(
            &format!("area {n}"),
            Position::new(n % side * 1000, n / side * 1000, 0),
        );
        area.size = Vector::new(edge, edge, 100);
        Value::of(&area)
    };
    let areas = Value::List((0..count).map(area).collect::<Result<_, _>>().map_err(text)?);
    let spawns = "[{ name = 'hub', position = [4500, 4500], frame = {}, spin.period = '100s' }, \
                  { parent = 'hub', position = [3000, 0], observer = {} }]";
    let builder = Simulation::builder(farwater::standard).section("area", areas);
    builder.section("spawn", spawns.parse().map_err(text)?).build().map_err(text)
}

/// The worse of areas that touch and of small ones.
pub(crate) fn compare_areas() -> Result<Comparison, String> {
    let large = compare_areas_of(1000)?;
    let small = compare_areas_of(30)?;
    let detail = format!("1000 wide: {}; 30 wide: {}", large.detail, small.detail);
    Ok(Comparison { ratio: large.ratio.min(small.ratio), detail })
}

fn compare_areas_of(edge: i32) -> Result<Comparison, String> {
    const BURST: usize = 1000;
    let mut few = among_areas(100, edge)?;
    let mut many = among_areas(100_000, edge)?;
    let burst = |simulation: &mut Simulation| {
        for _ in 0..BURST {
            simulation.step().expect("nothing here can fail");
            std::hint::black_box(simulation.hash());
        }
    };
    let times = in_turns(30, [&mut || burst(&mut few), &mut || burst(&mut many)]);
    let loads = [&few, &many].map(|simulation| figure(simulation, "area loads"));
    if loads[0] != loads[1] || loads[0] == 0 {
        return Err(format!("the two worlds loaded {loads:?} areas"));
    }
    let [few_us, many_us] = times.map(|time| time.by_mean().millis() * 1e3 / BURST as f64);
    let detail =
        format!("{many_us:.1} µs with 100,000, {few_us:.1} µs with 100; {} loads", loads[0]);
    Ok(Comparison { ratio: few_us / many_us, detail })
}

/// Crosses and edits a chunk on each tick. Returns the mean tick in ms.
pub(crate) fn travel(chunks: u64) -> Result<f64, String> {
    const COMMIT_TICKS: u64 = 5000;
    let scenario = "world.tick = '1s'\nchunks.load_radius = 1\nspawn = [{ observer = {}, velocity = [512, 0] }]";
    let mut simulation = start(scenario, 1)?;
    let folder = tempfile::tempdir().map_err(text)?;
    let mut store = Store::open(folder.path().join("world.db"), &mut simulation).map_err(text)?;
    let place = |chunk: u64| Position::new(chunk as i64 * 512, 0, 0);
    let began = std::time::Instant::now();
    let mut edit = SetTile::new(Position::ZERO, Tile::Water);
    edit.elevation = Some(Fixed::ONE);
    for chunk in 0..chunks {
        edit.position = place(chunk);
        simulation.send(&edit).and_then(|()| simulation.step()).map_err(text)?;
        if simulation.tick().is_multiple_of(COMMIT_TICKS) {
            store.commit(&mut simulation).map_err(text)?;
        }
    }
    let elapsed = began.elapsed();
    let terrain = TerrainView::of(simulation.world()).map_err(text)?;
    let is_kept =
        |chunk| terrain.ground(place(chunk)).is_ok_and(|ground| ground.elevation == Fixed::ONE);
    (0..chunks)
        .all(is_kept)
        .then_some(elapsed.as_secs_f64() * 1e3 / chunks as f64)
        .ok_or(text("an edit was lost"))
}

pub(crate) fn compare_journeys() -> Result<Comparison, String> {
    let short = alone::measure("traveller", 100_000, 0.0)?;
    let long = alone::measure("traveller", 1_000_000, 0.0)?;
    let detail = format!(
        "{:.1} MiB after a million chunks, {:.1} MiB after 100,000; {:.0} edited chunks a second",
        long.peak_mib,
        short.peak_mib,
        1e3 / long.tick_ms
    );
    Ok(Comparison { ratio: short.peak_mib / long.peak_mib, detail })
}

/// Two threads against one, for an observer that leaves all its chunks behind on every tick.
pub(crate) fn compare_threads() -> Result<Comparison, String> {
    const TICKS: usize = 10;
    let mut details = Vec::new();
    let mut ratio = 0.0;
    for (tiles, radius) in [(32, 20), (256, 10)] {
        let scenario = format!(
            "chunks = {{ size = {tiles}, tile = 1, load_radius = {radius}, high_detail = 1e9 }}\n\
             spawn = [{{ observer = {{}}, velocity = [1e5, 0] }}]"
        );
        let mut one = start(&scenario, 1)?;
        let mut two = start(&scenario, 2)?;
        let turn = |simulation: &mut Simulation| {
            (0..TICKS).for_each(|_| simulation.step().expect("nothing here can fail"))
        };
        let times = in_turns(20, [&mut || turn(&mut one), &mut || turn(&mut two)]);
        if one.hash() != two.hash() {
            return Err(text("the thread count changed the state"));
        }
        let per_turn = figure(&one, "loads") as f64 / one.tick() as f64 * TICKS as f64;
        let [on_one, on_two] = times.map(|time| per_turn * 1e3 / time.by_mean().millis());
        details.push(format!(
            "{tiles}² tiles: {on_one:.0} chunks a second on one thread, {on_two:.0} on two"
        ));
        ratio = on_two / on_one;
    }
    Ok(Comparison { ratio, detail: details.join("; ") })
}
