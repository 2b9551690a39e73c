//! Fits of many different forms in one dispatch, by a kernel that interprets them.

use bytemuck::{Pod, Zeroable};
use sr_forms::internal::{
    EVALUATIONS, Instruction, Loss, MOST_UNKNOWNS, Numbers, Operation, Program, Sample, known_fits,
};
use sr_model::Result;
use sr_shaders::{FORM_OPERATIONS, FORM_THREADS, FORM_UNKNOWNS, OPERATIONS};
use wgpu::Buffer;

use crate::context::Pipeline;

const _: () = assert!(FORM_UNKNOWNS as usize == MOST_UNKNOWNS);

/// The words of the kernel's `Descent`.
const DESCENT_WORDS: usize = MOST_UNKNOWNS + (MOST_UNKNOWNS + 1) * (MOST_UNKNOWNS + 2) / 2 + 2;
/// The size of the kernel's `Trace`.
const TRACE_BYTES: usize = 16;
/// The kernel's stand-in for an RSS that is not finite is above this.
const FAILED: f32 = 1e36;

/// As the kernel has it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Fit {
    unknowns: [f32; MOST_UNKNOWNS],
    rss: f32,
    evaluations: u32,
}

/// The samples of one search, on the device.
pub(crate) struct ResidentSamples {
    pipeline: Pipeline,
    numbers: Buffer,
    /// Where each begins.
    starts: Vec<usize>,
}

fn encoded(instruction: &Instruction) -> [u32; 4] {
    let code = |name: &str| {
        OPERATIONS.iter().chain(&FORM_OPERATIONS).take_while(|other| **other != name).count()
    };
    let operation = match instruction.operation {
        Operation::Scale => OPERATIONS.len(),
        Operation::AddScaled => OPERATIONS.len() + 1,
        Operation::Multiply => code("MUL"),
        Operation::Divide => code("DIV"),
        Operation::Power(power) => code("POWER") | usize::from(power) << 8,
        Operation::Call(function) => code("NEG") + function as usize,
        Operation::Min => code("MIN"),
        Operation::Max => code("MAX"),
    };
    let (unknown, [a, b]) = (
        instruction.unknown.map_or(0, |at| u32::from(at) + 1),
        instruction.operands.map(u32::from),
    );
    [operation as u32 | unknown << 16, a, b, (instruction.multiple as f32).to_bits()]
}

impl ResidentSamples {
    pub(crate) fn new(pipeline: Pipeline, samples: &[Sample]) -> Result<Self> {
        let (mut numbers, mut starts) = (Vec::<f32>::new(), Vec::new());
        for Sample { rough: Numbers { inputs, weights, target, floors, lifted }, .. } in samples {
            starts.push(numbers.len());
            numbers.extend([inputs, weights, target, floors, lifted].into_iter().flatten());
        }
        Ok(Self { numbers: pipeline.context.upload(&numbers)?, pipeline, starts })
    }

    /// Changes no program unless it fits them all. `samples` are those that it was made from.
    pub(crate) fn fit(&self, samples: &[Sample], programs: &mut [Program]) -> Result<()> {
        let (context, count) = (&self.pipeline.context, programs.len());
        let (mut code, mut forms, mut fits) =
            (Vec::<[u32; 4]>::new(), vec![count as u32], vec![Fit::zeroed(); count]);
        for (program, fit) in programs.iter().zip(&mut fits) {
            let Sample { rows, depth, loss, total, .. } = samples[program.sample];
            let sizes = [
                code.len(),
                program.code.len(),
                program.outputs.len(),
                program.unknowns.len(),
                program.inputs,
                rows,
                depth,
                usize::from(loss == Loss::Relative),
                self.starts[program.sample],
            ];
            forms.extend(sizes.map(|size| size as u32));
            forms.extend([
                (program.bar as f32).clamp(1e-30, FAILED).to_bits(),
                (total as f32).to_bits(),
                EVALUATIONS,
            ]);
            code.extend(program.code.iter().map(encoded));
            code.extend(program.outputs.iter().map(|&output| [0, u32::from(output), 0, 0]));
            fit.unknowns
                .iter_mut()
                .zip(&program.unknowns)
                .for_each(|(narrow, &value)| *narrow = value.clamp(-1e18, 1e18) as f32);
        }
        let tape = context.zeroed(TRACE_BYTES * FORM_THREADS as usize * code.len())?;
        let (code, forms, results) =
            (context.upload(&code)?, context.upload(&forms)?, context.upload(&fits)?);
        let (descents, counter) = (context.zeroed(4 * DESCENT_WORDS * count)?, context.zeroed(4)?);
        let mut commands = context.commands();
        self.pipeline.record(
            &mut commands,
            &[&self.numbers, &code, &forms, &results, &descents, &counter, &tape],
            count,
            EVALUATIONS as usize,
        );
        let bytes = context.run(commands, &[(&counter, 4), (&results, size_of_val(&fits[..]))])?;
        context.check_work(&bytes, count as u64 * u64::from(EVALUATIONS))?;
        for (program, fit) in
            programs.iter_mut().zip(bytemuck::pod_collect_to_vec::<u8, Fit>(&bytes[4..]))
        {
            program
                .unknowns
                .iter_mut()
                .zip(fit.unknowns)
                .for_each(|(value, narrow)| *value = f64::from(narrow));
            program.rss = if fit.rss < FAILED { f64::from(fit.rss) } else { f64::INFINITY };
            program.evaluations = fit.evaluations;
        }
        Ok(())
    }
}

/// Every operation must reach the fit that is known for it.
pub(crate) fn passes(pipeline: &Pipeline) -> Result<bool> {
    let (samples, cases) = known_fits();
    let (mut programs, truths): (Vec<Program>, Vec<Vec<f64>>) = cases.into_iter().unzip();
    ResidentSamples::new(pipeline.clone(), &samples)?.fit(&samples, &mut programs)?;
    let is_right = |(program, truth): (&Program, &Vec<f64>)| {
        let is_close = |(value, truth): (&f64, &f64)| (value / truth - 1.0).abs() < 0.02;
        program.rss < 1e-8 * samples[program.sample].total
            && program.unknowns.iter().zip(truth).all(is_close)
    };
    Ok(programs.iter().zip(&truths).all(is_right))
}
