//! Answers that could mislead: rounded equations, laws of noise, and proofs in the wrong library.

mod digits;
mod proofs;
mod warnings;

use sr_engine::{DiagnosticCode, Report};

fn says(report: &Report, code: DiagnosticCode) -> bool {
    report.diagnostics().iter().any(|found| found.code() == code)
}
