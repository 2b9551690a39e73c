//! Mutual information, from histograms.

use sr_model::internal::dot;

/// Bins of one width cover this many standard deviations on each side of the mean. Unlike ranks,
/// they tell a term from its own logarithm or square.
const REACH: f64 = 2.5;
const MOST_BINS: usize = 16;

/// The bin of each of some values.
pub(super) struct Bins(Vec<u8>);

fn bin_count(rows: usize) -> usize {
    (rows / 5).isqrt().clamp(2, MOST_BINS)
}

impl Bins {
    /// `None` if the values are constant or not finite.
    pub(super) fn new(values: &[f64]) -> Option<Self> {
        let (rows, bins) = (values.len() as f64, bin_count(values.len()) as f64);
        let (mean, square) = (values.iter().sum::<f64>() / rows, dot(values, values) / rows);
        let deviation = (square - mean * mean).sqrt();
        let bin =
            |x: &f64| (((x - mean) / deviation / REACH + 1.0) * bins / 2.0).min(bins - 1.0) as u8;
        (deviation.is_normal() && deviation > 1e-7 * mean.abs())
            .then(|| Self(values.iter().map(bin).collect()))
    }

    /// In nats, less what chance gives.
    pub(super) fn information(&self, other: &Self) -> f64 {
        let mut joint = [[0u32; MOST_BINS]; MOST_BINS];
        let (mut counts, mut other_counts) = ([0; MOST_BINS], [0; MOST_BINS]);
        for (&a, &b) in self.0.iter().zip(&other.0) {
            joint[usize::from(a)][usize::from(b)] += 1;
        }
        for (count, row) in counts.iter_mut().zip(&joint) {
            *count = row.iter().sum();
            other_counts.iter_mut().zip(row).for_each(|(sum, count)| *sum += count);
        }
        // Each filled bin's half is Miller and Madow's correction.
        let sum = |counts: &[u32]| {
            let filled = counts.iter().filter(|&&count| count > 0).map(|&count| f64::from(count));
            filled.map(|count| count * count.ln() - 0.5).sum::<f64>()
        };
        let rows = self.0.len() as u32;
        (sum(joint.as_flattened()) - sum(&counts) - sum(&other_counts) + sum(&[rows]))
            / f64::from(rows)
    }
}

/// The places of up to `most` candidates, each taken for its information on the target less its
/// mean information on those before it.
pub(super) fn least_redundant(candidates: &[Bins], target: &Bins, most: usize) -> Vec<usize> {
    let relevance: Vec<f64> = candidates.iter().map(|bins| bins.information(target)).collect();
    let (mut taken, mut redundancy) = (Vec::new(), vec![0.0; candidates.len()]);
    while taken.len() < most {
        let merit = |place: usize| relevance[place] - redundancy[place] / taken.len().max(1) as f64;
        let open = (0..candidates.len()).rev().filter(|place| !taken.contains(place));
        let Some(best) = open.max_by(|&a, &b| merit(a).total_cmp(&merit(b))) else { break };
        for (sum, bins) in redundancy.iter_mut().zip(candidates) {
            *sum += bins.information(&candidates[best]);
        }
        taken.push(best);
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn information_sees_what_correlation_cannot_and_passes_over_a_copy() {
        let mut random = fastrand::Rng::with_seed(1);
        let [x, z, noise] =
            [(); 3].map(|()| (0..2000).map(|_| random.f64() - 0.5).collect::<Vec<_>>());
        let y: Vec<f64> = x.iter().zip(&z).map(|(x, z)| x * x + 0.1 * z).collect();
        let [x, copy, z, noise, y] = [&x, &x, &z, &noise, &y].map(|x| Bins::new(x).unwrap());
        assert!(x.information(&y) > 0.5 && noise.information(&y).abs() < 0.02);
        assert_eq!(least_redundant(&[noise, x, copy, z], &y, 2), [1, 3]);
        assert!(Bins::new(&[2.0; 9]).is_none() && Bins::new(&[1.0, f64::NAN]).is_none());
    }
}
