//! Known answers for the optimising kernel, on one form.

use sr_core::internal::{
    Descender, Form, Matrix, Mixing, Monitor, RawColumns, Starts, VarProProblem,
};
use sr_model::Result;
use sr_model::internal::{Binary, ParameterBounds, Term, Unary, Variable};
use sr_shaders::Real;

use super::Resident;
use crate::device::Gpu;

/// Enough for several dispatches.
const ROWS: usize = 700;
const STEPS: usize = 30;

/// From every start, a decay beside a constant must reach the host's minimum.
pub(crate) fn passes(gpu: &Gpu, real: Real) -> Result<bool> {
    let (mut random, mut plain) = (fastrand::Rng::with_seed(5), Matrix::zeros(ROWS, 2));
    let x: Vec<f64> = (0..ROWS).map(|_| -3.0 * random.f64()).collect();
    for (row, x) in x.iter().enumerate() {
        (plain[(row, 0)], plain[(row, 1)]) = (1.0, 0.3 + (1.7 * x).exp() + 0.1 * random.f64());
    }
    let bounds = ParameterBounds { name: "k".into(), low: 0.2, high: 10.0, logarithmic: true };
    let exponent = Term::binary(Binary::Mul, Term::Parameter("k".into(), 0.0), Term::column("x"));
    let form = Form::new(&[bounds], &[Term::unary(Unary::Exp, exponent)]);
    let variables = vec![Variable::Column("x".into())];
    let raw = RawColumns { variables, values: vec![x], rows: ROWS, mixing: Mixing::Plain };
    let varpro =
        VarProProblem::new(form, raw, vec![Term::ONE], plain, std::iter::once(0..ROWS), 0.0);
    let Ok(resident) = Resident::new(gpu, real, &varpro, 1)? else { return Ok(false) };
    let Some(subset) = varpro.whole_subset(vec![0]) else { return Ok(false) };

    let least = Descender::default().descend(real.roundoff(), &varpro, &subset, &mut [0.0], STEPS);
    let mut starts =
        Starts { subsets: vec![0; 3], positions: vec![-0.5, 0.5, 2.0], objectives: vec![None; 3] };
    let tolerance = 1e-7 * least + 8.0 * subset.doubt * real.roundoff();
    let is_least = |objective: f64| (objective - least).abs() <= tolerance;
    Ok(resident.optimise(&[subset], &mut starts, STEPS, &Monitor::default())?
        && starts.objectives.iter().all(|objective| objective.is_some_and(is_least)))
}
