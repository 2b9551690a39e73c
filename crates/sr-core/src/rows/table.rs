//! The usable rows of a table in memory.

use std::borrow::Cow;
use std::collections::HashMap;

use sr_model::internal::{
    Categories, Input, LeftSide, Span, Spellings, Term, Variable, range_of, relative_floor, widened,
};
use sr_model::{Result, Table};

use super::blocks::TermRows;
use super::columns::{UsedColumns, Values, check_levels, indicators};
use super::gaps::{Gaps, RowMask};
use super::info::{Ranges, RowInfo};
use super::raw::Mixing;
use super::recipe::Recipe;
use super::source::{Blocks, HeldRows, RowSource};
use crate::library::{Candidates, Library};

/// Complete rows of the columns in use.
pub struct TableRows<'a> {
    table: &'a Table<'a>,
    pub(crate) info: RowInfo,
    /// Lags read a whole column of numbers, through the spans. Any other holds just our rows.
    columns: HashMap<String, Values<'a>>,
    /// Where our rows lie in the table.
    spans: Vec<Span>,
    root_weights: Option<Vec<f64>>,
    pub(super) gaps: Gaps,
}

impl<'a> TableRows<'a> {
    /// The rows of a plain fit but those `held_out`, and the candidates over them.
    pub(crate) fn read(
        table: &'a Table<'a>,
        recipe: &Recipe,
        held_out: &[bool],
    ) -> Result<(Self, Candidates)> {
        let roles = &recipe.roles.resolve(table)?;
        let (columns, features, written) = UsedColumns::plain(table, recipe, roles)?;
        let mut rows = Self::complete(columns, held_out)?;
        let variable = |name: &str| vec![Variable::Column(name.into())];
        let candidates = rows.candidates(&recipe.library, &features, variable, written)?;
        Ok((rows, candidates))
    }

    /// The rows that have every one of `columns`, but for those `held_out`.
    pub(super) fn complete(mut columns: UsedColumns<'a>, held_out: &[bool]) -> Result<Self> {
        let mask = RowMask::of_gaps(&mut columns)?;
        Self::new(columns, mask, held_out, None)
    }

    /// The rows that are neither dropped by `mask` nor `held_out`. With a `history`, variables are lags.
    pub fn new(
        columns: UsedColumns<'a>,
        mut mask: RowMask,
        held_out: &[bool],
        history: Option<usize>,
    ) -> Result<Self> {
        let UsedColumns { table, roles, values: mut columns, mut warnings, .. } = columns;
        mask.dropped.iter_mut().zip(held_out).for_each(|(dropped, held)| *dropped |= held);
        let root_weights =
            roles.weights.as_ref().map(|name| mask.weigh(table, name)).transpose()?;
        warnings.extend(mask.gaps.weightless_warning());
        let (mut count, mut spans) = (table.rows(), whole_span(table.rows()));
        // Unlike `contains`, this vectorises.
        if mask.dropped.iter().fold(false, |any, &dropped| any | dropped) {
            let kept: Vec<usize> = (0..table.rows()).filter(|&row| !mask.dropped[row]).collect();
            for values in columns.values_mut() {
                *values = match values {
                    Values::Numbers(_) if history.is_some() => continue,
                    Values::Numbers(values) => {
                        Values::Numbers(kept.iter().map(|&row| values[row]).collect())
                    }
                    // Built anew, since a level may have stood in dropped rows alone.
                    Values::Categories(cells) => {
                        let kept_cells = kept.iter().map(|&row| cells.cell(row));
                        Values::Categories(Cow::Owned(Categories::new(kept_cells)))
                    }
                };
            }
            (count, spans) = (kept.len(), Span::covering(&kept));
        }
        let levels = columns.iter().filter_map(|(name, values)| match values {
            Values::Categories(cells) => Some((name.clone(), cells.levels.clone())),
            Values::Numbers(_) => None,
        });
        let mut info = RowInfo {
            weights: roles.weights,
            split_by: roles.split_by,
            per: roles.per,
            levels: levels.collect(),
            history,
            warnings,
            ..RowInfo::new(table, &roles.target, count)
        };
        if history.is_some() {
            (info.left, info.outputs) = (LeftSide::Sample, roles.outputs);
        }
        Ok(Self { table, info, columns, spans, root_weights, gaps: mask.gaps })
    }

    /// The candidates of `library` over `features`, unless there are too few rows for any.
    /// `variables` gives those of a numeric feature, and `written` are the library's parsed terms.
    pub fn candidates(
        &mut self,
        library: &Library,
        features: &[&str],
        variables: impl Fn(&str) -> Vec<Variable>,
        written: Vec<Term>,
    ) -> Result<Candidates> {
        let RowInfo { title, count, levels, warnings, .. } = &mut self.info;
        self.gaps.check_enough(title, *count)?;
        check_levels(&written, levels)?;
        let twins = |name| self.table.spellings(name).and_then(Spellings::twins);
        let of_feature = |name| match levels.get(name) {
            Some(levels) => indicators(name, levels, twins(name), warnings),
            None => variables(name),
        };
        let variables: Vec<_> = features.iter().copied().flat_map(of_feature).collect();
        library.candidates(&variables, written)
    }

    /// Weighs each row by the reciprocal of its target's size. Returns the sum of the logarithms of
    /// those sizes, by which the likelihood of the weighted rows exceeds that of the target.
    pub(crate) fn weigh_relatively(&mut self) -> f64 {
        let target = self.numbers(&self.info.target).unwrap_or_default();
        let floor = relative_floor(target);
        let roots: Vec<f64> = target.iter().map(|y| y.hypot(floor).recip()).collect();
        let logarithms = -roots.iter().map(|root| root.ln()).sum::<f64>();
        (self.root_weights, self.info.relative_floor) = (Some(roots), Some(floor));
        logarithms
    }

    /// Turns to the equation of another of the outputs.
    pub fn set_target(&mut self, output: &str) {
        output.clone_into(&mut self.info.target);
    }

    /// The root of each row's weight, if there are weights.
    pub fn root_weights(&self) -> Option<&[f64]> {
        self.root_weights.as_deref()
    }

    pub(crate) fn numbers(&self, column: &str) -> Option<&[f64]> {
        if let Values::Numbers(values) = self.columns.get(column)? { Some(values) } else { None }
    }

    pub(super) fn ranges(&self) -> Ranges {
        self.columns.keys().filter_map(|name| Some((name.clone(), self.range(name)?))).collect()
    }

    pub(super) fn row_name(&self, row: usize) -> String {
        self.table.row_name(self.table_row(row))
    }
}

fn whole_span(len: usize) -> Vec<Span> {
    vec![Span { start: 0, table_row: 0, len }]
}

impl RowSource for TableRows<'_> {
    fn info(&self) -> &RowInfo {
        &self.info
    }

    /// On the fitted rows, and on those that their lags may read.
    fn range(&self, column: &str) -> Option<[f64; 2]> {
        let values = self.numbers(column)?;
        let Some(lag) = self.info.history else { return Some(range_of(values)) };
        let read = self.spans.iter().map(|span| span.table_row - lag..span.table_row + span.len);
        read.map(|rows| range_of(&values[rows])).reduce(widened)
    }

    fn place_of_fault(&self, _: &Term, row: usize) -> String {
        self.row_name(row)
    }

    fn held(&self) -> Option<&dyn HeldRows> {
        Some(self)
    }
}

impl HeldRows for TableRows<'_> {
    fn table(&self) -> &Table<'_> {
        self.table
    }

    fn has_numbers(&self, column: &str) -> bool {
        self.numbers(column).is_some()
    }

    fn table_row(&self, row: usize) -> usize {
        let span = self.spans[self.spans.partition_point(|span| span.start <= row) - 1];
        span.table_row + row - span.start
    }

    fn blocks_with(&self, terms: &[Term], outputs: &[String], scales: Vec<f64>) -> Blocks<'_> {
        let outputs: Vec<Term> = outputs.iter().map(|name| Term::column(name)).collect();
        let terms: Vec<&Term> = terms.iter().chain(&outputs).collect();
        let input = |variable: &Variable| self.input(variable);
        Box::new(TermRows::new(&terms, input, self.info.count, self.root_weights(), scales))
    }

    fn input(&self, variable: &Variable) -> Input<'_> {
        match &self.columns[variable.column()] {
            Values::Numbers(values) if self.info.history.is_some() => {
                Input::Lagged { values, lag: variable.lag(), spans: &self.spans }
            }
            Values::Numbers(values) => Input::Numbers(values),
            Values::Categories(cells) => Input::indicator(cells, variable),
        }
    }

    fn spans(&self) -> &[Span] {
        &self.spans
    }

    fn mixing(&self) -> Mixing {
        self.root_weights.clone().map_or(Mixing::Plain, Mixing::Weighted)
    }

    fn categories(&self, column: &str) -> Option<&Categories> {
        if let Values::Categories(cells) = self.columns.get(column)? { Some(cells) } else { None }
    }

    fn reweighted(&self, target: Vec<f64>, roots: Vec<f64>) -> Result<Box<dyn HeldRows + '_>> {
        let borrowed = self.columns.iter().map(|(name, values)| {
            let values = match values {
                Values::Numbers(values) => Values::Numbers(Cow::Borrowed(&**values)),
                Values::Categories(cells) => Values::Categories(Cow::Borrowed(&**cells)),
            };
            (name.clone(), values)
        });
        let columns =
            borrowed.chain([(self.info.target.clone(), Values::Numbers(target.into()))]).collect();
        let info = RowInfo {
            response: Default::default(),
            is_absolute: false,
            ..self.info.resampled(self.info.count)
        };
        Ok(Box::new(TableRows {
            table: self.table,
            info,
            columns,
            spans: self.spans.clone(),
            root_weights: Some(roots),
            gaps: Gaps::default(),
        }))
    }

    /// Categories keep all their levels.
    fn pick(&self, rows: &[u32]) -> Box<dyn HeldRows + '_> {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let is_lagged = self.info.history.is_some();
        let columns = self.columns.iter().map(|(name, values)| {
            let values = match values {
                Values::Numbers(values) if is_lagged => Values::Numbers(Cow::Borrowed(&**values)),
                Values::Numbers(values) => Values::Numbers(pick(values, rows).into()),
                Values::Categories(cells) => Values::Categories(Cow::Owned(Categories {
                    levels: cells.levels.clone(),
                    codes: pick(&cells.codes, rows),
                })),
            };
            (name.clone(), values)
        });
        let table_rows =
            || rows.iter().map(|&row| self.table_row(row as usize)).collect::<Vec<_>>();
        Box::new(TableRows {
            table: self.table,
            info: self.info.resampled(rows.len()),
            columns: columns.collect(),
            // Without lags only warnings would look a row up, and those of a sample are dropped.
            spans: if is_lagged { Span::covering(&table_rows()) } else { whole_span(rows.len()) },
            root_weights: self.root_weights.as_ref().map(|roots| pick(roots, rows)),
            gaps: Gaps::default(),
        })
    }
}
