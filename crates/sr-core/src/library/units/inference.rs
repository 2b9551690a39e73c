//! The units of constants, from those of the columns. Exponents of units add, so each sum and each
//! function gives a linear equation in the unknown units.

use std::collections::BTreeMap;

use sr_model::internal::{Binary, Term, Unary, Variable, printable};

use super::Units;
use super::symbols::{NEGLIGIBLE, Unit, number};

/// A known unit, times powers of those of the parameters.
#[derive(Clone, Default)]
struct Monomial {
    known: Unit,
    unknown: Unit,
}

impl Monomial {
    fn times(self, other: &Self, power: f64) -> Self {
        Self {
            known: self.known.times(&other.known, power),
            unknown: self.unknown.times(&other.unknown, power),
        }
    }

    fn raised(&self, power: f64) -> Self {
        Self::default().times(self, power)
    }
}

struct Solver<'a> {
    units: &'a Units,
    /// Parameters whose units are settled, in terms of the others.
    solved: Vec<(String, Monomial)>,
    /// Whether a logarithm may have any argument, as that of a target may.
    is_lenient: bool,
}

impl Solver<'_> {
    fn substituted(&self, mut unit: Monomial) -> Monomial {
        for (name, value) in &self.solved {
            if let Some(power) = unit.unknown.0.remove(name) {
                unit = unit.times(value, power);
            }
        }
        unit
    }

    /// Demands that two units be the same. Else it returns both.
    fn equate(&mut self, a: &Monomial, b: &Monomial) -> Result<(), [Unit; 2]> {
        let mut ratio = self.substituted(a.clone().times(b, -1.0));
        match ratio.unknown.0.pop_first() {
            Some((name, power)) => self.solved.push((name, ratio.raised(-1.0 / power))),
            None if !ratio.known.is_one() => {
                return Err([a, b].map(|unit| self.substituted(unit.clone()).known));
            }
            None => {}
        }
        Ok(())
    }

    fn pure(&mut self, term: &Term) -> Result<Monomial, String> {
        let unit = self.unit(term)?;
        let problem = |[unit, _]: [Unit; 2]| {
            format!("{} must be a plain number, and has {unit}", printable(&term.to_string()))
        };
        self.equate(&unit, &Monomial::default()).map(|()| Monomial::default()).map_err(problem)
    }

    /// The unit of both. Zero has any, and so has the bound of a threshold.
    fn common(&mut self, a: &Term, b: &Term, is_threshold: bool) -> Result<Monomial, String> {
        let has_any = |term: &Term| {
            term.parameters().is_empty()
                && number(term).is_some_and(|value| is_threshold || value == 0.0)
        };
        let (of_a, of_b) = (self.unit(a)?, self.unit(b)?);
        if has_any(a) || has_any(b) {
            return Ok(if has_any(a) { of_b } else { of_a });
        }
        let [a, b] = [a, b].map(|term| move || printable(&term.to_string()));
        self.equate(&of_a, &of_b)
            .map_err(|[x, y]| format!("{} has {x}, and {} has {y}", a(), b()))?;
        Ok(of_a)
    }

    fn unit(&mut self, term: &Term) -> Result<Monomial, String> {
        if let Some((a, _, b)) = term.as_threshold() {
            return self.common(a, b, true).map(|_| Monomial::default());
        }
        Ok(match term {
            Term::Number(_) | Term::Pi | Term::Variable(Variable::Indicator { .. }) => {
                Monomial::default()
            }
            Term::Variable(variable) => Monomial {
                known: self.units.columns.get(variable.column()).cloned().unwrap_or_default(),
                ..Monomial::default()
            },
            Term::Parameter(name, _) => {
                Monomial { unknown: Unit([(name.to_string(), 1.0)].into()), ..Monomial::default() }
            }
            Term::Unary(Unary::Neg | Unary::Abs, x) => self.unit(x)?,
            Term::Unary(Unary::Sqrt, x) => self.unit(x)?.raised(0.5),
            Term::Unary(Unary::Cbrt, x) => self.unit(x)?.raised(1.0 / 3.0),
            Term::Unary(function, x)
                if *function == Unary::Sign
                    || (self.is_lenient && matches!(function, Unary::Log | Unary::Log10)) =>
            {
                self.unit(x)?.raised(0.0)
            }
            Term::Unary(_, x) => self.pure(x)?,
            Term::Binary(Binary::Mul, a, b) => self.unit(a)?.times(&self.unit(b)?, 1.0),
            Term::Binary(Binary::Div, a, b) => self.unit(a)?.times(&self.unit(b)?, -1.0),
            Term::Binary(Binary::Pow, a, b) => match (self.pure(b)?, number(b)) {
                (_, Some(power)) => self.unit(a)?.raised(power),
                (_, None) => self.pure(a)?,
            },
            Term::Binary(Binary::Atan2, a, b) => self.common(a, b, false)?.raised(0.0),
            Term::Binary(_, a, b) => self.common(a, b, false)?,
        })
    }
}

impl Units {
    pub(super) fn of_target(&self, target: &Term) -> Result<Unit, String> {
        Ok(Solver { units: self, solved: Vec::new(), is_lenient: true }.unit(target)?.known)
    }

    /// The unit of each parameter of `terms` and of each term's coefficient, by their names, unless they are
    /// not sound. A formula has no coefficient. What the terms leave open is taken to be 1. If it `is_lenient`, a logarithm counts its argument in the given units.
    pub(crate) fn of_constants(
        &self,
        terms: &[Term],
        is_formula: bool,
        is_lenient: bool,
    ) -> Result<BTreeMap<String, String>, String> {
        let mut solver = Solver { units: self, solved: Vec::new(), is_lenient };
        let (target, mut constants) =
            (Monomial { known: self.target.clone(), ..Monomial::default() }, Vec::new());
        for term in terms {
            let unit = solver.unit(term)?;
            if is_formula {
                solver.equate(&unit, &target).map_err(|[has, wanted]| {
                    format!("it has {has}, and the target has {wanted}")
                })?;
            } else {
                constants.push((term.to_string(), target.clone().times(&unit, -1.0)));
            }
            for name in term.parameters() {
                constants.push((name.to_owned(), solver.unit(&Term::Parameter(name.into(), 0.0))?));
            }
        }
        let settled = |(name, unit): (String, Monomial)| match solver.substituted(unit).known {
            unit if self.are_constants_pure && unit.has_dimension() => {
                Err(format!("a constant would need the unit {unit}, and must be dimensionless"))
            }
            mut unit => {
                unit.0.retain(|_, exponent| exponent.abs() > NEGLIGIBLE);
                Ok((name, unit.to_string()))
            }
        };
        constants.into_iter().map(settled).collect()
    }
}
