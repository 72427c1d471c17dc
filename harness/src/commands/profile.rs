//! `profile`.

use std::path::Path;
use std::time::{Duration, Instant};

use farwater::Error;
use serde_json::{Value, json};

use super::{Context, Exit};
use crate::input::{cannot_read, read_at_most};
use crate::profile::{FORMAT, Profile, Profiler, ServerWork};
use crate::progress::Progress;
use crate::tick_cursor::TickCursor;
use crate::{cli, interrupt};

const MAX_BASELINE_MIB: u64 = 16;

fn read_baseline(path: &Path) -> Result<Profile, Error> {
    let bytes = read_at_most(path, MAX_BASELINE_MIB).map_err(cannot_read)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let wrong =
        |cause| Error::input(format_args!("this is not the output of `profile --json`: {cause}"));
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    let value =
        values.next().transpose().map_err(wrong)?.ok_or_else(|| Error::input("it is empty"))?;
    match value["format"].as_u64() {
        Some(newer) if newer > FORMAT => Err(Error::input(format_args!(
            "this profile has version {newer}, and this build reads up to version {FORMAT}"
        ))),
        _ => serde_json::from_value(value).map_err(wrong),
    }
}

pub(super) fn profile(
    args: &cli::Profile,
    waits_for_tracy: bool,
    context: &mut Context,
) -> Result<Exit, Error> {
    let baseline = args
        .baseline
        .as_ref()
        .map(|path| read_baseline(path).map_err(|e| e.in_file(path.display())));
    let baseline = baseline.transpose()?;
    let console = &mut context.console;
    let mut cursor =
        TickCursor::open(&args.file, &args.stretch, context.factory, &mut context.scenario)?;
    if waits_for_tracy {
        crate::tracy::wait_for_tracy(console)?;
    }
    if cfg!(debug_assertions) {
        console.warn("this is a debug build; build with `--release` for real figures");
    }
    let mut progress = Progress::new(cursor.last()).starting_at(cursor.simulation().tick());
    let mut server = ServerWork::start(&mut cursor, console)?;
    let mut profiler = Profiler::start(cursor.simulation())?;
    let outcome = loop {
        server.between_ticks(&mut cursor, console);
        let mut time = Duration::ZERO;
        let stepped = cursor.step_with(|simulation| {
            let began = Instant::now();
            server.step(simulation)?;
            simulation.part_hashes();
            time = began.elapsed();
            Ok(())
        });
        match stepped {
            Ok(true) => profiler.note(cursor.simulation(), time)?,
            ended => break ended,
        }
        cursor.simulation().take_notices().iter().for_each(|notice| console.notice(notice));
        progress.update(cursor.simulation().tick(), console);
        if interrupt::is_interrupted() {
            break Ok(false);
        }
    };
    let profile = profiler.finish(cursor.simulation().hash().to_string(), context.factory.threads);
    cursor.warnings(args.file.display()).into_iter().for_each(|warning| console.warn(warning));
    if profile.is_empty() {
        return outcome.and(Err(
            Error::input("there is no tick in that stretch").in_file(args.file.display())
        ));
    }
    let mut json = profile.to_json()?;
    if let Some(old) = &baseline {
        let change = |((work, name), [before, now]): ((_, &str), [f64; 2])| json!({"work": work, "name": name, "before_us": before, "now_us": now});
        let changes = Vec::from_iter(profile.means_against(old).into_iter().map(change));
        json["baseline"] = json!({"slowdown_percent": profile.slowdown(old), "changes": changes});
        if !profile.is_same_work(old) {
            console.warn("the baseline is of other ticks, or of another number of threads");
        }
    }
    console.result(profile.to_text(baseline.as_ref()), json);
    outcome?;
    match baseline.map(|old| profile.slowdown(&old)).zip(args.fail_above) {
        Some((slowdown, limit)) if slowdown > f64::from(limit) => {
            Err(Error::failure(format_args!(
                "the mean tick is {slowdown:.1}% slower than the baseline's, and the limit is {limit}%"
            )))
        }
        _ => Ok(Exit::Success),
    }
}
