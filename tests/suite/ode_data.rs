//! Samples of known differential equations.

use fastrand::Rng;
use sr_engine::{Library, Ode, SystemReport, Table};

use crate::backends::cpu;
use crate::data::{noise, table};

/// The states are named `x`, `y` and `z`. An input is `u`.
pub struct Plant {
    /// Of the states and the input.
    pub field: fn(&[f64], f64) -> Vec<f64>,
    pub start: &'static [f64],
    /// For each state, its terms and their coefficients, in library order.
    pub truth: &'static [&'static [(&'static str, f64)]],
    /// A length of time over which it shows its terms.
    pub length: f64,
}

pub const LORENZ: Plant = Plant {
    field: |s, _| {
        vec![10.0 * (s[1] - s[0]), s[0] * (28.0 - s[2]) - s[1], s[0] * s[1] - 8.0 / 3.0 * s[2]]
    },
    start: &[-8.0, 7.0, 27.0],
    truth: &[
        &[("x", -10.0), ("y", 10.0)],
        &[("x", 28.0), ("y", -1.0), ("x*z", -1.0)],
        &[("z", -8.0 / 3.0), ("x*y", 1.0)],
    ],
    length: 10.0,
};

pub const LOTKA_VOLTERRA: Plant = Plant {
    field: |s, _| vec![s[0] * (1.1 - 0.4 * s[1]), s[1] * (0.1 * s[0] - 0.4)],
    start: &[10.0, 5.0],
    truth: &[&[("x", 1.1), ("x*y", -0.4)], &[("y", -0.4), ("x*y", 0.1)]],
    length: 40.0,
};

pub const VAN_DER_POL: Plant = Plant {
    field: |s, _| vec![s[1], 2.0 * (1.0 - s[0] * s[0]) * s[1] - s[0]],
    start: &[0.5, 0.0],
    truth: &[&[("y", 1.0)], &[("x", -1.0), ("y", 2.0), ("x^2*y", -2.0)]],
    length: 25.0,
};

pub const ROSSLER: Plant = Plant {
    field: |s, _| vec![-s[1] - s[2], s[0] + 0.2 * s[1], 0.2 + s[2] * (s[0] - 5.7)],
    start: &[1.0, -6.0, 0.1],
    truth: &[
        &[("y", -1.0), ("z", -1.0)],
        &[("x", 1.0), ("y", 0.2)],
        &[("1", 0.2), ("z", -5.7), ("x*z", 1.0)],
    ],
    length: 50.0,
};

pub const DECAY: Plant = Plant {
    field: |s, _| vec![-0.5 * s[0]],
    start: &[5.0],
    truth: &[&[("x", -0.5)]],
    length: 10.0,
};

pub const DRIVEN: Plant = Plant {
    field: |s, u| vec![s[1], 1.5 * u - 2.0 * s[0] - 0.3 * s[1]],
    start: &[1.0, 0.0],
    truth: &[&[("y", 1.0)], &[("x", -2.0), ("y", -0.3), ("u", 1.5)]],
    length: 40.0,
};

/// Named columns, the time first.
#[derive(Clone)]
pub struct Recording(pub Vec<(&'static str, Vec<f64>)>);

impl Plant {
    pub fn even(&self, rows: usize) -> Vec<f64> {
        (0..rows).map(|row| self.length * row as f64 / rows as f64).collect()
    }

    pub fn random(&self, rows: usize) -> Vec<f64> {
        let mut times = crate::data::uniform(&mut Rng::with_seed(5), rows, 0.0, self.length);
        times.sort_by(f64::total_cmp);
        times
    }

    pub fn record(&self, times: Vec<f64>) -> Recording {
        let mut recording = self.drive(times, |_, _| 0.0);
        recording.0.pop();
        recording
    }

    /// By the midpoint rule, extrapolated to fourth order. `input` takes the row before and the time.
    pub fn drive(&self, times: Vec<f64>, input: impl Fn(usize, f64) -> f64) -> Recording {
        let mut path = vec![self.start.to_vec()];
        for (row, pair) in times.windows(2).enumerate() {
            let midpoint = |state: &[f64], time: f64, step: f64| {
                let moved = |at: &[f64], time, by: f64| -> Vec<f64> {
                    let slopes = (self.field)(at, input(row, time));
                    state.iter().zip(slopes).map(|(value, slope)| value + by * slope).collect()
                };
                moved(&moved(state, time, step / 2.0), time + step / 2.0, step)
            };
            let steps = ((pair[1] - pair[0]) / self.length * 3e4).ceil();
            let step = (pair[1] - pair[0]) / steps;
            let advance = |state: Vec<f64>, index: u32| {
                let time = pair[0] + f64::from(index) * step;
                let fine =
                    midpoint(&midpoint(&state, time, step / 2.0), time + step / 2.0, step / 2.0);
                let coarse = midpoint(&state, time, step);
                fine.iter().zip(coarse).map(|(fine, coarse)| fine + (fine - coarse) / 3.0).collect()
            };
            path.push((0..steps as u32).fold(path[row].clone(), advance));
        }
        let inputs = times.iter().enumerate().map(|(row, &time)| input(row, time)).collect();
        let state =
            |index: usize| (["x", "y", "z"][index], path.iter().map(|at| at[index]).collect());
        let states = (0..self.start.len()).map(state);
        Recording([("t", times)].into_iter().chain(states).chain([("u", inputs)]).collect())
    }

    /// Asserts the true terms, and returns each coefficient's error with its standard error.
    #[track_caller]
    pub fn found_in(&self, report: &SystemReport, tolerance: f64) -> Vec<(f64, f64)> {
        let (system, mut errors) = (report.best(), Vec::new());
        assert_eq!(system.equations().len(), self.truth.len());
        for (model, truth) in system.equations().iter().zip(self.truth) {
            assert!(model.terms().iter().eq(truth.iter().map(|(term, _)| term)), "{system}");
            for (index, (_, value)) in truth.iter().enumerate() {
                let error = model.coefficients()[index] - value;
                assert!((error / value).abs() < tolerance, "{system}");
                errors.push((error, model.std_errors()[index]));
            }
        }
        errors
    }
}

impl Recording {
    /// Adds to each state noise of this share of its root mean square.
    pub fn noisy(mut self, share: f64, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        for (_, values) in self.0.iter_mut().filter(|(name, _)| "xyz".contains(name)) {
            let size = (values.iter().map(|x| x * x).sum::<f64>() / values.len() as f64).sqrt();
            values.iter_mut().for_each(|value| *value += share * size * noise(&mut random));
        }
        self
    }

    pub fn column(&mut self, name: &str) -> &mut Vec<f64> {
        &mut self.0.iter_mut().find(|(column, _)| *column == name).unwrap().1
    }

    pub fn with(mut self, name: &str, rows: std::ops::Range<usize>, value: f64) -> Self {
        self.column(name)[rows].fill(value);
        self
    }

    /// One after another, numbered in the column `run`.
    pub fn joined(parts: &[Self]) -> Self {
        let column =
            |index: usize| parts.iter().flat_map(|Self(part)| part[index].1.clone()).collect();
        let runs =
            (0..).zip(parts).flat_map(|(run, Self(part))| vec![f64::from(run); part[0].1.len()]);
        let Self(first) = &parts[0];
        let columns = first.iter().enumerate().map(|(index, (name, _))| (*name, column(index)));
        Self(columns.chain([("run", runs.collect())]).collect())
    }

    pub fn table(&self) -> Table<'_> {
        table(self.0.clone())
    }

    pub fn fit(&self, ode: &Ode) -> SystemReport {
        ode.fit(&self.table()).unwrap()
    }
}

pub fn cubic() -> Ode {
    Ode::new("t").library(Library::new().degree(3)).engine(&cpu())
}

/// A smooth input, from arithmetic alone.
pub fn swell(_: usize, time: f64) -> f64 {
    (time - 20.0) / (1.0 + (time - 20.0) * (time - 20.0))
        + 2.0 / (1.0 + (time - 8.0) * (time - 8.0))
}

/// An input that takes a new level every `rows` rows.
pub fn levels(rows: usize) -> impl Fn(usize, f64) -> f64 {
    move |row, _| noise(&mut Rng::with_seed((row / rows) as u64))
}
