//! Generated tables. The target is the last column, `y`.

use std::fmt::Write;

use fastrand::Rng;
use sr_engine::Table;

#[derive(Clone)]
pub struct Data {
    pub columns: Vec<(String, Vec<f64>)>,
}

pub fn uniform(random: &mut Rng, rows: usize, low: f64, high: f64) -> Vec<f64> {
    (0..rows).map(|_| low + (high - low) * random.f64()).collect()
}

pub fn normal(random: &mut Rng) -> f64 {
    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos()
}

impl Data {
    /// Features named `x0`, `x1` and so on.
    pub fn new(features: Vec<Vec<f64>>, target: Vec<f64>) -> Self {
        let named =
            features.into_iter().enumerate().map(|(index, values)| (format!("x{index}"), values));
        Self { columns: named.chain([("y".to_owned(), target)]).collect() }
    }

    pub fn from_table(table: &Table<'_>) -> sr_engine::Result<Self> {
        let column = |name: &str| Ok((name.to_owned(), table.numbers(name)?.to_vec()));
        Ok(Self { columns: table.names().map(column).collect::<sr_engine::Result<_>>()? })
    }

    pub fn table(&self) -> sr_engine::Result<Table<'_>> {
        self.columns
            .iter()
            .try_fold(Table::new(), |table, (name, values)| table.with_numbers(name, values))
    }

    pub fn csv(&self) -> String {
        let mut text =
            self.columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(",");
        for row in 0..self.columns[0].1.len() {
            for (column, (_, values)) in self.columns.iter().enumerate() {
                let _ = write!(text, "{}{}", if column == 0 { '\n' } else { ',' }, values[row]);
            }
        }
        text + "\n"
    }

    /// The monomials of degree 1 and 2 as columns, but for squares of two-valued features, which
    /// depend on the feature and the constant.
    pub fn quadratic(&self) -> Self {
        let (features, target) = self.columns.split_at(self.columns.len() - 1);
        let mut columns = features.to_vec();
        for (first, (left, a)) in features.iter().enumerate() {
            let other = a.iter().find(|&&value| value != a[0]);
            let is_two_valued = a.iter().all(|value| *value == a[0] || Some(value) == other);
            for (right, b) in &features[first + usize::from(is_two_valued)..] {
                let name =
                    if left == right { format!("{left}^2") } else { format!("{left}*{right}") };
                columns.push((name, a.iter().zip(b).map(|(a, b)| a * b).collect()));
            }
        }
        Self { columns: [&columns, target].concat() }
    }
}

/// Five of the 20 monomials of three inputs up to degree 3, with a little noise.
pub fn cubic(rows: usize) -> Data {
    let mut random = Rng::with_seed(1);
    let x: Vec<Vec<f64>> = (0..3).map(|_| uniform(&mut random, rows, -2.0, 2.0)).collect();
    let law = |a: f64, b: f64, c: f64| {
        2.5 * a + 1.2 * a * b - 0.8 * b * b + 0.6 * c * c * c + 0.9 * b * c
    };
    let y = (0..rows)
        .map(|row| law(x[0][row], x[1][row], x[2][row]) + 0.1 * normal(&mut random))
        .collect();
    Data::new(x, y)
}

/// Gaussian columns whose correlation is `correlation` to the power of their distance, with unit
/// noise and these coefficients on evenly spread columns.
pub fn gaussian(rows: usize, columns: usize, correlation: f64, coefficients: &[f64]) -> Data {
    let mut random = Rng::with_seed(2);
    let mut x: Vec<Vec<f64>> = vec![(0..rows).map(|_| normal(&mut random)).collect()];
    while x.len() < columns {
        let fresh = (1.0 - correlation * correlation).sqrt();
        let next = |previous: &f64| correlation * previous + fresh * normal(&mut random);
        x.push(x[x.len() - 1].iter().map(next).collect());
    }
    let signal = |row: usize| {
        let part = |(index, coefficient): (usize, &f64)| {
            coefficient * x[(2 * index + 1) * columns / (2 * coefficients.len())][row]
        };
        coefficients.iter().enumerate().map(part).sum::<f64>()
    };
    let y = (0..rows).map(|row| signal(row) + normal(&mut random)).collect();
    Data::new(x, y)
}

/// The shape of the diabetes table: 442 rows of ten correlated features far from zero.
pub fn diabetes_like() -> Data {
    let mut data = gaussian(442, 10, 0.5, &[0.5, 0.3, -0.3, 0.5, -0.2]);
    data.columns[..10].iter_mut().flat_map(|(_, values)| values).for_each(|value| *value += 6.0);
    data
}

/// SysIdentPy's example plants, of one input and of two, driven by uniform noise.
pub fn plant(rows: usize, inputs: usize) -> Data {
    let mut random = Rng::with_seed(3);
    let x: Vec<Vec<f64>> = (0..inputs).map(|_| uniform(&mut random, rows, -1.0, 1.0)).collect();
    let mut y = vec![0.0; rows];
    for t in 2..rows {
        let (last, u) = (y[t - 1], &x[0]);
        let response = match x.get(1) {
            None => 0.2 * last + 0.9 * u[t - 2],
            Some(v) => 0.4 * last * last + 0.6 * v[t - 1] - 0.3 * u[t - 1] * v[t - 2],
        };
        y[t] = response + 0.1 * last * u[t - 1] + 0.001 * normal(&mut random);
    }
    Data::new(x, y)
}
