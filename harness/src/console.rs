//! Results on stdout, as text or JSON Lines; everything else on stderr.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use farwater::Error;
use farwater::format::Value;
use farwater::replay::Scenario;
use farwater::sim::Notice;
use serde_json::json;

use crate::lead::Lead;

/// The longest source line that is worth quoting.
const MAX_QUOTED: usize = 160;

/// All of a command's printing: results on stdout, and notes, errors and progress on stderr.
pub(crate) struct Console {
    json: bool,
    out: BufWriter<Stdout>,
    write_error: Option<io::Error>,
    shows_progress: bool,
}

/// Escapes control characters, so that users' text cannot send commands to the terminal.
pub(crate) fn printable(text: impl Display) -> String {
    let text = text.to_string();
    let mut safe = String::new();
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Hides the database URLs of the command line in `text`. A URL may hold a password, and may have been given
/// in place of any file.
pub(crate) fn without_urls(text: impl Display) -> String {
    let arguments = std::env::args_os().map(|argument| argument.display().to_string());
    arguments.fold(text.to_string(), |text, argument| {
        let start = argument.find("postgres://").or(argument.find("postgresql://"));
        start.map_or(text.clone(), |start| text.replace(&argument[start..], "postgres://…"))
    })
}

/// The error, and under it the line of `scenario` that it points at.
pub(crate) fn quoted(error: &Error, scenario: Option<&Scenario>) -> String {
    let source = || {
        let scenario = scenario.filter(|scenario| error.file() == Some(scenario.file()))?;
        let number = error.line()?;
        let line = scenario.text().lines().nth((number as usize).checked_sub(1)?)?;
        (line.len() <= MAX_QUOTED).then(|| format!("\n{number:>5} | {line}"))
    };
    format!("{error}{}", source().unwrap_or_default())
}

impl Console {
    pub(crate) fn new(json: bool) -> Self {
        Self { json, out: BufWriter::new(io::stdout()), write_error: None, shows_progress: false }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// Whether stdout has stopped taking output.
    pub(crate) fn is_closed(&self) -> bool {
        self.write_error.is_some()
    }

    fn line(&mut self, line: impl Display) {
        self.clear_progress();
        if self.write_error.is_none() {
            self.write_error = writeln!(self.out, "{line}").err();
        }
    }

    /// Prints a result in whichever form was asked for.
    pub(crate) fn result(&mut self, text: impl Display, json: serde_json::Value) {
        if self.json { self.line(json) } else { self.line(printable(text)) }
    }

    pub(crate) fn flush(&mut self) {
        if self.write_error.is_none() {
            self.write_error = self.out.flush().err();
        }
    }

    /// Flushes stdout. Fails if results were lost, unless the reader closed the pipe, as `head` does.
    pub(crate) fn close(&mut self) -> Result<(), Error> {
        self.clear_progress();
        self.flush();
        match &self.write_error {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::input(format_args!("cannot write the output: {error}")))
            }
            _ => Ok(()),
        }
    }

    fn print_to_stderr(&mut self, label: &str, text: impl Display) {
        self.clear_progress();
        self.flush();
        // There is nowhere left to report a failure of stderr.
        _ = writeln!(io::stderr(), "{label}: {}", printable(without_urls(text)));
    }

    pub(crate) fn note(&mut self, text: impl Display) {
        self.print_to_stderr("note", text);
    }

    pub(crate) fn warn(&mut self, text: impl Display) {
        self.print_to_stderr("warning", text);
    }

    pub(crate) fn notice(&mut self, notice: &Notice) {
        match notice {
            Notice::Warning(text) => self.warn(text),
            Notice::Note(text) => self.note(text),
            other => self.note(format_args!("{other:?}")),
        }
    }

    pub(crate) fn error(&mut self, error: &Error, scenario: Option<&Scenario>) {
        self.error_with_lead(error, scenario, None);
    }

    /// Prints an error, and then where to look next. The text of that is empty or starts with a line break.
    pub(crate) fn error_with_lead(
        &mut self,
        error: &Error,
        scenario: Option<&Scenario>,
        lead: Option<(&Lead, &str)>,
    ) {
        if self.json {
            let mut line = json!({
                "type": "error",
                "message": without_urls(error),
                "file": error.file().map(without_urls),
                "line": error.line(),
                "column": error.column(),
            });
            if let Some((Lead { tick, entity, field, remark }, _)) = lead {
                line["lead"] =
                    json!({"tick": tick, "entity": entity, "field": field, "remark": remark});
            }
            self.line(line);
        }
        let hint = lead.map_or("", |(_, text)| text);
        self.print_to_stderr("error", quoted(error, scenario) + hint);
    }

    /// Shows a line of progress. On a terminal, each line replaces the one before.
    pub(crate) fn progress(&mut self, text: impl Display) {
        self.flush();
        self.shows_progress = io::stderr().is_terminal();
        _ = if self.shows_progress {
            write!(io::stderr(), "\r\x1b[K{text}")
        } else {
            writeln!(io::stderr(), "{text}")
        };
    }

    fn clear_progress(&mut self) {
        if std::mem::take(&mut self.shows_progress) {
            _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

/// Converts a value to JSON. An integer of over 64 bits, such as a far chunk's coordinate, becomes a string.
pub(crate) fn to_json(value: &Value) -> serde_json::Value {
    serde_json::to_value(value).unwrap_or_else(|_| match value {
        Value::List(items) | Value::Position(items) => items.iter().map(to_json).collect(),
        Value::Table(fields) => fields.iter().map(|(key, field)| (key, to_json(field))).collect(),
        Value::Map(entries) => {
            let text = |key: &Value| key.decode().unwrap_or_else(|_| key.to_string());
            entries.iter().map(|(key, entry)| (text(key), to_json(entry))).collect()
        }
        other => other.to_string().into(),
    })
}
