//! `bots`.

use farwater::Error;
use farwater::predict::BotPolicy;
use farwater_server::bots::{self, Plan};
use serde_json::json;

use super::serve::read_secret;
use super::{Context, Exit};
use crate::cli::network;
use crate::interrupt;

pub(super) fn bots(args: &network::Bots, context: &mut Context) -> Result<Exit, Error> {
    let mut plan = Plan::new(&args.url, args.players, args.ticks);
    plan.name.clone_from(&args.name);
    plan.policy = Some(BotPolicy::of(context.factory.builder()));
    // Sailing's entities go through its own channel, so it has its own bot.
    #[cfg(feature = "sailing")]
    if plan.policy.take_if(|policy| !policy.is_games_own() && policy.is_open("steer")).is_some() {
        plan.behaviour = farwater::sailing::bot::act;
    }
    if let Some(path) = &args.secret {
        plan.secret = Some(read_secret(path, args.audience.as_deref())?);
    }
    let report = bots::run(&plan, interrupt::is_interrupted)?;
    let [p50, p99, gap] = [report.latency(50), report.latency(99), report.longest_gap]
        .map(|it| it.as_secs_f64() * 1e3);
    let hand_off = [50, 99].map(|percent| report.hand_off(percent).as_secs_f64() * 1e3);
    let bytes = report.bytes / report.ticks.max(1);
    let lines = [
        format!("players {} of {}", report.joined, args.players),
        format!("commands {}, of which {} refused", report.latencies.len(), report.refused),
        format!("latency {p50:.1} ms p50, {p99:.1} ms p99"),
        format!("longest wait for an update {gap:.1} ms"),
        format!("bytes per client per tick {bytes}"),
        format!("reconnects {}", report.reconnects),
        format!(
            "hand-offs {}, with {:.1} ms p50 and {:.1} ms p99 between updates",
            report.hand_offs.len(),
            hand_off[0],
            hand_off[1]
        ),
        format!("mirrors {} checked, {} wrong", report.updates, report.mismatches),
    ];
    let json = json!({
        "type": "summary",
        "players": report.joined,
        "commands": report.latencies.len(),
        "refused": report.refused,
        "latency_p50_ms": p50,
        "latency_p99_ms": p99,
        "longest_wait_ms": gap,
        "bytes_per_client_per_tick": bytes,
        "reconnects": report.reconnects,
        "hand_offs": report.hand_offs.len(),
        "hand_off_p50_ms": hand_off[0],
        "hand_off_p99_ms": hand_off[1],
        "mirrors_checked": report.updates,
        "mirrors_wrong": report.mismatches,
        "failures": report.failures,
    });
    context.console.result(lines.join("\n"), json);
    for (why, count) in &report.failures {
        context.console.warn(format_args!("{count} of {} stopped: {why}", args.players));
    }
    Ok(if report.failures.is_empty() { Exit::Success } else { Exit::CheckFailed })
}
