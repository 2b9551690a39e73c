//! The one error type of the engine.

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting or argument is wrong.
    Usage,
    /// A table or model cannot be used as it is.
    Data,
    /// A file could not be read or written.
    Io,
    /// A compute device is missing or failed.
    Device,
    /// The fit was cancelled before it had any model.
    Cancelled,
}

/// A failure, with a message that names its place.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", setting.map(|name| format!("{name}: ")).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    setting: Option<&'static str>,
    message: String,
}

impl Error {
    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The setting at fault, spelled as its command-line flag without the dashes.
    /// The message then begins with it.
    pub fn setting(&self) -> Option<&str> {
        self.setting
    }

    /// The same error, blamed on another `setting`.
    #[doc(hidden)]
    pub fn blaming(self, setting: &'static str) -> Self {
        Self { setting: Some(setting), ..self }
    }
}

/// An error of the given kind.
pub fn error(kind: ErrorKind, message: impl Into<String>) -> Error {
    Error { kind, setting: None, message: message.into() }
}

/// An error in a table or model.
pub fn data_error(message: impl Into<String>) -> Error {
    error(ErrorKind::Data, message)
}

/// An error in the named setting.
pub fn setting_error(setting: &'static str, message: impl Into<String>) -> Error {
    Error { kind: ErrorKind::Usage, setting: Some(setting), message: message.into() }
}
