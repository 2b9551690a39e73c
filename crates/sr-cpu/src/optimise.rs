//! Many small nonlinear fits, dealt out to the threads.

use rayon::prelude::*;
use sr_core::Result;
use sr_core::internal::{
    Descender, Landscape, Monitor, PART_WORK, Starts, Subset, cancelled_reading,
};

/// The starts that one thread takes at a time.
pub(crate) fn part_length(
    landscape: &Landscape,
    subsets: &[Subset],
    starts: &Starts,
    steps: usize,
) -> usize {
    let first =
        starts.subsets.first().map_or(0.0, |&own| subsets[own as usize].work(&landscape.raw));
    (PART_WORK / (first + 1.0) / (1 + steps / 4) as f64).ceil() as usize
}

pub(crate) fn optimise(
    (landscape, subsets): (&Landscape, &[Subset]),
    starts: &mut Starts,
    (steps, length): (usize, usize),
    monitor: &Monitor,
) -> Result<()> {
    let (Starts { subsets: owners, positions, objectives }, width) =
        (starts, landscape.form.bounds.len());
    let part = |descender: &mut Descender,
                owners: &[u32],
                positions: &mut [f64],
                objectives: &mut [f64]| {
        if monitor.is_cancelled() {
            return Err(cancelled_reading());
        }
        for ((&owner, position), objective) in
            owners.iter().zip(positions.chunks_exact_mut(width)).zip(objectives)
        {
            *objective = descender.descend(landscape, &subsets[owner as usize], position, steps);
        }
        Ok(())
    };
    if owners.len() <= length {
        return part(&mut Descender::default(), owners, positions, objectives);
    }
    (
        owners.par_chunks(length),
        positions.par_chunks_mut(length * width),
        objectives.par_chunks_mut(length),
    )
        .into_par_iter()
        .try_for_each_init(Descender::default, |descender, (a, b, c)| part(descender, a, b, c))
}
