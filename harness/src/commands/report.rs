//! What `run` and `replay` say during a run and after it.

use farwater::Error;
use farwater::sim::{Kind, Refused, Simulation};
use serde_json::json;

use crate::console::{Console, to_json};
use crate::expect::Verdict;
use crate::progress::Progress;

/// How many refused commands get a warning of their own.
const MOST_REFUSALS: u64 = 10;

/// Prints a run's notices, refused commands, events and progress after each tick, and a summary at the end.
pub(super) struct Reporter {
    progress: Progress,
    first_tick: u64,
    refusals: u64,
    has_warned_of_invariant: bool,
    /// The events to print, which only JSON output does.
    events: Vec<&'static str>,
}

impl Reporter {
    pub(super) fn new(simulation: &Simulation, planned_ticks: Option<u64>) -> Self {
        let first_tick = simulation.tick();
        Self {
            progress: Progress::new(planned_ticks).starting_at(first_tick),
            first_tick,
            refusals: 0,
            has_warned_of_invariant: false,
            events: Vec::new(),
        }
    }

    pub(super) fn with_events(self, simulation: &Simulation, console: &Console) -> Self {
        let events = if console.is_json() { simulation.names(Kind::Event) } else { Vec::new() };
        Self { events, ..self }
    }

    /// Reports on the tick that has just run. Returns `true` about five times a second.
    pub(super) fn tick(
        &mut self,
        simulation: &mut Simulation,
        console: &mut Console,
    ) -> Result<bool, Error> {
        let tick = simulation.tick();
        simulation.take_notices().iter().for_each(|notice| console.notice(notice));
        for Refused { command, reason, .. } in simulation.events() {
            self.refusals += 1;
            if self.refusals <= MOST_REFUSALS {
                console.warn(format_args!("tick {tick}: `{command}` was refused: {reason}"));
            }
        }
        for name in self.events.iter().filter(|_| !console.is_closed()).collect::<Vec<_>>() {
            for value in simulation.read_events(name)? {
                let event =
                    json!({"type": "event", "tick": tick, "event": name, "value": to_json(&value)});
                console.result("", event);
            }
        }
        Ok(self.progress.update(tick, console))
    }

    /// With `is_lenient`, the first broken invariant is a warning and the run goes on.
    pub(super) fn check_invariants(
        &mut self,
        simulation: &Simulation,
        is_lenient: bool,
        console: &mut Console,
    ) -> Result<(), Error> {
        match simulation.check_invariants() {
            Err(broken) if is_lenient => {
                if !std::mem::replace(&mut self.has_warned_of_invariant, true) {
                    console.warn(broken);
                }
                Ok(())
            }
            checked => checked,
        }
    }

    /// Prints the summary. As text, its last line is the hash.
    pub(super) fn finish(
        self,
        simulation: &mut Simulation,
        verdict: Option<&Verdict>,
        console: &mut Console,
    ) {
        let ticks = simulation.tick();
        let seconds = self.progress.elapsed().as_secs_f64().max(1e-9);
        let rate = (ticks - self.first_tick) as f64 / seconds;
        let speed = rate * simulation.clock().tick_length().as_secs_f64();
        let hash = simulation.hash().to_string();
        let mut json =
            json!({"type": "summary", "ticks": ticks, "seconds": seconds, "speed": speed});
        let precision = if speed < 10.0 { 2 } else { 0 };
        let mut lines = vec![
            format!("ticks {ticks}"),
            format!("speed {speed:.precision$}x real time ({rate:.0} ticks/s, {seconds:.2} s)"),
        ];
        let refused = (self.refusals > 0).then_some(("refused", self.refusals));
        for (name, figure) in simulation.report().figures().iter().copied().chain(refused) {
            json[name.replace(' ', "_")] = figure.into();
            lines.push(format!("{name} {figure}"));
        }
        if let Some(Verdict { passed, failures, skipped }) = verdict {
            let failed = failures.len();
            json["expectations"] = json!({"passed": passed, "failed": failed, "skipped": skipped});
            if passed + failed + skipped > 0 {
                let skipped =
                    if *skipped > 0 { format!(", {skipped} not reached") } else { String::new() };
                lines.push(format!("expectations {passed} passed, {failed} failed{skipped}"));
            }
        }
        lines.push(format!("hash {hash}"));
        json["hash"] = hash.into();
        console.result(lines.join("\n"), json);
    }
}
