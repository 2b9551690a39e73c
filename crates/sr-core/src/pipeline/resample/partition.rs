//! Which rows go to which fold or sample.

use std::cmp::Reverse;

use fastrand::Rng;
use sr_model::internal::{LeftSide, counted, data_error, quoted, setting_error};
use sr_model::{Result, Table};

use crate::rows::HeldRows;
use crate::settings::{Settings, Split};

const USUAL_FOLDS: usize = 10;

/// What is dealt out.
pub(super) enum Units {
    Rows,
    /// Runs of neighbouring rows. One that is drawn has this length.
    Runs(usize),
    /// The rising rows of each.
    Groups(Vec<Vec<u32>>),
}

pub(super) struct Partition {
    rows: usize,
    units: Units,
}

/// The places of `rows` of the table, by their value in the `column`.
pub(super) fn groups(
    table: &Table<'_>,
    column: &str,
    rows: impl Iterator<Item = usize>,
    on_missing: impl Fn(usize) -> Result<()>,
) -> Result<Vec<Vec<u32>>> {
    let cells = table.categories(column)?;
    let mut groups = vec![Vec::new(); cells.levels.len()];
    for (row, place) in rows.zip(0..) {
        match cells.codes[row] {
            Some(code) => groups[code as usize].push(place),
            None => on_missing(row)?,
        }
    }
    groups.retain(|group| !group.is_empty());
    if groups.len() < 2 {
        let (name, count) = (quoted(column), counted(groups.len(), "group"));
        let message = format!("column {name} has {count}, and at least 2 are needed");
        return Err(setting_error("split-by", message));
    }
    Ok(groups)
}

impl Partition {
    pub(super) fn new(source: &dyn HeldRows, settings: &Settings) -> Result<Self> {
        let (info, table, rows) = (source.info(), source.table(), source.info().count);
        if u32::try_from(rows).is_err() {
            return Err(data_error(format!("{} has too many rows to resample", table.title())));
        }
        let units = match (&info.split_by, settings.split) {
            (Some(column), Split::Auto) => {
                let missing = |row| {
                    Err(data_error(format!("{}: the group is missing", table.place(row, column))))
                };
                let table_rows = (0..rows).map(|row| source.table_row(row));
                Units::Groups(groups(table, column, table_rows, missing)?)
            }
            (Some(_), split) => {
                let message = format!("{split} contradicts split-by, which deals whole groups");
                return Err(setting_error("split", message));
            }
            (None, Split::Random) => Units::Rows,
            (None, Split::Auto) if info.left == LeftSide::Value => Units::Rows,
            // The cube root is the usual length for the moving-block bootstrap.
            (None, _) => {
                let length =
                    ((rows as f64).cbrt().ceil() as usize).max(info.history.unwrap_or(0) + 1);
                Units::Runs(length.min(rows.div_ceil(4)))
            }
        };
        Ok(Self { rows, units })
    }

    /// The rising rows of each of `count` folds.
    pub(super) fn folds(&self, count: Option<usize>, random: &mut Rng) -> Result<Vec<Vec<u32>>> {
        let (units, noun) = match &self.units {
            Units::Groups(groups) => (groups.len(), "group"),
            _ => (self.rows, "row"),
        };
        let count = count.unwrap_or(USUAL_FOLDS.min(units));
        if count > units {
            let message = format!("{count} is too many for {}", counted(units, noun));
            return Err(setting_error("folds", message));
        }
        let mut folds: Vec<Vec<u32>> =
            (0..count).map(|_| Vec::with_capacity(self.rows.div_ceil(count))).collect();
        match &self.units {
            Units::Rows => {
                let mut labels: Vec<u16> = (0..count as u16).cycle().take(self.rows).collect();
                // Indices of 32 bits make the same folds on every platform.
                (1..self.rows).for_each(|row| labels.swap(row, random.u32(..=row as u32) as usize));
                for (fold, row) in labels.into_iter().zip(0..) {
                    folds[usize::from(fold)].push(row);
                }
            }
            Units::Runs(_) => {
                let start = |fold: usize| (fold * self.rows / count) as u32;
                for (fold, rows) in folds.iter_mut().enumerate() {
                    rows.extend(start(fold)..start(fold + 1));
                }
            }
            Units::Groups(groups) => {
                let mut groups: Vec<&Vec<u32>> = groups.iter().collect();
                groups.sort_by_key(|group| Reverse(group.len()));
                for group in groups {
                    if let Some(smallest) = folds.iter_mut().min_by_key(|fold| fold.len()) {
                        smallest.extend(group);
                    }
                }
                folds.iter_mut().for_each(|fold| fold.sort_unstable());
            }
        }
        Ok(folds)
    }

    /// As many units as there are, drawn with replacement, as rows that never fall.
    pub(super) fn sample(&self, random: &mut Rng) -> Vec<u32> {
        let (rows, mut counts) = (self.rows, vec![0usize; self.rows]);
        let mut below = |count: usize| random.u32(..count as u32) as usize;
        match &self.units {
            Units::Rows => (0..rows).for_each(|_| counts[below(rows)] += 1),
            // A run goes on from the last row to the first, so that every row has the same chance.
            Units::Runs(length) => {
                for done in (0..rows).step_by(*length) {
                    let start = below(rows);
                    (start..start + (rows - done).min(*length))
                        .for_each(|row| counts[row % rows] += 1);
                }
            }
            Units::Groups(groups) => {
                for _ in groups {
                    groups[below(groups.len())].iter().for_each(|&row| counts[row as usize] += 1);
                }
            }
        }
        (0..).zip(counts).flat_map(|(row, count)| std::iter::repeat_n(row, count)).collect()
    }
}
