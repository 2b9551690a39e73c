//! The greedy loop, as a Cholesky factorisation that pivots on the largest gain.

use sr_core::internal::{ForwardStep, Gram, ROUNDOFF, Side};
use sr_model::internal::add_scaled;

pub(crate) fn forward(gram: &Gram, start: &[u32], steps: usize) -> Vec<ForwardStep> {
    let (target, size) = (gram.candidates(), start.len() + steps);
    let shift = gram.shift(Side::Lower, size, size, ROUNDOFF);
    let mut pivots: Vec<f64> = (0..=target).map(|column| gram.diagonal(&shift, column)).collect();
    let mut with_target = gram.products.column(target)[..target].to_vec();
    let (mut factor, mut taken): (Vec<Vec<f64>>, _) = (Vec::new(), Vec::new());
    for step in 0..size {
        let remainder = |column: usize| {
            (pivots[column] > ROUNDOFF)
                .then(|| pivots[target] - with_target[column].powi(2) / pivots[column])
        };
        let pick = match start.get(step) {
            Some(&given) => Some(given as usize).filter(|&given| pivots[given] > ROUNDOFF),
            None => {
                let usable = (0..target).filter_map(|column| Some((column, remainder(column)?)));
                let pick = usable.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(column, _)| column);
                let bound = |column| remainder(column).unwrap_or(0.0).max(0.0) * shift.scale;
                let bounds = (0..target).map(bound).collect();
                taken.push(ForwardStep { bounds, pick: pick.map(|pick| pick as u32) });
                pick
            }
        };
        let Some(pick) = pick else { break };

        let mut column = gram.products.column(pick)[..target].to_vec();
        for earlier in &factor {
            add_scaled(&mut column, -earlier[pick], earlier);
        }
        let scale = 1.0 / pivots[pick].sqrt();
        let target_entry = with_target[pick] * scale;
        pivots[target] -= target_entry * target_entry;
        pivots[pick] = 0.0;
        for ((entry, pivot), product) in column.iter_mut().zip(&mut pivots).zip(&mut with_target) {
            *entry *= scale;
            *pivot -= *entry * *entry;
            *product -= *entry * target_entry;
        }
        factor.push(column);
    }
    taken
}
