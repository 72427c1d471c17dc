//! Follows `docs/tutorial.md`: makes its edits, runs its commands and looks for what it says they print.
//!
//! A new crate would build the engine again, so `cargo` is played by the compiler, with the
//! libraries of this test. With `FARWATER_PROGRAM` set to an installed `farwater`, it is the real one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The compiler's arguments that give it the game's dependencies.
fn libraries() -> Vec<String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
        .args("test --no-run --test harness --message-format=json".split(' '));
    // Build scripts watch these, so cargo would build again for what it has set itself.
    let own = std::env::vars().map(|(name, _)| name);
    own.filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        .for_each(|name| _ = cargo.env_remove(name));
    let messages = String::from_utf8(cargo.output().unwrap().stdout).unwrap();
    let mut arguments = Vec::new();
    for message in messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let name = message["target"]["name"].as_str().unwrap_or_default();
        let file = message["filenames"][0].as_str().unwrap_or_default();
        if ["farwater", "farwater_harness", "serde"].contains(&name) && file.ends_with(".rlib") {
            arguments.extend([
                format!("--extern={name}={file}"),
                format!("-Ldependency={}", Path::new(file).parent().unwrap().display()),
            ]);
        }
    }
    arguments
}

struct Reader {
    folder: PathBuf,
    installed: Option<PathBuf>,
    libraries: Vec<String>,
    /// The source that the program was built from.
    built: String,
}

impl Reader {
    fn compiler(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.folder).env("CARGO_MANIFEST_DIR", &self.folder);
        command.env("CARGO_BIN_EXE_my-game", self.folder.join("my-game"));
        command
            .args("--edition=2024 --crate-name=my_game -Dwarnings".split(' '))
            .args(&self.libraries);
        command
    }

    fn build_program(&mut self) {
        let source = fs::read_to_string(self.folder.join("src/main.rs")).unwrap();
        if source != self.built {
            self.build(&["src/main.rs", "-o", "my-game"]);
            self.built = source;
        }
    }

    fn build(&self, arguments: &[&str]) {
        let output = self.compiler("rustc").args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn command(&mut self, words: &[&str]) -> Command {
        let (mut command, arguments) = match words {
            ["farwater", rest @ ..] => (
                Command::new(
                    self.installed.as_deref().unwrap_or(env!("CARGO_BIN_EXE_farwater").as_ref()),
                ),
                rest,
            ),
            [program, rest @ ..] if *program != "cargo" || self.installed.is_some() => {
                (Command::new(program), rest)
            }
            ["cargo", "clippy"] => {
                (self.compiler("clippy-driver"), &["src/main.rs", "--emit=metadata"][..])
            }
            ["cargo", "test"] => {
                self.build_program();
                self.build(&["src/main.rs", "--test", "-o", "unit-tests"]);
                self.build(&["tests/check.rs", "--test", "-o", "check-tests"]);
                (Command::new("sh"), &["-c", "./unit-tests && ./check-tests"][..])
            }
            ["cargo", "run", "--", rest @ ..] => {
                self.build_program();
                (Command::new(self.folder.join("my-game")), rest)
            }
            _ => panic!("{words:?}"),
        };
        command.args(arguments).current_dir(&self.folder).env("INSTA_WORKSPACE_ROOT", &self.folder);
        command
    }

    /// A command, and then lines that it must print.
    fn run(&mut self, step: &str) {
        let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
        let words = Vec::from_iter(line.trim_end_matches("# fails").split_whitespace());
        if let ["cd", folder] = words[..] {
            return self.folder.push(folder);
        }
        let output = self.command(&words).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), !line.ends_with("# fails"), "{line}\n{text}");
        expected.lines().fold(&text[..], |rest, wanted| {
            rest.split_once(wanted).unwrap_or_else(|| panic!("{line}: no {wanted:?} in\n{text}")).1
        });
    }

    fn patch(&self, hunk: &str) {
        let side = |other: char| {
            String::from_iter(
                hunk.lines()
                    .filter(|line| !line.starts_with(other))
                    .map(|line| format!("{}\n", &line[1..])),
            )
        };
        let path = self.folder.join("src/main.rs");
        let old = side('+');
        let source = fs::read_to_string(&path).unwrap();
        assert_eq!(source.matches(&old).count(), 1, "{old}");
        fs::write(path, source.replace(&old, &side('-'))).unwrap();
    }
}

#[test]
fn the_tutorial_works_as_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let installed = std::env::var_os("FARWATER_PROGRAM").map(PathBuf::from);
    let libraries = if installed.is_some() { Vec::new() } else { libraries() };
    let mut reader =
        Reader { folder: folder.path().to_owned(), installed, libraries, built: String::new() };
    for block in include_str!("../../../docs/tutorial.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("console", steps) => {
                format!("\n{steps}").split("\n$ ").skip(1).for_each(|step| reader.run(step))
            }
            ("diff", hunks) => hunks.split("@@\n").for_each(|hunk| reader.patch(hunk)),
            ("toml", text) => {
                fs::write(reader.folder.join(&text.lines().next().unwrap()[2..]), text).unwrap()
            }
            (other, _) => panic!("a block of {other}"),
        }
    }

    reader.run("cargo run -- schema\n\"siphon\": {\n\"from\": {\n\"fuel\": {\n\"integer\"");
    reader.run("cargo run -- completions bash\nshrink\n my-game");
    reader.patch("+    _ = (std::time::Instant::now(), std::collections::HashSet::<u8>::new(), 1_f32.sin());\n     game.add(farwater::standard);");
    reader.run("cargo clippy # fails\nInstant\nHashSet\nf32::sin");
    reader.run("farwater new . # fails\nnot an empty folder");
    reader.run("farwater new 2fast # fails\nstarts with a letter");
    reader.run("farwater new other --source . # fails\nsource is not here");
}
