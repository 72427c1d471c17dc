//! A profile as text.

use std::collections::BTreeMap;

use farwater::profile::Work;

use super::histogram::Figures;
use super::{Profile, Row};

/// The most rows in each table. JSON has them all.
const MOST_ROWS: usize = 25;
const MOST_CHANGES: usize = 10;

fn time(us: f64) -> String {
    let (value, unit) = match us.abs() {
        1e6.. => (us / 1e6, "s"),
        1e3.. => (us / 1e3, "ms"),
        _ => (us, "µs"),
    };
    let decimals = usize::from(value.abs() < 100.0) + usize::from(value.abs() < 10.0);
    format!("{value:.decimals$} {unit}")
}

fn label(work: Work, name: &str) -> String {
    format!("{:<7} {name}", format!("{work:?}").to_lowercase())
}

fn counts<'a>(title: &str, counts: &'a BTreeMap<String, usize>) -> Option<String> {
    let each = Vec::from_iter(
        counts.iter().map(|(name, count): (&'a String, _)| format!("{name} x{count}")),
    );
    (!each.is_empty()).then(|| format!("    {title}: {}", each.join(", ")))
}

impl Profile {
    fn line(&self, figures: &Figures, calls: u64, label: &str) -> String {
        let Figures { total_us, mean_us, p99_us, worst_us, worst_tick } = *figures;
        let [total, mean, p99, worst] = [total_us, mean_us, p99_us, worst_us].map(time);
        let share = 100.0 * total_us / self.tick.total_us.max(1e-3);
        format!(
            "{share:>5.1}% {total:>9} {mean:>9} {p99:>9} {worst:>9} {worst_tick:>8} {calls:>9}  {label}"
        )
    }

    pub(crate) fn to_text(&self, baseline: Option<&Self>) -> String {
        let Self { first_tick, ticks, threads, stalls, .. } = *self;
        let mut lines = vec![
            format!(
                "ticks {first_tick} to {}, threads {threads}, stalls {stalls}",
                first_tick + ticks - 1
            ),
            String::new(),
            " share     total      mean       p99     worst  on tick     calls".to_owned(),
            self.line(&self.tick, ticks, "the whole tick"),
        ];
        let (apart, rows): (Vec<&Row>, Vec<&Row>) =
            self.rows.iter().partition(|row| row.work == Work::Io);
        let (shown, rest) = rows.split_at(rows.len().min(MOST_ROWS));
        let line = |row: &&Row| self.line(&row.figures, row.calls, &label(row.work, &row.name));
        lines.extend(shown.iter().map(line));
        let rest_us: f64 = rest.iter().map(|row| row.figures.total_us).sum();
        if !rest.is_empty() {
            lines.push(format!("{:>16} in {} more", time(rest_us), rest.len()));
        }
        if !apart.is_empty() {
            lines.push("\nbeside the ticks".to_owned());
            lines.extend(apart.iter().map(line));
        }
        lines.push("\nthe slowest ticks".to_owned());
        for slow in &self.slowest {
            let costs =
                Vec::from_iter(slow.costs.iter().map(|(name, us)| format!("{name} {}", time(*us))));
            lines.push(format!(
                "  tick {} took {}: {}",
                slow.tick,
                time(slow.time_us),
                costs.join(", ")
            ));
            lines.extend(counts("commands", &slow.commands));
            lines.extend(counts("events", &slow.events));
            if slow.stalls > 0 {
                lines.push(format!("    stalls: {}", slow.stalls));
            }
        }
        if let Some(old) = baseline {
            lines.extend(self.changes(old));
        }
        lines.push(format!("\nhash {}", self.hash));
        lines.join("\n")
    }

    /// The mean of each row in `old` and here, with the greatest change first.
    pub(crate) fn means_against<'a>(&'a self, old: &'a Self) -> Vec<((Work, &'a str), [f64; 2])> {
        let mut means = BTreeMap::<_, [f64; 2]>::new();
        for (side, profile) in [old, self].into_iter().enumerate() {
            for Row { work, name, figures, .. } in &profile.rows {
                means.entry((*work, name.as_str())).or_default()[side] = figures.mean_us;
            }
        }
        let mut means = Vec::from_iter(means);
        means.sort_by(|(_, a), (_, b)| (b[1] - b[0]).abs().total_cmp(&(a[1] - a[0]).abs()));
        means
    }

    fn changes(&self, old: &Self) -> Vec<String> {
        let line = |[before, now]: [f64; 2], label: &str| {
            let change = if before > 0.0 {
                format!("{:+.0}%", (now / before - 1.0) * 100.0)
            } else {
                "new".into()
            };
            format!("{:>9} {:>9} {change:>8}  {label}", time(before), time(now))
        };
        let heading = "\nmeans against the baseline\n   before       now   change".to_owned();
        let rows = self.means_against(old).into_iter().take(MOST_CHANGES);
        let rows = rows.map(|((work, name), means)| line(means, &label(work, name)));
        [heading, line([old.tick.mean_us, self.tick.mean_us], "the whole tick")]
            .into_iter()
            .chain(rows)
            .collect()
    }
}
