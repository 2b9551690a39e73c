//! The cost model: how long a call would take on a device.

use serde::{Deserialize, Serialize};
use sr_core::internal::Accuracy;
use sr_shaders::{BATCH_THREADS, TILE_SIDES};

/// A GPU must be predicted to win by this factor.
const MARGIN: f64 = 1.25;

/// What a device does, each at a rate of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// In multiplications.
    Gram,
    /// In multiplications.
    Forward,
    /// In (size + 3)² for each subset.
    Batch,
    /// In subsets.
    Search,
    /// In multiplications in f32.
    Correlate,
    /// In the counted work of evaluating an objective.
    Optimise,
    /// In the same units.
    Scan,
    /// In the counted work of fitting forms.
    Forms,
}

impl Operation {
    /// Every one, in the order of [`Costs::rates`].
    pub const ALL: [Self; 8] = [
        Self::Gram,
        Self::Forward,
        Self::Batch,
        Self::Search,
        Self::Correlate,
        Self::Optimise,
        Self::Scan,
        Self::Forms,
    ];

    pub(crate) fn name(self) -> &'static str {
        ["gram", "forward", "batch", "search", "correlate", "optimise", "scan", "forms"]
            [self as usize]
    }
}

/// What is known of one device. Times are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    /// Opening it.
    pub start: f64,
    /// Compiling and testing one kernel.
    pub compile: f64,
    /// One round trip, or one call.
    pub launch: f64,
    /// Bytes a second, their encoding included.
    pub transfer: f64,
    /// Work a second for each [`Operation`]. A CPU's are those of one thread.
    pub rates: [f64; 8],
    /// How many times as long its wide arithmetic takes as f32.
    pub wide_factor: f64,
    /// The threads that it takes to reach those rates.
    pub lanes: f64,
    /// The side of a tile of a large Gram matrix.
    pub tile_side: usize,
    /// The threads in a workgroup of the batched kernel.
    pub batch_threads: u32,
    /// Whether df64 is faster than its f64.
    pub prefers_df64: bool,
}

/// One call.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    /// What it does.
    pub operation: Operation,
    /// Calls of one operation and variant share a kernel.
    pub variant: usize,
    /// In the units of the operation.
    pub work: f64,
    /// The most CPU threads that can share it.
    pub parts: f64,
    /// The most GPU threads that can share it.
    pub threads: f64,
    /// A GPU does this multiple of `work`.
    pub gpu_factor: f64,
    /// A GPU's round trips.
    pub launches: f64,
    /// What travels to or from a GPU.
    pub bytes: f64,
    /// What must be on it first, and then stays.
    pub resident_bytes: f64,
}

/// What a GPU has already.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    /// Whether it has been started.
    pub is_open: bool,
    /// Whether it has the kernel.
    pub is_compiled: bool,
    /// Whether it has the data.
    pub is_resident: bool,
}

/// The seconds of one call on one device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// What later calls will not need again.
    pub setup: f64,
    /// Launches, transfers, and the host's part.
    pub overhead: f64,
    /// The rest.
    pub arithmetic: f64,
}

impl Demand {
    /// The variant of a pass or a scan in wide arithmetic.
    pub(crate) const WIDE: usize = 1;
    /// That of a batch of relaxations, whose work counts as a pass's.
    pub(crate) const RELAX: usize = 2;

    /// The variant of a pass or a scan of this `accuracy`.
    pub(crate) fn variant_of(accuracy: Accuracy) -> usize {
        if accuracy == Accuracy::Full { Self::WIDE } else { 0 }
    }

    /// A call of so much `work` on one thread, or in one round trip.
    pub fn new(operation: Operation, work: f64) -> Self {
        Self {
            operation,
            variant: 0,
            work,
            parts: 1.0,
            threads: f64::INFINITY,
            gpu_factor: 1.0,
            launches: 1.0,
            bytes: 0.0,
            resident_bytes: 0.0,
        }
    }
}

impl Estimate {
    pub(crate) fn warm(self) -> f64 {
        self.overhead + self.arithmetic
    }

    /// With the setup.
    pub fn total(self) -> f64 {
        self.setup + self.warm()
    }

    /// Whether this GPU should take a call that would take the CPU so many seconds. `forgone` is
    /// what it would have saved on earlier calls: once that is as much as its setup, it is started.
    pub fn beats(self, cpu: f64, forgone: f64) -> bool {
        MARGIN * (self.warm() + (self.setup - forgone).max(0.0)) < cpu
    }

    /// The same for a search, where the CPU works while the GPU starts, and then beside it.
    pub fn helps(self, cpu: f64, forgone: f64) -> bool {
        MARGIN * self.warm().max(self.setup - forgone) < cpu
    }
}

impl Costs {
    /// A core with AVX2.
    pub const CPU: Self = Self {
        start: 0.0,
        compile: 0.0,
        launch: 1e-6,
        transfer: 1e10,
        rates: [1.2e10, 1.5e9, 2.5e9, 8e9, 2.5e10, 4e9, 4e9, 1e9],
        wide_factor: 2.0,
        lanes: 1.0,
        tile_side: TILE_SIDES[0],
        batch_threads: BATCH_THREADS[0],
        prefers_df64: false,
    };
    /// Well below an H200, the only discrete GPU that was measured. The rate of forms is a guess.
    pub const DISCRETE: Self = Self {
        start: 0.5,
        compile: 0.3,
        launch: 2e-4,
        transfer: 1.5e9,
        rates: [1e11, 1e9, 1e11, 4e11, 4e11, 3e10, 3e10, 1e10],
        wide_factor: 12.0,
        lanes: 32_768.0,
        ..Self::CPU
    };
    /// A guess.
    pub const INTEGRATED: Self = Self {
        launch: 4e-4,
        lanes: 4096.0,
        rates: [8e9, 3e8, 1e10, 6e10, 6e10, 3e9, 3e9, 1e9],
        ..Self::DISCRETE
    };
    /// lavapipe on two cores.
    pub const SOFTWARE: Self = Self {
        start: 0.1,
        compile: 0.3,
        launch: 1e-4,
        rates: [1.5e9, 1e8, 8e8, 1e9, 1e9, 3e9, 1e9, 3e7],
        wide_factor: 1.5,
        lanes: 128.0,
        ..Self::DISCRETE
    };

    /// Whether a file's numbers are fit to use.
    pub(crate) fn is_sound(&self) -> bool {
        let mut positive =
            self.rates.iter().chain([&self.transfer, &self.wide_factor, &self.lanes]);
        positive.all(|value| value.is_normal() && *value > 0.0)
            && [self.start, self.compile, self.launch].iter().all(|time| (0.0..1e3).contains(time))
            && TILE_SIDES.contains(&self.tile_side)
            && BATCH_THREADS.contains(&self.batch_threads)
    }

    /// The same where FXC compiles the kernel of `demand`, as on DX12 unless DXC is installed. DX12 has no f64.
    ///
    /// The seconds for searches, scans and parameters are FXC's own. The other kernels were not timed, and count as the
    /// quickest of those in their arithmetic.
    pub(crate) fn under_fxc(self, demand: &Demand, is_all_wide: bool) -> Self {
        let is_full = is_all_wide || demand.variant == Demand::WIDE;
        let seconds = match demand.operation {
            Operation::Search => {
                let steps = demand.variant.saturating_sub(3) as f64;
                if is_all_wide { 10.0 * 1.4_f64.powf(steps) } else { 0.7 + 0.26 * steps }
            }
            Operation::Scan if is_full => 65.0,
            Operation::Scan | Operation::Forms => 2.6,
            // From 11 for one term to 91 for two.
            Operation::Optimise => 50.0,
            Operation::Correlate if !is_full => 0.7,
            Operation::Correlate | Operation::Gram | Operation::Forward | Operation::Batch => 10.0,
        };
        Self { compile: self.compile.max(seconds), ..self }
    }

    fn arithmetic(&self, demand: &Demand) -> f64 {
        let is_wide = demand.operation == Operation::Correlate && demand.variant == Demand::WIDE;
        demand.work / self.rates[demand.operation as usize]
            * if is_wide { self.wide_factor } else { 1.0 }
    }

    /// For a CPU of so many `threads`.
    pub fn on_cpu(&self, demand: &Demand, threads: usize) -> Estimate {
        /// Waking the other threads, and waiting for the last.
        const SHARING: f64 = 5e-5;
        /// Its scratch memory, and refitting the seeds that it meets again.
        const SEARCH_START: f64 = 3.5e-5;
        let threads = demand.parts.clamp(1.0, threads as f64);
        let first_use = if demand.operation == Operation::Search { SEARCH_START } else { 0.0 };
        let overhead = self.launch + first_use + if threads > 1.0 { SHARING } else { 0.0 };
        Estimate { setup: 0.0, overhead, arithmetic: self.arithmetic(demand) / threads }
    }

    /// For a GPU in some `state`.
    pub fn on_gpu(&self, demand: &Demand, state: State) -> Estimate {
        let unless = |is_done: bool, seconds: f64| if is_done { 0.0 } else { seconds };
        Estimate {
            setup: unless(state.is_open, self.start)
                + unless(state.is_compiled, self.compile)
                + unless(state.is_resident, demand.resident_bytes / self.transfer),
            overhead: demand.launches * self.launch + demand.bytes / self.transfer,
            arithmetic: self.arithmetic(demand)
                * demand.gpu_factor
                * (self.lanes / demand.threads).max(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fxc_keeps_a_call_of_seconds_on_the_cpu_but_not_one_of_minutes() {
        let wins = |seconds: f64, is_dx12: bool| {
            let demand = Demand::new(
                Operation::Optimise,
                seconds * Costs::CPU.rates[Operation::Optimise as usize],
            );
            let costs =
                if is_dx12 { Costs::DISCRETE.under_fxc(&demand, false) } else { Costs::DISCRETE };
            costs.on_gpu(&demand, State::default()).beats(seconds, 0.0)
        };
        assert!(wins(5.0, false) && !wins(5.0, true) && wins(300.0, true));
    }
}
