//! Some rows of a dataset as a dataset of their own.

use std::borrow::Cow;

use sr_model::internal::{Categories, Span};

use super::dataset::{Dataset, Values};

impl Dataset<'_> {
    /// The same candidates and rules on so many `rows` that are read elsewhere.
    pub(crate) fn alike(&self, rows: usize) -> Dataset<'_> {
        Dataset {
            target: self.target.clone(),
            explained: self.explained.clone(),
            terms: self.terms.clone(),
            parametric: self.parametric.clone(),
            parameters: self.parameters.clone(),
            generation: self.generation.clone(),
            knowledge: self.knowledge.clone(),
            max_lag: self.max_lag,
            ..Dataset::derived(self.table, rows)
        }
    }

    /// These `rows`, which never fall but may repeat. Categories keep all their levels.
    pub(crate) fn picked(&self, rows: &[u32]) -> Dataset<'_> {
        fn pick<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        let mut picked = self.alike(rows.len());
        for (name, values) in &self.columns {
            let values = match values {
                // Lags read the whole column, through the spans.
                Values::Numbers(_) if self.max_lag.is_some() => values.borrowed(),
                Values::Numbers(values) => Values::Numbers(pick(values, rows).into()),
                Values::Categories(cells) => Values::Categories(Cow::Owned(Categories {
                    levels: cells.levels.clone(),
                    codes: pick(&cells.codes, rows),
                })),
            };
            picked.columns.insert(name.clone(), values);
        }
        picked.root_weights = self.root_weights.as_ref().map(|roots| pick(roots, rows));
        picked.spans = match self.max_lag {
            Some(_) => {
                let table_rows = rows.iter().map(|&row| self.table_row(row as usize));
                Span::covering(&table_rows.collect::<Vec<_>>())
            }
            // Only messages would look a row up in the table, and those of a sample are dropped.
            None => vec![Span { start: 0, table_row: 0, len: rows.len() }],
        };
        picked
    }
}
