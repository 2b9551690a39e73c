//! How a pass over samples stands for one over the rows that are mixed from them.
//!
//! With rows Wφ, the product with a vector v is that of φ with Wᵀv.

use sr_model::internal::{add_scaled, range_of};

use crate::linalg::ROUNDOFF;
use crate::rows::{HeldRows, Mixing};

/// The mixing W, divided by two to the power `exponent` so that the envelope is at most 1.
pub(super) struct Weights {
    pub(super) mixing: Mixing,
    pub(super) exponent: i32,
    /// A weight m for each sample, for which ‖|W||φ|‖² ≤ Σmφ² whatever φ is. Where each row is one
    /// sample, both are the term's squared norm.
    pub(super) envelope: Vec<f64>,
}

impl Weights {
    pub(super) fn new(rows: &dyn HeldRows) -> Self {
        let (mut mixing, mut envelope) = (rows.mixing(), vec![0.0; rows.sample_count()]);
        let mut all: Vec<&mut f64> = Vec::new();
        match &mut mixing {
            Mixing::Plain => envelope.fill(1.0),
            Mixing::Weighted(roots) => {
                envelope = roots.iter().map(|root| root * root).collect();
                all.extend(roots);
            }
            Mixing::Windows(windows) => {
                for (first, weights) in windows {
                    let total: f64 = weights.iter().map(|weight| weight.abs()).sum();
                    let pairs = envelope[*first..].iter_mut().zip(&*weights);
                    pairs.for_each(|(sum, weight)| *sum += total * weight.abs());
                    all.extend(weights);
                }
            }
        }
        let exponent = (range_of(&envelope)[1].log2() / 2.0).ceil() as i32;
        let scale = 2f64.powi(-exponent);
        all.into_iter().for_each(|weight| *weight *= scale);
        envelope.iter_mut().for_each(|weight| *weight = *weight * scale * scale);
        Self { mixing, exponent, envelope }
    }

    /// Wᵀ times `vector`, which begins at `first_row`, and the sample at which that begins.
    pub(super) fn spread(&self, first_row: usize, mut vector: Vec<f64>) -> (usize, Vec<f64>) {
        match &self.mixing {
            Mixing::Plain => {}
            Mixing::Weighted(roots) => {
                vector.iter_mut().zip(&roots[first_row..]).for_each(|(entry, root)| *entry *= root)
            }
            Mixing::Windows(windows) => {
                let (start, (last, weights)) =
                    (windows[first_row].0, &windows[first_row + vector.len() - 1]);
                let mut spread = vec![0.0; last + weights.len() - start];
                for ((first, weights), entry) in windows[first_row..].iter().zip(vector) {
                    add_scaled(&mut spread[first - start..], entry, weights);
                }
                return (start, spread);
            }
        }
        (first_row, vector)
    }

    /// Where rows are windows of samples: what mixing may add to the relative error of a pass.
    pub(super) fn window_error(&self) -> Option<f64> {
        let Mixing::Windows(windows) = &self.mixing else { return None };
        let longest = windows.iter().map(|(_, weights)| weights.len()).max()?;
        Some(4.0 * longest as f64 * ROUNDOFF)
    }
}
