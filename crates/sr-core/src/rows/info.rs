//! What is known of some rows without reading them.

use std::collections::BTreeMap;
use std::sync::Arc;

use sr_model::internal::{LeftSide, Response, Term, Variable};
use sr_model::{Diagnostic, Table};

/// The levels of each categorical column, baseline first.
pub(crate) type Levels = BTreeMap<String, Vec<String>>;

/// The least and the greatest value of each numeric column.
pub(crate) type Ranges = BTreeMap<String, [f64; 2]>;

/// What the rows of a source are, and what became of those that it left out.
#[derive(Clone)]
pub struct RowInfo {
    /// The number of fitted rows.
    pub count: usize,
    /// The column that the models are named after.
    pub target: String,
    /// What they give of it.
    pub left: LeftSide,
    /// The targets of all equations that share these rows, this one's among them.
    pub outputs: Vec<String>,
    /// Where the rows came from, as messages name it.
    pub title: String,
    /// The column of weights.
    pub weights: Option<String>,
    /// Whether that is named as the expression that it was made of.
    pub has_weight_expression: bool,
    /// Whether the noise is known: a row of weight 1 has a standard deviation of 1.
    pub is_absolute: bool,
    /// How the target was made of the table, and by what loss it is fitted.
    pub response: Arc<Response>,
    /// The column that the models predict, if that is not the target.
    pub predicted: Option<String>,
    /// The column whose levels have constants of their own.
    pub per: Option<String>,
    /// The column whose rows of one value are resampled together.
    pub split_by: Option<String>,
    /// How many earlier rows a row reads, if the variables are lags.
    pub history: Option<usize>,
    /// The share of the target's squares that is known to be error, as in a derivative.
    pub known_error: f64,
    /// Where rows are weighted for relative errors, the size of the target below which those no longer shrink.
    pub relative_floor: Option<f64>,
    /// Those of the categorical columns in use.
    pub levels: Levels,
    /// What was left out or assumed.
    pub warnings: Vec<Diagnostic>,
}

impl RowInfo {
    /// Of `count` plain, unweighted rows of `table` that explain `target`.
    pub fn new(table: &Table<'_>, target: &str, count: usize) -> Self {
        Self {
            count,
            target: target.to_owned(),
            left: LeftSide::Value,
            outputs: vec![target.to_owned()],
            title: table.title(),
            weights: None,
            has_weight_expression: false,
            is_absolute: false,
            response: Arc::default(),
            predicted: None,
            per: None,
            split_by: None,
            history: None,
            known_error: 0.0,
            relative_floor: None,
            levels: Levels::new(),
            warnings: Vec::new(),
        }
    }

    /// The same for `count` of the rows.
    pub fn resampled(&self, count: usize) -> Self {
        Self { count, warnings: Vec::new(), ..self.clone() }
    }

    /// The levels of the columns that `terms` read.
    pub(crate) fn levels_of(&self, terms: &[Term]) -> Levels {
        let columns = terms.iter().flat_map(Term::variables).map(Variable::column);
        columns.filter_map(|name| Some((name.to_owned(), self.levels.get(name)?.clone()))).collect()
    }
}
