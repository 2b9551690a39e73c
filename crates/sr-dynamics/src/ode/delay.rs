//! Inputs that act after a dead time.

use std::collections::BTreeMap;
use std::ops::Range;

use sr_core::internal::{Candidates, Devices, Matrix, RowBlocks, absorb, blocks};
use sr_model::internal::{
    Polynomials, Steps, Term, check_times, dot, finite_numbers, later_rows, norm, quoted,
    recordings, setting_error, shortest, unbroken_stretches,
};
use sr_model::{Diagnostic, Differentiation, Result, Table, diagnostic};

use super::columns::{OdeColumns, OdeSettings};
use super::derivative::Design;
use super::rows::SchemeRows;
use super::samples::{Samples, Signal};

/// The most dead times that are tried before the best is narrowed down.
const MOST_TRIALS: usize = 200;
/// A larger library gives way to its linear terms in those trials.
const MOST_TERMS: usize = 60;

/// One input, which can be read at any time.
struct Input<'a> {
    name: String,
    values: &'a [f64],
    times: &'a [f64],
    /// The runs of rows that have it.
    spans: Vec<Range<usize>>,
    is_held: bool,
    bounds: [f64; 2],
}

impl Input<'_> {
    /// Its mean between two times, as it is held on these `rows`.
    fn mean(&self, rows: &Range<usize>, [from, to]: [f64; 2]) -> f64 {
        let (times, values, slack) =
            (&self.times[rows.clone()], &self.values[rows.clone()], 1e-9 * (to - from));
        let first = times.partition_point(|&time| time <= from + slack).max(1);
        let steps = (first..times.len()).take_while(|&at| times[at] < to - slack);
        values[first - 1]
            + steps
                .map(|at| (values[at] - values[at - 1]) * (to - times[at]) / (to - from))
                .sum::<f64>()
    }

    /// On each row, what acts there after this `delay`. If it is held, that is the mean over the next interval, or
    /// if it `is_centred` over the time around the row.
    fn delayed(&self, delay: f64, is_centred: bool) -> Vec<f64> {
        let (mut all, mut basis, times) =
            (vec![f64::NAN; self.values.len()], Polynomials::default(), self.times);
        for rows in self.spans.iter().filter(|rows| rows.len() > 1) {
            for row in rows.clone() {
                let (time, next) = (times[row] - delay, (row + 1).min(rows.end - 1));
                let step = times[next] - times[next - 1];
                let (count, start) =
                    (rows.len().min(4), time - if is_centred { step / 2.0 } else { 0.0 });
                all[row] = if self.is_held || time <= times[rows.start] {
                    self.mean(rows, [start, start + step])
                } else {
                    let passed =
                        rows.start + times[rows.clone()].partition_point(|&earlier| earlier < time);
                    let first =
                        passed.saturating_sub(count / 2).clamp(rows.start, rows.end - count);
                    basis.build(&times[first..first + count], count - 1);
                    (0..)
                        .zip(basis.at(time, 0.0))
                        .map(|(degree, (value, _))| {
                            value * dot(basis.of_degree(degree), &self.values[first..])
                        })
                        .sum()
                };
            }
        }
        all
    }

    /// Marks the rows that are too early for it to be known after `delay`.
    fn mark_unknown(&self, delay: f64, marks: &mut [bool]) {
        for rows in &self.spans {
            rows.clone()
                .take_while(|&row| self.times[row] < self.times[rows.start] + delay)
                .for_each(|row| marks[row] = true);
        }
    }
}

/// The delayed inputs of a table.
pub(super) struct Delays<'a> {
    inputs: Vec<Input<'a>>,
    values: Vec<f64>,
    /// Whether they rest on a part of the library, and moved when they were last fitted.
    pub(super) are_unsettled: bool,
}

/// The sum over the states of the logarithm of what all `terms` together leave.
fn misfit(design: &Design, terms: &[Term]) -> f64 {
    let states = Vec::from_iter(design.samples.states().iter().map(|state| state.name.clone()));
    let width = terms.len() + states.len();
    let rows = SchemeRows::new(design, &design.scheme.windows, terms, &states, vec![1.0; width]);
    let (mut triangle, mut block) = (Matrix::zeros(width, width), Matrix::default());
    for part in blocks(0..rows.rows()) {
        rows.load(part.start, part.len(), &mut block);
        block
            .values_mut()
            .iter_mut()
            .filter(|value| !value.is_finite())
            .for_each(|value| *value = 0.0);
        absorb(&mut triangle, &mut block);
    }
    // A term that depends on others must not take up a direction by its rounding.
    let (mut steady, mut again) = (Matrix::zeros(width, width), triangle.clone());
    (0..terms.len()).for_each(|at| steady[(at, at)] = 1e-9 * norm(triangle.column(at)));
    absorb(&mut steady, &mut again);
    (terms.len()..width).map(|state| norm(&steady.column(state)[terms.len()..]).ln()).sum()
}

impl<'a> Delays<'a> {
    pub(super) fn new(
        table: &'a Table<'a>,
        ode: &OdeSettings,
        columns: &OdeColumns,
    ) -> Result<Self> {
        let mut inputs: Vec<Input<'a>> = Vec::new();
        for (name, [low, high]) in &ode.delays {
            let name = table.find("delay", name)?;
            if !(0.0 <= *low && low <= high && high.is_finite()) {
                return Err(setting_error(
                    "delay",
                    format!(
                        "that of {} must be a time of 0 or more, or a rising range of them",
                        quoted(&name)
                    ),
                ));
            }
            let recordings = recordings(table, columns.run.as_deref(), &mut Vec::new())?;
            let (times, values) =
                (check_times(table, &columns.time, &recordings)?, finite_numbers(table, &name)?);
            let spans =
                unbroken_stretches(table, &recordings, |row| values[row].is_nan(), &mut Vec::new());
            if spans.iter().all(|rows| times[rows.end - 1] - times[rows.start] <= *high) {
                return Err(setting_error(
                    "delay",
                    format!("no recording of {} is longer than {}", quoted(&name), shortest(*high)),
                ));
            }
            let is_held = columns.held.contains(&name) || Steps::find(values, times, &spans).rests;
            inputs.retain(|earlier| earlier.name != name);
            inputs.push(Input { name, values, times, spans, is_held, bounds: [*low, *high] });
        }
        Ok(Self {
            values: inputs.iter().map(|input| input.bounds[0]).collect(),
            inputs,
            are_unsettled: false,
        })
    }

    fn unknown_rows(
        &self,
        rows: usize,
        held_out: &[bool],
        delay: impl Fn(usize) -> f64,
    ) -> Vec<bool> {
        let mut marks = held_out.to_vec();
        marks.resize(rows, false);
        self.inputs
            .iter()
            .enumerate()
            .for_each(|(place, input)| input.mark_unknown(delay(place), &mut marks));
        marks
    }

    /// Takes the dead times at which the library fits best, on rows and windows that are the same for all. A large
    /// one is stood in for by its linear terms, and by those that were `chosen` if there has been a search.
    pub(super) fn fit(
        &mut self,
        table: &Table<'_>,
        columns: &OdeColumns,
        candidates: &Candidates,
        chosen: Option<&[&Term]>,
        held_out: &[bool],
        devices: Devices<'_>,
    ) -> Result<Vec<Diagnostic>> {
        let open = Vec::from_iter(
            (0..self.inputs.len())
                .filter(|&at| self.inputs[at].bounds[0] < self.inputs[at].bounds[1]),
        );
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let mut others = columns.clone();
        others.inputs.retain(|name| self.inputs.iter().all(|input| input.name != *name));
        let samples = Samples::read(
            table,
            &others,
            &self.unknown_rows(table.rows(), held_out, |at| self.inputs[at].bounds[1]),
        )?
        .checked(table)?;
        let mut design = Design::new(samples, Differentiation::Integral, 1, devices.monitor)?;
        let first = design.samples.columns.len();
        let on_samples = |samples: &Samples, input: &Input<'_>, delay: f64| {
            let values = input.delayed(delay, true);
            Vec::from_iter(samples.rows.iter().map(|&row| values[row]))
        };
        for (input, &delay) in self.inputs.iter().zip(&self.values) {
            let values = on_samples(&design.samples, input, delay);
            design.samples.columns.push(Signal::exact(&input.name, values));
        }
        let (mut terms, mut warnings) = (candidates.plain_terms().to_vec(), Vec::new());
        let is_large = terms.len() > MOST_TERMS.min(design.scheme.rows() / 3) || terms.len() == 1;
        if is_large {
            let signals =
                design.samples.columns.iter().filter(|signal| signal.name != columns.time);
            let linear = Vec::from_iter(signals.map(|signal| Term::column(&signal.name)));
            terms.retain(|term| {
                chosen.is_some_and(|chosen| chosen.contains(&term))
                    && *term != Term::ONE
                    && !linear.contains(term)
            });
            terms.extend(linear.into_iter().chain([Term::ONE]));
        }
        self.are_unsettled = is_large && chosen.is_none();
        for &place in open.iter().cycle().take(if open.len() > 1 { 3 * open.len() } else { 1 }) {
            let Input { bounds: [low, high], times, ref spans, .. } = self.inputs[place];
            let steps = spans.iter().flat_map(later_rows).map(|row| times[row] - times[row - 1]);
            let step = steps.clone().sum::<f64>() / steps.count() as f64;
            let (mut ends, mut count, mut best) = (
                [low, high],
                (((high - low) / step).ceil() as usize).clamp(4, MOST_TRIALS),
                (f64::INFINITY, low),
            );
            while ends[1] - ends[0] > 0.01 * step {
                let spacing = (ends[1] - ends[0]) / count as f64;
                for delay in (0..=count).map(|at| ends[0] + spacing * at as f64) {
                    devices.monitor.check()?;
                    design.samples.columns[first + place].values =
                        on_samples(&design.samples, &self.inputs[place], delay);
                    best = Some((misfit(&design, &terms), delay))
                        .filter(|next| next.0 < best.0)
                        .unwrap_or(best);
                }
                (ends, count) = ([low.max(best.1 - spacing), high.min(best.1 + spacing)], 6);
            }
            self.are_unsettled |= is_large && (best.1 - self.values[place]).abs() > 0.1 * step;
            // It is known to no more than a hundredth of a step.
            let decimals = (2.0 - step.log10().floor()).max(0.0) as usize;
            self.values[place] = format!("{:.decimals$}", best.1).parse().unwrap_or(best.1);
            design.samples.columns[first + place].values =
                on_samples(&design.samples, &self.inputs[place], best.1);
        }
        for (Input { name, bounds: [low, high], .. }, delay) in
            open.iter().map(|&at| (&self.inputs[at], self.values[at]))
        {
            if delay >= high - 0.002 * (high - low)
                || (*low > 0.0 && delay <= low + 0.002 * (high - low))
            {
                warnings.push(diagnostic!(
                    OnBound,
                    "the dead time of {} ends on its bound, {}; widen the range",
                    quoted(name),
                    shortest(delay)
                ));
            }
        }
        Ok(warnings)
    }

    /// `table` with the inputs as they act, and the rows that are not to be fitted.
    pub(super) fn applied<'t>(
        &self,
        table: &'t Table<'t>,
        held_out: &[bool],
    ) -> Result<(Table<'t>, Vec<bool>)> {
        let replace = |table: Table<'t>, (input, &delay): (&Input<'_>, &f64)| {
            table.replaced(&input.name, input.delayed(delay, false))
        };
        Ok((
            self.inputs.iter().zip(&self.values).try_fold(table.view(), replace)?,
            self.unknown_rows(table.rows(), held_out, |at| self.values[at]),
        ))
    }

    pub(super) fn by_name(&self) -> BTreeMap<String, f64> {
        self.inputs
            .iter()
            .map(|input| input.name.clone())
            .zip(self.values.iter().copied())
            .collect()
    }
}
