//! `predict`.

use farwater::Error;
use serde_json::json;

use super::{Context, Exit};
use crate::prediction::{PredictionCheck, describe, share, summary};
use crate::{cli, source};

pub(super) fn predict(args: &cli::Predict, context: &mut Context) -> Result<Exit, Error> {
    let script = source::open(&args.file, context.factory)?;
    let scenario = context.scenario.insert(script.scenario().clone());
    let written = PredictionCheck::of(scenario)?;
    let written =
        written.filter(|check| args.player.as_ref().is_none_or(|player| *player == check.player));
    let check = written.or(args.player.clone().map(PredictionCheck::unbounded));
    let mut check =
        check.ok_or_else(|| Error::input("say whose client it is, with `--player NAME`"))?;
    // The scenario's bound is for its own link.
    if args.latency.is_some() || args.jitter.is_some() {
        check.at_most = 1.0;
    }
    check.latency = args.latency.or(check.latency);
    check.jitter = args.jitter.or(check.jitter);
    check.seed = args.seed.or(check.seed);

    let report =
        check.run(&script, context.factory).map_err(|error| error.in_file(args.file.display()))?;
    let trial = check.trial();
    let bytes = report.bytes as f64 / report.connected_ticks.max(1) as f64;
    context.console.result(
        format_args!(
            "{}\n{} at {:?} ± {:?} each way: {} commands, {} late; {} rollbacks; {bytes:.0} bytes a tick",
            summary(&report),
            trial.player,
            trial.latency / 2,
            trial.jitter.min(trial.latency / 2),
            report.commands,
            report.late_commands,
            report.accuracy.rollbacks,
        ),
        json!({
            "type": "prediction",
            "player": trial.player,
            "ticks": report.accuracy.ticks,
            "mispredicted": report.accuracy.mispredicted,
            "share": share(&report),
            "commands": report.commands,
            "late_commands": report.late_commands,
            "rollbacks": report.accuracy.rollbacks,
            "bytes_per_tick": bytes,
        }),
    );
    for kind in &report.kinds {
        context.console.result(
            describe(kind),
            json!({
                "type": "misprediction",
                "field": kind.field,
                "writer": kind.writer,
                "source": kind.source,
                "cause": kind.cause,
                "count": kind.count,
                "tick": kind.tick,
                "entity": kind.entity,
                "predicted": kind.values[0].to_string(),
                "confirmed": kind.values[1].to_string(),
            }),
        );
    }
    check.judge(&report, script.scenario()).map(|()| Exit::Success)
}
