//! The norms and the useless candidates of a library, without its factor.

use sr_model::Result;
use sr_model::internal::{cancelled_reading, dot};

use crate::candidates::distance;
use crate::data::{Factor, RowBlocks, Survey, TermRows};
use crate::job::Job;
use crate::linalg::Matrix;
use crate::moments::{Moments, scaled_pass};
use crate::problem::Problem;
use crate::raw::blocks;

/// Columns that cast proportional shadows on so many random directions are multiples.
const DIRECTIONS: usize = 16;

/// The problem's columns are right, but its factor holds only their shadows.
pub(super) fn problem(Job { data, settings, devices, .. }: Job<'_>) -> Result<Problem> {
    let (count, mut squares) = (data.terms.len() + 1, Vec::new());
    let pass = |scales| {
        let (rows, mut random) =
            (TermRows::new(data, &data.terms, scales), fastrand::Rng::with_seed(0));
        let mut sketch =
            Factor { matrix: Matrix::zeros(DIRECTIONS, count), survey: Survey::new(count) };
        let mut block = Matrix::default();
        squares = vec![0.0; count];
        for part in blocks(0..data.rows) {
            if devices.monitor.is_cancelled() {
                return Err(cancelled_reading());
            }
            rows.load(part.start, part.len(), &mut block);
            sketch.survey.clean(part.start, &mut block);
            let directions: Vec<f64> =
                (0..DIRECTIONS * part.len()).map(|_| random.f64() - 0.5).collect();
            for (own, square) in squares.iter_mut().enumerate() {
                *square += dot(block.column(own), block.column(own));
                let shadows =
                    sketch.matrix.column_mut(own).iter_mut().zip(directions.chunks(part.len()));
                shadows
                    .for_each(|(shadow, direction)| *shadow += dot(direction, block.column(own)));
            }
        }
        Ok(sketch)
    };
    let (sketch, scales) = devices.monitor.on_cpu("moments", || scaled_pass(count, pass))?;
    let norms = squares.into_iter().map(f64::sqrt).collect();
    let moments = Moments { norms, ..Moments::of_factor(sketch, scales) }.checked(data)?;
    let target = Moments::read(data, &[0], devices.host, devices.monitor)?;
    Ok(Problem {
        spread: distance(&target.factor.matrix, 0, 1),
        ..Problem::of_moments(data, &moments, settings.intercept, settings.ridge)?
    })
}
