//! A temporary folder in which tests run the program.

use std::process::Command;

use tempfile::TempDir;

pub(crate) struct Place(pub(crate) TempDir);

impl Place {
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_farwater"));
        command.current_dir(&self.0).args(arguments.split(' '));
        command
    }

    /// Its standard output and then its errors.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &str, code: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{arguments}\n{text}");
        text
    }
}
