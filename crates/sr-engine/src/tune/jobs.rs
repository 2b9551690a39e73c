//! Small fits that keep one operation busy, to find its rate.

use sr_core::internal::{Monitor, Recipe, Settings, fit_batch, fit_table, lock};
use sr_core::{Intercept, Library, Strategy};
use sr_model::{Result, Table};

use crate::Engine;
use crate::routing::costs::Operation;
use crate::routing::{Sample, measure};

/// A job grows until its operation takes so many seconds, or it is as large as it may be.
const ENOUGH: f64 = 0.03;

pub(super) struct Job {
    /// The first decides when it is large enough.
    pub(super) operations: &'static [Operation],
    /// Rows and columns, at a scale that grows fourfold with each step.
    shape: fn(f64) -> (f64, f64),
    steps: i32,
    library: fn() -> Library,
    strategy: Strategy,
    size: usize,
}

fn linear() -> Library {
    Library::new().degree(1)
}

/// The rows of one data set of a batch.
const CURVE_ROWS: usize = 100;

pub(super) const JOBS: [Job; 6] = [
    Job {
        operations: &[Operation::Search],
        shape: |scale| (200.0, 60.0 * scale.powf(0.25)),
        steps: 10,
        library: linear,
        strategy: Strategy::Exhaustive,
        size: 4,
    },
    Job {
        operations: &[Operation::Gram, Operation::Batch, Operation::Forward],
        shape: |scale| (400.0, 250.0 * scale.sqrt()),
        steps: 4,
        library: linear,
        strategy: Strategy::Exhaustive,
        size: 2,
    },
    Job {
        operations: &[Operation::Correlate],
        shape: |scale| (500.0 * scale, 16.0),
        steps: 6,
        library: || Library::new().degree(4),
        strategy: Strategy::Forward,
        size: 3,
    },
    Job {
        operations: &[Operation::Optimise],
        shape: |scale| (2000.0 * scale, 1.0),
        steps: 6,
        library: || Library::new().degree(0).term("exp(k*x0)").param("k", -5.0..=5.0),
        strategy: Strategy::Full,
        size: 1,
    },
    Job {
        operations: &[Operation::Scan],
        shape: |scale| (256.0 * scale, 4.0),
        steps: 2,
        library: || Library::new().expand(2),
        strategy: Strategy::Auto,
        size: 1,
    },
    Job {
        operations: &[Operation::Forms],
        shape: |_| (128.0, 4.0),
        steps: 5,
        library: || Library::new().discover(true),
        strategy: Strategy::Auto,
        size: 1,
    },
];

/// Random columns. A parameter is sought in a curve, since descents in noise take unusually long.
fn sample_table(rows: usize, columns: usize) -> Result<Table<'static>> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut column = || (0..rows).map(|_| 2.0 * random.f64() - 1.0).collect::<Vec<_>>();
    let (first, mut y) = (column(), column());
    if columns == 1 {
        y.iter_mut().zip(&first).for_each(|(y, x)| *y = x.exp() + 0.05 * *y);
    }
    let table = Table::new().with_numbers("y", y)?.with_numbers("x0", first)?;
    (1..columns).try_fold(table, |table, i| table.with_numbers(&format!("x{i}"), column()))
}

impl Job {
    fn samples(&self, engine: &Engine, scale: f64) -> Result<Vec<Sample>> {
        let (rows, columns) = (self.shape)(scale);
        let table = sample_table(rows as usize, columns as usize)?;
        let recipe = &Recipe::new("y", (self.library)());
        let discovers = recipe.library.discovers();
        let settings = Settings {
            effort: if discovers { 1e-4 * scale } else { 1.0 },
            strategy: self.strategy,
            intercept: Intercept::Never,
            min_terms: self.size,
            max_terms: if discovers { 4 } else { self.size },
            pruning: false,
            ..Settings::default()
        };
        let lengths = vec![CURVE_ROWS; table.rows() / CURVE_ROWS];
        let ((), scheduler) =
            engine.run_scheduled(&Monitor::default(), |devices| match self.strategy {
                Strategy::Full => fit_batch(&table, recipe, &lengths, &settings, devices).map(drop),
                _ => fit_table(&table, recipe, &settings, devices).map(drop),
            })?;
        Ok(std::mem::take(&mut lock(&scheduler.samples)))
    }

    /// For each of its operations that ran, how many times its present rate the device reaches.
    pub(super) fn speeds(&self, engine: &Engine) -> Result<Vec<(Operation, f64)>> {
        let is_enough = |samples: &[Sample]| measure(samples, self.operations[0]).seconds >= ENOUGH;
        // The first run compiles the kernels.
        self.samples(engine, 1.0)?;
        let mut step = 0;
        let mut first = self.samples(engine, 1.0)?;
        while step + 1 < self.steps && !is_enough(&first) {
            step += 1;
            first = self.samples(engine, 4f64.powi(step))?;
        }
        // Other work on the machine only ever slows a run down.
        let second = self.samples(engine, 4f64.powi(step))?;
        let speed =
            |operation| measure(&first, operation).speed.max(measure(&second, operation).speed);
        let speeds = self.operations.iter().map(|&operation| (operation, speed(operation)));
        Ok(speeds.filter(|(_, speed)| speed.is_normal()).collect())
    }
}
