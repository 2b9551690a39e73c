//! The norms and the useless candidates of a library, without its factor.

use sr_model::Result;
use sr_model::internal::dot;

use crate::linalg::Matrix;
use crate::problem::{Problem, distance};
use crate::rows::{Factor, Survey, TermFactor, blocks, scaled_pass};
use crate::select::Job;

/// Columns that have proportional projections on so many random directions are multiples.
const DIRECTIONS: usize = 16;

/// The problem's columns are right, but its factor holds only their projections.
pub(super) fn sketched_problem(job: Job<'_>) -> Result<Problem> {
    let (Job { candidates, devices, .. }, source) = (job, job.held()?);
    let (count, mut squares) = (candidates.terms.len() + 1, Vec::new());
    let pass = |scales| {
        let (rows, mut random) =
            (source.blocks(&candidates.terms, scales), fastrand::Rng::with_seed(0));
        let mut sketch =
            Factor { matrix: Matrix::zeros(DIRECTIONS, count), survey: Survey::new(count) };
        let mut block = Matrix::default();
        squares = vec![0.0; count];
        for part in blocks(0..rows.rows()) {
            devices.monitor.check()?;
            rows.load(part.start, part.len(), &mut block);
            sketch.survey.clean(part.start, &mut block);
            let directions: Vec<f64> =
                (0..DIRECTIONS * part.len()).map(|_| random.f64() - 0.5).collect();
            for (column, square) in squares.iter_mut().enumerate() {
                let (values, projections) =
                    (block.column(column), sketch.matrix.column_mut(column));
                *square += dot(values, values);
                for (sum, direction) in projections.iter_mut().zip(directions.chunks(part.len())) {
                    *sum += dot(direction, values);
                }
            }
        }
        Ok(sketch)
    };
    let (sketch, scales) = devices.monitor.on_cpu("moments", || scaled_pass(count, pass))?;
    let norms = squares.into_iter().map(f64::sqrt).collect();
    let sketch = TermFactor { norms, ..TermFactor::new(source.info().count, sketch, scales) };
    let problem = job.problem(&sketch.checked(source.info())?)?;
    Ok(Problem { spread: distance(&job.factor_at(&[0])?.factor.matrix, 0, 1), ..problem })
}
