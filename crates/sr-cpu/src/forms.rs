//! A batch of forms, shared among the threads.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Instant;

use sr_core::Precision;
use sr_core::internal::{FormFitter, Monitor};
use sr_forms::internal::{EVALUATIONS, Fitter, Program, Sample};
use sr_model::Result;

use crate::backend::Cpu;

/// The forms that one thread takes at a time.
const PART: usize = 4;

pub(crate) struct CpuFormFitter {
    pub(crate) cpu: Cpu,
    pub(crate) samples: Arc<[Sample]>,
}

impl FormFitter for CpuFormFitter {
    fn fit(&self, programs: &mut [Program], monitor: &Monitor) -> Result<()> {
        // A batch takes a few milliseconds, so its scratch memory outlives it.
        thread_local!(static FITTER: RefCell<Box<Fitter<f32>>> = RefCell::default());
        let started = Instant::now();
        self.cpu.for_each_part(programs.chunks_mut(PART), |(): &mut (), part| {
            FITTER.with_borrow_mut(|fitter| {
                part.iter_mut().for_each(|program| {
                    fitter.fit(program, &self.samples[program.sample], EVALUATIONS)
                });
            });
        })?;
        monitor.record("forms", "cpu", Precision::F32, started);
        Ok(())
    }
}
