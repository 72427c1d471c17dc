//! Work in a process of its own, which then has its own peak memory and its own pool for Bevy's threads.
//! Peak memory needs Linux.

use std::process::Command;

/// Tells this program to do one such piece of work.
pub(crate) const FLAG: &str = "--alone";

pub(crate) struct Cost {
    pub(crate) tick_ms: f64,
    pub(crate) peak_mib: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.1} ms in {:.0} MiB", self.tick_ms, self.peak_mib)
    }
}

/// What this program prints when it does the work that `arguments` name.
pub(crate) fn ask(arguments: &[&str]) -> Result<String, String> {
    let run = |us| Command::new(us).arg(FLAG).args(arguments).output();
    let output = std::env::current_exe().and_then(run);
    let output = output.map_err(|error| format!("cannot start a process: {error}"))?;
    if !output.status.success() {
        return Err(format!("{arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub(crate) fn measure(side: &str, count: u64, per_cell: f64) -> Result<Cost, String> {
    let text = ask(&[side, &count.to_string(), &per_cell.to_string()])?;
    match Vec::from_iter(text.split_whitespace().map(str::parse))[..] {
        [Ok(tick_ms), Ok(peak_mib)] => Ok(Cost { tick_ms, peak_mib }),
        _ => Err(format!("{side} has printed {text:?}")),
    }
}

/// The other end of [`ask`].
pub(crate) fn serve(arguments: &[String]) -> Result<String, String> {
    if arguments == ["mirror"] {
        return crate::space::mirror::run_alone();
    } else if let [race, threads] = arguments {
        return crate::space::race::run_alone(race, threads);
    }
    let [side, count, per_cell] = arguments else { return Err("expected three arguments".into()) };
    let (Ok(count), Ok(per_cell)) = (count.parse(), per_cell.parse()) else {
        return Err("expected a count and a density".into());
    };
    let tick_ms = match side.as_str() {
        "fleet" => crate::sailing::house::sail(count).map_err(|error| error.to_string())?,
        "digger" => crate::voxels::fly(count).map_err(|error| error.to_string())?,
        "crowd" | "saved crowd" => crate::saves::run_alone(count, side != "crowd")?,
        "traveller" => crate::streaming::travel(count)?,
        _ => crate::space::index::run_alone(side, count, per_cell)?,
    };
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    let peak_kib: Option<f64> = peak.and_then(|peak| peak.trim().parse().ok());
    Ok(format!("{tick_ms} {}", peak_kib.ok_or("this system does not tell peak memory")? / 1024.0))
}
