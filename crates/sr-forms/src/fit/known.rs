//! Fits with known answers, with which a device shows that it can be trusted.

use fastrand::Rng;
use sr_model::internal::{Binary, Unary};

use super::{Program, Sample};
use crate::form::{Base, Factor, Product, Sum, fixed, free};

/// More than one workgroup's threads, and no multiple of anything.
const ROWS: usize = 75;

/// 2·f(u) + x^1.3/y², where u is near 0.3·x + 0.1.
fn law(base: Base) -> Sum {
    let linear =
        |column, slope| Product::new(free(slope), vec![Factor::column(column, fixed(1.0))]);
    let mut arguments = vec![Sum::from(linear(0, 0.3)).plus(Product::constant(fixed(0.1)))];
    arguments.extend(
        matches!(base, Base::Extreme(_))
            .then(|| Product { coefficient: fixed(0.4), ..linear(1, 0.0) }.into()),
    );
    let powers = vec![Factor::column(0, free(1.3)), Factor::column(1, fixed(-2.0))];
    let exponent = fixed(if base == Base::Group { -1.5 } else { 1.0 });
    Sum(vec![
        Product::new(free(2.0), vec![Factor { base, arguments, exponent }]),
        Product::new(free(1.0), powers),
    ])
}

/// Samples, and for each a program that starts 5% away from its exact fit, with the unknowns of
/// that. They have every operation, both losses, and rows of one point and of two.
pub fn known_fits() -> (Vec<Sample>, Vec<(Program, Vec<f64>)>) {
    let smooth =
        Unary::ALL.iter().filter(|function| !matches!(function, Unary::Sign | Unary::Rint));
    let bases = smooth
        .copied()
        .map(Base::Call)
        .chain([Binary::Min, Binary::Max].map(Base::Extreme))
        .chain([Base::Group]);
    let mut random = Rng::with_seed(7);
    let case = |(place, base): (usize, Base)| {
        let (law, depth) = (law(base), 1 + usize::from(place % 3 == 0));
        let columns = [(); 2]
            .map(|()| (0..ROWS * depth).map(|_| 0.3 + 2.0 * random.f64()).collect::<Vec<f64>>());
        let weights: Vec<f64> = (0..ROWS * depth).map(|_| 0.5 + random.f64()).collect();
        let value =
            |point: usize| weights[point] * law.value(&[columns[0][point], columns[1][point]]);
        let target: Vec<f64> =
            (0..ROWS).map(|row| (row * depth..(row + 1) * depth).map(value).sum()).collect();
        let sample =
            Sample::new(&columns, &weights, &target, depth, (place % 2 == 1).then_some(0.5));
        let mut program = Program { sample: place, bar: 1e-12, ..Program::new(&law, 2)? };
        let truth = program.unknowns.clone();
        program.unknowns.iter_mut().for_each(|unknown| *unknown *= 1.05);
        Some((sample, (program, truth)))
    };
    bases.enumerate().filter_map(case).unzip()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fit::Fitter;

    #[test]
    fn both_precisions_reach_the_known_fits() {
        let (samples, cases) = known_fits();
        assert_eq!(cases.len(), Unary::ALL.len() + 1);
        for (program, truth) in cases {
            let (sample, [mut rough, mut exact]) = (
                &samples[program.sample],
                [program.clone(), Program { bar: f64::INFINITY, ..program }],
            );
            Fitter::<f32>::default().fit(&mut rough, sample, 16);
            Fitter::<f64>::default().fit(&mut exact, sample, 60);
            assert!(rough.rss < 1e-8 * sample.total, "{rough:?}");
            let is_close = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < 1e-8;
            assert!(exact.unknowns.iter().zip(&truth).all(is_close), "{exact:?}");
        }
    }
}
