//! The engine's one error type.

use std::fmt;

/// Whether an [`Error`] is the fault of the input or of the game's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A scenario, file, value or registration is wrong.
    Input,
    /// The game's code failed: a system panicked or returned an error, or an invariant broke.
    Failure,
}

/// One step on the way from the top of a document to a value in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PathStep {
    Key(String),
    Index(usize),
}

/// A mismatch between a value and its type that `format::mend` can repair. A decoding error carries it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    /// A struct lacks this field.
    Missing(&'static str),
    /// A struct has this field twice.
    Duplicate(&'static str),
    /// The value has a field under an alias, and the type's default has it under its own name.
    Alias { alias: String, field: &'static str },
    /// The placeholder with this text, which `mend` put in for a new field, needs this kind of value.
    Hole(String, Zero),
}

/// The kind of zero value (0, `false`, an empty list and so on) that fills a field that stored data
/// lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Zero {
    Number,
    Bool,
    Text,
    Char,
    Id,
    None,
    List,
    Table,
    Vector,
    Rotation,
    Tuple(usize),
    Variant(&'static str),
    /// The type accepts any kind of value at first and checks it later, so `mend` has to guess.
    Unknown,
}

/// An error with its cause and, where they are known, its file, line and key.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

/// The contents of an [`Error`], boxed to keep every `Result` small.
#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    path: Vec<PathStep>,
    file: Option<String>,
    line: Option<u64>,
    column: Option<u64>,
    /// Whether decoding stopped at an omitted value. A pattern (a partial value) may omit fields.
    incomplete: bool,
    gap: Option<Gap>,
}

impl Error {
    /// An error in what the user supplied.
    pub fn input(message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            kind: ErrorKind::Input,
            message: message.to_string(),
            path: Vec::new(),
            file: None,
            line: None,
            column: None,
            incomplete: false,
            gap: None,
        }))
    }

    /// A failure of the game's code.
    pub fn failure(message: impl fmt::Display) -> Self {
        let mut error = Self::input(message);
        error.0.kind = ErrorKind::Failure;
        error
    }

    /// Says that a file could not be used, as in `cannot read it: there is no such file`.
    /// `action` is such as `"read it"`.
    pub fn io(action: &str, error: &std::io::Error) -> Self {
        let cause = match error.kind() {
            _ if error.raw_os_error().is_none() && error.get_ref().is_some() => error.to_string(),
            std::io::ErrorKind::NotFound => "there is no such file or folder".to_owned(),
            std::io::ErrorKind::AlreadyExists => "it is there already".to_owned(),
            // The system's own words, without their number.
            _ => error.to_string().split(" (os error").next().unwrap_or_default().to_lowercase(),
        };
        Self::input(format_args!("cannot {action}: {cause}"))
    }

    /// Says that `name` is not a known `what`, and suggests the closest of `known`.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 16;
        let name = shorten(name);
        let mut known: Vec<&str> = known.into_iter().collect();
        known.sort_unstable();
        known.dedup();
        let lowercase = name.to_lowercase();
        let closest = known
            .iter()
            .map(|other| (strsim::osa_distance(&lowercase, &other.to_lowercase()), other))
            .min()
            .filter(|(edits, _)| *edits <= name.chars().count().div_ceil(3));
        let hint = match closest {
            Some((_, other)) => format!("; did you mean {other:?}?"),
            None if known.is_empty() || known.len() > MOST_LISTED => String::new(),
            None => format!("; expected one of: {}", known.join(", ")),
        };
        Self::input(format_args!("unknown {what} {name:?}{hint}"))
    }

    pub(crate) fn incomplete(message: impl fmt::Display) -> Self {
        let mut error = Self::input(message);
        error.0.incomplete = true;
        error
    }

    /// Fails with `cause`, [under](Self::under) `key`, unless the condition `holds`.
    pub fn require(holds: bool, key: &str, cause: impl FnOnce() -> String) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::input(cause()).under(key)) }
    }

    pub(crate) fn with_gap(mut self, gap: Gap) -> Self {
        self.0.gap = Some(gap);
        self
    }

    pub(crate) fn gap(&self) -> Option<&Gap> {
        self.0.gap.as_ref()
    }

    /// Appends advice on how to fix the error to its message.
    pub(crate) fn advising(mut self, advice: &str) -> Self {
        self.0.message = format!("{}; {advice}", self.0.message);
        self
    }

    /// Places the error under `key` of the table that holds it.
    #[must_use]
    pub fn under(self, key: &str) -> Self {
        self.behind(PathStep::Key(key.to_owned()))
    }

    /// Places the error at `index` of the list that holds it.
    #[must_use]
    pub fn at_index(self, index: usize) -> Self {
        self.behind(PathStep::Index(index))
    }

    fn behind(mut self, step: PathStep) -> Self {
        // Once the error names a file, further keys belong to another file and would mislead.
        if self.0.file.is_none() {
            self.0.path.insert(0, step);
        }
        self
    }

    /// Names the file, unless the error already has one.
    #[must_use]
    pub fn in_file(mut self, file: impl fmt::Display) -> Self {
        self.0.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Says where in its file the fault is. Both count from 1.
    #[must_use]
    pub fn at(mut self, line: Option<u64>, column: Option<u64>) -> Self {
        self.0.line = line;
        self.0.column = column;
        self
    }

    /// Whether the input or the game's code is at fault.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The file that holds the mistake.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// The line of the mistake, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The column of the mistake, from 1.
    pub fn column(&self) -> Option<u64> {
        self.0.column
    }

    pub(crate) fn path(&self) -> &[PathStep] {
        &self.0.path
    }

    pub(crate) fn is_incomplete(&self) -> bool {
        self.0.incomplete
    }
}

/// Cuts a user's text to a length that a message can quote.
pub fn shorten(text: &str) -> String {
    const MOST_CHARACTERS: usize = 80;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = self.file() {
            f.write_str(file)?;
            for number in [self.line(), self.column()].into_iter().flatten() {
                write!(f, ":{number}")?;
            }
            f.write_str(": ")?;
        }
        // A line number says more than an index does.
        let shown = |step: &&PathStep| self.line().is_none() || matches!(step, PathStep::Key(_));
        let mut any = false;
        for step in self.path().iter().filter(shown) {
            match step {
                PathStep::Key(key) if any => write!(f, ".{}", shorten(key).escape_debug())?,
                PathStep::Key(key) => write!(f, "{}", shorten(key).escape_debug())?,
                PathStep::Index(index) => write!(f, "[{index}]")?,
            }
            any = true;
        }
        write!(f, "{}{}", if any { ": " } else { "" }, self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

pub(crate) fn not_negative<T: Default + PartialOrd>(value: T, key: &str) -> Result<(), Error> {
    Error::require(value >= T::default(), key, || "this cannot be negative".to_owned())
}
