//! Random parts of forms, scaled to the data.

use sr_model::internal::Unary;

use super::grow::Breeder;
use crate::data::Domain;
use crate::form::{Base, Constant, Factor, Product, Sum, fixed, free};

/// The rows on which the size of a new part is judged.
const GLANCES: usize = 12;

fn one_plus(u: Sum) -> Sum {
    u.plus(Product::constant(fixed(1.0)))
}

impl Breeder<'_> {
    pub(super) fn chance(&mut self, share: f64) -> bool {
        self.random.f64() < share
    }

    pub(super) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    /// A place among `weights`, each as often as its weight says.
    pub(super) fn weighted(&mut self, weights: &[f64]) -> usize {
        let mut left = self.random.f64() * weights.iter().sum::<f64>();
        weights
            .iter()
            .take_while(|&weight| {
                left -= weight;
                left >= 0.0
            })
            .count()
            .min(weights.len() - 1)
    }

    pub(super) fn sign(&mut self) -> f64 {
        self.pick(&[1.0, -1.0])
    }

    /// A factor near 1, within about so many powers of e.
    pub(super) fn jitter(&mut self, width: f64) -> f64 {
        (width * 2.0 * (self.random.f64() - self.random.f64())).exp()
    }

    pub(super) fn allows(&self, function: Unary) -> bool {
        self.functions.contains(&Base::Call(function))
    }

    /// Among many columns, those of the parent are the likelier to matter again.
    pub(super) fn column(&mut self, parent: &Sum) -> usize {
        let count = self.data.features;
        let share = if count > 6 { 0.5 } else { 0.2 };
        let known: Vec<usize> = if self.chance(share) {
            parent.factors().filter_map(Factor::as_column).collect()
        } else {
            Vec::new()
        };
        if known.is_empty() { self.random.usize(..count) } else { self.pick(&known) }
    }

    pub(super) fn power_of(&mut self, column: usize, exponent: f64) -> Factor {
        let has_zero = matches!(self.data.domains[column], Domain::WithZero | Domain::Indicator);
        let is_seldom_inverted = self.data.domains[column] == Domain::Signed && self.chance(0.7);
        Factor::column(
            column,
            fixed(if has_zero || is_seldom_inverted { exponent.abs() } else { exponent }),
        )
    }

    pub(super) fn monomial(&mut self, parent: &Sum) -> Product {
        let count = 1 + self.weighted(&[5.0, 3.0, 1.5, 0.5][..self.data.features.min(4)]);
        let factors = (0..count).map(|_| {
            let (column, exponent) = (
                self.column(parent),
                self.pick(&[1.0, 1.0, 1.0, 1.0, 1.0, -1.0, -1.0, -1.0, 2.0, -2.0]),
            );
            self.power_of(column, exponent)
        });
        Product::new(free(1.0), factors.collect())
    }

    /// Frees the exponents of the columns of `product`, and perhaps gives it all other columns too.
    pub(super) fn loosen(&mut self, product: &mut Product, takes_all: bool) {
        let domains = &self.data.domains[..self.data.features];
        let has_real_powers = |column: usize| {
            matches!(domains.get(column), Some(Domain::Positive | Domain::WithZero))
        };
        for factor in product
            .factors
            .iter_mut()
            .filter(|factor| factor.as_column().is_some_and(has_real_powers))
        {
            factor.exponent = free(factor.exponent.value);
        }
        if takes_all && domains.len() <= 12 {
            let positive = (0..domains.len()).filter(|&column| domains[column] == Domain::Positive);
            product.factors.extend(positive.map(|column| Factor::column(column, free(1e-3))));
        }
    }

    /// The least and the greatest value of `sum` on a few rows.
    pub(super) fn glance(&mut self, sum: &Sum) -> [f64; 2] {
        let values = (0..GLANCES).map(|_| sum.value(self.data.any_point(self.random)));
        values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
            [low.min(value), high.max(value)]
        })
    }

    /// `sum` in proportion, so that it has about this `size` at some row.
    pub(super) fn sized(&mut self, sum: Sum, size: f64) -> Sum {
        let [a, b] = [(); 2].map(|()| sum.value(self.data.any_point(self.random)));
        let typical = if a * b > 0.0 { a } else { a.abs().max(b.abs()) };
        sum.scaled(free(size * self.jitter(0.7) / typical))
    }

    /// Something for a function to take, at any scale. Laws tend to use one quantity again.
    pub(super) fn quantity(&mut self, parent: &Sum) -> Sum {
        let sums = parent.sums();
        let sum = self.pick(&sums);
        let (first, second) = (self.random.usize(..sum.0.len()), self.random.usize(..sum.0.len()));
        let of_columns = |product: &Product| {
            let columns = product.factors.iter().filter(|factor| factor.as_column().is_some());
            Product::new(free(1.0), columns.cloned().collect())
        };
        let known = match self.weighted(&[10.0, 2.0, 1.0, 1.0, 1.0, 1.0]) {
            1 => {
                of_columns(&sum.0[first]).raised(fixed(self.pick(&[1.0, 1.0, 1.0, -1.0, 2.0, 0.5])))
            }
            2 => of_columns(&sum.0[first]).times(of_columns(&sum.0[second]).raised(fixed(-1.0))),
            3 if sums.len() > 1 => return self.pick(&sums[1..]).clone(),
            4 => {
                let [a, b] = [(); 2]
                    .map(|()| Product::from(Factor::column(self.column(parent), fixed(1.0))));
                return Sum(vec![
                    a,
                    b.scaled(free(self.pick(&[-1.0, -1.0, 1.0]) * self.jitter(0.1))),
                ]);
            }
            5 => sum.0[first].clone(),
            _ => Product::constant(free(1.0)),
        };
        let is_trivial = known.factors.is_empty() || (first == second && known.factors.len() > 4);
        let mut product = if is_trivial { self.monomial(parent) } else { known };
        if self.chance(0.15) {
            let takes_all = self.chance(0.6);
            self.loosen(&mut product, takes_all);
        }
        product.into()
    }

    /// `u` less its value at some row, over about its spread.
    fn centred(&mut self, u: Sum) -> Sum {
        let ([low, high], centre) = (self.glance(&u), u.value(self.data.any_point(self.random)));
        u.plus(Product::constant(free(-centre))).scaled(free(5.0 * self.jitter(1.0) / (high - low)))
    }

    /// `u` in proportion, so that its largest size on the rows is below 1.
    pub(super) fn within_one(&mut self, u: Sum) -> Sum {
        let points = self.data.points.iter().take(self.sample.count.min(128));
        let largest = points.map(|point| u.value(point).abs()).fold(0.0, f64::max);
        u.scaled(free(self.pick(&[0.3, 0.7, 0.9]) / largest))
    }

    fn outer_exponent(&mut self) -> Constant {
        match self.weighted(&[4.0, 6.0, 1.5, 1.5, 1.5, 2.0, 3.0]) {
            6 => free(self.pick(&[-1.0, -0.5, 0.5, -2.0, 1.5])),
            place => fixed([1.0, -1.0, 2.0, -2.0, 0.5, -0.5][place]),
        }
    }

    /// (1 ± u)ᵖ, with the sum positive unless p is 1 or 2.
    fn binomial(&mut self, u: Sum) -> Factor {
        let exponent = self.outer_exponent();
        let may_vanish = exponent.is_whole() && exponent.value > 0.0;
        let u = match self.chance(0.35) {
            true if may_vanish => self.sized(u, -1.0),
            true => self.within_one(u).scaled(fixed(-1.0)),
            false => self.sized(u, 1.0),
        };
        Factor::group(one_plus(u), exponent)
    }

    fn exponential(&mut self, u: Sum) -> Factor {
        let sign = self.pick(&[-1.0, -1.0, 1.0]);
        let call = |u| Factor::call(Unary::Exp, u);
        let beside = |u, one| Sum(vec![call(u).into(), Product::constant(one)]);
        match self.weighted(&[5.0, 3.0, 1.5, 1.5]) {
            0 if self.chance(0.3) => call(self.centred(u).scaled(fixed(0.3 * sign))),
            0 => call(self.sized(u, sign)),
            1 => Factor::group(
                beside(self.sized(u, sign), fixed(-1.0)),
                fixed(self.pick(&[1.0, 1.0, -1.0, -1.0, 2.0, -2.0])),
            ),
            2 => Factor::group(beside(self.centred(u).scaled(fixed(sign)), free(1.0)), fixed(-1.0)),
            _ => call(
                Product::new(free(-0.3), vec![Factor::group(self.centred(u), fixed(2.0))]).into(),
            ),
        }
    }

    /// A column, or a sum of some, in the table's own unit, in which an angle is most often given.
    fn in_radians(&self, u: &Sum) -> Option<Sum> {
        let scales: Option<Vec<f64>> =
            u.0.iter().map(|part| Some(self.data.scales[part.lone_column()?].abs())).collect();
        let angle = |(part, scale): (&Product, f64)| {
            (0.05..20.0).contains(&scale).then(|| Product {
                coefficient: fixed(scale.copysign(part.coefficient.value)),
                ..part.clone()
            })
        };
        u.0.iter().zip(scales?).map(angle).collect::<Option<_>>().map(Sum)
    }

    fn wave(&mut self, u: Sum, function: Unary) -> Factor {
        let [low, high] = self.glance(&u);
        let turns = self.pick(&[1.5, 3.0, 3.0, 6.0]) * self.jitter(0.4);
        let u = match self.in_radians(&u) {
            Some(angle) if self.chance(0.4) => angle,
            _ if self.chance(0.5) => u.scaled(free(turns / (high - low))),
            _ => self.sized(u, 1.5),
        };
        let phase = Product::constant(free(std::f64::consts::PI * self.random.f64()));
        let wave = Factor::call(function, if self.chance(0.2) { u.plus(phase) } else { u });
        match self.weighted(&[6.0, 1.5, 0.5, 0.5, 2.0]) {
            4 => Factor::group(
                one_plus(Product::new(free(0.3 * self.sign()), vec![wave]).into()),
                self.outer_exponent(),
            ),
            place => wave.raised(fixed([1.0, 2.0, -1.0, -2.0][place])),
        }
    }

    /// One of the allowed functions, or a power of a sum, with the commoner the likelier.
    pub(super) fn base(&mut self) -> Base {
        let weight = |base: &Base| match base {
            Base::Group => 7.0,
            Base::Call(Unary::Exp) => 5.0,
            Base::Extreme(_) => 3.0,
            Base::Call(Unary::Log) => 2.0,
            Base::Call(Unary::Sin | Unary::Cos) => 1.5,
            Base::Call(Unary::Tanh) => 0.7,
            Base::Call(Unary::Acos) => 0.15,
            Base::Call(_) | Base::Column(_) => 0.35,
        };
        let weights: Vec<f64> = self.functions.iter().map(weight).collect();
        self.functions[self.weighted(&weights)]
    }

    /// A factor that bends `u`, which it scales so that it does so among the rows.
    pub(super) fn function_of(&mut self, u: Sum, parent: &Sum) -> Factor {
        match self.base() {
            Base::Group if self.chance(0.1) => {
                let square =
                    Product::new(free(1.0), vec![Factor::group(self.centred(u), fixed(2.0))]);
                Factor::group(one_plus(square.into()), fixed(self.pick(&[-1.0, -0.5])))
            }
            Base::Group | Base::Column(_) => self.binomial(u),
            Base::Call(Unary::Exp) => self.exponential(u),
            Base::Call(Unary::Log) => {
                let (is_shifted, size) =
                    (self.chance(0.35), self.pick(&[1.0, 3.0, 10.0, 0.1, 100.0]));
                let u = self.sized(u, size);
                let logarithm = Factor::call(Unary::Log, if is_shifted { one_plus(u) } else { u });
                logarithm.raised(fixed(self.pick(&[1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 2.0, -2.0])))
            }
            Base::Call(function @ (Unary::Sin | Unary::Cos)) => self.wave(u, function),
            Base::Call(Unary::Tan) => {
                let angle = self
                    .in_radians(&u)
                    .filter(|_| self.chance(0.5))
                    .unwrap_or_else(|| self.within_one(u));
                Factor::call(Unary::Tan, angle).raised(fixed(self.sign()))
            }
            Base::Call(function @ (Unary::Asin | Unary::Acos)) => {
                Factor::call(function, self.within_one(u))
            }
            Base::Call(function) => {
                let is_centred = self.chance(if function == Unary::Abs { 0.6 } else { 0.25 });
                let u = if is_centred { self.centred(u) } else { self.sized(u, 1.0) };
                let call = Factor::call(function, u);
                match self.chance(0.2) {
                    true => Factor::group(
                        one_plus(Product::new(free(0.8 * self.sign()), vec![call]).into()),
                        fixed(1.0),
                    ),
                    false => call,
                }
            }
            base @ Base::Extreme(_) => {
                let other = if self.chance(0.3) {
                    Product::constant(free(1.0)).into()
                } else {
                    self.quantity(parent)
                };
                Factor {
                    base,
                    arguments: vec![self.sized(u, 1.0), self.sized(other, 1.0)],
                    exponent: fixed(1.0),
                }
            }
        }
    }
}
