//! Conditions on rows, such as `state=treated and Re>4000`.

use super::columns::{Column, Table};
use super::inputs::find_level;
use crate::error::{Result, setting_error};
use crate::term::{Relation, Term, Variable};
use crate::text::{listed, quoted};

const SETTING: &str = "where";

/// The rows that keep a condition.
pub struct Selection {
    /// For each row, whether it does. One that lacks a cell does not.
    pub keeps: Vec<bool>,
    /// The columns that the condition reads.
    pub columns: Vec<String>,
}

/// The pieces of `text` between the `marks` that stand outside brackets and quotes, and those marks.
fn split<'a>(text: &'a str, marks: &[&'static str]) -> (Vec<&'a str>, Vec<&'static str>) {
    let (mut pieces, mut found, mut start, mut depth, mut quote) =
        (Vec::new(), Vec::new(), 0, 0, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            (None, '`' | '"') => quote = Some(c),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ if depth > 0 || at < start => {}
            _ => {
                if let Some(&mark) = marks.iter().find(|&mark| text[at..].starts_with(mark)) {
                    pieces.push(text[start..at].trim());
                    found.push(mark);
                    start = at + mark.len();
                }
            }
        }
    }
    pieces.push(text[start..].trim());
    (pieces, found)
}

struct Selector<'t> {
    table: &'t Table<'t>,
    columns: Vec<String>,
    /// Whether it is an error to name a level that no row has.
    checks_levels: bool,
}

impl Selector<'_> {
    fn condition(&mut self, text: &str, depth: usize) -> Result<Vec<bool>> {
        const MOST_DEPTH: usize = 50;
        if depth > MOST_DEPTH {
            return Err(setting_error(SETTING, format!("nested more than {MOST_DEPTH} deep")));
        }
        for (marks, needs_all) in [([" or ", "||", "|"], false), ([" and ", "&&", "&"], true)] {
            let (pieces, _) = split(text, &marks);
            if pieces.len() > 1 {
                let parts = pieces.into_iter().map(|piece| self.condition(piece, depth + 1));
                return Ok(joined(parts.collect::<Result<_>>()?, needs_all));
            }
        }
        let (sides, marks) = split(text, &["<=", ">=", "==", "!=", "<", ">", "="]);
        match text.trim().strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            _ if !marks.is_empty() && !sides.contains(&"") => {
                let parts = sides
                    .windows(2)
                    .zip(marks)
                    .map(|(sides, mark)| self.comparison(sides[0], mark, sides[1]));
                Ok(joined(parts.collect::<Result<_>>()?, true))
            }
            Some(inner) if marks.is_empty() => self.condition(inner, depth + 1),
            _ => {
                let message = format!(
                    "{} compares nothing; write it as state=treated or Re>4000",
                    quoted(text)
                );
                Err(setting_error(SETTING, message))
            }
        }
    }

    fn side(&mut self, text: &str) -> Result<Term> {
        let term = match crate::term::parse(text, self.table.position("pi").is_some()) {
            Ok(number) if number.variables().is_empty() => number,
            _ => self.table.expression(SETTING, text)?,
        };
        self.columns.extend(term.variables().iter().map(|variable| variable.column().to_owned()));
        Ok(term)
    }

    fn comparison(&mut self, left: &str, mark: &str, right: &str) -> Result<Vec<bool>> {
        let (table, left) = (self.table, self.side(left)?);
        let relation = Relation::ALL.into_iter().find(|relation| relation.symbol() == mark);
        if let (Term::Variable(Variable::Column(name)), None) = (&left, relation)
            && !matches!(table.column(name)?, Column::Numbers(_))
        {
            return self.has_level(name, right, mark != "!=");
        }
        let (left, right) = (table.evaluate(&left)?, table.evaluate(&self.side(right)?)?);
        let holds = |(a, b): (&f64, &f64)| match relation {
            Some(Relation::Less) => a < b,
            Some(Relation::AtMost) => a <= b,
            Some(Relation::Greater) => a > b,
            Some(Relation::AtLeast) => a >= b,
            None => a.partial_cmp(b).is_some_and(|order| order.is_eq() != (mark == "!=")),
        };
        Ok(left.iter().zip(right.iter()).map(holds).collect())
    }

    fn has_level(&self, column: &str, text: &str, is_wanted: bool) -> Result<Vec<bool>> {
        let cells = self.table.categories(column)?;
        let unquoted =
            ['`', '"', '\''].iter().find_map(|&mark| text.strip_prefix(mark)?.strip_suffix(mark));
        let level =
            find_level(&cells.levels, text).or_else(|| find_level(&cells.levels, unquoted?));
        if level.is_none() && self.checks_levels {
            let known = listed(cells.levels.iter().map(|level| quoted(level)));
            let message =
                format!("column {} has no level {}; it has {known}", quoted(column), quoted(text));
            return Err(setting_error(SETTING, message));
        }
        let keeps = |code: &Option<u32>| {
            code.is_some_and(|code| (Some(code as usize) == level) == is_wanted)
        };
        Ok(cells.codes.iter().map(keeps).collect())
    }
}

fn joined(parts: Vec<Vec<bool>>, needs_all: bool) -> Vec<bool> {
    let join = |a: Vec<bool>, b: Vec<bool>| {
        a.into_iter().zip(b).map(|(a, b)| if needs_all { a && b } else { a || b }).collect()
    };
    parts.into_iter().reduce(join).unwrap_or_default()
}

impl Selection {
    /// Of the rows of `table`. If it `checks_levels`, a level that no row has is an error.
    pub fn new(table: &Table<'_>, condition: &str, checks_levels: bool) -> Result<Self> {
        let mut selector = Selector { table, columns: Vec::new(), checks_levels };
        Ok(Self { keeps: selector.condition(condition, 0)?, columns: selector.columns })
    }

    /// The rows that are kept.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.keeps.len()).filter(|&row| self.keeps[row]).collect()
    }
}
