//! The size chooser of a differential equation: it weighs each model against the errors of the slopes.

use sr_core::internal::{Monitor, SearchResult, Settings, SizeChoice};
use sr_model::internal::{counted, norm, printable, quoted, significant};
use sr_model::{Derivative, Diagnostic, Model, Result, diagnostic};

use super::derivative::Design;
use super::residual::Residual;
use super::stop::{Gain, StopRule};

/// A residual this many times its estimated error gets a warning.
const SUSPICIOUS: f64 = 2.0;
/// Unless it is this small a share of the slopes, as a solver's tolerance would leave.
const NEGLIGIBLE: f64 = 1e-4;
/// An estimated error above this share of the slopes gets a warning too.
const BLINDING: f64 = 0.3;

/// Chooses the model of one state.
pub(super) struct SlopeChooser<'a> {
    pub(super) design: &'a Design,
    pub(super) state: usize,
    /// As they were given. The search keeps runners-up in any case.
    pub(super) settings: &'a Settings,
    pub(super) monitor: &'a Monitor,
}

impl SlopeChooser<'_> {
    /// It also traces the errors of the slopes into the standard errors of every model.
    pub(super) fn choose(&self, result: &mut SearchResult) -> Result<SizeChoice> {
        let mut warnings = Vec::new();
        let favourite = result.models[result.favourite()].level();
        let sufficient = self.first_sufficient(result, &mut warnings);
        let ranked = result.models.chunk_by(|a, b| a.level() == b.level());
        result.models =
            ranked.flat_map(|ranked| ranked.iter().take(self.settings.top)).cloned().collect();
        let level = sufficient.unwrap_or(favourite);
        let mut best = result.models.partition_point(|model| model.level() < level);
        if let Some(row) = self.settings.pick {
            (best, warnings) = (result.picked(row)?, Vec::new());
        }
        let models = result.models.iter_mut().take_while(|_| !self.monitor.is_overdue());
        let traced = models.map(|model| self.trace_errors(model)).count();
        if sufficient.is_none() || traced < result.models.len() {
            let chooser =
                if sufficient.is_none() { "the criterion chose the size, and " } else { "" };
            result.interrupt(diagnostic!(Interrupted, "the errors of the derivatives were not all traced, so {chooser}standard errors may be too small"));
        }
        // A simpler model may have taken the place of the one that was proved.
        result.conclusive &= result.models[best].is_optimal();
        let derivative = Some(self.account(&result.models[best], &mut warnings));
        Ok(SizeChoice { best, overrules: true, warnings, derivative, free_run: None })
    }

    /// The norm of the left side.
    fn slope_norm(&self) -> f64 {
        let Design { samples, scheme, .. } = self.design;
        norm(&scheme.slopes(&scheme.rule, &samples.columns[self.state].values).collect::<Vec<_>>())
    }

    /// Whether the known errors fall far short of explaining a `residual`.
    fn lacks_fit(&self, residual: &Residual<'_>) -> bool {
        let left = residual.squares().sqrt();
        left > SUSPICIOUS * residual.expected().sqrt() && left > NEGLIGIBLE * self.slope_norm()
    }

    /// Warns if no term at all does as well as the `leaders`, of which `model` is one.
    fn no_signal(
        &self,
        model: &Model,
        rule: &StopRule,
        leaders: &[Residual<'_>],
    ) -> Option<Diagnostic> {
        let mut empty = model.clone();
        (empty.terms, empty.coefficients, empty.parameters) = Default::default();
        empty.discovered.iter_mut().for_each(|law| law.complexity = 0);
        let still = Residual::new(self.design, self.state, &empty);
        let is_idle = |leader| rule.gain(&still, leader) == Gain::None;
        (leaders.iter().all(is_idle) && !self.lacks_fit(&still)).then(|| {
            let state = quoted(model.target());
            let message = format!(
                "nothing explains the derivative of {state} better than zero does: it may not move at \
                 all, so take no term of this equation for a law"
            );
            diagnostic!(NoSignal, "{message}").about(model.target())
        })
    }

    /// Says how the derivative was taken, and warns if its error does not explain the residual.
    fn account(&self, best: &Model, warnings: &mut Vec<Diagnostic>) -> Derivative {
        let Design { samples, scheme, method, window } = self.design;
        let noise = &samples.columns[self.state].noise;
        let residual = Residual::new(self.design, self.state, best);
        let (left, expected) = (residual.squares().sqrt(), residual.expected().sqrt());
        let (root_rows, slopes) = ((scheme.rows() as f64).sqrt(), self.slope_norm());
        let state = quoted(best.target());
        if self.lacks_fit(&residual) {
            let warning = diagnostic!(
                LackOfFit,
                "the residual of {state} is {} times the derivative's estimated error: its law is \
                 not in this library; try a higher --degree, --functions or --discover, unless a state or \
                 an input is lacking or the noise is not white",
                significant(left / expected, 3)
            );
            warnings.push(warning.about(best.target()));
        } else if expected > BLINDING * slopes {
            let warning = diagnostic!(
                AmbiguousTerms,
                "the derivative of {state} has an estimated error of {:.0}%, which may hide terms: \
                 the samples are too noisy or too far apart",
                100.0 * expected / slopes
            );
            warnings.push(warning.about(best.target()));
        }
        Derivative {
            method: *method,
            window: *window,
            noise: norm(noise) / (noise.len() as f64).sqrt(),
            error: expected / root_rows,
            residual: left / root_rows,
        }
    }

    /// The level of the smallest model on which no larger one makes a real gain, unless time runs out.
    fn first_sufficient(
        &self,
        result: &mut SearchResult,
        warnings: &mut Vec<Diagnostic>,
    ) -> Option<usize> {
        let (favourite, models) = (result.favourite(), &mut result.models);
        let residual = |model: &Model| {
            (!self.monitor.is_overdue()).then(|| Residual::new(self.design, self.state, model))
        };
        let same_size = |a: &Model, b: &Model| a.level() == b.level();
        let is_wanted = |ranked: &&[Model]| ranked[0].level() <= models[favourite].level();
        let wanted = models.chunk_by(same_size).take_while(is_wanted);
        let (levels, leaders): (Vec<usize>, Vec<Residual<'_>>) = wanted
            .map(|ranked| Some((ranked[0].level(), residual(&ranked[0])?)))
            .collect::<Option<_>>()?;
        let rule = StopRule { candidates: result.candidates, slopes: self.slope_norm() };
        let chosen = rule.first_sufficient(&leaders);
        let (best, level, output) = (&leaders[chosen], levels[chosen], models[0].target.clone());
        let state = quoted(&output);

        warnings.extend(self.no_signal(&models[0], &rule, &leaders));
        // Better samples decide nothing where the library lacks the law.
        let is_doubtful = |larger: &&Residual<'_>| rule.gain(best, larger) == Gain::Doubtful;
        if let Some(larger) = leaders[chosen + 1..].iter().find(is_doubtful)
            && !self.lacks_fit(best)
        {
            warnings.push(diagnostic!(
                AmbiguousTerms,
                "a model of {} fits {state} clearly better, but the derivative's error could \
                 account for that; denser or more exact samples would decide",
                larger.complexity.map_or_else(
                    || counted(larger.size, "term"),
                    |complexity| format!("complexity {complexity}")
                ),
            ));
        }
        let first = models.partition_point(|model| model.level() < level);
        let end = models.partition_point(|model| model.level() <= level);
        let ranked = &mut models[first..end];
        let loss = |model: &Model| {
            residual(model).map_or(Gain::Real, |residual| rule.gain(&residual, best))
        };
        let simplest = (1..ranked.len())
            .filter(|&at| ranked[at].complexity() < ranked[0].complexity())
            .filter(|&at| loss(&ranked[at]) == Gain::None)
            .min_by_key(|&at| ranked[at].complexity());
        if let Some(at) = simplest {
            ranked[..=at].rotate_right(1);
        }
        if let Some(rival) = ranked.get(1).filter(|rival| loss(rival) != Gain::Real) {
            let warning = diagnostic!(
                AmbiguousTerms,
                "the data do not settle the terms of {state}: within the derivative's error, \
                 {} fits as well",
                printable(&rival.to_string())
            );
            warnings.push(warning.about(output));
        }

        Some(level)
    }

    /// Gives `model` the standard errors that follow from the errors of the slopes.
    fn trace_errors(&self, model: &mut Model) {
        let residual = Residual::new(self.design, self.state, model);
        let (traced, directions) = residual.errors(model, self.settings.ridge);
        model.uncertainty.directions = model.uncertainty.directions.take().and(directions);
        let parameters = model.parameters.iter_mut().map(|parameter| &mut parameter.std_error);
        // What the data leave open stays so.
        for (error, traced) in model.std_errors.iter_mut().chain(parameters).zip(traced) {
            *error = if error.is_infinite() { *error } else { traced };
        }
    }
}
