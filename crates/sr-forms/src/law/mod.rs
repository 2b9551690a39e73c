//! A form in the table's own units, written as a person would write it.

mod read;
mod snap;
mod write;

use std::mem::take;

use sr_model::internal::{Fault, Fraction, Unary};

pub(crate) use self::read::form_of;
pub use self::snap::Snap;
pub use self::write::Expression;
use crate::data::Data;
use crate::form::{Base, Constant, Factor, Product, Role, Sum, fixed, free};

/// The rows on which a sum must have one sign for that to count as its own.
const GLANCES: usize = 32;

/// One law of the front.
#[derive(Clone, Debug)]
pub struct Law {
    /// Each inner unknown is a group of tied constants, perhaps of one, whose number names it.
    form: Sum,
    /// Whether each column is negative throughout, and stands in the form for its size.
    negated: Vec<bool>,
    /// The length of its description in nats, before any constant is snapped, and less what a list of outliers saves.
    pub length: f64,
    /// Its place on the front: that length in whole units.
    pub complexity: u32,
    /// What is wrong with it between the rows.
    pub fault: Option<Fault>,
}

fn lone_power(product: &Product) -> Option<&Factor> {
    product
        .factors
        .first()
        .filter(|factor| product.factors.len() == 1 && factor.as_column().is_some())
}

/// Turns 1/(1 + b/x) into x/(x + b), and returns what that takes out of the group.
fn clear_denominator(group: &mut Factor, tie: &mut u8) -> Option<Factor> {
    let [a, b] = &mut group.arguments[0].0[..] else { return None };
    let (constant, part) = if a.factors.is_empty() { (a, b) } else { (b, a) };
    let is_inverse = lone_power(part)?.exponent.value < 0.0;
    (is_inverse && constant.factors.is_empty() && group.exponent == fixed(-1.0)).then_some(())?;
    let mut power = part.factors.pop()?.raised(fixed(-1.0));
    if power.exponent.role == Role::Free {
        *tie += 1;
        power.exponent.role = Role::Tied(*tie);
    }
    constant.factors.push(power.clone());
    Some(power)
}

/// Gives a group the coefficient ±1 where people put it, and returns the scale that is taken out.
fn take_scale(sum: &mut Sum) -> f64 {
    let parts = || sum.0.iter().enumerate();
    let given = parts().filter(|(_, part)| part.coefficient.is_fixed());
    if given.count() > 1 {
        return 1.0;
    }
    let constant = parts().find(|(_, part)| part.factors.is_empty());
    let is_bare =
        |part: &Product| lone_power(part).is_some_and(|column| column.exponent.value > 0.0);
    let bare = parts().find(|(_, part)| is_bare(part) && (constant.is_none() || sum.0.len() == 2));
    let (pivot, scale) = bare
        .or(constant)
        .or(parts().next())
        .map_or((0, 1.0), |(at, part)| (at, part.coefficient.value.abs()));
    let leads = bare.is_some() && constant.is_some();
    let was_pivot = sum.0[pivot].coefficient.is_fixed();
    for (at, part) in sum.0.iter_mut().enumerate() {
        let Constant { value, role } = part.coefficient;
        let role = if at == pivot {
            Role::Fixed
        } else if was_pivot {
            role
        } else {
            Role::Free
        };
        part.coefficient = Constant { value: value / scale, role };
    }
    if leads {
        sum.0.swap(0, pivot);
    }
    scale
}

/// Writes forms in the table's units.
struct Converter<'a> {
    data: &'a Data,
    /// Some rows, with each column as its size if it is negative throughout.
    points: Vec<Vec<f64>>,
    /// The last number that was given to tied constants.
    tie: u8,
}

impl Converter<'_> {
    fn convert(&mut self, sum: &mut Sum) {
        for product in &mut sum.0 {
            let mut outside = Vec::new();
            for factor in &mut product.factors {
                factor.arguments.iter_mut().for_each(|inner| self.convert(inner));
                let scale = match factor.base {
                    Base::Column(column) => self.data.scales[usize::from(column)].abs().recip(),
                    Base::Group => {
                        outside.extend(clear_denominator(factor, &mut self.tie));
                        take_scale(&mut factor.arguments[0])
                    }
                    Base::Call(Unary::Abs) => take_scale(&mut factor.arguments[0]),
                    Base::Call(_) => {
                        // The change of units leaves a rounding in a simple frequency.
                        for part in factor.arguments[0]
                            .0
                            .iter_mut()
                            .filter(|part| part.coefficient.is_fixed())
                        {
                            part.coefficient.value = Fraction::of(part.coefficient.value.abs())
                                .map_or(part.coefficient.value, |simple| {
                                    simple.value().copysign(part.coefficient.value)
                                });
                        }
                        1.0
                    }
                    Base::Extreme(_) => {
                        let scale = take_scale(&mut factor.arguments[0]);
                        factor.arguments[1] =
                            take(&mut factor.arguments[1]).scaled(fixed(scale.recip()));
                        scale
                    }
                };
                product.coefficient.value *=
                    (scale * self.turn_positive(factor)).powf(factor.exponent.value);
            }
            for power in outside {
                match product.factors.iter_mut().find(|other| other.base == power.base) {
                    Some(other) => other.exponent = other.exponent + power.exponent,
                    None => product.factors.push(power),
                }
            }
            product.factors.retain(|factor| factor.exponent != fixed(0.0));
            product.factors.sort_by_key(|factor| match factor.base {
                Base::Column(column) => (0, column),
                Base::Group => (1, 0),
                // An envelope stands before its wave.
                Base::Call(Unary::Exp) => (2, 0),
                _ => (3, 0),
            });
        }
        // As in a library: the constant, then by degree and by the order of the columns.
        sum.0.sort_by_cached_key(|product| {
            let degree: f64 =
                product.factors.iter().map(|factor| factor.exponent.value.abs()).sum();
            let columns: Vec<usize> = product
                .factors
                .iter()
                .map(|factor| factor.as_column().unwrap_or(usize::MAX))
                .collect();
            (columns.contains(&usize::MAX), degree.round() as u32, columns)
        });
    }

    /// Changes the sign of an argument that is mostly negative, where that is possible. Returns the
    /// sign that this gives the base.
    fn turn_positive(&self, factor: &mut Factor) -> f64 {
        let sign = match factor.base {
            Base::Call(Unary::Cos | Unary::Cosh | Unary::Abs) => 1.0,
            Base::Group
            | Base::Call(
                Unary::Sin
                | Unary::Tan
                | Unary::Sinh
                | Unary::Tanh
                | Unary::Asin
                | Unary::Atan
                | Unary::Erf,
            ) if factor.exponent.is_whole() => -1.0,
            _ => return 1.0,
        };
        let argument = &mut factor.arguments[0];
        let first = argument
            .0
            .iter()
            .find(|part| !part.factors.is_empty())
            .map_or(1.0, |part| part.coefficient.value);
        let negative = self.points.iter().filter(|point| argument.value(point) < 0.0).count();
        let is_wave = matches!(factor.base, Base::Call(Unary::Sin | Unary::Cos));
        let turns = if is_wave || (1..self.points.len()).contains(&negative) {
            first < 0.0
        } else {
            negative > 0
        };
        if turns {
            *argument = take(argument).scaled(fixed(-1.0));
        }
        for phase in argument.0.iter_mut().filter(|part| is_wave && part.factors.is_empty()) {
            let value = &mut phase.coefficient.value;
            *value -= std::f64::consts::TAU * (*value / std::f64::consts::TAU).round();
        }
        if turns { sign } else { 1.0 }
    }
}

impl Law {
    /// `form` in the units of the table, unless a constant is then beyond the range of a double.
    pub(crate) fn new(form: &Sum, fault: Option<Fault>, length: f64, data: &Data) -> Option<Self> {
        let in_units = |point: &Vec<f64>| {
            point.iter().zip(&data.scales).map(|(value, scale)| value * scale.abs()).collect()
        };
        let mut converter = Converter {
            data,
            points: data.points.iter().take(GLANCES).map(in_units).collect(),
            tie: 64,
        };
        let (complexity, mut form) =
            (form.complexity(), form.clone().scaled(free(data.target_scale)));
        converter.convert(&mut form);
        let negated = data.scales.iter().map(|&scale| scale < 0.0).collect();
        let (mut law, mut is_normal) = (Self { form, negated, length, complexity, fault }, true);
        law.form.each_constant(&mut |constant| is_normal &= constant.value.is_normal());
        law.number_unknowns();
        is_normal.then_some(law)
    }

    /// Makes each free inner constant a group of its own. So too a tied one whose ratio to the first
    /// of its group has not stayed simple in these units.
    fn number_unknowns(&mut self) {
        let outer: Vec<Role> = self.form.0.iter().map(|product| product.coefficient.role).collect();
        self.form.0.iter_mut().for_each(|product| product.coefficient.role = Role::Fixed);
        let mut groups: Vec<Constant> = Vec::new();
        self.form.each_constant(&mut |constant| {
            let is_kin = |first: &Constant| {
                let ratio = (constant.value / first.value).abs();
                first.role == constant.role
                    && constant.role != Role::Free
                    && [0.25, 0.5, 1.0, 2.0, 4.0]
                        .iter()
                        .any(|simple| (ratio / simple - 1.0).abs() < 1e-9)
            };
            if !constant.is_fixed() {
                let group = groups.iter().position(is_kin).unwrap_or(groups.len());
                groups.extend((group == groups.len()).then_some(*constant));
                constant.role = Role::Tied(group as u8);
            }
        });
        self.form
            .0
            .iter_mut()
            .zip(outer)
            .for_each(|(product, role)| product.coefficient.role = role);
    }

    /// The value of each inner unknown: the least size among its constants.
    fn unknowns(&self) -> Vec<f64> {
        let mut sizes: Vec<f64> = Vec::new();
        self.form.clone().each_constant(&mut |constant| {
            if let Role::Tied(group) = constant.role {
                sizes.resize(sizes.len().max(usize::from(group) + 1), f64::INFINITY);
                sizes[usize::from(group)] = sizes[usize::from(group)].min(constant.value.abs());
            }
        });
        sizes
    }

    /// Takes other values for the coefficients and the parameters of its [`Expression`].
    pub fn update(&mut self, coefficients: &[f64], parameters: &[f64]) {
        let (before, signs) = (self.unknowns(), self.outer_signs());
        self.form.each_constant(&mut |constant| {
            if let Role::Tied(group) = constant.role {
                constant.value =
                    constant.value / before[usize::from(group)] * parameters[usize::from(group)];
            }
        });
        for ((product, coefficient), sign) in self.form.0.iter_mut().zip(coefficients).zip(signs) {
            product.coefficient.value = sign * coefficient;
        }
    }

    /// The same with a constant of its own for each inner part, which can then carry any unit.
    pub fn loosened(&self) -> Self {
        let mut law = self.clone();
        law.form.visit_mut(&mut |sum| {
            for factor in sum.0.iter_mut().flat_map(|product| &mut product.factors) {
                // One coefficient in these only sets a scale, which the outer one makes up for.
                let mut has_pivot = matches!(
                    factor.base,
                    Base::Group | Base::Extreme(_) | Base::Call(Unary::Abs | Unary::Log)
                );
                for part in factor.arguments.iter_mut().flat_map(|sum| &mut sum.0) {
                    if !(part.coefficient.is_fixed() && take(&mut has_pivot)) {
                        part.coefficient.role = Role::Free;
                    }
                }
            }
        });
        law.number_unknowns();
        law
    }

    /// The same with each outer b·log(c·x) as a + b·log(x), if it has any.
    pub fn with_plain_logarithms(&self) -> Option<Self> {
        let (mut law, mut constant) = (self.clone(), None);
        for product in &mut law.form.0 {
            if let [Factor { base: Base::Call(Unary::Log), arguments, exponent }] =
                &mut product.factors[..]
                && let [inner] = &mut arguments[0].0[..]
                && *exponent == fixed(1.0)
                && !inner.coefficient.is_fixed()
            {
                *constant.get_or_insert(0.0) +=
                    product.coefficient.value * inner.coefficient.value.abs().ln();
                inner.coefficient = fixed(inner.coefficient.value.signum());
            }
        }
        match law.form.0.iter_mut().find(|product| product.factors.is_empty()) {
            Some(known) => known.coefficient = known.coefficient + free(constant?),
            None => law.form.0.insert(0, Product::constant(free(constant?))),
        }
        law.number_unknowns();
        Some(law)
    }
}
