//! A recursive-descent parser for terms.

use super::function::{Binary, Unary};
use super::{MAX_LAG, Relation, Term, Variable};
use crate::text::{printable, quoted, suggestion};

/// The limits keep every recursion over a term well inside a thread's stack.
const MAX_NESTING: usize = 100;
const MAX_OPERANDS: usize = 500;

fn continues_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn continues_level(c: char) -> bool {
    continues_identifier(c) || c == '.' || c == '-'
}

/// Whether `text` can stand in a term without backticks.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(continues_identifier)
}

pub(super) fn is_bare_level(text: &str) -> bool {
    !text.is_empty() && text.chars().all(continues_level)
}

/// Parses a term. `pi_is_column` says that the table has a column of that name.
/// The error names the term and the character at fault.
pub fn parse(text: &str, pi_is_column: bool) -> Result<Term, String> {
    let mut parser = Parser::new(text, pi_is_column);
    let term = parser.sum()?;
    if parser.peek().is_some() {
        return Err(parser.complain("expected an operator"));
    }
    // A model file holds the printed term, whose parentheses may nest twice as deep.
    let (depth, place) = parser.deepest;
    if 3 * depth > MAX_NESTING && Parser::new(&term.to_string(), pi_is_column).sum().is_err() {
        parser.rest = place;
        return Err(parser.complain(&format!("nested more than {MAX_NESTING} deep once printed")));
    }
    Ok(term)
}

/// The text around a fault, and a line that points at it.
fn pointer(before: &str, after: &str) -> String {
    const CONTEXT: usize = 30;
    let start = before.char_indices().nth_back(CONTEXT).map_or(0, |(start, _)| start);
    let (before, after) = (printable(&before[start..]), after.chars().take(CONTEXT));
    let after = printable(&after.collect::<String>());
    format!("\n    {before}{after}\n    {}^", " ".repeat(before.chars().count()))
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    pi_is_column: bool,
    nesting: usize,
    operands: usize,
    /// The greatest nesting so far, and the text that follows it.
    deepest: (usize, &'a str),
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, pi_is_column: bool) -> Self {
        Self { text, rest: text, pi_is_column, nesting: 0, operands: 0, deepest: (0, text) }
    }

    fn complain(&self, problem: &str) -> String {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let position = before.chars().count() + 1;
        format!(
            "{}, character {position}: {problem}{}",
            quoted(self.text),
            pointer(before, self.rest)
        )
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.complain(&format!("expected \"{token}\""))) }
    }

    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn chain(
        &mut self,
        operators: [Binary; 2],
        operand: fn(&mut Self) -> Result<Term, String>,
    ) -> Result<Term, String> {
        let mut term = operand(self)?;
        while let Some(operator) = operators.into_iter().find(|operator| self.eat(operator.name()))
        {
            term = Term::binary(operator, term, operand(self)?);
        }
        Ok(term)
    }

    fn sum(&mut self) -> Result<Term, String> {
        self.chain([Binary::Add, Binary::Sub], |parser| {
            parser.chain([Binary::Mul, Binary::Div], Self::signed)
        })
    }

    fn signed(&mut self) -> Result<Term, String> {
        self.nesting += 1;
        if self.nesting > self.deepest.0 {
            self.deepest = (self.nesting, self.rest);
        }
        if self.nesting > MAX_NESTING {
            return Err(self.complain(&format!("nested more than {MAX_NESTING} deep")));
        }
        let term = if self.eat("-") {
            Term::unary(Unary::Neg, self.signed()?)
        } else {
            self.eat("+");
            let base = self.atom()?;
            if self.eat("^") || self.eat("**") {
                Term::binary(Binary::Pow, base, self.signed()?)
            } else {
                base
            }
        };
        self.nesting -= 1;
        Ok(term)
    }

    fn atom(&mut self) -> Result<Term, String> {
        if self.eat("(") {
            let term = self.sum()?;
            return self.expect(")").map(|()| term);
        }
        self.operands += 1;
        if self.operands > MAX_OPERANDS {
            return Err(self.complain(&format!("more than {MAX_OPERANDS} operands")));
        }
        match self.peek() {
            Some('`') => {
                let name = self.word(continues_identifier)?;
                self.column(&name)
            }
            Some(c) if c.is_ascii_digit() || c == '.' => self.number(),
            Some(c) if c.is_alphabetic() || c == '_' => {
                let start = self.rest;
                let name = self.take_while(continues_identifier);
                if self.eat("(") {
                    let term = self.call(name, start)?;
                    self.expect(")").map(|()| term)
                } else if name == "pi" && !self.pi_is_column && self.peek() != Some('[') {
                    Ok(Term::Pi)
                } else {
                    self.column(name)
                }
            }
            _ => Err(self.complain("expected a number, a name or \"(\"")),
        }
    }

    /// The column `name`, with the `[t]` or `[t-2]` that may follow it.
    fn column(&mut self, name: &str) -> Result<Term, String> {
        if !self.eat("[") {
            return Ok(Term::column(name));
        }
        self.expect("t")?;
        let lag = match self.peek() {
            Some('-') => self.lag()?,
            Some('+') => return Err(self.complain("a term cannot read a later row")),
            _ => 0,
        };
        self.expect("]")?;
        Ok(Term::Variable(Variable::Lag { column: name.into(), lag }))
    }

    fn lag(&mut self) -> Result<usize, String> {
        self.expect("-")?;
        self.peek();
        let start = self.rest;
        let lag = self.take_while(|c| c.is_ascii_digit()).parse().ok();
        lag.filter(|&lag| lag <= MAX_LAG).ok_or_else(|| {
            self.rest = start;
            self.complain(&format!("expected a lag of at most {MAX_LAG} rows"))
        })
    }

    fn number(&mut self) -> Result<Term, String> {
        let start = self.rest;
        self.take_while(|c| c.is_ascii_digit() || c == '.');
        if let Some(exponent) = self.rest.strip_prefix(['e', 'E']) {
            self.rest = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            self.take_while(|c| c.is_ascii_digit());
        }
        match start[..start.len() - self.rest.len()].parse::<f64>() {
            Ok(value) if value.is_finite() => Ok(Term::Number(value)),
            _ => {
                self.rest = start;
                Err(self.complain("not a finite number"))
            }
        }
    }

    /// The arguments of the function `name`, whose name begins at `start`.
    fn call(&mut self, name: &str, start: &'a str) -> Result<Term, String> {
        if name == "I" {
            self.indicator()
        } else if let Some(function) = Unary::named(name) {
            Ok(Term::unary(function, self.sum()?))
        } else if let Some(function) = Binary::named(name) {
            let left = self.sum()?;
            self.expect(",")?;
            Ok(Term::binary(function, left, self.sum()?))
        } else {
            self.rest = start;
            let known =
                Unary::ALL.iter().map(|f| f.name()).chain(Binary::ALL.iter().map(|f| f.name()));
            let hint = suggestion(name, known).unwrap_or_default();
            Err(self.complain(&format!("unknown function {}{hint}", quoted(name))))
        }
    }

    /// What stands in `I(…)`: a column's level, or comparisons.
    fn indicator(&mut self) -> Result<Term, String> {
        let start = self.rest;
        if let Ok(column) = self.word(continues_identifier)
            && self.eat("=")
        {
            let level = self.word(continues_level)?.into();
            return Ok(Term::Variable(Variable::Indicator { column: column.into(), level }));
        }
        self.rest = start;
        let (mut left, mut steps) = (self.sum()?, Vec::new());
        while let Some(relation) =
            Relation::ALL.into_iter().find(|relation| self.eat(relation.symbol()))
        {
            let right = self.sum()?;
            // The middle of a chain stands twice, and nested chains would grow without bound.
            if steps.len() == 2 || right.has_part(&|part| part.as_threshold().is_some()) {
                return Err(
                    self.complain("a threshold has at most two comparisons, and none inside them")
                );
            }
            steps.push(Term::threshold(
                std::mem::replace(&mut left, right.clone()),
                relation,
                right,
            ));
        }
        let product = steps.into_iter().reduce(|both, step| Term::binary(Binary::Mul, both, step));
        product.ok_or_else(|| self.complain("expected \"=\", \"<\" or \">\""))
    }

    /// Bare characters, or any text in backticks with a backtick inside it doubled.
    fn word(&mut self, is_bare: fn(char) -> bool) -> Result<String, String> {
        let mut word = String::new();
        if self.eat("`") {
            loop {
                word.push_str(self.take_while(|c| c != '`'));
                self.expect("`")?;
                let Some(rest) = self.rest.strip_prefix('`') else { break };
                self.rest = rest;
                word.push('`');
            }
        } else {
            word.push_str(self.take_while(is_bare));
        }
        if word.is_empty() { Err(self.complain("expected a name")) } else { Ok(word) }
    }
}
