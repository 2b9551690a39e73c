//! Which warnings a user is told, and in what words.

use sr_core::Report;
use sr_model::Diagnostic;
use sr_model::internal::printable;

/// Says once what holds for every equation, and the rest after its output's name.
pub fn of_equations(equations: &[Report]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for (position, report) in equations.iter().enumerate() {
        let output = report.best().target();
        for warning in report.diagnostics() {
            match equations.iter().all(|other| other.diagnostics().contains(warning)) {
                true if position > 0 => {}
                false if warning.subject() != output => {
                    warnings.push(warning.reworded(format!("{}: {warning}", printable(output))));
                }
                _ => warnings.push(warning.clone()),
            }
        }
    }
    warnings
}
