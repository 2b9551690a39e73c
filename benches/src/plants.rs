//! `narx --auto` beside the default, on generated plants.

use anyhow::Result;
use fastrand::Rng;
use sr_engine::internal::duration;
use sr_engine::{Device, Engine, Narx, System};

use crate::Options;
use crate::data::{Data, normal};
use crate::table::Table;

const KINDS: [&str; 5] = ["Hammerstein", "Wiener", "delayed", "integrating", "sensor noise"];
const EACH: u64 = 10;
const TEST_ROWS: usize = 2000;
/// The rows at the start of a test that are not scored, since models copy more or fewer of them.
const SETTLING: usize = 100;

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

/// A static map, a dead time, a linear filter with some friction or stiffening, and another map.
struct Plant {
    before: fn(f64) -> f64,
    delay: usize,
    /// The coefficients of the filter's last two outputs, and of its last two inputs.
    poles: [f64; 2],
    zeros: [f64; 2],
    friction: f64,
    stiffening: f64,
    is_integrating: bool,
    after: fn(f64) -> f64,
    /// The deviation of the sensor's noise and of a disturbance, as shares of the output's and the input's.
    noise: [f64; 2],
    /// The mean rows for which the input keeps a level, and the pole that smooths it.
    hold: usize,
    smoothing: f64,
    rows: usize,
}

impl Plant {
    fn new(kind: usize, random: &mut Rng) -> Self {
        let (radius, angle, lead) =
            (between(random, 0.7, 0.96), between(random, 0.1, 0.9), between(random, 0.0, 0.5));
        let fast = between(random, 0.0, 0.7);
        let poles = if random.bool() {
            [2.0 * radius * angle.cos(), -radius * radius]
        } else {
            [radius + fast, -radius * fast]
        };
        let gain = 1.0 - poles[0] - poles[1];
        let maps: [fn(f64) -> f64; 5] = [
            |x| (2.0 * x).tanh(),
            |x| x + 0.6 * x * x,
            |x| x - x.clamp(-0.3, 0.3),
            |x| x.clamp(-0.6, 0.45),
            f64::abs,
        ];
        let (map, is_odd) = (maps[random.usize(..maps.len())], random.bool());
        let sensor = match kind {
            3 => 10f64.powf(between(random, -5.0, -2.5)),
            4 => between(random, 0.1, 0.3),
            _ => 10f64.powf(between(random, -2.7, -1.3)),
        };
        Self {
            before: if kind == 0 { map } else { |x| x },
            delay: if kind == 2 { random.usize(4..30) } else { random.usize(..2) },
            poles,
            zeros: [gain * (1.0 - lead), gain * lead],
            friction: if kind == 3 && is_odd { 0.15 * gain } else { 0.0 },
            stiffening: if (kind == 2 || kind == 4) && is_odd { 0.2 * gain.min(0.3) } else { 0.0 },
            is_integrating: kind == 3,
            after: if kind == 1 { map } else { |x| x },
            noise: [sensor, if random.u8(..3) == 0 && kind != 3 { 0.05 } else { 0.0 }],
            hold: random.usize(2..20),
            smoothing: if random.bool() { 0.0 } else { between(random, 0.3, 0.8) },
            rows: [400, 1000, 3000][random.usize(..3)],
        }
    }

    /// The input as `x0`, and the output. A test has no noise.
    fn record(&self, rows: usize, [sensor, disturbance]: [f64; 2], random: &mut Rng) -> Data {
        let (mut level, mut u, mut x, mut y) =
            (0.0, vec![0.0; rows], vec![0.0_f64; rows], vec![0.0; rows]);
        for t in 2..rows {
            level = if random.usize(..self.hold) == 0 { between(random, -1.0, 1.0) } else { level };
            u[t] = self.smoothing * u[t - 1] + (1.0 - self.smoothing) * level;
            let mut acting = |lag: usize| {
                t.checked_sub(lag + self.delay)
                    .map_or(0.0, |at| (self.before)(u[at]) + disturbance * normal(random))
            };
            let drive = self.zeros[0] * acting(1) + self.zeros[1] * acting(2);
            let loss = self.friction * (x[t - 1] * 1e3).tanh() + self.stiffening * x[t - 1].powi(3);
            x[t] = self.poles[0] * x[t - 1] + self.poles[1] * x[t - 2] + drive - loss;
            y[t] = if self.is_integrating { y[t - 1] + x[t] } else { (self.after)(x[t]) };
        }
        let spread = deviation(&y);
        y.iter_mut().for_each(|y| *y += sensor * spread * normal(random));
        Data::new(vec![u], y)
    }
}

fn deviation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

/// The RRSE of a free run, which is infinite if that is over 10 or the run diverges.
fn error(system: &System, test: &Data) -> Result<f64> {
    let (run, truth) = (system.simulate(&test.table()?)?, &test.columns[1].1[SETTLING..]);
    let values = run.outputs().flat_map(|(_, prediction)| &prediction.values()[SETTLING..]);
    let squares: f64 = values.zip(truth).map(|(a, b)| (a - b).powi(2)).sum();
    Ok(Some((squares / truth.len() as f64).sqrt() / deviation(truth))
        .filter(|&error| error < 10.0)
        .unwrap_or(f64::INFINITY))
}

/// The errors of the default and of `auto`, and the seconds of that.
fn outcome(kind: usize, seed: u64, options: &Options) -> Result<[f64; 3]> {
    let mut random = Rng::with_seed(Rng::with_seed(1000 * kind as u64 + seed).u64(..));
    let plant = Plant::new(kind, &mut random);
    let given =
        plant.record(if options.shrink { 100 } else { plant.rows }, plant.noise, &mut random);
    let (test, narx) = (
        plant.record(TEST_ROWS, [0.0; 2], &mut random),
        Narx::new(["y"]).engine(&Engine::new().device(Device::Cpu)),
    );

    let (usual, auto) = (narx.fit(&given.table()?)?, narx.auto(true).fit(&given.table()?)?);
    let outcome =
        [error(&usual.best(), &test)?, error(&auto.best(), &test)?, auto.equations()[0].seconds()];
    if options.verbose {
        eprintln!("{} {seed}, {} rows: {outcome:.4?} {}", KINDS[kind], plant.rows, auto.best());
    }
    Ok(outcome)
}

/// Returns the number of rows printed.
pub fn run(options: &Options) -> Result<usize> {
    let mut table = Table::new(&[
        ("workload", 8),
        ("kind", 12),
        ("plants", 6),
        ("default diverges", 16),
        ("auto diverges", 13),
        ("default RRSE", 12),
        ("auto RRSE", 9),
        ("auto better", 11),
        ("longest", 7),
    ]);
    let mut row = |name: &str, outcomes: &[[f64; 3]]| {
        let sorted = |at: usize| {
            let mut values = Vec::from_iter(outcomes.iter().map(|outcome| outcome[at]));
            values.sort_by(f64::total_cmp);
            values
        };
        let (count, [usual, auto, seconds]) = (outcomes.len(), [0, 1, 2].map(sorted));
        let diverged =
            |errors: &[f64]| errors.iter().filter(|error| error.is_infinite()).count().to_string();
        let median =
            |errors: &[f64]| format!("{:.4}", errors[(count - 1) / 2].midpoint(errors[count / 2]));
        let better = outcomes.iter().filter(|[usual, auto, _]| auto < usual).count();
        table.row(&[
            "plants".to_owned(),
            name.to_owned(),
            count.to_string(),
            diverged(&usual),
            diverged(&auto),
            median(&usual),
            median(&auto),
            better.to_string(),
            duration(seconds[count - 1]),
        ]);
    };
    let mut all = Vec::new();
    for (kind, name) in KINDS.into_iter().enumerate().filter(|_| options.wants("plants")) {
        // The rule of `auto` was set on the seeds from 100 on.
        let seeds = 0..if options.shrink { 1 } else { EACH };
        let outcomes =
            seeds.map(|seed| outcome(kind, seed, options)).collect::<Result<Vec<_>>>()?;
        row(name, &outcomes);
        all.extend(outcomes);
    }
    if !all.is_empty() {
        row("all", &all);
    }
    Ok(table.rows)
}
