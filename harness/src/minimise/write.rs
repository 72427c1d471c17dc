//! A script as a scenario file that stands alone.

use std::fmt::Write;
use std::path::Path;

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Script;
use farwater::sim::Files;

use crate::atomic_file;
use crate::engine::Engine;

/// TOML with a line for each key of each table.
pub(crate) fn to_toml(entries: &[(String, Value)]) -> String {
    fn is_tables(items: &[Value]) -> bool {
        !items.is_empty() && items.iter().all(|item| item.fields().is_ok())
    }
    let line = |key: &str, value: &Value| {
        let inline = Value::table([(key, value.clone())]).to_string();
        let inner = inline.strip_prefix("{ ").and_then(|rest| rest.strip_suffix(" }"));
        inner.map(|inner| format!("{inner}\n")).unwrap_or_default()
    };
    let (mut top, mut tables) = (String::new(), String::new());
    let mut table = |heading: String, table: &Value| {
        _ = writeln!(tables, "\n{heading}");
        tables
            .extend(table.fields().unwrap_or_default().iter().map(|(key, value)| line(key, value)));
    };
    for (key, value) in entries {
        match value {
            Value::Table(_) => table(format!("[{key}]"), value),
            Value::List(items) if is_tables(items) => {
                items.iter().for_each(|item| table(format!("[[{key}]]"), item));
            }
            _ => top.push_str(&line(key, value)),
        }
    }
    top + &tables
}

pub(crate) struct ScenarioFile<'a> {
    pub(crate) script: &'a Script,
    /// The state to start from, in place of the script's own start.
    pub(crate) save: Option<Vec<u8>>,
    pub(crate) comment: String,
    /// Files that the script's start does not read, and its ticks do.
    pub(crate) later_files: Vec<String>,
}

impl ScenarioFile<'_> {
    /// Writes the scenario, and a copy of each file that it reads in `data/` beside it.
    pub(crate) fn write(self, path: &Path, engine: Engine) -> Result<(), Error> {
        let (script, scenario) = (self.script, self.script.scenario());
        let started = script.start(engine.builder())?;
        let read = started.simulation().world().resource::<Files>().paths();
        let mut paths: Vec<&str> = read.iter().map(String::as_str).collect();
        paths.extend(self.later_files.iter().map(String::as_str));
        paths.sort_unstable();
        paths.dedup();
        let mut entries = scenario.entries().to_vec();
        entries.retain(|(key, _)| !["at", "ticks", "files"].contains(&key.as_str()));
        entries.insert(0, ("ticks".to_owned(), script.ticks().into()));

        let store = |name: String, bytes: &[u8]| {
            // Named by content, so that no other scenario's file is ever replaced.
            let relative = format!("data/{:016x}-{name}", xxhash_rust::xxh3::xxh3_64(bytes));
            let full = path.with_file_name(&relative);
            let made = full.parent().map_or(Ok(()), std::fs::create_dir_all);
            made.map_err(|error| Error::input(error).in_file(full.display()))?;
            atomic_file::write(&full, bytes).map(|()| Value::Text(relative))
        };
        if let Some(save) = &self.save {
            paths.retain(|path| scenario.get("save") != Some(&Value::from(*path)));
            entries.retain(|(key, _)| key != "save");
            entries.insert(1, ("save".to_owned(), store("start.save".to_owned(), save)?));
        }
        let mut aliases = Vec::new();
        for original in paths {
            if let Ok(bytes) = script.read_file(original) {
                let name = plain(original.rsplit(['/', '\\']).next().unwrap_or_default());
                aliases.push((original.to_owned(), store(name, &bytes)?));
            }
        }
        entries.extend((!aliases.is_empty()).then(|| ("files".to_owned(), Value::Table(aliases))));

        let commands = script.commands().iter().map(|(tick, order)| {
            let when = [("tick", Value::from(*tick)), ("from", order.sender.clone())];
            Value::table(when.into_iter().chain([(order.name.as_str(), order.value.clone())]))
        });
        let commands: Vec<Value> = commands.collect();
        entries.extend((!commands.is_empty()).then(|| ("at".to_owned(), Value::List(commands))));
        entries.sort_by_key(|(key, _)| key == "expect");
        let comment = self.comment.replace(char::is_control, " ");
        atomic_file::write(path, format!("# {comment}\n{}", to_toml(&entries)).as_bytes())
    }
}

/// A name from a recording must not pick where it is written.
fn plain(name: &str) -> String {
    let keep = |c: char| if c.is_alphanumeric() || matches!(c, '-' | '.') { c } else { '_' };
    name.trim_start_matches('.').chars().take(80).map(keep).collect()
}
