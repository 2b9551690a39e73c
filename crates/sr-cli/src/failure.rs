//! How a failed command ends.

use std::io;
use std::process::ExitCode;

use sr_engine::ErrorKind;

pub enum Failure {
    Engine(sr_engine::Error),
    Output(io::Error),
    /// The command ran, and what it found is bad.
    Run(String),
}

impl From<sr_engine::Error> for Failure {
    fn from(error: sr_engine::Error) -> Self {
        Self::Engine(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl Failure {
    /// Prints the message, and gives status 2 for a wrong call and 1 for all else.
    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            // The reader has seen all that it wants, as `head` has.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Output(error) => (format!("cannot write the output: {error}"), 1),
            Self::Run(message) => (message, 1),
            Self::Engine(error) => {
                let dashes = if error.setting().is_some() { "--" } else { "" };
                (format!("{dashes}{error}"), if error.kind() == ErrorKind::Usage { 2 } else { 1 })
            }
        };
        crate::tell("error", message);
        ExitCode::from(status)
    }
}
