//! What a command prints, and how it ends if it fails.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use sr_engine::ErrorKind;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

/// Standard output.
pub struct Output {
    /// Whether `--json` was given.
    pub is_json: bool,
    pub writer: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn text(&mut self, text: &str) -> Result {
        Ok(self.writer.write_all(text.as_bytes())?)
    }

    pub fn line(&mut self, line: impl Display) -> Result {
        Ok(writeln!(self.writer, "{line}")?)
    }
}

/// Writes to standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn tell(kind: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{kind}: {message}");
}

pub fn warn(warnings: impl IntoIterator<Item: Display>) {
    warnings.into_iter().for_each(|warning| tell("warning", warning));
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Engine(#[from] sr_engine::Error),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    /// The command ran, and what it found is bad.
    #[error("{0}")]
    Run(String),
}

impl Failure {
    /// Prints the message, and gives status 2 for a wrong call and 1 for all else.
    pub fn report(self) -> u8 {
        let (names_flag, is_usage) = match &self {
            // The reader has seen all that it wants, as `head` has.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Engine(error) => (error.setting().is_some(), error.kind() == ErrorKind::Usage),
            _ => (false, false),
        };
        tell("error", format!("{}{self}", if names_flag { "--" } else { "" }));
        if is_usage { 2 } else { 1 }
    }
}
