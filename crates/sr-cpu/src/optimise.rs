//! Many small nonlinear fits, shared among the threads.

use sr_core::internal::{Descender, Monitor, PART_WORK, Starts, Subset, VarProProblem};
use sr_model::Result;
use sr_model::internal::cancelled_reading;

use crate::backend::Cpu;

pub(crate) fn optimise(
    cpu: &Cpu,
    varpro: &VarProProblem,
    subsets: &[Subset],
    Starts { subsets: owners, positions, objectives }: &mut Starts,
    steps: usize,
    monitor: &Monitor,
) -> Result<()> {
    let step_work = owners.first().map_or(0.0, |&owner| subsets[owner as usize].work(&varpro.raw));
    let length = (PART_WORK / (step_work + 1.0) / (1 + steps / 4) as f64).ceil() as usize;
    let width = varpro.form.bounds.len();
    let parts = owners.chunks(length).zip(positions.chunks_mut(length * width));
    let parts = parts.zip(objectives.chunks_mut(length));
    cpu.for_each_part(parts, |descender: &mut Descender, ((owners, positions), objectives)| {
        if monitor.is_cancelled() {
            return;
        }
        let starts = owners.iter().zip(positions.chunks_exact_mut(width));
        for ((&owner, position), objective) in starts.zip(objectives) {
            *objective = Some(descender.descend(varpro, &subsets[owner as usize], position, steps));
        }
    })?;
    if monitor.is_cancelled() { Err(cancelled_reading()) } else { Ok(()) }
}
