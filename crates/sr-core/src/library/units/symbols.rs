//! A unit as it is written, and what it is in SI.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::fmt;

use sr_model::internal::{Binary, Term, Unary, Variable, parse, quoted, significant};

/// The exponents of kg, m, s, A, K, mol and cd, and then the logarithm of the size.
pub(super) type Si = [f64; 8];

pub(super) const NEGLIGIBLE: f64 = 1e-9;

const BASES: [&str; 7] = ["kg", "m", "s", "A", "K", "mol", "cd"];

/// Names, a multiple and a definition. These take prefixes.
const METRIC: [(&str, f64, &str); 28] = [
    ("g", 1e-3, "kg"),
    ("rad sr", 1.0, "1"),
    ("Hz Bq", 1.0, "1/s"),
    ("N", 1.0, "kg*m/s^2"),
    ("Pa", 1.0, "N/m^2"),
    ("J", 1.0, "N*m"),
    ("W", 1.0, "J/s"),
    ("C", 1.0, "A*s"),
    ("V", 1.0, "W/A"),
    ("F", 1.0, "C/V"),
    ("Ω \u{2126} ohm Ohm", 1.0, "V/A"),
    ("S", 1.0, "A/V"),
    ("Wb", 1.0, "V*s"),
    ("T", 1.0, "Wb/m^2"),
    ("H", 1.0, "Wb/A"),
    ("lm", 1.0, "cd"),
    ("lx", 1.0, "cd/m^2"),
    ("Gy Sv", 1.0, "J/kg"),
    ("L l", 1e-3, "m^3"),
    ("M", 1.0, "mol/L"),
    ("bar", 1e5, "Pa"),
    ("eV", 1.602_176_634e-19, "J"),
    ("cal", 4.184, "J"),
    ("Wh", 3600.0, "J"),
    ("Ah", 3600.0, "C"),
    ("P", 0.1, "Pa*s"),
    ("St", 1e-4, "m^2/s"),
    ("Da", 1.660_539_068_92e-27, "kg"),
];

/// These take none. A temperature counts as a difference.
const OTHERS: [(&str, f64, &str); 25] = [
    ("sec", 1.0, "s"),
    ("min", 60.0, "s"),
    ("h hr", 3600.0, "s"),
    ("d day", 86400.0, "s"),
    ("yr year", 365.25, "d"),
    ("t", 1e3, "kg"),
    ("°C ℃ degC", 1.0, "K"),
    ("°F degF", 5.0 / 9.0, "K"),
    ("° deg", PI / 180.0, "1"),
    ("%", 0.01, "1"),
    ("ppm", 1e-6, "1"),
    ("rpm", 2.0 * PI, "1/min"),
    ("atm", 101_325.0, "Pa"),
    ("Torr mmHg", 1.0 / 760.0, "atm"),
    ("Å \u{212b}", 1e-10, "m"),
    ("in", 0.0254, "m"),
    ("ft", 12.0, "in"),
    ("mi", 5280.0, "ft"),
    ("lb", 0.453_592_37, "kg"),
    ("lbf", 9.806_65, "lb*m/s^2"),
    ("psi", 1.0, "lbf/in^2"),
    ("mph", 1.0, "mi/h"),
    ("ha", 1e4, "m^2"),
    ("au AU", 149_597_870_700.0, "m"),
    ("Nm", 1.0, "J"),
];

const PREFIXES: [(&str, i32); 17] = [
    ("a", -18),
    ("f", -15),
    ("p", -12),
    ("n", -9),
    ("u", -6),
    ("µ", -6),
    ("μ", -6),
    ("m", -3),
    ("c", -2),
    ("d", -1),
    ("da", 1),
    ("h", 2),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
];

/// A product of powers of symbols.
#[derive(Clone, Debug, Default)]
pub(super) struct Unit(pub(super) BTreeMap<String, f64>);

fn defined(symbol: &str, definitions: &[(&str, f64, &str)]) -> Option<Si> {
    let &(_, multiple, definition) =
        definitions.iter().find(|(names, ..)| names.split(' ').any(|name| name == symbol))?;
    let mut si = Unit::parse(definition).ok()?.si();
    si[7] += multiple.ln();
    Some(si)
}

fn si_of(symbol: &str) -> Option<Si> {
    let metric = |symbol: &str| match BASES.iter().position(|base| *base == symbol) {
        Some(base) => Some(std::array::from_fn(|at| f64::from(at == base))),
        None => defined(symbol, &METRIC),
    };
    let prefixed = |&(prefix, power): &(&str, i32)| {
        let mut si = metric(symbol.strip_prefix(prefix).filter(|&rest| rest != "kg")?)?;
        si[7] += f64::from(power) * std::f64::consts::LN_10;
        Some(si)
    };
    metric(symbol)
        .or_else(|| defined(symbol, &OTHERS))
        .or_else(|| PREFIXES.iter().find_map(prefixed))
}

/// `text` in the term language: `kg m-3` and `kg·m⁻³` become `` `kg`*`m`^-3 ``.
fn as_term_text(text: &str) -> String {
    const RAISED: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";
    let plain = |c: char| match RAISED
        .chars()
        .zip("0123456789-".chars())
        .find(|(raised, _)| *raised == c)
    {
        Some((_, plain)) => plain,
        None if "·⋅×".contains(c) => '*',
        None => c,
    };
    let characters: Vec<char> = text.trim().chars().map(plain).collect();
    let is_symbol = |c: &char| c.is_alphabetic() || "°%℃".contains(*c);
    let (mut written, mut follows_operand, mut follows_symbol) = (String::new(), false, false);
    for run in characters.chunk_by(|a, b| is_symbol(a) && is_symbol(b)) {
        let (first, begins_operand) = (run[0], is_symbol(&run[0]) || run[0] == '(');
        match () {
            _ if begins_operand && follows_operand => written.push('*'),
            _ if follows_symbol && (first.is_ascii_digit() || first == '-') => written.push('^'),
            _ => {}
        }
        let is_dot_between = first == '.' && follows_symbol;
        follows_symbol = is_symbol(&first);
        match () {
            _ if follows_symbol => written += &format!("`{}`", String::from_iter(run)),
            _ if !is_dot_between => written.push(first),
            _ => continue,
        }
        if !first.is_whitespace() {
            follows_operand = follows_symbol || first == ')' || first.is_ascii_digit();
        }
    }
    written
}

/// The value of a term of numbers alone.
pub(super) fn number(term: &Term) -> Option<f64> {
    term.variables().is_empty().then(|| term.value(&|_| f64::NAN))
}

impl Unit {
    /// The error is a phrase that follows "but".
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let text =
            text.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if matches!(text.trim_matches([' ', '(', ')']), "" | "-") {
            return Ok(Self::default());
        }
        let (written, mut unit) = (as_term_text(text), Self::default());
        // Some read J/kg K as J/(kg K), and some do not.
        let outside: String = written
            .split('(')
            .map(|part| {
                part.rsplit(')')
                    .next()
                    .filter(|_| part.contains(')') || written.starts_with(part))
                    .unwrap_or("")
            })
            .collect();
        if outside.split_once('/').is_some_and(|(_, below)| below.replace("**", "^").contains('*'))
        {
            return Err("a product after \"/\" needs brackets, as in J/(kg*K)".to_owned());
        }
        unit.read(&parse(&written, false).map_err(|_| Self::FORM.to_owned())?, 1.0)?;
        Ok(unit)
    }

    const FORM: &str = "a unit is a product of powers, such as kg/m^3 or J/(mol*K)";

    fn read(&mut self, term: &Term, power: f64) -> Result<(), String> {
        match term {
            Term::Number(1.0) => Ok(()),
            Term::Variable(Variable::Column(symbol)) => {
                si_of(symbol)
                    .ok_or_else(|| format!("{} is no symbol that is known", quoted(symbol)))?;
                *self.0.entry(symbol.to_string()).or_default() += power;
                Ok(())
            }
            Term::Binary(Binary::Mul, a, b) => self.read(a, power).and(self.read(b, power)),
            Term::Binary(Binary::Div, a, b) => self.read(a, power).and(self.read(b, -power)),
            Term::Binary(Binary::Pow, a, b) => {
                self.read(a, power * number(b).filter(|value| value.is_finite()).ok_or(Self::FORM)?)
            }
            Term::Unary(Unary::Sqrt, a) => self.read(a, power / 2.0),
            _ => Err(Self::FORM.to_owned()),
        }
    }

    /// Multiplies it by a `power` of `other`.
    pub(super) fn times(mut self, other: &Self, power: f64) -> Self {
        for (symbol, exponent) in &other.0 {
            *self.0.entry(symbol.clone()).or_default() += power * exponent;
        }
        self.0.retain(|_, exponent| exponent.abs() > NEGLIGIBLE);
        self
    }

    pub(super) fn si(&self) -> Si {
        let mut sum = Si::default();
        for (symbol, power) in &self.0 {
            sum.iter_mut()
                .zip(si_of(symbol).unwrap_or_default())
                .for_each(|(sum, part)| *sum += power * part);
        }
        sum
    }

    /// Whether it is a plain number: mm/m has no dimension, but is none.
    pub(super) fn is_one(&self) -> bool {
        self.0.is_empty() || self.si().iter().all(|part| part.abs() < NEGLIGIBLE)
    }

    pub(super) fn has_dimension(&self) -> bool {
        self.si()[..7].iter().any(|part| part.abs() > NEGLIGIBLE)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = |sign: f64| -> Vec<String> {
            let power = |(symbol, exponent): (&String, &f64)| match significant(exponent.abs(), 4)
                .parse()
                .unwrap_or(1.0)
            {
                1.0 => symbol.clone(),
                size => format!("{symbol}^{size}"),
            };
            self.0.iter().filter(|(_, exponent)| sign * **exponent > 0.0).map(power).collect()
        };
        let (above, below) =
            if self.is_one() { Default::default() } else { (side(1.0), side(-1.0)) };
        f.write_str(&if above.is_empty() { "1".to_owned() } else { above.join("*") })?;
        match &below[..] {
            [] => Ok(()),
            [only] => write!(f, "/{only}"),
            _ => write!(f, "/({})", below.join("*")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_unit_agree() {
        for spellings in [
            ["kg/m^3", "kg m-3", "kg·m⁻³", "[g/L]", "kg.m^-3", "mg/cm3"],
            [
                "J/(mol K)",
                "J/mol/K",
                "(J/(mol*K))",
                "N m mol-1 K-1",
                "kJ/(kmol*°C)",
                "Pa*m**3/(mol.K)",
            ],
            ["1", "-", "", "rad", "Hz*s", "m^0.5/m^(1/2)"],
        ] {
            let [first, others @ ..] = spellings.map(|text| Unit::parse(text).expect(text));
            for other in others {
                assert!(other.clone().times(&first, -1.0).is_one(), "{other} is not {first}");
            }
        }
    }

    #[test]
    fn what_is_no_unit_is_refused() {
        for (text, phrase) in [
            ("furlong", "no symbol"),
            ("J/kg K", "brackets"),
            ("m+s", "product"),
            ("3 m", "product"),
            ("mkg", "no symbol"),
        ] {
            assert!(Unit::parse(text).unwrap_err().contains(phrase), "{text}");
        }
    }
}
