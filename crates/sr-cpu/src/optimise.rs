//! Many small nonlinear fits, shared among the threads.

use sr_core::internal::{
    Descender, Monitor, Optimiser, PART_WORK, ROUNDOFF, Starts, Subset, VarProProblem,
};
use sr_model::Result;

use crate::backend::Cpu;

/// The subsets, positions and objectives of some starts.
type Part<'a> = ((&'a [u32], &'a mut [f64]), &'a mut [Option<f64>]);

pub(crate) struct CpuOptimiser<'a> {
    pub(crate) cpu: Cpu,
    pub(crate) varpro: &'a VarProProblem,
}

impl Optimiser for CpuOptimiser<'_> {
    fn optimise(
        &self,
        subsets: &[Subset],
        Starts { subsets: owners, positions, objectives }: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let Self { cpu, varpro } = self;
        let work = owners.first().map_or(0.0, |&owner| subsets[owner as usize].work(&varpro.raw));
        let length = (PART_WORK / (work + 1.0) / (1 + steps / 4) as f64).ceil() as usize;
        let width = varpro.form.bounds.len();
        let parts = owners.chunks(length).zip(positions.chunks_mut(length * width));
        let parts = parts.zip(objectives.chunks_mut(length));
        let descend = |descender: &mut Descender, ((owners, positions), objectives): Part<'_>| {
            if monitor.must_abort() {
                return;
            }
            let starts = owners.iter().zip(positions.chunks_exact_mut(width));
            for ((&owner, position), objective) in starts.zip(objectives) {
                let subset = &subsets[owner as usize];
                *objective = Some(descender.descend(ROUNDOFF, varpro, subset, position, steps));
            }
        };
        monitor.on_cpu("optimise", || cpu.for_each_part(parts, descend))?;
        monitor.check()
    }
}
