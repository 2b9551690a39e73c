//! Batches of forms, each on the device that is quickest for it.

use std::sync::Arc;

use sr_core::internal::{FormFitter, Member, Monitor};
use sr_forms::internal::{Program, Sample};
use sr_model::Result;
use sr_shaders::FORM_THREADS;

use super::Scheduler;
use super::costs::{Demand, Operation};
use super::operations::PerDevice;

/// Most fits converge or give up after about so many evaluations.
const USUAL_EVALUATIONS: u32 = 6;

pub(super) struct RoutedFormFitter {
    pub(super) scheduler: Arc<Scheduler>,
    pub(super) samples: Arc<[Sample]>,
    pub(super) fitters: PerDevice<Box<dyn FormFitter>>,
}

impl FormFitter for RoutedFormFitter {
    fn fit(&self, programs: &mut [Program], monitor: &Monitor) -> Result<()> {
        let (Self { scheduler, samples, fitters }, count) = (self, programs.len() as f64);
        let work = |program: &Program| {
            program.work_of(USUAL_EVALUATIONS, samples[program.sample].points())
        };
        let demand = Demand {
            parts: count,
            threads: count * f64::from(FORM_THREADS),
            // All evaluations go in one round trip, and their many dispatches count as a second.
            launches: 2.0,
            bytes: 600.0 * count,
            resident_bytes: samples
                .iter()
                .map(|sample| 4.0 * sample.rough.inputs.len() as f64)
                .sum(),
            ..Demand::new(Operation::Forms, programs.iter().map(work).sum())
        };
        let decision = scheduler.choose(&demand, |slot| fitters.has(slot));
        // A GPU changes no program unless it finishes all, so the CPU can take over.
        scheduler.execute("forms", &demand, &decision, monitor, |ids| {
            let make = |device: &dyn Member| device.form_fitter(samples.clone());
            fitters.on(scheduler, ids[0], make)?.fit(programs, monitor)
        })
    }
}
