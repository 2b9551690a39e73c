//! Many small nonlinear fits in one kernel, which is lowered from their terms.

mod lower;
mod self_test;

use sr_core::internal::{
    Descender, FIRST_DAMPING, LONGEST_STEP, Mixing, Monitor, SEARCH_TOLERANCE, Starts, Subset,
    VarProProblem,
};
use sr_model::Result;
use sr_model::internal::largest_magnitude;
use sr_shaders::{OPTIMISE_THREADS, Optimise, Real};
use wgpu::Buffer;

use self::lower::lower;
pub(crate) use self::self_test::passes;
use crate::context::Pipeline;
use crate::device::Gpu;
use crate::numbers::{Arithmetic, Encoder, words};

/// A subset with more plain terms is left to the host.
const MOST_PLAIN: usize = 16;
/// The most starts, and values of their state, in one dispatch.
const MOST_STARTS: usize = 1 << 16;
const MOST_STATE: usize = 4 << 20;
const FINISHED: u32 = 1;
const TOO_LONG: &str =
    "the terms are too many or too long for one thread, or have a constant beyond its range";

/// A form's kernel and rows on the device.
pub(crate) struct Resident<'a> {
    varpro: &'a VarProProblem,
    sizes: Optimise,
    pipeline: Pipeline,
    /// The raw columns, the weights, the plain terms and the target.
    columns: Buffer,
}

/// Dispatches the kernel with no starts.
fn run_idle(pipeline: Pipeline) -> Result<()> {
    let buffers = (0..7).map(|_| pipeline.context.zeroed(0)).collect::<Result<Vec<_>>>()?;
    let commands = pipeline.dispatch(&Vec::from_iter(&buffers), 1);
    pipeline.context.run(commands, &[(&buffers[0], 4)]).map(drop)
}

impl<'a> Resident<'a> {
    /// The inner error says why the device cannot take this form.
    pub(crate) fn new(
        gpu: &Gpu,
        real: Real,
        varpro: &'a VarProProblem,
        most_plain: usize,
    ) -> Result<Result<Self, &'static str>> {
        let VarProProblem { form, raw, plain, ridge, .. } = varpro;
        let sizes = Optimise {
            parameters: form.bounds.len(),
            terms: form.terms.len(),
            width: form.terms.len() + form.slopes.len(),
            plain: most_plain.clamp(1, MOST_PLAIN),
        };
        let weights = match &raw.mixing {
            Mixing::Plain => &vec![1.0; raw.rows],
            Mixing::Weighted(roots) => roots,
            Mixing::Windows(_) => return Ok(Err("its rows are sums of samples")),
        };
        let bounds = form
            .bounds
            .iter()
            .flat_map(|bounds| [&bounds.low, &bounds.high])
            .filter(|end| end.is_finite());
        let columns = || raw.values.iter().chain([weights]);
        // A few tiny values among ordinary ones are as good as zero.
        let is_within = columns().all(|column| real.holds(largest_magnitude(column)))
            && largest_magnitude(weights) <= 1e3
            && bounds.chain([ridge]).all(|&value| real.holds(value));
        if !is_within {
            return Ok(Err("a column, weight or bound is beyond the range of this precision"));
        }
        let values = (raw.values.len() + 1 + plain.columns()) * raw.rows;
        if values * real.bytes() > gpu.context.largest_buffer() {
            return Ok(Err("the rows do not fit one buffer"));
        }
        let Some((lowered, operations)) = lower(varpro, real).filter(|_| sizes.is_possible())
        else {
            return Ok(Err(TOO_LONG));
        };
        let constants = [FIRST_DAMPING, LONGEST_STEP, SEARCH_TOLERANCE];
        let source = sizes.source(real, &lowered, operations, constants);
        let pipeline = gpu.context.lowered(source, real, run_idle, &gpu.patience)?;
        let finite = |&value: &f64| if value.is_finite() { value } else { 0.0 };
        let plain = (0..plain.columns()).flat_map(|column| &plain.column(column)[..raw.rows]);
        let columns = pipeline.upload_reals(columns().flatten().chain(plain).map(finite))?;
        Ok(Ok(Self { varpro, sizes, pipeline, columns }))
    }

    /// Returns false, and leaves every start to the host, if the host does not confirm the best.
    pub(crate) fn optimise(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        steps: usize,
        monitor: &Monitor,
    ) -> Result<bool> {
        let takes = |&at: &usize| {
            let Subset { plain, inverse, .. } = &subsets[starts.subsets[at] as usize];
            let position = &starts.positions[at * self.sizes.parameters..][..self.sizes.parameters];
            plain.len() <= self.sizes.plain
                && position.iter().all(|value| value.abs() <= self.pipeline.real.limit())
                && inverse.iter().all(|entry| entry.abs() <= 1e-4 * self.pipeline.real.limit())
        };
        let taken: Vec<usize> = (0..starts.subsets.len()).filter(takes).collect();
        let before = starts.positions.clone();
        starts.objectives.fill(None);
        for part in taken.chunks((MOST_STATE / self.sizes.fields()).min(MOST_STARTS)) {
            self.run(subsets, starts, part, steps, monitor)?;
        }
        let known = taken.into_iter().filter_map(|at| Some((at, starts.objectives[at]?)));
        let best = known.min_by(|(_, a), (_, b)| a.total_cmp(b));
        let is_confirmed = best.is_none_or(|(at, _)| self.is_confirmed(subsets, starts, at));
        if !is_confirmed {
            starts.positions = before;
            starts.objectives.fill(None);
        }
        Ok(is_confirmed)
    }

    /// Repeats one evaluation on the host, since a form's kernel has no self-test, and its terms may
    /// cancel beyond what this precision can follow.
    fn is_confirmed(&self, subsets: &[Subset], starts: &Starts, at: usize) -> bool {
        let subset = &subsets[starts.subsets[at] as usize];
        let (width, roundoff) = (self.sizes.parameters, self.pipeline.real.roundoff());
        let [same, looser] = [roundoff, 2.0 * roundoff].map(|roundoff| {
            let position = &mut starts.positions[at * width..][..width].to_vec();
            Descender::default().descend(roundoff, self.varpro, subset, position, 0)
        });
        let share = if self.pipeline.real == Real::F32 { 0.05 } else { 1e-4 };
        let tolerance = share * same + 8.0 * (looser - same).abs();
        starts.objectives[at].is_some_and(|objective| (objective - same).abs() <= tolerance)
    }

    /// The kernel's `plan` and `numbers` for the starts with these subsets.
    fn describe(&self, subsets: &[Subset], owners: &[u32]) -> (Vec<u32>, Vec<f64>) {
        let VarProProblem { form, raw, ridge, .. } = self.varpro;
        let mut plan: Vec<usize> =
            form.slopes.iter().flat_map(|slope| [slope.term, slope.parameter]).collect();
        let beyond = 2.0 * self.pipeline.real.limit();
        let ends = form.ends.iter().flatten().map(|end| end.clamp(-beyond, beyond));
        let mut numbers: Vec<f64> = [*ridge].into_iter().chain(ends).collect();
        let mut next = plan.len();
        plan.resize(next + owners.len(), 0);
        for run in owners.chunk_by(|a, b| a == b) {
            let (subset, place) = (&subsets[run[0] as usize], plan.len());
            plan[next..][..run.len()].fill(place);
            next += run.len();
            let terms = (0..form.terms.len()).chain(form.slopes.iter().map(|slope| slope.term));
            let bit = |(bit, term)| usize::from(subset.terms().contains(&term)) << bit;
            let (mask, rows) = (terms.enumerate().map(bit).sum(), &subset.rows);
            plan.extend([mask, rows.start, rows.end, numbers.len(), subset.plain.len()]);
            plan.extend(subset.plain.iter().map(|column| raw.values.len() + 1 + column));
            numbers.extend([subset.remainder, subset.doubt * self.pipeline.real.roundoff()]);
            numbers.extend(subset.coordinates.iter().chain(&subset.inverse));
        }
        (plan.into_iter().map(|word| word as u32).collect(), numbers)
    }

    /// Dispatches the starts `part` until all have ended.
    fn run(
        &self,
        subsets: &[Subset],
        starts: &mut Starts,
        part: &[usize],
        steps: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        let (VarProProblem { form, raw, plain, .. }, pipeline) = (self.varpro, &self.pipeline);
        let (context, real, count) = (&pipeline.context, pipeline.real, part.len());
        let owners: Vec<u32> = part.iter().map(|&at| starts.subsets[at]).collect();
        let (plan, numbers) = self.describe(subsets, &owners);
        let sizes =
            [0, count, steps, raw.rows, raw.values.len(), raw.values.len() + plain.columns()];
        let (params, plan) = (pipeline.upload_words(sizes)?, context.upload(&plan)?);
        let numbers = pipeline.upload_reals(numbers)?;
        let (width, positions) = (self.sizes.parameters, &starts.positions);
        let trials = (0..width)
            .flat_map(|parameter| part.iter().map(move |at| positions[at * width + parameter]));
        let initial = std::iter::repeat_n(0.0, (width + 1) * count).chain(trials);
        let bytes = self.sizes.fields() * count * real.bytes();
        let state = context.upload_within(bytes, Encoder::new(real).reals(initial).finish())?;
        let progress = context.zeroed(3 * count * 4)?;

        // No start needs more dispatches than it has rows to sum.
        for _ in 0..(steps + 1) * raw.rows {
            monitor.check()?;
            let counts = context.zeroed(8)?;
            let buffers = [&params, &plan, &numbers, &self.columns, &state, &progress, &counts];
            let commands = pipeline.dispatch(&buffers, count.div_ceil(OPTIMISE_THREADS));
            let counts = context.run(commands, &[(&counts, 8)])?;
            context.check_work(&counts, 2 * count as u64)?;
            if words(&counts).nth(1) == Some(0) {
                break;
            }
        }
        let bytes = (width + 1) * count * real.bytes();
        let result = context.run(context.commands(), &[(&state, bytes), (&progress, 4 * count)])?;
        let fields: Vec<f64> = real.decode(&result[..bytes]).collect();
        for (thread, (&at, status)) in part.iter().zip(words(&result[bytes..])).enumerate() {
            let field = |field: usize| fields[field * count + thread];
            if status == FINISHED && (0..=width).all(|index| field(index).is_finite()) {
                starts.objectives[at] = Some(field(width));
                for (index, &[least, most]) in form.ends.iter().enumerate().filter(|_| steps > 0) {
                    starts.positions[at * width + index] = field(index).clamp(least, most);
                }
            }
        }
        Ok(())
    }
}
