//! Whole commands of the harness, each in a process of its own.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use farwater::math::Rng;

use crate::streaming::text;
use crate::{Comparison, in_turns};

/// With this variable set, this program is the command `farwater`.
pub(crate) const HARNESS: &str = "FARWATER_BENCH_HARNESS";

const VOYAGE: &str = "ticks = 6000\n[chunks]\n\
    [[spawn]]\nvessel = { angle = 1024, ordered_speed = 4 }\nobserver = {}\norigin = {}\n";
const CROWD: &str =
    "ticks = 300\n[space]\n[[spawn]]\ncount = 5000\nscatter = { radius = 900, speed = 20 }\n";

/// The median milliseconds of each command line, on one thread, in a folder that holds `scenarios`.
fn time<const N: usize>(
    rounds: usize,
    scenarios: &[(&str, &str)],
    lines: [&str; N],
) -> Result<[f64; N], String> {
    let folder = tempfile::tempdir().map_err(text)?;
    for (name, scenario) in scenarios {
        std::fs::write(folder.path().join(name), scenario).map_err(text)?;
    }
    let mut failures = [(); N].map(|()| Ok(()));
    let mut lines = lines.into_iter();
    let mut runs = failures.each_mut().map(|failure| {
        let line = lines.next().unwrap_or_default();
        let folder = folder.path();
        move || *failure = failure.clone().and(run(folder, line))
    });
    let times = in_turns(rounds, runs.each_mut().map(|run| -> &mut dyn FnMut() { run }));
    failures.into_iter().collect::<Result<(), String>>()?;
    Ok(times.map(|time| time.millis()))
}

fn run(folder: &Path, line: &str) -> Result<(), String> {
    let mut command = Command::new(std::env::current_exe().map_err(text)?);
    command.env(HARNESS, "1").current_dir(folder).args(line.split(' ')).args(["--threads", "1"]);
    let output = command.output().map_err(text)?;
    let failure = || format!("`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
    output.status.success().then_some(()).ok_or_else(failure)
}

/// `check` over a recorded `run`: the worse of a long voyage and a crowd with an index.
pub(crate) fn compare_checking() -> Result<Comparison, String> {
    let mut ratio = 0.0_f64;
    let mut details = Vec::new();
    for (name, scenario) in [("a voyage", VOYAGE), ("a crowd", CROWD)] {
        let [check, run] =
            time(3, &[("s.toml", scenario)], ["check s.toml", "run s.toml --record s.rec"])?;
        ratio = ratio.max(check / run);
        details.push(format!("{name} {:.1}: {check:.0} ms against {run:.0}", check / run));
    }
    Ok(Comparison { ratio, detail: details.join("; ") })
}

/// A run with 25,000 `set_voxel` scattered through one chunk, ten to a tick, over one with 2,500.
pub(crate) fn compare_voxel_edits() -> Result<Comparison, String> {
    let scenario = |edits: u64| {
        let mut rng = Rng::from_key(1);
        let mut scenario =
            format!("ticks = {}\n[voxels]\n[[spawn]]\nobserver = {{}}\n", edits / 10);
        for edit in 0..edits {
            let tick = edit / 10 + 1;
            let position = [(); 3].map(|()| rng.below(64));
            _ = writeln!(
                scenario,
                "[[at]]\ntick = {tick}\nset_voxel = {{ position = {position:?}, cell = 'sand' }}"
            );
        }
        scenario
    };
    let scenarios = [("many.toml", &*scenario(25_000)), ("few.toml", &*scenario(2500))];
    let [many, few] = time(15, &scenarios, ["run many.toml", "run few.toml"])?;
    Ok(Comparison {
        ratio: many / few,
        detail: format!("25,000 edits {many:.0} ms, 2,500 edits {few:.0} ms"),
    })
}
