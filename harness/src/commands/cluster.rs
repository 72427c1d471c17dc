//! `cluster`, and `serve` and `replay` with a database.

use std::io::BufWriter;

use farwater::Error;
use farwater_server::cluster::{Address, AreaStatus, Cluster, Node, Status};
use serde_json::json;
use tempfile::NamedTempFile;

use super::serve::{announce, open, settings};
use super::{Context, Exit};
use crate::build_id::build_id;
use crate::cli::network::{self, Task};
use crate::console::Console;
use crate::interrupt;
use crate::output::{Kind, Output};

pub(super) fn serve_node(
    args: &network::Serve,
    url: &str,
    context: &mut Context,
) -> Result<Exit, Error> {
    let name = args
        .node
        .as_ref()
        .ok_or_else(|| Error::input("a server on PostgreSQL needs `--node NAME`"))?;
    let database = url.parse()?;
    let (scenario, builder) = open(&args.world, context)?;
    let (settings, page) = settings(args)?;
    let mut node = Node::start(&database, name, &scenario, &builder, settings)?;
    if let Some(tick) = args.ticks {
        node.stop_after(tick);
    }
    announce(node.address(), node.key(), &mut context.console);
    let run = || node.run(interrupt::is_interrupted, |notice| context.console.notice(&notice));
    page.draw_during(&scenario, &builder, run)?;
    interrupt::accept_interrupt();
    Ok(Exit::Success)
}

/// Writes an area's log as a temporary recording, which is deleted when the result is dropped.
pub(super) fn log_as_file(url: &str, area: Option<&str>) -> Result<NamedTempFile, Error> {
    let cluster = Cluster::at(url.parse()?);
    let only = || match &cluster.status()?.areas[..] {
        [only] => Ok(only.name.clone()),
        _ => Err(Error::input("each area replays alone; pick one with `--area`")),
    };
    let area = area.map_or_else(only, |area| Ok(area.to_owned()))?;
    let file = tempfile::Builder::new().suffix(".rec").tempfile();
    let file =
        file.map_err(|error| Error::input(format_args!("cannot write a temporary file: {error}")))?;
    cluster.write_log(&area, false, BufWriter::new(file.as_file())).map(|()| file)
}

pub(super) fn cluster(args: &network::Cluster, context: &mut Context) -> Result<Exit, Error> {
    let url = args
        .store
        .as_deref()
        .ok_or_else(|| Error::input("name the database with `--store postgres://…`"))?;
    let cluster = Cluster::at(url.parse::<Address>()?);
    let (text, json) = match &args.task {
        Task::Status => return Ok(show(&cluster.status()?, &mut context.console)),
        Task::Drain { node } => {
            cluster.drain(node)?;
            let is_there =
                |status: Status| status.nodes.iter().any(|it| it.name == *node && it.is_draining);
            while is_there(cluster.status()?) {
                interrupt::check_running()?;
                std::thread::sleep(std::time::Duration::from_millis(100));
            }
            (format!("{node} has stopped"), json!({"type": "drained", "node": node}))
        }
        Task::Import { world, sqlite } => {
            let (scenario, builder) = open(world, context)?;
            let tick = cluster.import(sqlite, &scenario, builder(), build_id())?;
            (
                format!("the world is in the database, at tick {tick}"),
                json!({"type": "imported", "tick": tick}),
            )
        }
        Task::Upgrade { world } => {
            let (scenario, builder) = open(world, context)?;
            cluster.upgrade(&scenario, builder(), build_id())?;
            ("the world now takes this build and scenario".to_owned(), json!({"type": "upgraded"}))
        }
        Task::Prune { keep_ticks } => {
            let count = cluster.prune(*keep_ticks)?;
            (format!("pruned {count} entries"), json!({"type": "pruned", "entries": count}))
        }
        Task::Retain { hours, .. } => {
            cluster.set_retention(*hours)?;
            let age = hours.map_or("for ever".to_owned(), |hours| format!("for {hours} h"));
            (format!("logs are kept {age}"), json!({"type": "retention", "hours": hours}))
        }
        Task::Log { area, output, failed, to } => {
            let recording = Output::claim(output, Kind::Recording, &[])?;
            recording.write_with(&[], |out| match to {
                Some(tick) => cluster.write_log_to(area, *tick, out),
                None => cluster.write_log(area, *failed, out),
            })?;
            (
                format!("wrote {}", output.display()),
                json!({"type": "log", "file": output.display().to_string()}),
            )
        }
    };
    context.console.result(text, json);
    Ok(Exit::Success)
}

/// Prints the status. The command fails if an area has no owner.
fn show(status: &Status, console: &mut Console) -> Exit {
    let nodes = status.nodes.iter().map(|node| {
        format!(
            "node {} at {}{}",
            node.name,
            node.url,
            if node.is_draining { ", draining" } else { "" }
        )
    });
    let row = |area: &AreaStatus| {
        let AreaStatus { name, owner, epoch, tick, lag, idle_s, in_transit, saves, failed, .. } =
            area;
        let owner =
            owner.as_ref().map_or_else(|| "no owner".to_owned(), |owner| format!("on {owner}"));
        let saves = saves
            .map(|[first, last]| format!(", log from {first}, saved at {last}"))
            .unwrap_or_default();
        let failed = failed.map(|tick| format!(", failed on tick {tick}")).unwrap_or_default();
        format!(
            "area {name}: {owner}, epoch {epoch}, tick {tick} ({idle_s:.1} s ago), lag {lag}, {in_transit} in transit{saves}{failed}"
        )
    };
    let text = Vec::from_iter(nodes.chain(status.areas.iter().map(row))).join("\n");
    console.result(text, json!({"type": "status", "nodes": status.nodes, "areas": status.areas}));
    if status.areas.iter().all(|area| area.owner.is_some()) {
        Exit::Success
    } else {
        Exit::CheckFailed
    }
}
