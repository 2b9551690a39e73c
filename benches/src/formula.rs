//! Samples of a known formula.

use anyhow::{Context, Result, anyhow};
use fastrand::Rng;
use sr_model::internal::{Program, parse};

use crate::data::{Data, uniform};

pub const ROWS: usize = 500;
/// The largest error of a recovered formula, as a share of its root mean square.
const TOLERANCE: f64 = 1e-8;

pub struct Formula {
    pub id: String,
    pub text: String,
    /// Each variable's name and range.
    pub variables: Vec<(String, f64, f64)>,
}

impl Formula {
    /// Random points, with the formula's value as the last column. A range of two decades or more is
    /// sampled evenly in its logarithm.
    pub fn sample(&self, random: &mut Rng) -> Result<Data> {
        let program = Program::new(&[&parse(&self.text, false).map_err(|cause| anyhow!(cause))?]);
        let mut columns = Vec::new();
        for &(ref name, low, high) in &self.variables {
            let values = if low > 0.0 && high >= 100.0 * low {
                uniform(random, ROWS, low.ln(), high.ln()).into_iter().map(f64::exp).collect()
            } else {
                uniform(random, ROWS, low, high)
            };
            columns.push((name.clone(), values));
        }
        let mut inputs = Vec::new();
        for name in program.variables().iter().map(|variable| variable.column()) {
            let column = columns.iter().find(|(column, _)| column == name);
            let (_, values) = column.with_context(|| format!("{name} has no range"))?;
            inputs.push(values);
        }
        let mut block = vec![0.0; program.slots() * ROWS];
        program.run(&mut block, ROWS, ROWS, |input, out| out.copy_from_slice(inputs[input]));
        columns.push(("target".to_owned(), block[..ROWS].to_vec()));
        Ok(Data { columns })
    }
}

/// Whether these `predictions` of a `sample` are those of its formula.
pub fn is_near(predictions: &[f64], sample: &Data) -> bool {
    let (_, truth) = &sample.columns[sample.columns.len() - 1];
    let limit = TOLERANCE * (truth.iter().map(|y| y * y).sum::<f64>() / ROWS as f64).sqrt();
    predictions.len() == ROWS && predictions.iter().zip(truth).all(|(a, b)| (a - b).abs() < limit)
}
