//! The description by which the laws of a finished search are compared.

use crate::data::Data;
use crate::fit::{Fitter, Loss, Program, Sample, dot};
use crate::search::{Entry, Hall, description_length};

/// More rows do not average misfit out, as they do noise. A residual that is all misfit is worth at
/// most so many, so that an approximation stays short.
const ROWS_OF_MISFIT: f64 = 120.0;
/// A constant's complexity pays for the digits that matter where this share of the squares is left.
const USUAL_RESIDUAL: f64 = 1e-4;
/// Where relative errors were not asked for, absolute ones get a share of the score: so many times the
/// mean squared relative error, up to a limit. A rough law could otherwise win on the small values, and
/// miss the large ones by multiples.
const ABSOLUTE_SHARE: f64 = 2.0;
const MOST_ABSOLUTE_SHARE: f64 = 0.25;

pub(super) struct Ranking<'a> {
    data: &'a Data,
    /// The place of the likelier errors among the losses, and all rows of the search under them.
    pub(super) loss: usize,
    pub(super) sample: &'a Sample,
    /// Those of the table.
    rows: usize,
    /// Whether the leader's residuals follow a pattern.
    pub(super) has_misfit: bool,
    /// The independent rows that the table is worth.
    pub(super) effective_rows: f64,
    /// The rows under absolute errors and their share of the score, if the likelier ones are relative.
    absolute: Option<(&'a Sample, f64)>,
}

impl<'a> Ranking<'a> {
    pub(super) fn new(data: &'a Data, hall: &Hall, rows: usize) -> Self {
        let leader = hall.leader(data);
        let loss = leader.map_or(0, |leader| leader.loss);
        let whole = |loss| &data.samples[data.sample_at(usize::MAX, loss)];
        let inexact = leader.filter(|leader| !leader.is_exact());
        // The error of a derivative is known, and a stopping rule allows for it.
        let misfit = inexact
            .filter(|_| data.error == 0.0)
            .and_then(|leader| data.misfit(&leader.entry.form, loss));
        let other = data.losses.iter().position(|&loss| loss == Loss::Absolute);
        let absolute = inexact.zip(other.filter(|&other| other != loss)).map(|(leader, other)| {
            let share = ABSOLUTE_SHARE * leader.entry.rss / leader.sample.total;
            (whole(other), share.min(MOST_ABSOLUTE_SHARE))
        });
        Self {
            data,
            loss,
            sample: whole(loss),
            rows,
            has_misfit: misfit.is_some(),
            effective_rows: (1.0 / rows as f64 + misfit.unwrap_or(0.0) / ROWS_OF_MISFIT).recip(),
            absolute,
        }
    }

    /// The negative log-likelihood of `entry`, plus its [length](Self::length).
    pub(super) fn score(&self, entry: &Entry) -> f64 {
        self.effective_rows / 2.0 * entry.rss.max(self.sample.exact_rss).ln() + self.length(entry)
    }

    /// The nats of `entry` beside those of its RSS.
    pub(super) fn length(&self, entry: &Entry) -> f64 {
        let &Self { data, sample, rows, .. } = self;
        // A sample of a larger table says nothing of the table's single rows.
        let stray = (rows <= sample.count)
            .then(|| data.stray_nats(&entry.form, sample, self.effective_rows / rows as f64));
        // Most corners of the ranges lie far from any trajectory.
        let overreach = (data.error == 0.0).then(|| data.overreach(&entry.form));
        let charges = [stray, overreach, self.absolute_nats(entry)];
        description_length(entry, rows, data.features)
            + self.further_digits(entry)
            + charges.into_iter().flatten().sum::<f64>()
    }

    /// The nats of the further digits that the constants of a close fit need. Without them, a long form
    /// can memorise a short table.
    fn further_digits(&self, entry: &Entry) -> f64 {
        let residual = entry.rss.max(self.sample.exact_rss) / self.sample.total;
        f64::from(entry.unknowns) * (USUAL_RESIDUAL / residual).ln().max(0.0) / 2.0
    }

    /// What the score of `entry` gains or loses when its absolute errors take their share.
    fn absolute_nats(&self, entry: &Entry) -> Option<f64> {
        let (absolute, share) = self.absolute?;
        let program = Program::new(&entry.form, self.data.columns())?;
        let [of_absolute, of_relative] = [absolute, self.sample].map(|sample| {
            let mut fitter = Fitter::<f64>::default();
            let residual = &fitter.evaluate(&program, sample, false).residual;
            dot(residual, residual).max(sample.exact_rss) / sample.total
        });
        Some(share * self.effective_rows / 2.0 * (of_absolute / of_relative).ln())
    }
}

#[cfg(test)]
mod tests {
    use sr_model::internal::{Fault, Unary, range_of};

    use super::*;
    use crate::data::Rows;
    use crate::form::{Factor, Product, Sum, fixed, free};
    use crate::search::polished;

    /// Rows of `depth` points each, in the order of `x`.
    fn data(x: Vec<f64>, target: Vec<f64>, losses: &[Loss]) -> Data {
        let (depth, ranges, weights) =
            (x.len() / target.len(), vec![range_of(&x)], vec![1.0; x.len()]);
        let rows = Rows { columns: vec![x], ranges, weights, target, depth, forced: 0, error: 0.0 };
        Data::new(rows, losses.to_vec())
    }

    /// A line through the origin on x from 1 to 3, with errors of this `share` and alternating signs.
    fn line(share: f64, losses: &[Loss]) -> Data {
        let x: Vec<f64> = (0..=40).map(|row| 1.0 + f64::from(row) / 20.0).collect();
        let y = x.iter().zip([share, -share].into_iter().cycle()).map(|(x, error)| x * error.exp());
        data(x.clone(), y.collect(), losses)
    }

    fn power(coefficient: f64, exponent: f64) -> Product {
        Product::new(free(coefficient), vec![Factor::column(0, fixed(exponent))])
    }

    /// The nats of `form` beside those of its RSS and its complexity, if it leads under the last loss.
    fn charges(data: &Data, form: Sum) -> f64 {
        let (mut hall, loss) = (Hall::new(data), data.losses.len() - 1);
        let sample = &data.samples[data.sample_at(usize::MAX, loss)];
        let entry = polished(form, data, sample, &mut Fitter::default(), 1).0.unwrap();
        hall.fronts[loss].insert(entry.clone());
        Ranking::new(data, &hall, sample.count).length(&entry)
            - description_length(&entry, sample.count, 1)
    }

    #[test]
    fn a_law_pays_for_ending_just_beyond_the_rows() {
        let data = line(0.05, &[Loss::Absolute]);
        // The median of x is its unit, so the rows end at 1.5.
        let root = |end: f64| {
            let rest = Sum::from(Product::constant(free(end))).plus(power(-1.0, 1.0));
            Sum::from(Product::new(free(1.0), vec![Factor::group(rest, fixed(0.5))]))
        };
        assert!(data.overreach(&root(3.0)) < 0.5);
        assert!(data.overreach(&root(1.51)) > 5.0);
    }

    #[test]
    fn a_constant_pays_for_no_overreach() {
        let data = line(0.05, &[Loss::Absolute]);
        for value in [0.1, 0.3397, -7.3, 1e-12] {
            assert_eq!(data.overreach(&Product::constant(free(value)).into()), 0.0);
        }
    }

    #[test]
    fn a_law_pays_for_a_constant_that_rests_on_one_row() {
        let data = line(0.05, &[Loss::Absolute]);
        let with = |exponent: f64| {
            Sum::from(power(1.0, 1.0)).plus(power(1.5f64.powf(-exponent), exponent))
        };
        let stray = |exponent| data.stray_nats(&with(exponent), &data.samples[0], 0.0);
        assert!(stray(3.0) == 0.0 && stray(300.0) > 5.0);
    }

    #[test]
    fn a_rough_law_pays_for_missing_the_large_values_unless_errors_are_asked_to_be_relative() {
        let growth = || Product::from(Factor::call(Unary::Exp, power(0.1, 6.0).into()));
        let steep = || Sum::from(power(1.0, 1.0).times(growth()));
        let [auto, relative] = [&[Loss::Absolute, Loss::Relative][..], &[Loss::Relative]]
            .map(|losses| charges(&line(0.3, losses), steep()));
        assert!(auto > relative + 1.0, "{auto} {relative}");
    }

    #[test]
    fn a_pole_between_two_trajectories_is_remote() {
        let fault = |starts: [f64; 2], factor: Factor| {
            let run = |start: f64| {
                (0..30)
                    .flat_map(move |row| (row..row + 3).map(move |at| start + 0.02 * f64::from(at)))
            };
            let data =
                data(starts.into_iter().flat_map(run).collect(), vec![1.0; 60], &[Loss::Absolute]);
            let form = Sum::from(Product::new(free(1.0), vec![factor]));
            data.fault(&form, &Program::new(&form, 1).unwrap(), &mut Fitter::default())
        };
        let inverse = || Factor::column(0, fixed(-1.0));
        assert_eq!(fault([-1.0, 0.3], inverse()), Some(Fault::Remote));
        assert_eq!(fault([-0.31, 1.0], inverse()), Some(Fault::Pole));
        assert_eq!(fault([-0.31, 1.0], Factor::call(Unary::Exp, power(1.0, 1.0).into())), None);
    }
}
