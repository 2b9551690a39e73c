//! What the fit of a dynamic system found.

use sr_core::Report;
use sr_core::internal::{PendingReport, SizeChoice};
use sr_model::internal::{SystemKind, counted, quoted, setting_error};
use sr_model::{Model, Result, System, Table};

/// One [`Report`] for each equation of a dynamic system.
#[derive(Clone, Debug)]
pub struct SystemReport {
    pub(crate) equations: Vec<Report>,
    pub(crate) kind: SystemKind,
    pub(crate) run: Option<String>,
}

impl SystemReport {
    /// Makes the reports of `equations` with their choices. The best system is
    /// calibrated one step ahead on the rows of `table` that were `held_out`, if any were.
    pub(crate) fn new(
        mut equations: Vec<(PendingReport, SizeChoice)>,
        kind: SystemKind,
        run: Option<String>,
        table: &Table<'_>,
        held_out: &[bool],
    ) -> Result<Self> {
        if !held_out.is_empty() {
            let best = equations
                .iter()
                .map(|(pending, choice)| pending.result.models[choice.best].clone());
            let system = System { equations: best.collect(), kind: kind.clone(), run: run.clone() };
            let calibrated = system.calibrated_on(table, |row| held_out[row], 1)?.equations;
            for ((pending, choice), model) in equations.iter_mut().zip(calibrated) {
                pending.result.models[choice.best] = model;
            }
        }
        let equations =
            equations.into_iter().map(|(pending, choice)| pending.finish(choice)).collect();
        Ok(Self { equations, kind, run })
    }

    /// The best model of every equation, together.
    pub fn best(&self) -> System {
        self.of(self.equations.iter().map(|report| report.best().clone()).collect())
    }

    /// The system of the best models with these numbers of terms, one for each of the
    /// [`equations`](Self::equations).
    pub fn system(&self, sizes: &[usize]) -> Result<System> {
        if sizes.len() != self.equations.len() {
            let equations = counted(self.equations.len(), "equation");
            return Err(setting_error("sizes", format!("got {} for {equations}", sizes.len())));
        }
        let model = |(report, &size): (&Report, &usize)| {
            report.best_of_size(size).cloned().ok_or_else(|| {
                let (target, terms) = (quoted(report.best().target()), counted(size, "term"));
                setting_error("sizes", format!("the report of {target} has no model of {terms}"))
            })
        };
        Ok(self.of(self.equations.iter().zip(sizes).map(model).collect::<Result<_>>()?))
    }

    fn of(&self, equations: Vec<Model>) -> System {
        System { equations, kind: self.kind.clone(), run: self.run.clone() }
    }

    /// One report an output.
    pub fn equations(&self) -> &[Report] {
        &self.equations
    }

    /// The report of one output.
    pub fn equation(&self, output: &str) -> Option<&Report> {
        self.equations.iter().find(|report| report.best().target() == output)
    }
}
