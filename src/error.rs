//! The one error type: a message for the user, and whose fault it is.

use std::fmt;
use std::path::Path;

/// What went wrong, where, and what to do about it.
#[derive(Debug)]
pub struct Error {
    bad_input: bool,
    message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self { bad_input: true, message: message.into() }
    }

    pub(crate) fn failure(message: impl Into<String>) -> Self {
        Self { bad_input: false, message: message.into() }
    }

    /// Puts the place in front of the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    pub(crate) fn unreadable(path: &Path, cause: &std::io::Error) -> Self {
        Self::input(format!("cannot read the file: {cause}\n  help: check the path"))
            .at(path.display())
    }

    pub(crate) fn unwritable(cause: impl fmt::Display) -> Self {
        Self::failure(format!(
            "cannot write: {cause}\n  help: check the folder's permissions and free space, or choose another with -o"
        ))
    }

    /// Whether a scene, a flag or an input file is at fault, rather than the run.
    pub fn is_bad_input(&self) -> bool {
        self.bad_input
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
