//! The rows behind a fit: a table's, some that are derived from it, a resample, or a stream.

use sr_model::internal::{Categories, Input, Span, Term, Variable, setting_error};
use sr_model::{Error, Result, Table};

use super::blocks::{RowBlocks, TermRows};
use super::factor::TermFactor;
use super::gradient::{Gradient, Probe};
use super::info::{Ranges, RowInfo};
use super::processor::Processor;
use super::raw::{Mixing, RawColumns, blocks};
use crate::linalg::Matrix;
use crate::run::Monitor;

/// Rows that yield their blocks.
pub type Blocks<'a> = Box<dyn RowBlocks + 'a>;

/// What every fit asks of its rows. The defaults serve rows that are [held](Self::held).
pub trait RowSource {
    /// What is known without reading them.
    fn info(&self) -> &RowInfo;

    /// The least and the greatest value of a numeric column behind the rows.
    fn range(&self, column: &str) -> Option<[f64; 2]>;

    /// Names the place in the table where `term` is not finite, given its factor's first fault.
    fn place_of_fault(&self, term: &Term, row: usize) -> String;

    /// The rows themselves, if they are in memory.
    fn held(&self) -> Option<&dyn HeldRows>;

    /// The factor of the library's plain `terms` and the target.
    fn factor(
        &self,
        terms: &[Term],
        host: &dyn Processor,
        monitor: &Monitor,
    ) -> Result<TermFactor> {
        let rows = self.held().ok_or_else(not_held)?;
        let pass = |scales| host.factor(&*rows.blocks(terms, scales), monitor);
        TermFactor::of_passes(self.info().count, terms.len() + 1, pass)?.checked(self.info())
    }

    /// The gradient at each of `probes`, unless the rows cannot be read again.
    fn gradients(&self, probes: &[Probe]) -> Result<Option<Vec<Gradient>>> {
        let Some(rows) = self.held() else { return Ok(None) };
        let gradient = |Probe { terms, scales, scaled }: &Probe| {
            Gradient::new(&*rows.blocks(terms, scales.clone()), scaled)
        };
        Ok(Some(probes.iter().map(gradient).collect()))
    }
}

/// Rows in memory, on which any term can be evaluated at any time.
///
/// Terms are evaluated on *samples*, and a [`Mixing`] makes the rows of those.
pub trait HeldRows: RowSource + Sync {
    /// Whether it holds a numeric `column`.
    fn has_numbers(&self, column: &str) -> bool {
        self.range(column).is_some()
    }

    /// The table behind them.
    fn table(&self) -> &Table<'_>;

    /// The first row of the table behind a row.
    fn table_row(&self, row: usize) -> usize;

    /// These terms and then some of the outputs on the rows, each times its scale.
    fn blocks_with(&self, terms: &[Term], outputs: &[String], scales: Vec<f64>) -> Blocks<'_>;

    /// The same with the target as the only output.
    fn blocks(&self, terms: &[Term], scales: Vec<f64>) -> Blocks<'_> {
        self.blocks_with(terms, std::slice::from_ref(&self.info().target), scales)
    }

    /// The values of `variable` on the samples.
    fn input(&self, variable: &Variable) -> Input<'_>;

    /// The runs of samples along which a lag is a shift.
    fn spans(&self) -> &[Span];

    /// How the samples make the rows.
    fn mixing(&self) -> Mixing;

    /// The levels of a categorical column on the rows.
    fn categories(&self, _column: &str) -> Option<&Categories> {
        None
    }

    /// The same rows for a fit by least squares of another `target`, with other `roots` of their weights.
    fn reweighted(&self, _target: Vec<f64>, _roots: Vec<f64>) -> Result<Box<dyn HeldRows + '_>> {
        Err(setting_error("loss", "a dynamic system is fitted by least squares"))
    }

    /// Just these `rows`, which never fall but may repeat.
    fn pick(&self, rows: &[u32]) -> Box<dyn HeldRows + '_>;
}

/// The error of work that only held rows allow.
pub(crate) fn not_held() -> Error {
    setting_error("stream", "this fit needs the table in memory")
}

impl dyn HeldRows + '_ {
    pub(crate) fn sample_count(&self) -> usize {
        self.spans().last().map_or(0, |span| span.start + span.len)
    }

    /// These terms on the samples, each times its scale.
    pub(crate) fn samples(&self, terms: &[Term], scales: Vec<f64>) -> TermRows<'_> {
        let terms: Vec<&Term> = terms.iter().collect();
        TermRows::new(&terms, |variable| self.input(variable), self.sample_count(), None, scales)
    }

    /// These terms and the target on all rows at once.
    pub(crate) fn matrix(&self, terms: &[Term]) -> Matrix {
        let source = self.blocks(terms, vec![1.0; terms.len() + 1]);
        let mut all = Matrix::zeros(source.rows(), source.columns());
        let mut block = Matrix::default();
        for rows in blocks(0..source.rows()) {
            source.load(rows.start, rows.len(), &mut block);
            for column in 0..=terms.len() {
                all.column_mut(column)[rows.clone()]
                    .copy_from_slice(&block.column(column)[..rows.len()]);
            }
        }
        all
    }

    /// A copy of what the rows are made of.
    pub(crate) fn raw(&self, variables: Vec<Variable>) -> RawColumns {
        let values = |variable| self.input(variable).all(self.sample_count());
        let values = variables.iter().map(values).collect();
        RawColumns { variables, values, rows: self.info().count, mixing: self.mixing() }
    }

    /// The factor of the `library`'s terms at `positions`, of which the constant's must be the first.
    pub(crate) fn factor_at(
        &self,
        library: &[Term],
        positions: &[usize],
        host: &dyn Processor,
        monitor: &Monitor,
    ) -> Result<TermFactor> {
        let terms: Vec<Term> = positions.iter().map(|&at| library[at].clone()).collect();
        let positions = [positions, &[library.len()]].concat();
        Ok(TermFactor { positions, ..self.factor(&terms, host, monitor)? })
    }
}

/// Rows that are known by the factor of one library: those of a stream, or all but one fold.
pub(crate) struct FactoredRows<'a> {
    pub(crate) info: RowInfo,
    pub(crate) factor: &'a dyn Fn() -> TermFactor,
    pub(crate) ranges: &'a Ranges,
    /// Names the place of a term's first fault.
    pub(crate) place_of_fault: &'a dyn Fn(&Term, usize) -> String,
    pub(crate) gradients: &'a Refinement<'a>,
}

/// As [`RowSource::gradients`].
pub(crate) type Refinement<'a> = dyn Fn(&[Probe]) -> Result<Option<Vec<Gradient>>> + 'a;

impl RowSource for FactoredRows<'_> {
    fn info(&self) -> &RowInfo {
        &self.info
    }

    fn range(&self, column: &str) -> Option<[f64; 2]> {
        self.ranges.get(column).copied()
    }

    fn place_of_fault(&self, term: &Term, row: usize) -> String {
        (self.place_of_fault)(term, row)
    }

    fn held(&self) -> Option<&dyn HeldRows> {
        None
    }

    fn factor(&self, _: &[Term], _: &dyn Processor, _: &Monitor) -> Result<TermFactor> {
        (self.factor)().checked(&self.info)
    }

    fn gradients(&self, probes: &[Probe]) -> Result<Option<Vec<Gradient>>> {
        (self.gradients)(probes)
    }
}
