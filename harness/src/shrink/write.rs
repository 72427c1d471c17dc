//! A script as a scenario file that stands alone.

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Scenario;
use farwater::sim::Simulation;
use farwater::tooling::Script;

use crate::atomic_file::{self, cannot_write};
use crate::game_factory::GameFactory;
use crate::output::{Output, SCENARIO_MARK};

/// More commands than this, or more bytes of them, go in a file of their own.
pub(crate) const MAX_INLINE_COMMANDS: usize = 10_000;
const MAX_INLINE_BYTES: usize = 8 << 20;

/// Whether the commands of `script` can be its scenario's `[[at]]` tables, which are checked
/// against `started`, its world before the first tick.
pub(crate) fn fits_inline(script: &Script, started: &Simulation) -> bool {
    let commands = script.commands();
    commands.len() <= MAX_INLINE_COMMANDS
        && commands.iter().all(|(_, order)| started.check_order(&order).is_ok())
}

/// The `[[at]]` tables, unless they are too long or hold a value that TOML has no form for.
fn inline_tables(script: &Script) -> Option<Vec<Value>> {
    let tables = Vec::from_iter(script.commands().iter().map(|(tick, order)| {
        Value::table([("tick", tick.into()), ("from", order.sender), (&order.name, order.value)])
    }));
    let alone = Scenario::of_entries("", vec![("at".to_owned(), Value::List(tables.clone()))]);
    let fits = alone.text().len() <= MAX_INLINE_BYTES && Scenario::parse("", alone.text()).is_ok();
    fits.then_some(tables)
}

/// A script that is ready to be written as a self-contained scenario, with `comment` on its first line.
pub(crate) struct ScenarioFile<'a> {
    pub(crate) script: &'a Script,
    /// The script's world after its last tick, which knows the files that the ticks read.
    pub(crate) played: Simulation,
    pub(crate) comment: String,
}

impl ScenarioFile<'_> {
    /// Writes the scenario, and a copy of each file that it reads in `data/` beside it.
    pub(crate) fn write(self, output: &Output, factory: GameFactory) -> Result<(), Error> {
        let Self { script, played, comment } = self;
        let files = script.files_read_by(&played);
        drop(played);
        let store = |name: &str, bytes: &[u8]| {
            // Named by content, so that no other scenario's file is ever replaced.
            let relative = format!("data/{:016x}-{name}", xxhash_rust::xxh3::xxh3_64(bytes));
            let full = output.path().with_file_name(&relative);
            let made = full.parent().map_or(Ok(()), std::fs::create_dir_all);
            made.map_err(|error| cannot_write(&full, error))?;
            atomic_file::write(&full, bytes).map(|()| Value::Text(relative))
        };

        let mut entries = vec![("ticks".to_owned(), script.ticks().into())];
        if let Some(save) = script.start_save()? {
            entries.push(("save".to_owned(), store("start.save", &save)?));
        }
        let is_copied = |key: &str| !["at", "ticks", "files", "save"].contains(&key);
        entries.extend(script.scenario().entries().iter().filter(|it| is_copied(&it.0)).cloned());
        let mut aliases = Vec::new();
        for (original, bytes) in files {
            let name = plain(original.rsplit(['/', '\\']).next().unwrap_or_default());
            aliases.push((original, store(&name, &bytes)?));
        }
        if !aliases.is_empty() {
            entries.push(("files".to_owned(), Value::Table(aliases)));
        }

        let started = script.start(factory.builder())?.into_simulation();
        let inline = if fits_inline(script, &started) { inline_tables(script) } else { None };
        let tables = match inline {
            Some(tables) => tables,
            None => {
                let file = store("commands", &script.commands().to_bytes(&started))?;
                vec![Value::table([("file", file)])]
            }
        };
        if !tables.is_empty() {
            entries.push(("at".to_owned(), Value::List(tables)));
        }
        entries.sort_by_key(|(key, _)| key == "expect");

        let comment = comment.replace(char::is_control, " ");
        let scenario = Scenario::of_entries("", entries);
        output.write(&[], format!("{SCENARIO_MARK} {comment}\n{}", scenario.text()).as_bytes())
    }
}

/// Makes a file name safe. A name from a recording must not choose where the file is written.
fn plain(name: &str) -> String {
    let keep = |c: char| if c.is_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' };
    name.trim_start_matches('.').chars().take(80).map(keep).collect()
}
