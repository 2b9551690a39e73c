//! The slopes of one state as the evidence for its equation.

use sr_model::diagnostic;
use sr_model::internal::{Term, Variable, counted, norm, printable, quoted, range_of, significant};
use sr_model::{Derivative, Model};

use super::derivative::Design;
use super::residual::Residual;
use super::rows::{Evaluator, SchemeRows};
use super::scheme::Window;
use super::stop::{Gain, StopRule};
use crate::data::RowBlocks;
use crate::estimate::Evidence;
use crate::monitor::Monitor;
use crate::raw::{Mixing, RawColumns};
use crate::report::Report;

/// A residual this many times its estimated error gets a warning.
const SUSPICIOUS: f64 = 2.0;
/// Unless it is this small a share of the slopes, as a solver's tolerance would leave.
const NEGLIGIBLE: f64 = 1e-4;
/// An estimated error above this share of the slopes gets a warning too.
const BLINDING: f64 = 0.3;

/// The slopes of one state, with what is known of their errors.
pub(super) struct Slopes<'a> {
    pub(super) design: &'a Design,
    pub(super) state: usize,
    pub(super) ridge: f64,
    /// The models of each size that were asked for. The search keeps runners-up in any case.
    pub(super) top: usize,
    pub(super) candidates: usize,
    pub(super) monitor: &'a Monitor,
}

impl Slopes<'_> {
    fn norm(&self) -> f64 {
        let Design { samples, scheme, .. } = self.design;
        let values = &samples.columns[self.state].values;
        norm(&scheme.spans.iter().map(|span| span.slope(&scheme.rule, values)).collect::<Vec<_>>())
    }

    /// Says how the derivative was taken, and warns if its error does not explain the residual.
    pub(super) fn account(&self, report: &mut Report) {
        let Design { noise, scheme, method, window, .. } = self.design;
        let residual = Residual::new(self.design, self.state, report.best());
        let (left, expected) = (residual.squares().sqrt(), residual.expected().sqrt());
        let (root_rows, slopes) = ((scheme.rows() as f64).sqrt(), self.norm());
        let output = report.best().target().to_owned();
        let state = quoted(&output);
        if left > SUSPICIOUS * expected && left > NEGLIGIBLE * slopes {
            report.warnings.push(
                diagnostic!(
                    LackOfFit,
                    "the residual of {state} is {} times the derivative's estimated error: the \
                 equation may lack a term, state or input, or the noise may not be white",
                    significant(left / expected, 3)
                )
                .about(&output),
            );
        } else if expected > BLINDING * slopes {
            report.warnings.push(diagnostic!(AmbiguousTerms, "the derivative of {state} has an estimated error of {:.0}%, which may hide terms: \
                 the samples are too noisy or too far apart",
                100.0 * expected / slopes
            ).about(&output));
        }
        // A simpler model may have taken the place of the one that was proved.
        report.conclusive &= report.best().is_optimal();
        report.derivative = Some(Derivative {
            method: *method,
            window: *window,
            noise: norm(&noise[self.state]) / (noise[self.state].len() as f64).sqrt(),
            error: expected / root_rows,
            residual: left / root_rows,
        });
    }
}

impl Evidence for Slopes<'_> {
    fn rows(&self, terms: &[Term], scales: Vec<f64>) -> Box<dyn RowBlocks + '_> {
        let Design { samples, scheme, .. } = self.design;
        Box::new(SchemeRows::new(samples, scheme, terms, self.state..self.state + 1, scales))
    }

    fn raw(&self, variables: Vec<Variable>) -> RawColumns {
        let Design { samples, scheme, .. } = self.design;
        let signal =
            |own: &Variable| samples.columns.iter().find(|signal| signal.name == own.column());
        let values =
            variables.iter().filter_map(signal).map(|signal| signal.values.clone()).collect();
        let window =
            |span: &Window| (span.samples.start, scheme.rule.mean[span.weights.clone()].to_vec());
        let mixing = Mixing::Windows(scheme.spans.iter().map(window).collect());
        RawColumns { variables, values, rows: scheme.rows(), mixing }
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        let signal = self.design.samples.columns.iter().find(|own| own.name == column)?;
        Some(range_of(&signal.values))
    }

    fn table_row(&self, row: usize) -> usize {
        self.design.samples.rows[self.design.scheme.spans[row].samples.start]
    }

    /// The first sample on which `term` is not finite, or else the first of the row that overflowed.
    fn place_of_fault(&self, term: &Term, row: usize) -> usize {
        let Design { samples, scheme, .. } = self.design;
        let values = Evaluator::new(samples, std::slice::from_ref(term)).sum(&[1.0], None);
        let first = scheme.spans[row].samples.start;
        samples.rows
            [first + values[first..].iter().position(|value| !value.is_finite()).unwrap_or(0)]
    }

    fn review(&self, models: &mut Vec<Model>, favourite: usize) -> usize {
        let residual = |model: &Model| Residual::new(self.design, self.state, model);
        let same_size = |a: &Model, b: &Model| a.size() == b.size();
        let wanted = models
            .chunk_by(same_size)
            .take_while(|ranked| ranked[0].size() <= models[favourite].size());
        let leaders: Vec<Residual<'_>> = wanted.map(|ranked| residual(&ranked[0])).collect();
        let rule = StopRule { candidates: self.candidates, slopes: self.norm() };
        let chosen = rule.first_sufficient(&leaders);
        let (best, output) = (&leaders[chosen], models[0].target.clone());
        let state = quoted(&output);

        let is_doubtful = |larger: &&Residual<'_>| rule.gain(best, larger) == Gain::Doubtful;
        if let Some(larger) = leaders[chosen + 1..].iter().find(is_doubtful) {
            self.monitor.warn(diagnostic!(
                AmbiguousTerms,
                "a model of {} fits {state} clearly better, but the derivative's error could \
                 account for that; denser or more exact samples would decide",
                counted(larger.size, "term"),
            ));
        }
        let first = models.partition_point(|model| model.size() < best.size);
        let end = models.partition_point(|model| model.size() <= best.size);
        let ranked = &mut models[first..end];
        let loss = |model: &Model| rule.gain(&residual(model), best);
        let simplest = (1..ranked.len())
            .filter(|&at| ranked[at].complexity() < ranked[0].complexity())
            .filter(|&at| loss(&ranked[at]) == Gain::None)
            .min_by_key(|&at| ranked[at].complexity());
        if let Some(at) = simplest {
            ranked[..=at].rotate_right(1);
            ranked[0].optimal = false;
        }
        if let Some(rival) = ranked.get(1).filter(|rival| loss(rival) != Gain::Real) {
            self.monitor.warn(
                diagnostic!(
                    AmbiguousTerms,
                    "the data do not settle the terms of {state}: within the derivative's error, \
                 {} fits as well",
                    printable(&rival.to_string())
                )
                .about(&output),
            );
        }

        *models = models
            .chunk_by(same_size)
            .flat_map(|ranked| ranked.iter().take(self.top).cloned())
            .collect();
        for model in models.iter_mut() {
            let (traced, directions) = residual(model).errors(model, self.ridge);
            model.uncertainty.directions = model.uncertainty.directions.take().and(directions);
            let parameters = model.parameters.iter_mut().map(|parameter| &mut parameter.std_error);
            // What the data leave open stays so.
            for (error, traced) in model.std_errors.iter_mut().chain(parameters).zip(traced) {
                *error = if error.is_infinite() { *error } else { traced };
            }
        }
        models.partition_point(|model| model.size() < best.size)
    }
}
