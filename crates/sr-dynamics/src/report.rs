//! What the fit of a dynamic system found.

use sr_core::Report;
use sr_core::internal::{Monitor, PendingReport, SizeChoice};
use sr_model::internal::{Difference, SystemKind, Term, Variable, counted, quoted, setting_error};
use sr_model::{Model, Result, System, Table, diagnostic};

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

/// The system of the `searched` equations.
fn assembled(searched: Vec<Model>, kind: &SystemKind, run: &Option<String>) -> System {
    let mut kind = kind.clone();
    let equations = match &mut kind {
        SystemKind::Differential(ode) => ode.with_kinematics(searched),
        SystemKind::Difference(Difference { max_lag, .. }) => {
            let read = searched.iter().flat_map(|model| &model.terms).flat_map(Term::variables);
            *max_lag = read.map(Variable::lag).fold(*max_lag, usize::max);
            searched
        }
    };
    System { equations, kind, run: run.clone() }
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
        assembled(models.collect(), &self.kind, &self.run)
    }

    /// Runs the chosen system on `table`. It is calibrated one step ahead on the rows that were `held_out`, if any were.
    pub(crate) fn finish(
        mut self,
        table: &Table<'_>,
        held_out: &[bool],
        monitor: &Monitor,
    ) -> Result<SystemReport> {
        let system = self.system(&self.chosen());
        let kinematic = system.equations.len() - self.equations.len();
        let completed = (!monitor.is_stopped()).then(|| system.completed(table).ok()).flatten();
        let table = completed.as_deref().unwrap_or(table);
        let run = (!monitor.is_stopped()).then(|| system.simulate(table));
        let (figures, warning) = match &run {
            Some(Ok(run)) => system.judge_run(table, run),
            Some(Err(cause)) => (
                Vec::new(),
                Some(diagnostic!(NotScored, "the model was not run on its own record: {cause}")),
            ),
            None => (
                Vec::new(),
                Some(diagnostic!(
                    Interrupted,
                    "the model was not run on its own record, so it may be unstable"
                )),
            ),
        };
        let digits =
            system.digits_to_run(table, run.and_then(Result::ok).as_ref(), || monitor.is_stopped());
        for (place, (pending, choice)) in (kinematic..).zip(&mut self.equations) {
            pending.result.models[choice.best].keep_digits(digits[place]);
            choice.free_run = figures.get(place).copied().flatten();
            choice.warnings.extend(warning.clone());
            pending.seconds += monitor.lap();
        }
        if !held_out.is_empty() {
            let system =
                self.system(&self.chosen()).calibrated_on(table, |row| held_out[row], 1)?;
            for ((pending, choice), model) in
                self.equations.iter_mut().zip(system.equations.into_iter().skip(kinematic))
            {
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
        assembled(equations, &self.kind, &self.run)
    }

    /// The same, whose systems seek no column of recordings.
    #[doc(hidden)]
    #[must_use]
    pub fn without_run(self) -> Self {
        Self { run: None, ..self }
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
