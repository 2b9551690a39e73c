//! Seeded tables. Features are named `a`, `b`, … or `x0`, `x1`, …, and the target `y`.

use fastrand::Rng;
use sr_engine::{Library, Regression, Table};

#[derive(Clone, Debug)]
pub struct Design {
    pub columns: Vec<Vec<f64>>,
    pub y: Vec<f64>,
}

pub fn uniform(random: &mut Rng, rows: usize, low: f64, high: f64) -> Vec<f64> {
    (0..rows).map(|_| low + (high - low) * random.f64()).collect()
}

/// Unit variance, from arithmetic alone so that it is the same on every platform.
pub fn noise(random: &mut Rng) -> f64 {
    (0..12).map(|_| random.f64()).sum::<f64>() - 6.0
}

/// Three inputs on [1, 5], and `law` of them with noise of this deviation.
pub fn planted(rows: usize, deviation: f64, law: impl Fn(f64, f64, f64) -> f64) -> Table<'static> {
    let mut random = Rng::with_seed(11);
    let [a, b, c] = [(); 3].map(|()| uniform(&mut random, rows, 1.0, 5.0));
    let y: Vec<f64> =
        (0..rows).map(|row| law(a[row], b[row], c[row]) + deviation * noise(&mut random)).collect();
    table([("a", a), ("b", b), ("c", c), ("y", y)])
}

pub fn table(columns: impl IntoIterator<Item = (impl AsRef<str>, Vec<f64>)>) -> Table<'static> {
    let mut table = Table::new();
    for (name, values) in columns {
        table = table.with_numbers(name.as_ref(), values).unwrap();
    }
    table
}

/// An input u on [-1, 1], and y[t] = gain·y[t-1] + u[t-1] with noise of this deviation.
pub fn first_order(random: &mut Rng, rows: usize, gain: f64, deviation: f64) -> [Vec<f64>; 2] {
    let (u, mut y) = (uniform(random, rows, -1.0, 1.0), vec![0.0; rows]);
    (1..rows).for_each(|t| y[t] = gain * y[t - 1] + u[t - 1] + deviation * noise(random));
    [u, y]
}

/// Each column of a design as one candidate.
pub fn linear() -> Regression {
    Regression::new("y").library(Library::new().degree(1))
}

/// The columns of a monomial such as `x0^2*x3`, each as often as its power says.
pub fn factors(name: &str) -> Vec<usize> {
    let repeated = |factor: &str| {
        let (column, power) = factor.split_once('^').unwrap_or((factor, "1"));
        vec![column.parse().unwrap(); power.parse().unwrap()]
    };
    name.split('*').filter_map(|factor| factor.strip_prefix('x')).flat_map(repeated).collect()
}

impl Design {
    /// Columns that share this much of their neighbour, with the first `active` of every three in y.
    pub fn correlated(seed: u64, rows: usize, count: usize, sharing: f64, active: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut columns = vec![(0..rows).map(|_| noise(&mut random)).collect::<Vec<f64>>()];
        while columns.len() < count {
            let next = |x: &f64| sharing * x + (1.0 - sharing) * noise(&mut random);
            columns.push(columns[columns.len() - 1].iter().map(next).collect());
        }
        let signal = |row: usize| {
            columns.iter().step_by(3).take(active).map(|column| column[row]).sum::<f64>()
        };
        let y = (0..rows).map(|row| signal(row) + noise(&mut random)).collect();
        Self { columns, y }
    }

    /// Monomials of a temperature near 300 K and a pressure near 2e5 Pa, up to degree 4.
    pub fn raw_units(seed: u64, deviation: f64) -> Self {
        let mut random = Rng::with_seed(seed);
        let (t, p) = (uniform(&mut random, 80, 280.0, 320.0), uniform(&mut random, 80, 1e5, 3e5));
        let power = |x: f64, n: usize| (0..n).fold(1.0, |product, _| product * x);
        let monomial = |(degree, of_p): (usize, usize)| {
            t.iter().zip(&p).map(|(&t, &p)| power(t, degree - of_p) * power(p, of_p)).collect()
        };
        let columns = (1..=4)
            .flat_map(|degree| (0..=degree).map(move |of_p| (degree, of_p)))
            .map(monomial)
            .collect();
        let y = t
            .iter()
            .zip(&p)
            .map(|(&t, &p)| 5.0 + 0.02 * t + 3e-16 * power(p, 3) + deviation * noise(&mut random))
            .collect();
        Self { columns, y }
    }

    /// Random columns, of which some are exact sums of others.
    pub fn dependent(seed: u64) -> Self {
        let mut design = Self::correlated(seed, 40, 8, 0.3, 3);
        for (a, b) in [(0, 1), (2, 5), (0, 3), (8, 9)] {
            let pairs = design.columns[a].iter().zip(&design.columns[b]);
            design.columns.push(pairs.map(|(a, b)| a + 2.0 * b).collect());
        }
        design
    }

    pub fn table(&self) -> Table<'static> {
        let features = self.names().into_iter().zip(self.columns.clone());
        table(features.chain([("y".to_owned(), self.y.clone())]))
    }

    /// The values of a monomial.
    pub fn term(&self, name: &str) -> Vec<f64> {
        let factors = factors(name);
        let value = |row: usize| factors.iter().map(|&column| self.columns[column][row]).product();
        (0..self.y.len()).map(value).collect()
    }

    /// Just these rows.
    pub fn of_rows(&self, rows: &[usize]) -> Self {
        let picked = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self { columns: self.columns.iter().map(picked).collect(), y: picked(&self.y) }
    }

    pub fn names(&self) -> Vec<String> {
        (0..self.columns.len()).map(|index| format!("x{index}")).collect()
    }
}

/// One of the manual's tables.
pub fn sample(name: &str) -> String {
    format!("{}/../docs/data/{name}", env!("CARGO_MANIFEST_DIR"))
}
