//! The rows and columns of a table that a fit uses.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use sr_model::internal::{
    Categories, Input, LeftSide, ParameterBounds, Span, Term, Variable, data_error, recordings,
};
use sr_model::{Diagnostic, Result, Table};

use super::gaps::Gaps;
use super::library::Library;
use super::roles::Roles;
use crate::generate::Generation;
use crate::rules::Knowledge;

pub(super) enum Values<'a> {
    Numbers(Cow<'a, [f64]>),
    Categories(Cow<'a, Categories>),
}

impl Values<'_> {
    pub(super) fn borrowed(&self) -> Values<'_> {
        match self {
            Self::Numbers(values) => Values::Numbers(Cow::Borrowed(values)),
            Self::Categories(cells) => Values::Categories(Cow::Borrowed(cells)),
        }
    }
}

/// Complete rows of the columns in use, and the candidates over them.
pub struct Dataset<'a> {
    pub(crate) table: &'a Table<'a>,
    /// The column that is fitted.
    pub(crate) target: String,
    /// The column that the models are named after, and what they give of it. It differs from
    /// `target` where that holds a derivative.
    pub(crate) explained: (String, LeftSide),
    /// Those without parameters. The constant comes first, whether or not it is a candidate.
    pub(crate) terms: Vec<Term>,
    /// Those with parameters.
    pub(crate) parametric: Vec<Term>,
    pub(crate) parameters: Vec<ParameterBounds>,
    pub(crate) generation: Option<Generation>,
    pub(crate) knowledge: Arc<Knowledge>,
    /// The number of candidates of which `terms` are what a screen left, or else 0.
    pub(crate) before_screening: usize,
    pub(crate) rows: usize,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The largest configured lag, if the equation is a difference equation.
    pub(crate) max_lag: Option<usize>,
    /// The numeric inputs of a difference equation.
    pub(crate) lagged_inputs: Vec<String>,
    /// Where our rows lie in the table.
    pub(crate) spans: Vec<Span>,
    pub(crate) root_weights: Option<Vec<f64>>,
    /// The column of weights.
    pub(crate) weights: Option<String>,
    /// The column whose rows of one value are resampled together.
    pub(crate) split_by: Option<String>,
    /// Where the rows are gone, the least and the greatest value of each numeric column.
    pub(crate) ranges: Ranges,
    pub(super) columns: HashMap<String, Values<'a>>,
    pub(crate) gaps: Gaps,
    /// The columns that would be features, and why they are not.
    pub(super) unused_columns: Vec<(&'a str, &'static str)>,
    /// Where the rows are gone, the names of those that a warning may cite.
    pub(crate) row_names: Vec<String>,
}

pub(crate) type Ranges = BTreeMap<String, [f64; 2]>;

impl<'a> Dataset<'a> {
    /// Checks the roles against the table, drops incomplete rows and builds the candidates.
    pub fn new(table: &'a Table<'a>, roles: &Roles, library: &Library) -> Result<Self> {
        let roles = &roles.resolve(table)?;
        let (mut data, features, parsed) = Self::of_rows(table, roles, library)?;
        if let Some(shortage) = data.gaps.shortage(&table.title(), data.rows) {
            return Err(data_error(shortage));
        }
        let mut variables = parsed.iter().flat_map(Term::variables);
        variables.try_for_each(|variable| data.check_level(variable))?;
        let outputs = roles.lags.iter().flat_map(|lags| &lags.outputs).map(String::as_str);
        let variables = data.variables(roles, outputs.chain(features));
        data.set_candidates(library, &variables, parsed)?;
        Ok(data)
    }

    /// The complete rows, with no candidates yet, the features, and the written terms.
    pub(super) fn of_rows(
        table: &'a Table<'a>,
        roles: &Roles,
        library: &Library,
    ) -> Result<(Self, Vec<&'a str>, Vec<Term>)> {
        let left = if roles.lags.is_some() { LeftSide::Sample } else { LeftSide::Value };
        let mut data = Self {
            target: roles.target.clone(),
            explained: (roles.target.clone(), left),
            weights: roles.weights.clone(),
            split_by: roles.split_by.clone(),
            ..Self::derived(table, table.rows())
        };
        let outputs = roles.lags.as_ref().map_or(&[][..], |lags| &lags.outputs);
        for name in [&roles.target].into_iter().chain(outputs) {
            data.columns.insert(name.clone(), Values::Numbers(table.numbers(name)?.into()));
        }
        let recordings = recordings(table, roles.run.as_deref(), &mut data.warnings)?;
        let clocks = data.find_clocks(roles, &recordings);
        let features = data.add_features(roles, library, &clocks)?;
        let mut parsed = library.parsed_terms(table)?;
        if roles.lags.is_some() {
            parsed = parsed.iter().map(Term::at_present).collect();
        }
        for variable in parsed.iter().flat_map(Term::variables) {
            data.add_variable(roles, variable)?;
        }
        if let Some(lags) = &roles.lags {
            let mut inputs = features.clone();
            inputs.retain(|&name| matches!(data.columns[name], Values::Numbers(_)));
            data.max_lag = Some(lags.largest(&inputs, &parsed)?);
            let written = parsed.iter().flat_map(Term::variables).map(Variable::column);
            inputs.extend(written.filter(|&name| matches!(data.columns[name], Values::Numbers(_))));
            let is_input = |name: &&str| inputs.contains(name) && !lags.is_output(name);
            data.lagged_inputs = table.names().filter(is_input).map(str::to_owned).collect();
        }
        let only_weights =
            roles.weights.as_deref().filter(|&name| !data.columns.contains_key(name));
        if let Some(name) = &roles.weights {
            data.columns.insert(name.clone(), Values::Numbers(table.numbers(name)?.into()));
        }
        // Only so that rows with no recording are reported as incomplete.
        if let Some(name) = roles.run.as_ref().filter(|&name| !data.columns.contains_key(name))
            && recordings.iter().map(Range::len).sum::<usize>() < table.rows()
        {
            data.columns.insert(name.clone(), Values::Categories(table.categories(name)?));
        }
        data.drop_unusable_rows(roles, &recordings, only_weights)?;
        Ok((data, features, parsed))
    }

    /// Builds the candidates of `library` over `variables`. `parsed` are its written terms.
    pub(crate) fn set_candidates(
        &mut self,
        library: &Library,
        variables: &[Variable],
        parsed: Vec<Term>,
    ) -> Result<()> {
        let (plain, parametric): (Vec<Term>, Vec<Term>) =
            parsed.into_iter().partition(|term| term.parameters().is_empty());
        self.generation = library.generation(variables)?;
        self.terms = library.candidates(variables, plain)?;
        self.parameters = library.parameters().to_vec();
        for term in parametric {
            if !self.parametric.contains(&term) {
                self.parametric.push(term);
            }
        }
        Ok(())
    }

    /// Whether its candidates are just its `terms`.
    pub(crate) fn is_fixed_and_linear(&self) -> bool {
        self.parametric.is_empty() && self.generation.is_none()
    }

    /// The same rows, with no plain candidates yet, no screen and no warnings.
    pub(crate) fn emptied(&self) -> Dataset<'_> {
        Dataset {
            target: self.target.clone(),
            explained: self.explained.clone(),
            parametric: self.parametric.clone(),
            parameters: self.parameters.clone(),
            knowledge: self.knowledge.clone(),
            warnings: Vec::new(),
            max_lag: self.max_lag,
            spans: self.spans.clone(),
            root_weights: self.root_weights.clone(),
            columns: self
                .columns
                .iter()
                .map(|(name, own)| (name.clone(), own.borrowed()))
                .collect(),
            ..Dataset::derived(self.table, self.rows)
        }
    }

    /// Stands for `rows` rows that the caller derives from the table, and reads itself.
    pub(crate) fn derived(table: &'a Table<'a>, rows: usize) -> Self {
        Self {
            table,
            target: String::new(),
            explained: (String::new(), LeftSide::Value),
            terms: Vec::new(),
            parametric: Vec::new(),
            parameters: Vec::new(),
            generation: None,
            knowledge: Arc::default(),
            before_screening: 0,
            rows,
            warnings: table.diagnostics().to_vec(),
            max_lag: None,
            lagged_inputs: Vec::new(),
            spans: vec![Span { start: 0, table_row: 0, len: table.rows() }],
            root_weights: None,
            weights: None,
            split_by: None,
            ranges: Ranges::new(),
            columns: HashMap::new(),
            gaps: Gaps::default(),
            unused_columns: Vec::new(),
            row_names: Vec::new(),
        }
    }

    pub(crate) fn input(&self, variable: &Variable) -> Input<'_> {
        match &self.columns[variable.column()] {
            Values::Numbers(values) if self.max_lag.is_some() => {
                Input::Lagged { values, lag: variable.lag(), spans: &self.spans }
            }
            Values::Numbers(values) => Input::Numbers(values),
            Values::Categories(cells) => Input::indicator(cells, variable),
        }
    }

    /// The levels of each categorical column that `terms` read.
    pub(crate) fn levels(&self, terms: &[Term]) -> BTreeMap<String, Vec<String>> {
        let levels_of = |variable: &Variable| match self.columns.get(variable.column())? {
            Values::Categories(cells) => Some((variable.column().to_owned(), cells.levels.clone())),
            Values::Numbers(_) => None,
        };
        terms.iter().flat_map(Term::variables).filter_map(levels_of).collect()
    }

    pub(crate) fn row_name(&self, row: usize) -> String {
        if let Some(name) = self.row_names.get(row) {
            return name.clone();
        }
        self.table.row_name(self.table_row(row))
    }

    pub(crate) fn table_row(&self, row: usize) -> usize {
        let span = self.spans[self.spans.partition_point(|span| span.start <= row) - 1];
        span.table_row + row - span.start
    }
}
