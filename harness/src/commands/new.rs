//! `new`.

use std::fs;
use std::path::{Path, PathBuf};

use farwater::Error;
use farwater::format::Value;
use serde_json::json;

use super::{Context, Exit};
use crate::cli;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Farwater's crates, each with its folder in the repository.
const CRATES: [(&str, &str); 8] = [
    ("farwater", "engine"),
    ("farwater-core", "engine/core"),
    ("farwater-terrain", "engine/terrain"),
    ("farwater-sailing", "engine/sailing"),
    ("farwater-physics", "engine/physics"),
    ("farwater-server", "server"),
    ("farwater-harness", "harness"),
    ("farwater-bevy", "bevy"),
];

/// The files of every game, each with its text.
const COMMON_FILES: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("../../template/Cargo.toml.in")),
    (".gitignore", include_str!("../../template/gitignore")),
    ("clippy.toml", include_str!("../../template/clippy.toml")),
    ("tests/check.rs", include_str!("../../template/tests/check.rs.in")),
];

/// What sets one kind of game apart.
struct Template {
    files: &'static [(&'static str, &'static str)],
    /// Further lines for `[dependencies]` and `[features]` in `Cargo.toml`.
    dependencies: &'static str,
    features: &'static str,
    /// The folder of the workspace that has a lock file with all of its dependencies.
    workspace: &'static str,
    first_command: &'static str,
}

const HEADLESS: Template = Template {
    files: &[
        ("README.md", include_str!("../../template/README.md")),
        ("src/main.rs", include_str!("../../template/src/main.rs")),
        ("scenarios/refuel.toml", include_str!("../../template/scenarios/refuel.toml")),
        ("snapshots/refuel.snap", include_str!("../../template/snapshots/refuel.snap")),
    ],
    dependencies: "",
    features: "",
    workspace: "",
    first_command: "cargo test",
};

const WINDOWED: Template = Template {
    files: &[
        ("README.md", include_str!("../../template/bevy/README.md")),
        ("src/main.rs", include_str!("../../template/bevy/main.rs")),
        ("src/window.rs", include_str!("../../template/bevy/window.rs")),
        ("scenarios/field.toml", include_str!("../../template/bevy/scenarios/field.toml")),
        ("snapshots/field.snap", include_str!("../../template/bevy/snapshots/field.snap")),
    ],
    dependencies: include_str!("../../template/bevy/dependencies.toml.in"),
    features: include_str!("../../template/bevy/features.toml.in"),
    workspace: "bevy",
    first_command: "cargo run --ignore-rust-version",
};

/// Where a new game gets Farwater's crates from.
enum Source {
    Registry,
    Git {
        url: String,
        revision: Option<String>,
    },
    /// The repository, or a folder of unpacked crates.
    Folder(PathBuf),
}

impl Source {
    /// The source that this program was built from. `cargo install` records it in `.crates.toml`, one folder
    /// above the program's.
    fn own() -> Self {
        let notes = std::env::current_exe().ok().and_then(|program| {
            fs::read_to_string(program.parent()?.with_file_name(".crates.toml")).ok()
        });
        let start = format!("\"farwater-harness {VERSION} (");
        let noted = notes
            .iter()
            .flat_map(|notes| notes.lines())
            .find_map(|line| Some(line.strip_prefix(&start)?.split_once(")\"")?.0));
        match noted.and_then(|source| source.split_once('+')) {
            Some(("git", place)) if let Some((url, revision)) = place.rsplit_once('#') => {
                Self::Git {
                    url: url.split('?').next().unwrap_or(url).to_owned(),
                    revision: Some(revision.to_owned()),
                }
            }
            Some(("registry" | "sparse", _)) => Self::Registry,
            _ => Self::Folder(Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")),
        }
    }

    fn named(text: &str) -> Self {
        match text.contains("://") {
            true => Self::Git { url: text.to_owned(), revision: None },
            false => Self::Folder(std::path::absolute(text).unwrap_or_else(|_| text.into())),
        }
    }

    /// The value of one crate under `[patch.crates-io]`.
    fn place_of(&self, (name, folder): (&str, &str)) -> Result<Option<Value>, Error> {
        Ok(match self {
            Self::Registry => None,
            Self::Git { url, revision } => {
                let revision = revision.as_deref().map_or(Value::Null, Value::from);
                Some(Value::table([("git", url.as_str().into()), ("rev", revision)]))
            }
            Self::Folder(root) => {
                let mut places =
                    [root.join(folder), root.join(format!("{name}-{VERSION}"))].into_iter();
                let found = places.find(|place| place.join("Cargo.toml").is_file());
                let missing = || {
                    Error::input(
                        "Farwater's source is not here; give its folder or git URL with `--source`",
                    )
                };
                let path = found
                    .as_deref()
                    .and_then(Path::to_str)
                    .ok_or_else(|| missing().in_file(root.display()))?;
                Some(Value::table([("path", path.into())]))
            }
        })
    }

    /// The `Cargo.lock` with the versions that Farwater was tested with, if it can be found.
    fn lock(&self, workspace: &str) -> Option<String> {
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        let root =
            if let Self::Folder(root) = self { root.clone() } else { built_in.with_file_name("") };
        [root.join(workspace), built_in.to_owned()]
            .iter()
            .find_map(|folder| fs::read_to_string(folder.join("Cargo.lock")).ok())
    }
}

fn name_of(folder: &Path) -> Result<String, Error> {
    const TAKEN: [&str; 9] =
        ["bevy", "serde", "test", "std", "core", "build", "deps", "examples", "incremental"];
    let name = std::path::absolute(folder)
        .ok()
        .and_then(|path| Some(path.file_name()?.to_str()?.to_owned()))
        .unwrap_or_default();
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || sign == '-' || sign == '_';
    if !name.starts_with(|sign: char| sign.is_ascii_alphabetic())
        || !name.chars().all(is_plain)
        || name.len() > 64
    {
        return Err(Error::input(
            "a game's name starts with a letter, and has up to 64 letters, digits, `-` and `_`",
        ));
    } else if TAKEN.contains(&&*name)
        || CRATES.iter().any(|(ours, _)| *ours == name.replace('_', "-"))
    {
        return Err(Error::input("that name is taken in every game; pick another"));
    }
    Ok(name)
}

pub(super) fn new(
    cli::New { folder, source, bevy }: &cli::New,
    context: &mut Context,
) -> Result<Exit, Error> {
    let name = name_of(folder).map_err(|error| error.in_file(folder.display()))?;
    if fs::read_dir(folder).map_or(folder.exists(), |mut entries| entries.next().is_some()) {
        return Err(Error::input("it is there already, and is not an empty folder")
            .in_file(folder.display()));
    }
    let source = source.as_deref().map_or_else(Source::own, Source::named);
    let template = if *bevy { WINDOWED } else { HEADLESS };
    let mut patches = String::new();
    for one in CRATES.into_iter().filter(|(name, _)| *bevy || *name != "farwater-bevy") {
        if let Some(place) = source.place_of(one)? {
            patches += &format!("{} = {place}\n", one.0);
        }
    }
    let heading = if patches.is_empty() {
        ""
    } else {
        "\n# Farwater's crates are not on crates.io.\n[patch.crates-io]\n"
    };
    let fill = |text: &str| {
        text.replace("{dependencies}", template.dependencies)
            .replace("{features}", template.features)
            .replace("{version}", VERSION)
            .replace("{name}", &name)
            .replace("{patches}", &format!("{heading}{patches}"))
    };
    let files = COMMON_FILES
        .iter()
        .chain(template.files)
        .map(|(path, text)| (*path, fill(text)))
        .chain(source.lock(template.workspace).map(|lock| ("Cargo.lock", lock)));
    for (path, text) in files.map(|(path, text)| (folder.join(path), text)) {
        let written =
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, text));
        written.map_err(|error| crate::atomic_file::cannot_write(&path, error))?;
    }
    let folder = folder.display().to_string();
    context.console.result(
        format!("made {folder}; run `{}` there", template.first_command),
        json!({"type": "new", "folder": folder}),
    );
    Ok(Exit::Success)
}
