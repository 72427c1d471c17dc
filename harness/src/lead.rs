//! Where to look next after a failed expectation or snapshot.

use std::borrow::Cow;
use std::path::Path;

use farwater::replay::Scenario;

/// How many ticks a suggested page has before and after the one that failed.
const TICKS_AROUND: u64 = 500;

/// The tick and the value at which a run first went wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lead {
    pub(crate) tick: u64,
    /// `None` for the world.
    pub(crate) entity: Option<String>,
    /// The path for `why`, if that can explain the value.
    pub(crate) field: Option<String>,
    /// What the failure's own message does not say.
    pub(crate) remark: Option<String>,
}

/// How this program was started, as a shell would run it again.
pub(crate) fn own_program() -> String {
    quoted(&std::env::args_os().next().unwrap_or_default().display().to_string()).into_owned()
}

fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

/// A flag with its value. A value that looks like a flag must be joined to its own.
fn flag(name: &str, value: &str) -> String {
    format!(" --{name}{}{}", if value.starts_with('-') { '=' } else { ' ' }, quoted(value))
}

impl Lead {
    /// Its remark and its commands, each on a new line. `program` runs the game, and `file` is the scenario's.
    pub(crate) fn lines(&self, program: &str, file: &Path, scenario: &Scenario) -> String {
        let Self { tick, entity, field, remark } = self;
        let path = file.display().to_string();
        let overrides =
            String::from_iter(scenario.overrides().map(|assignment| flag("set", assignment)));
        let entity = entity.as_ref().map(|name| flag("entity", name)).unwrap_or_default();
        let command = |name: &str| format!("{program} {name} {}{overrides}{entity}", quoted(&path));
        let why = field
            .as_ref()
            .map(|field| format!("{}{} --tick {tick}", command("why"), flag("field", field)));
        let stretch = match tick.checked_sub(TICKS_AROUND) {
            Some(from) => format!(" --from {from} --to {}", tick + TICKS_AROUND),
            None => String::new(),
        };
        let page = format!("{}.html", file.file_stem().unwrap_or_default().display());
        let view = format!("{} --tick {tick}{stretch} -o {}", command("view"), quoted(&page));
        remark.iter().chain(&why).chain([&view]).map(|line| format!("\n  {line}")).collect()
    }
}
