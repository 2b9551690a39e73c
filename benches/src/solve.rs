//! `full` on thousands of terms, in tiles on several logical devices, against faer's QR.

use std::time::Instant;

use anyhow::{Result, ensure};
use faer::linalg::solvers::SolveLstsq;
use faer::{Mat, MatRef};
use sr_core::internal::{Recipe, Settings, fit_table};
use sr_engine::internal::{Costs, Rehearsal, StandIn, duration, rehearsed, with_devices};
use sr_engine::{Adapter, Device, Engine, Intercept, Library, Strategy};
use sr_gpu::internal::Rig;

use crate::Options;
use crate::data::{self, Data};
use crate::table::{Table, software_note};

const LARGEST_BUFFER: usize = 128 << 20;

/// A problem, with faer's solution and its condition number.
struct Reference {
    data: Data,
    solution: Mat<f64>,
    condition: f64,
}

/// The largest singular value of A, by the power method, where `apply` multiplies by AᵀA.
fn largest_singular_value(size: usize, apply: impl Fn(Mat<f64>) -> Mat<f64>) -> f64 {
    let (mut random, mut square) = (fastrand::Rng::with_seed(1), 0.0);
    let mut vector = Mat::from_fn(size, 1, |_, _| random.f64() - 0.5);
    for _ in 0..30 {
        vector = apply(&vector / vector.norm_l2());
        square = vector.norm_l2();
    }
    square.sqrt()
}

fn condition(r: MatRef<'_, f64>) -> f64 {
    let inverse = |mut vector: Mat<f64>| {
        r.transpose().solve_lower_triangular_in_place(&mut vector);
        r.solve_upper_triangular_in_place(&mut vector);
        vector
    };
    largest_singular_value(r.ncols(), |vector| r.transpose() * (r * vector))
        * largest_singular_value(r.ncols(), inverse)
}

impl Reference {
    fn new(terms: usize) -> Self {
        let data = data::gaussian(terms + terms / 10, terms, 0.7, &[1.0; 5]);
        let (rows, column) = (data.columns[0].1.len(), |index: usize| &data.columns[index].1);
        let qr = Mat::from_fn(rows, terms, |row, index| column(index)[row]).qr();
        let solution = qr.solve_lstsq(Mat::from_fn(rows, 1, |row, _| column(terms)[row]));
        Self { condition: condition(qr.thin_R()), solution, data }
    }

    /// The cells of one solve, from its time on.
    fn solve(&self, engine: &Engine) -> Result<[String; 4]> {
        let (table, recipe) = (self.data.table()?, &Recipe::new("y", Library::new().degree(1)));
        let settings = Settings {
            strategy: Strategy::Full,
            intercept: Intercept::Never,
            largest_untiled: 0,
            ..Settings::default()
        };
        // Only a builder's fit has a clock of its own.
        let started = Instant::now();
        let report = with_devices(engine, |devices| fit_table(&table, recipe, &settings, devices))?;
        let seconds = started.elapsed().as_secs_f64();
        let found =
            MatRef::from_column_major_slice(report.best().coefficients(), self.solution.nrows(), 1);
        let error = (found - &self.solution).norm_l2() / self.solution.norm_l2();
        let limit = self.condition * f64::EPSILON;
        ensure!(error <= 10.0 * limit, "the solution is {error:e} from faer's");
        Ok([
            duration(seconds),
            format!("{:.0}", self.condition),
            format!("{limit:.1e}"),
            format!("{error:.1e}"),
        ])
    }
}

fn grid(adapter: &Adapter, [height, width]: [usize; 2], tile_side: usize) -> Engine {
    let rig = Rig { largest_buffer: Some(LARGEST_BUFFER), ..Rig::default() };
    let gpus = vec![
        StandIn { adapter: 0, costs: Costs { tile_side, ..Costs::SOFTWARE }, rig };
        height * width
    ];
    let engine = Engine::new().device(Device::Several(vec![adapter.device(); gpus.len()]));
    rehearsed(engine, Rehearsal { gpus, grid_height: Some(height), cpu: None })
}

/// Returns the number of rows printed.
pub fn run(options: &Options, adapter: Option<&Adapter>) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 10),
        ("terms", 5),
        ("devices", 7),
        ("tile", 4),
        ("time", 18),
        ("κ", 5),
        ("κ·ε", 7),
        ("from faer", 9),
    ]);
    let sizes = [([1, 1], 512), ([1, 2], 512), ([2, 2], 512)];
    let shapes = [([2, 2], 256), ([2, 2], 512), ([2, 2], 1024), ([1, 4], 512), ([4, 1], 512)];
    for (name, terms, grids) in [("big-solve", 6000, &sizes[..]), ("solve-grid", 2500, &shapes)] {
        if !options.wants(name) {
            continue;
        }
        let terms = if options.shrink { terms / 100 } else { terms };
        let reference = Reference::new(terms);
        let mut row = |devices: String, side: usize, cells: [String; 4]| {
            let setup = [name.to_owned(), terms.to_string(), devices, side.to_string()];
            table.row(&[setup, cells].concat());
        };
        row("cpu".to_owned(), 256, reference.solve(&Engine::new().device(Device::Cpu))?);
        let Some(adapter) = adapter else { continue };
        for &(shape, side) in grids {
            let mut cells = reference.solve(&grid(adapter, shape, side))?;
            cells[0] += software_note(adapter);
            row(format!("{}×{}", shape[0], shape[1]), side, cells);
        }
    }
    Ok(table.rows)
}
