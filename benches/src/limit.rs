//! What the processor is, and how fast it can multiply.

use std::hint::black_box;
use std::time::Instant;

use pulp::{Arch, Simd, WithSimd};

pub fn processor() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info
        .lines()
        .find(|line| line.starts_with("model name"))
        .and_then(|line| line.split_once(": "));
    name.map_or(std::env::consts::ARCH, |(_, name)| name).to_owned()
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn instruction_set() -> String {
    format!("{}-bit vectors", 64 * Arch::new().dispatch(Multiplies { rounds: 1 }) / CHAINS)
}

/// The most f64 multiply-adds a second that one core manages.
pub fn multiplies_per_second() -> f64 {
    let rate = |_| {
        let started = Instant::now();
        Arch::new().dispatch(Multiplies { rounds: 10_000_000 }) as f64
            / started.elapsed().as_secs_f64()
    };
    (0..10).map(rate).fold(0.0, f64::max)
}

/// Enough independent chains to hide the latency, and few enough to stay in registers.
const CHAINS: usize = 12;

struct Multiplies {
    rounds: usize,
}

impl WithSimd for Multiplies {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        let (factor, offset) = (simd.splat_f64s(black_box(0.5)), simd.splat_f64s(black_box(1.0)));
        let mut chains = black_box([offset; CHAINS]);
        for _ in 0..self.rounds {
            for chain in &mut chains {
                *chain = simd.mul_add_e_f64s(*chain, factor, offset);
            }
        }
        black_box(chains);
        self.rounds * CHAINS * S::F64_LANES
    }
}
