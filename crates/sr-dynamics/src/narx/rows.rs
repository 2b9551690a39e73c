//! The row source of difference equations. A lag reads its column some rows back, so no shifted
//! copy is made.

use std::ops::Range;

use sr_core::internal::{Candidates, Recipe, Roles, RowMask, TableRows, UsedColumns, find_columns};
use sr_model::internal::{
    Sampling, Term, Variable, counted, data_error, find_clocks, quoted, recordings,
    unbroken_stretches,
};
use sr_model::{Diagnostic, Result, Table, diagnostic};

use super::lags::Lags;

/// What a fit reads of a table.
pub(super) struct LaggedRows<'a> {
    /// Those that have their whole history. The target is at first the first output.
    pub(super) rows: TableRows<'a>,
    pub(super) candidates: Candidates,
    /// The numeric inputs.
    pub(super) inputs: Vec<String>,
    pub(super) sampling: Option<Sampling>,
}

/// The rows and the candidates of these `lags`. `time` names any column of times.
pub(super) fn read_rows<'a>(
    table: &'a Table<'a>,
    recipe: &Recipe,
    lags: &Lags,
    time: Option<&str>,
    held_out: &[bool],
) -> Result<LaggedRows<'a>> {
    let lags = lags.resolve(table)?;
    let (target, outputs) = (lags.outputs[0].clone(), lags.outputs.clone());
    let mut roles = Roles { target, outputs, ..recipe.roles.clone() }.resolve(table)?;
    let taken =
        [(&roles.outputs[..], "the target"), (roles.run.as_slice(), "the column of recordings")];
    let time = find_columns(table, "time", time.map(str::to_owned).as_slice(), &taken)?.pop();
    roles.spent.extend(time.clone());
    let roles = &roles;
    let mut columns = UsedColumns::new(table, roles)?;
    let recordings = recordings(table, roles.run.as_deref(), &mut columns.warnings)?;
    let named =
        || roles.outputs.iter().chain(roles.features.iter().flatten()).chain(&roles.weights);
    let is_named = |name: &str| named().any(|named| named == name);
    let has_strays = recordings.iter().map(Range::len).sum::<usize>() < table.rows();
    let (sampling, recordings, clocks) = match &time {
        Some(time) => {
            let (sampling, recordings) =
                Sampling::read(table, time, &recordings, &mut columns.warnings)?;
            (Some(sampling), recordings, Vec::new())
        }
        None => {
            let clocks = find_clocks(table, is_named, &recordings, &mut columns.warnings);
            (None, recordings, clocks)
        }
    };

    let mut names = roles.feature_names(table);
    names.retain(|name| roles.asks_for(name) || !lags.of(name).is_empty());
    let features = columns.add_features(recipe, names, |name, is_categorical| {
        if !is_categorical && lags.of(name).is_empty() {
            return Some("it has no lags");
        }
        let is_clock = !roles.asks_for(name) && clocks.iter().any(|clock| clock.name == name);
        is_clock.then_some("it moves one way, like a time; list it among the inputs to use it")
    })?;
    let written: Vec<Term> =
        recipe.library.parsed_terms(table)?.iter().map(Term::at_present).collect();
    columns.add_written(&written, |variable| {
        let is_predicted = lags.is_output(variable.column()) && variable.lag() == 0;
        let name = quoted(variable.column());
        is_predicted.then(|| format!("a term can use the output {name} only at a lag of 1 or more"))
    })?;
    let mut numeric: Vec<&str> =
        features.iter().copied().filter(|name| columns.is_numeric(name)).collect();
    let max_lag = lags.largest(&numeric, &written)?;
    numeric.extend(written.iter().flat_map(Term::variables).map(Variable::column));
    let is_input =
        |name: &&str| numeric.contains(name) && columns.is_numeric(name) && !lags.is_output(name);
    let inputs = table.names().filter(is_input).map(str::to_owned).collect();

    // Only so that rows with no recording are reported as incomplete.
    roles.run.iter().filter(|_| has_strays).try_for_each(|run| columns.add_categories(run))?;
    let mut mask = RowMask::of_gaps(&mut columns)?;
    let stretches =
        unbroken_stretches(table, &recordings, |row| mask.dropped[row], &mut columns.warnings);
    mask.dropped = rows_without_history(table, &stretches, max_lag, &mut columns.warnings)?;
    let mut rows = TableRows::new(columns, mask, held_out, Some(max_lag))?;
    let features: Vec<&str> = lags.outputs.iter().map(String::as_str).chain(features).collect();
    let variables = |name: &str| lags.variables(name).collect();
    let candidates = rows.candidates(&recipe.library, &features, variables, written)?;
    Ok(LaggedRows { rows, candidates, inputs, sampling })
}

/// Marks every row that has fewer than `max_lag` rows before it in its stretch.
fn rows_without_history(
    table: &Table<'_>,
    stretches: &[Range<usize>],
    max_lag: usize,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<bool>> {
    let mut dropped = vec![true; table.rows()];
    let (long, short): (Vec<_>, Vec<_>) = stretches.iter().partition(|rows| rows.len() > max_lag);
    long.iter().for_each(|rows| dropped[rows.start + max_lag..rows.end].fill(false));
    let usable: usize = long.iter().map(|rows| rows.len() - max_lag).sum();
    if usable < 2 && !stretches.is_empty() {
        let longest = counted(stretches.iter().map(Range::len).max().unwrap_or(0), "row");
        let has = match stretches {
            [whole] if whole.len() == table.rows() => format!("it has {longest}"),
            _ => format!(
                "between recordings, blank rows and missing values it has at most {longest}"
            ),
        };
        return Err(data_error(format!(
            "{} has too few rows for a lag of {max_lag}: a fit needs {} in a row, and {has}",
            table.title(),
            max_lag + 2
        )));
    }
    if let Some(first) = short.first() {
        warnings.push(diagnostic!(
            DroppedRows,
            "left out {} in stretches too short for a lag of {max_lag} (first at {})",
            counted(short.iter().map(|rows| rows.len()).sum(), "row"),
            table.row_name(first.start)
        ));
    }
    Ok(dropped)
}
