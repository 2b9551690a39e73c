//! The row source of difference equations. A lag reads its column some rows back, so no shifted
//! copy is made.

use std::ops::Range;

use sr_core::internal::{Candidates, Recipe, Roles, RowMask, TableRows, UsedColumns};
use sr_model::internal::{Term, Variable, find_clocks, quoted, recordings, unbroken_stretches};
use sr_model::{Result, Table};

use super::lags::{Lags, drop_rows_without_history};

/// The rows that have their whole history, and the candidates over their lags.
pub(super) struct LaggedRows<'a> {
    pub(super) rows: TableRows<'a>,
    pub(super) candidates: Candidates,
    /// The numeric inputs.
    pub(super) inputs: Vec<String>,
}

impl<'a> LaggedRows<'a> {
    /// The target is at first the first output.
    pub(super) fn read(
        table: &'a Table<'a>,
        recipe: &Recipe,
        lags: &Lags,
        held_out: &[bool],
    ) -> Result<Self> {
        let lags = lags.resolve(table)?;
        let (target, outputs) = (lags.outputs[0].clone(), lags.outputs.clone());
        let roles = &Roles { target, outputs, ..recipe.roles.clone() }.resolve(table)?;
        let mut columns = UsedColumns::new(table, roles)?;
        let recordings = recordings(table, roles.run.as_deref(), &mut columns.warnings)?;
        let named =
            || roles.outputs.iter().chain(roles.features.iter().flatten()).chain(&roles.weights);
        let is_named = |name: &str| named().any(|named| named == name);
        let clocks = find_clocks(table, is_named, &recordings, &mut columns.warnings);

        let mut names = roles.feature_names(table);
        names.retain(|name| roles.asks_for(name) || !lags.of(name).is_empty());
        let features = columns.add_features(recipe, roles, names, |name, is_categorical| {
            if !is_categorical && lags.of(name).is_empty() {
                return Some("it has no lags");
            }
            let is_clock = !roles.asks_for(name) && clocks.iter().any(|clock| clock.name == name);
            is_clock.then_some("it moves one way, like a time; list it among the inputs to use it")
        })?;
        let written: Vec<Term> =
            recipe.library.parsed_terms(table)?.iter().map(Term::at_present).collect();
        columns.add_written(roles, &written, |variable| {
            let is_predicted = lags.is_output(variable.column()) && variable.lag() == 0;
            is_predicted.then(|| {
                format!(
                    "a term can use the output {} only at a lag of 1 or more",
                    quoted(variable.column())
                )
            })
        })?;
        let mut numeric: Vec<&str> =
            features.iter().copied().filter(|name| columns.is_numeric(name)).collect();
        let max_lag = lags.largest(&numeric, &written)?;
        numeric.extend(written.iter().flat_map(Term::variables).map(Variable::column));
        let is_input = |name: &&str| {
            numeric.contains(name) && columns.is_numeric(name) && !lags.is_output(name)
        };
        let inputs = table.names().filter(is_input).map(str::to_owned).collect();

        // Only so that rows with no recording are reported as incomplete.
        let has_strays = recordings.iter().map(Range::len).sum::<usize>() < table.rows();
        roles.run.iter().filter(|_| has_strays).try_for_each(|run| columns.add_categories(run))?;
        let mut mask = RowMask::of_gaps(&mut columns, roles)?;
        let stretches =
            unbroken_stretches(table, &recordings, |row| mask.dropped[row], &mut columns.warnings);
        drop_rows_without_history(
            table,
            &stretches,
            max_lag,
            &mut mask.dropped,
            &mut columns.warnings,
        )?;
        let mut rows = TableRows::new(columns, roles, mask, held_out, Some(max_lag))?;
        let features: Vec<&str> = lags.outputs.iter().map(String::as_str).chain(features).collect();
        let candidates = rows.candidates(
            &recipe.library,
            &features,
            |name| lags.variables(name).collect(),
            written,
        )?;
        Ok(Self { rows, candidates, inputs })
    }
}
