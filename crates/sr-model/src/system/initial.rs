//! The start of a free run, estimated from the record that follows it.

use std::ops::Range;

use super::{System, SystemKind};
use crate::error::{Result, setting_error};
use crate::lu::Lu;
use crate::model::variables;
use crate::table::Table;
use crate::vector::{add_scaled, dot, range_of};

/// The run is so short at first, and then grows fourfold, since a long one has false minima.
const FIRST_ROWS: usize = 12;
/// Later rows seldom say more of the start.
const MOST_ROWS: usize = 3072;
const STEPS: usize = 6;
const MOST_VALUES: usize = 256;
/// The finite difference, as a share of an output's range.
const NUDGE: f64 = 1e-6;
/// A longer run whose mean squared error is so many times greater has lost the record, as chaos does.
const LOST: f64 = 25.0;

/// One stretch of a table.
struct Start<'a> {
    system: &'a System,
    /// The output and the row of each unknown value.
    cells: &'a [(usize, usize)],
    /// The range of each output.
    scales: &'a [f64],
    /// The outputs whose errors count.
    scored: &'a [usize],
}

impl Start<'_> {
    /// Those of a run on `part` from these `values`, unless it diverges.
    fn errors(&self, part: &Table<'_>, values: &[f64]) -> Option<Vec<f64>> {
        let (equations, mut table) = (&self.system.equations, part.view());
        for (&(output, row), &value) in self.cells.iter().zip(values) {
            let mut column = table.numbers(&equations[output].target).ok()?.to_vec();
            *column.get_mut(row)? = value;
            table = table.replaced(&equations[output].target, column).ok()?;
        }
        let (run, mut errors) =
            (self.system.simulate(&table).ok().filter(|run| run.divergence.is_none())?, Vec::new());
        for &output in self.scored {
            let pairs = run.outputs[output]
                .1
                .values()
                .iter()
                .zip(part.numbers(&equations[output].target).ok()?);
            errors.extend(pairs.map(|(a, b)| {
                Some((a - b) / self.scales[output]).filter(|e| e.is_finite()).unwrap_or(0.0)
            }));
        }
        Some(errors)
    }

    /// The best values for `part` near these, and their mean squared error.
    fn descend(&self, part: &Table<'_>, mut values: Vec<f64>) -> Option<(Vec<f64>, f64)> {
        let mut errors = self.errors(part, &values)?;
        for _ in 0..STEPS {
            let slopes = |cell: usize| {
                let (mut moved, nudge) = (values.clone(), NUDGE * self.scales[self.cells[cell].0]);
                moved[cell] += nudge;
                Some(
                    self.errors(part, &moved)?
                        .iter()
                        .zip(&errors)
                        .map(|(a, b)| (a - b) / nudge)
                        .collect(),
                )
            };
            let (columns, least) =
                ((0..values.len()).map(slopes).collect::<Option<Vec<_>>>()?, dot(&errors, &errors));
            let trial = |damping: f64| {
                let mut moved = values.clone();
                add_scaled(&mut moved, 1.0, &Lu::descent(&columns, &errors, damping)?);
                self.errors(part, &moved)
                    .filter(|errors| dot(errors, errors) < least)
                    .map(|errors| (moved, errors))
            };
            let Some(better) = [1e-10, 1e-3, 0.3, 10.0].into_iter().find_map(trial) else { break };
            (values, errors) = better;
            if dot(&errors, &errors) > 0.999 * least {
                break;
            }
        }
        Some((values, dot(&errors, &errors) / part.rows() as f64))
    }

    fn fit(&self, table: &Table<'_>, stretch: &Range<usize>, mut values: Vec<f64>) -> Vec<f64> {
        let given = self.cells.iter().map(|(_, row)| row + 1).max().unwrap_or(0);
        let (mut rows, mut least) = (FIRST_ROWS, f64::INFINITY);
        loop {
            let part = table.picked(&Vec::from_iter(stretch.clone().take(given + rows)));
            match self.descend(&part, values.clone()) {
                Some((better, error)) if error <= LOST * least || error < NUDGE => {
                    (values, least) = (better, error)
                }
                _ => return values,
            }
            if part.rows() == stretch.len() || rows >= MOST_ROWS {
                return values;
            }
            rows *= 4;
        }
    }
}

impl System {
    /// A copy of `table` in which the values that start each free run are those that make the run fit
    /// the record best. Pass it to [`simulate`](Self::simulate), whose warnings then say so.
    pub fn fit_initial(&self, table: &Table<'_>) -> Result<Table<'static>> {
        let all = Vec::from_iter(0..self.equations.len());
        let measured = Vec::from_iter(
            all.iter().copied().filter(|&at| table.position(&self.equations[at].target).is_some()),
        );
        let mut fitted = self.with_fitted_start(&*self.completed(table)?, &all, &measured)?;
        fitted.warn(diagnostic!(
            EstimatedState,
            "the start of the run was fitted to the record, so its error is not that of a forecast"
        ));
        Ok(fitted)
    }

    /// The same for the starts of the `unknown` outputs, by the errors of the `scored` ones.
    pub(super) fn with_fitted_start(
        &self,
        table: &Table<'_>,
        unknown: &[usize],
        scored: &[usize],
    ) -> Result<Table<'static>> {
        let (mut cells, read) = (Vec::new(), variables(&self.equations));
        for &output in unknown {
            let lags = read
                .iter()
                .filter(|variable| variable.column() == self.equations[output].target)
                .map(|variable| variable.lag());
            let rows = match &self.kind {
                SystemKind::Difference(difference) => {
                    difference.max_lag - lags.max().unwrap_or(0)..difference.max_lag
                }
                SystemKind::Differential(_) => 0..1,
            };
            cells.extend(rows.map(|row| (output, row)));
        }
        if cells.len() > MOST_VALUES {
            return Err(setting_error(
                "fit-initial",
                format!(
                    "the start has {} values, and at most {MOST_VALUES} are fitted",
                    cells.len()
                ),
            ));
        }
        let stretches = self.simulate(table)?.stretches;
        let mut columns = self
            .equations
            .iter()
            .map(|model| Ok(table.numbers(&model.target)?.to_vec()))
            .collect::<Result<Vec<_>>>()?;
        let width = |values: &Vec<f64>| {
            Some(range_of(values))
                .map(|[low, high]| high - low)
                .filter(|width| width.is_normal())
                .unwrap_or(1.0)
        };
        let start = Start {
            system: self,
            cells: &cells,
            scales: &Vec::from_iter(columns.iter().map(width)),
            scored,
        };
        for stretch in
            stretches.iter().filter(|stretch| cells.iter().all(|&(_, row)| row + 1 < stretch.len()))
        {
            let given =
                cells.iter().map(|&(output, row)| columns[output][stretch.start + row]).collect();
            for (&(output, row), value) in cells.iter().zip(start.fit(table, stretch, given)) {
                columns[output][stretch.start + row] = value;
            }
        }
        let copy = table.picked(&Vec::from_iter(0..table.rows()));
        self.equations
            .iter()
            .zip(columns)
            .try_fold(copy, |copy, (model, values)| copy.replaced(&model.target, values))
    }
}
