//! Known answers for the evaluating kernel.

use sr_core::internal::{Matrix, Mixing, Monitor, RawColumns};
use sr_model::Result;
use sr_model::internal::{Binary, Term, Unary, Variable};

use super::Columns;
use crate::context::Pipeline;

const ROWS: usize = 300;
/// The largest error bound, in roundoffs, that these arguments should give before summing.
const LOOSEST: f64 = 1000.0;

/// Every function must be within its bound of the host's, and that bound tight.
pub(crate) fn passes(pipeline: &Pipeline) -> Result<bool> {
    let mut random = fastrand::Rng::with_seed(4);
    let [x, y, vector] = [(0.55, 1.45), (-3.0, 3.0), (-0.05, 0.05)].map(|(low, high)| {
        (0..ROWS).map(|_| low + (high - low) * random.f64()).collect::<Vec<f64>>()
    });
    let unary = Unary::ALL.iter().map(|&function| {
        // Arcs are defined only up to 1.
        let share = if matches!(function, Unary::Asin | Unary::Acos) { 0.5 } else { 1.0 };
        let argument = if share == 1.0 {
            Term::column("x")
        } else {
            Term::binary(Binary::Mul, Term::Number(share), Term::column("x"))
        };
        (
            Term::unary(function, argument),
            x.iter().map(|&x| function.apply(share * x)).collect::<Vec<f64>>(),
        )
    });
    let binary = Binary::ALL.iter().map(|&function| {
        let term = Term::binary(function, Term::column("x"), Term::column("y"));
        (term, x.iter().zip(&y).map(|(&x, &y)| function.apply(x, y)).collect())
    });
    let (terms, truths): (Vec<Term>, Vec<Vec<f64>>) = unary.chain(binary).unzip();

    let variables = ["x", "y"].map(|name| Variable::Column(name.into())).to_vec();
    let raw = RawColumns { variables, values: vec![x, y], rows: ROWS, mixing: Mixing::Plain };
    let columns = Columns::new(pipeline.clone(), &raw)?;
    let vectors = Matrix::from_fn(ROWS, 1, |row, _| vector[row]);
    let scanned = columns.scan(&terms, &vectors, &Monitor::default())?;
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for ((term, truth), scan) in terms.iter().zip(&truths).zip(scanned) {
        let mut values = columns.values(term)?.into_iter().zip(truth);
        let tolerance = scan.error * scan.norm;
        let is_right = scan.error <= 2.0 * LOOSEST * pipeline.real.roundoff()
            && (scan.norm - dot(truth, truth).sqrt()).abs() <= tolerance
            && (scan.products[0] - dot(truth, &vector)).abs() <= tolerance
            && values.all(|((value, error), truth)| (value - truth).abs() <= error);
        if !is_right {
            return Ok(false);
        }
    }
    Ok(true)
}
