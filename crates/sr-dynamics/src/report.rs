//! What the fit of a dynamic system found.

use sr_core::Report;
use sr_core::internal::{Monitor, PendingReport, SizeChoice};
use sr_model::internal::{SystemKind, counted, quoted, setting_error};
use sr_model::{Model, Result, System, Table};

/// One [`Report`] for each equation of a dynamic system.
#[derive(Clone, Debug)]
pub struct SystemReport {
    pub(crate) equations: Vec<Report>,
    pub(crate) kind: SystemKind,
    pub(crate) run: Option<String>,
}

/// The same before the choices of sizes are final.
pub(crate) struct PendingSystem {
    pub(crate) equations: Vec<(PendingReport, SizeChoice)>,
    pub(crate) kind: SystemKind,
    pub(crate) run: Option<String>,
}

impl PendingSystem {
    /// The place of each equation's chosen model.
    pub(crate) fn chosen(&self) -> Vec<usize> {
        self.equations.iter().map(|(_, choice)| choice.best).collect()
    }

    /// The system of the models at `places`.
    pub(crate) fn system(&self, places: &[usize]) -> System {
        let pairs = self.equations.iter().zip(places);
        let models = pairs.map(|((pending, _), &at)| pending.result.models[at].clone());
        System { equations: models.collect(), kind: self.kind.clone(), run: self.run.clone() }
    }

    /// The chosen system is calibrated one step ahead on the rows that were `held_out`, if any were.
    pub(crate) fn finish(
        mut self,
        table: &Table<'_>,
        held_out: &[bool],
        monitor: &Monitor,
    ) -> Result<SystemReport> {
        let digits = self.system(&self.chosen()).digits_to_run(table, || monitor.is_stopped());
        for ((pending, choice), digits) in self.equations.iter_mut().zip(digits) {
            pending.result.models[choice.best].keep_digits(digits);
            pending.seconds += monitor.lap();
        }
        if !held_out.is_empty() {
            let system =
                self.system(&self.chosen()).calibrated_on(table, |row| held_out[row], 1)?;
            for ((pending, choice), model) in self.equations.iter_mut().zip(system.equations) {
                pending.result.models[choice.best] = model;
            }
        }
        let reports = self.equations.into_iter().map(|(pending, choice)| pending.finish(choice));
        Ok(SystemReport { equations: reports.collect(), kind: self.kind, run: self.run })
    }
}

impl SystemReport {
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
