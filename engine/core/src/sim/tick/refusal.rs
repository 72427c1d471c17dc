//! A command that is not carried out.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Why a command cannot be carried out. A handler that refuses must have changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(String);

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self(reason)
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// The event `refused`: a command could not be carried out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refused {
    /// The command's name.
    pub command: String,
    /// Why.
    pub reason: String,
}

impl Refused {
    /// For a system that undoes what `command` would have refused.
    pub fn new(command: impl Into<String>, reason: impl fmt::Display) -> Self {
        Self { command: command.into(), reason: reason.to_string() }
    }
}
