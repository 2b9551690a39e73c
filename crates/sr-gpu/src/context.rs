//! One open device: its pipelines, buffers, submissions and faults.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use bytemuck::Pod;
use sr_core::internal::{MAX_STORED, MAX_TERMS, Patience, lock};
use sr_model::internal::{error, printable};
use sr_model::{Error, ErrorKind, Result};
use sr_shaders::{BATCH_THREADS, BINOMIAL_STRIDE, Kernel, MAX_BATCH_SIZE, MAX_FORWARD_STEPS, Real};
use wgpu::{Buffer, BufferUsages, CommandEncoder, ComputePipeline};

use crate::adapter::{ADAPTERS, AdapterInfo, describe};
use crate::compilation::Compilation;
use crate::numbers::{Arithmetic, Encoder};
use crate::pipeline_cache::PipelineCache;
use crate::rehearsal::Injector;
use crate::self_test;

/// The most workgroups in one dimension of a dispatch is 65,535.
const GRID_WIDTH: usize = 1 << 15;
const MOST_LOWERED: usize = 32;

const _: () = assert!(MAX_STORED <= BINOMIAL_STRIDE && MAX_TERMS <= MAX_FORWARD_STEPS);

pub(crate) struct Context {
    pub(crate) info: AdapterInfo,
    /// As reports name the device.
    pub(crate) label: String,
    pub(crate) device: wgpu::Device,
    queue: wgpu::Queue,
    /// The first error that wgpu reported. The device is not trusted after it.
    fault: Arc<OnceLock<String>>,
    pipelines: Mutex<HashMap<(Kernel, Real, u32), Arc<Compilation>>>,
    lowered: Mutex<Vec<(String, Arc<Compilation>)>>,
    binomials: OnceLock<Result<Buffer>>,
    cache: Option<PipelineCache>,
    injector: Injector,
}

/// A compiled kernel on its device.
#[derive(Clone)]
pub(crate) struct Pipeline {
    pub(crate) context: Arc<Context>,
    pub(crate) real: Real,
    pub(crate) batch_threads: u32,
    inner: ComputePipeline,
    /// Whether a test injects a fault into its dispatches.
    is_targeted: bool,
}

/// A buffer, and a number of bytes from its start.
type Prefix<'a> = (&'a Buffer, usize);

/// A copy on its way to the host.
pub(crate) struct Readback {
    staging: Buffer,
    bytes: u64,
    submission: Option<wgpu::SubmissionIndex>,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Context {
    /// The process's one context for an adapter's index and a logical device on it, opened anew
    /// after a fault.
    pub(crate) fn shared(index: [usize; 2], cache: Option<&Path>) -> Result<Arc<Self>> {
        static OPEN: Mutex<Vec<([usize; 2], Arc<Context>)>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        open.retain(|(_, context)| context.fault.get().is_none());
        if let Some((_, context)) = open.iter().find(|(key, _)| *key == index) {
            return Ok(context.clone());
        }
        let context = Arc::new(Self::open(index[0], Injector::default(), cache)?);
        open.push((index, context.clone()));
        Ok(context)
    }

    pub(crate) fn open(index: usize, injector: Injector, cache: Option<&Path>) -> Result<Self> {
        let failed =
            |_| error(ErrorKind::Device, format!("the driver of gpu:{index} failed to start"));
        catch_unwind(AssertUnwindSafe(|| Self::start(index, injector, cache))).map_err(failed)?
    }

    fn start(index: usize, injector: Injector, cache: Option<&Path>) -> Result<Self> {
        let missing = || error(ErrorKind::Device, format!("there is no gpu:{index}"));
        let adapter = ADAPTERS.get(index).ok_or_else(missing)?;
        let info = describe(adapter);
        let label = format!("gpu:{}", info.name);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features()
                & (wgpu::Features::SHADER_F64 | wgpu::Features::PIPELINE_CACHE),
            required_limits: injector.limits(adapter.limits()),
            ..Default::default()
        };
        let refused = |cause| format!("{}: cannot open the device: {cause}", printable(&label));
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|cause| error(ErrorKind::Device, refused(cause)))?;

        // Without these, wgpu panics on an error and says nothing of a loss.
        let fault = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (fault.clone(), fault.clone());
        device.on_uncaptured_error(Arc::new(move |cause| drop(on_error.set(cause.to_string()))));
        device.set_device_lost_callback(move |_, cause| {
            drop(on_loss.set(format!("the device was lost: {cause}")))
        });
        Ok(Self {
            cache: cache.and_then(|folder| PipelineCache::open(adapter, &device, folder)),
            info,
            label,
            device,
            queue,
            fault,
            pipelines: Mutex::default(),
            lowered: Mutex::default(),
            binomials: OnceLock::new(),
            injector,
        })
    }

    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        error(ErrorKind::Device, format!("{}: {problem}", printable(&self.label)))
    }

    fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(self.error(fault)))
    }

    /// Fails unless the first word of a dispatch's `counter` reports all the work that it was given.
    pub(crate) fn check_work(&self, counter: &[u8], given: u64) -> Result<()> {
        let done: u32 = bytemuck::pod_read_unaligned(&counter[..4]);
        let failure = || format!("a dispatch did {done} of its {given} units of work");
        // The device's counter wraps.
        if done == given as u32 { Ok(()) } else { Err(self.error(failure())) }
    }

    pub(crate) fn check_self_test(&self, passed: bool, kernel: &str, real: Real) -> Result<()> {
        let precision = real.precision();
        let failure = || format!("the {kernel} kernel failed its self-test in {precision}");
        if passed { Ok(()) } else { Err(self.error(failure())) }
    }

    /// Runs `work`, and turns a panic inside wgpu, as on a lost device, into an error.
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            Err(self.error(self.fault.get_or_init(|| "the driver failed unexpectedly".to_owned())))
        })
    }

    /// The kernel, compiled and self-tested on its first use.
    pub(crate) fn pipeline(
        self: &Arc<Self>,
        kernel: Kernel,
        real: Real,
        batch_threads: u32,
        patience: &Patience,
    ) -> Result<Pipeline> {
        let label = format!("{kernel:?} in {real:?}");
        let start = || {
            let label = label.clone();
            self.compile_apart(
                label.clone(),
                real,
                kernel.source_with(real, batch_threads),
                move |spared| {
                    let context = &spared.context.clone();
                    let passes = self_test::passes(kernel, &Pipeline { batch_threads, ..spared })?
                        && !context.injector.fails_self_test(&label);
                    context.check_self_test(passes, &format!("{kernel:?}"), real)
                },
            )
        };
        let compilation = lock(&self.pipelines)
            .entry((kernel, real, batch_threads))
            .or_insert_with(start)
            .clone();
        Ok(Pipeline { batch_threads, ..self.bind(&compilation.wait(patience)?, &label, real) })
    }

    /// A kernel that was lowered from terms, with its `first_use`. The last few are kept.
    pub(crate) fn lowered(
        self: &Arc<Self>,
        source: String,
        real: Real,
        first_use: fn(Pipeline) -> Result<()>,
        patience: &Patience,
    ) -> Result<Pipeline> {
        let (label, mut kept) = (format!("Optimise in {real:?}"), lock(&self.lowered));
        let known = kept.iter().find(|(text, _)| *text == source).map(|(_, known)| known.clone());
        let compilation = known.unwrap_or_else(|| {
            let new = self.compile_apart(label.clone(), real, source.clone(), first_use);
            kept.insert(0, (source, new.clone()));
            kept.truncate(MOST_LOWERED);
            new
        });
        drop(kept);
        Ok(self.bind(&compilation.wait(patience)?, &label, real))
    }

    /// Some drivers compile a kernel only at its `first_use`, so that belongs on the compiler's thread too.
    fn compile_apart(
        self: &Arc<Self>,
        label: String,
        real: Real,
        source: String,
        first_use: impl FnOnce(Pipeline) -> Result<()> + Send + 'static,
    ) -> Arc<Compilation> {
        let context = self.clone();
        Compilation::start(move || {
            context.guarded(|| {
                context.injector.delay_compiler();
                let inner = context.compile(&label, source)?;
                first_use(Pipeline { is_targeted: false, ..context.bind(&inner, &label, real) })?;
                Ok(inner)
            })
        })
    }

    /// The caches hold bare pipelines, since one that held its context would keep that alive.
    fn bind(self: &Arc<Self>, inner: &ComputePipeline, label: &str, real: Real) -> Pipeline {
        let (context, inner) = (self.clone(), inner.clone());
        let is_targeted = self.injector.targets(label);
        Pipeline { context, real, batch_threads: BATCH_THREADS[0], inner, is_targeted }
    }

    fn compile(&self, label: &str, source: String) -> Result<ComputePipeline> {
        let inner = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(label),
            layout: None,
            module: &self.module(source),
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: self.cache.as_ref().map(|cache| &cache.inner),
        });
        self.check()?;
        drop(self.cache.as_ref().map(PipelineCache::save));
        Ok(inner)
    }

    #[expect(unsafe_code)]
    fn module(&self, source: String) -> wgpu::ShaderModule {
        let describe = |text: String| wgpu::ShaderModuleDescriptor {
            label: None,
            source: wgpu::ShaderSource::Wgsl(text.into()),
        };
        if let Some(edit) = self.injector.shader_edit() {
            return self.device.create_shader_module(describe(edit(source)));
        }
        // With wgpu's checks the f64 search runs over thirty times slower on NVIDIA's driver.
        let checks = wgpu::ShaderRuntimeChecks::unchecked();
        // SAFETY: the text is ours alone, but for the numbers in lowered terms. Its loop bounds,
        // indices and divisors follow from sizes that this crate computes with the buffers or that
        // `Prepared` has checked. No value from a table reaches any of them.
        unsafe { self.device.create_shader_module_trusted(describe(source), checks) }
    }

    /// The largest buffer that a kernel can read.
    pub(crate) fn largest_buffer(&self) -> usize {
        let limits = self.device.limits();
        usize::try_from(limits.max_storage_buffer_binding_size.min(limits.max_buffer_size))
            .unwrap_or(usize::MAX)
    }

    /// A storage buffer of zeros.
    pub(crate) fn zeroed(&self, bytes: usize) -> Result<Buffer> {
        if bytes > self.largest_buffer() {
            let (needed, most) = (bytes.div_ceil(1 << 20), self.largest_buffer() >> 20);
            return Err(self.error(format!("this library needs a buffer of {needed} MiB, and the adapter allows {most} MiB; use the CPU")));
        }
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        Ok(self.buffer(bytes as u64, usage))
    }

    pub(crate) fn upload<T: Pod>(&self, contents: &[T]) -> Result<Buffer> {
        self.upload_within(size_of_val(contents), contents)
    }

    /// A storage buffer of `bytes` that begins with `contents`, and is zero after them.
    pub(crate) fn upload_within<T: Pod>(&self, bytes: usize, contents: &[T]) -> Result<Buffer> {
        let buffer = self.zeroed(bytes)?;
        self.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(contents));
        Ok(buffer)
    }

    pub(crate) fn buffer(&self, bytes: u64, usage: BufferUsages) -> Buffer {
        // A binding must hold at least one element of its array.
        let size = bytes.max(64);
        let descriptor =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.device.create_buffer(&descriptor)
    }

    /// C(n, k) as `ranks.wgsl` reads it, saturated at 64 bits.
    pub(crate) fn binomials(&self) -> Result<Buffer> {
        let upload = || {
            let mut table = vec![1u64; BINOMIAL_STRIDE];
            for at in 0..MAX_BATCH_SIZE * BINOMIAL_STRIDE {
                let pascal = || table[at - 1].saturating_add(table[at + BINOMIAL_STRIDE - 1]);
                table.push(if at % BINOMIAL_STRIDE == 0 { 0 } else { pascal() });
            }
            self.upload(&table)
        };
        self.binomials.get_or_init(upload).clone()
    }

    pub(crate) fn commands(&self) -> CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    /// Submits `commands`, followed by a copy of what is `wanted` to the host.
    pub(crate) fn submit(&self, mut commands: CommandEncoder, wanted: &[Prefix<'_>]) -> Readback {
        let total = wanted.iter().map(|&(_, bytes)| bytes as u64).sum::<u64>();
        let staging =
            self.buffer(total.next_multiple_of(8), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut offset = 0;
        for &(buffer, bytes) in wanted.iter().filter(|_| !self.injector.loses_copy(total)) {
            commands.copy_buffer_to_buffer(buffer, 0, &staging, offset, bytes as u64);
            offset += bytes as u64;
        }
        let submission = self.queue.submit([commands.finish()]);
        let (sender, mapped) = mpsc::channel();
        // The receiver is gone if the search was stopped.
        staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        Readback { staging, bytes: total, submission, mapped }
    }

    /// Waits for a submission, and returns what it copied.
    pub(crate) fn wait(&self, readback: &Readback) -> Result<Vec<u8>> {
        let Readback { staging, bytes, submission, mapped } = readback;
        let wait = wgpu::PollType::Wait { submission_index: submission.clone(), timeout: None };
        let polled = self.device.poll(wait);
        self.check()?;
        polled.map_err(|cause| self.error(cause))?;
        mapped.recv().map_err(|cause| self.error(cause))?.map_err(|cause| self.error(cause))?;
        let view = staging.get_mapped_range(..).map_err(|cause| self.error(cause))?;
        Ok(view[..*bytes as usize].to_vec())
    }

    pub(crate) fn run(&self, commands: CommandEncoder, wanted: &[Prefix<'_>]) -> Result<Vec<u8>> {
        self.wait(&self.submit(commands, wanted))
    }
}

impl Pipeline {
    pub(crate) fn upload_reals(&self, values: impl IntoIterator<Item = f64>) -> Result<Buffer> {
        self.context.upload(Encoder::new(self.real).reals(values).finish())
    }

    pub(crate) fn upload_words(&self, values: impl IntoIterator<Item = usize>) -> Result<Buffer> {
        self.context.upload(Encoder::new(self.real).words(values).finish())
    }

    /// The commands of one dispatch.
    pub(crate) fn dispatch(&self, buffers: &[&Buffer], groups: usize) -> CommandEncoder {
        let mut commands = self.context.commands();
        self.record(&mut commands, buffers, groups, 1);
        commands
    }

    /// Records `repeats` dispatches of at least `groups` workgroups, with `buffers` bound in order.
    pub(crate) fn record(
        &self,
        commands: &mut CommandEncoder,
        buffers: &[&Buffer],
        groups: usize,
        repeats: usize,
    ) {
        let Self { context, inner, is_targeted, .. } = self;
        let groups = if *is_targeted { context.injector.inject(context, groups) } else { groups };
        if groups == 0 {
            return;
        }
        let entry = |(binding, resource)| wgpu::BindGroupEntry { binding, resource };
        let resources = buffers.iter().map(|buffer| buffer.as_entire_binding());
        let entries: Vec<_> = (0..).zip(resources).map(entry).collect();
        let layout = &inner.get_bind_group_layout(0);
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
        let bindings = context.device.create_bind_group(&descriptor);
        let mut pass = commands.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(inner);
        pass.set_bind_group(0, &bindings, &[]);
        let height = groups.div_ceil(GRID_WIDTH);
        for _ in 0..repeats {
            pass.dispatch_workgroups(groups.div_ceil(height) as u32, height as u32, 1);
        }
    }
}
