//! The WGSL kernels of `sr`. This crate only assembles their text, and is internal to `sr`.
//!
//! Each kernel is written once over a type `real`. Sizes stand in the text as constants, since
//! WGSL cannot size a function's arrays in any other way.

#![doc(hidden)]

mod functions;
mod optimise;
mod unroll;

pub use optimise::{OPTIMISE_THREADS, Optimise};

/// The side of a tile of the Gram, correlation and search kernels.
pub const TILE: u32 = 32;
/// The side of one thread's square in a tile.
pub const SIDE: u32 = 4;
/// The threads of a tile: one for each square, and for each of its rows and columns.
pub const TILE_THREADS: u32 = 2 * TILE;
/// Rows that the Gram and correlation kernels stage at a time.
pub const GRAM_DEPTH: u32 = 8;
/// The rows that one workgroup of the correlation or the evaluating kernel sums.
pub const STRIPE: u32 = 256;
/// The threads that a workgroup of the batched kernel may have. The first is the default.
pub const BATCH_THREADS: [u32; 3] = [128, 64, 256];
/// The sides of the tiles that a large Gram matrix may be cut into. The first is the default.
pub const TILE_SIDES: [usize; 3] = [512, 256, 1024];
/// The largest subset of the batched kernel.
pub const MAX_BATCH_SIZE: usize = 32;
/// The length of a row of the table of binomial coefficients, and so the most candidates.
pub const BINOMIAL_STRIDE: usize = 8192;
/// The numbers of candidates that the search kernel can choose.
pub const SEARCH_SIZES: std::ops::RangeInclusive<usize> = 3..=8;
/// The most steps of the forward kernel.
pub const MAX_FORWARD_STEPS: usize = 128;
/// The threads of a workgroup of the evaluating kernel: two more than its most vectors.
pub const EVALUATE_THREADS: u32 = 64;
/// The steps that a device takes for each batch of relaxations.
pub const RELAX_STEPS: usize = 24;
/// The threads of a workgroup of the kernel that fits forms.
pub const FORM_THREADS: u32 = 64;
/// The most fitted constants of a form.
pub const FORM_UNKNOWNS: u32 = 24;
/// The operations of a form that a term lacks. Their codes follow those of [`OPERATIONS`].
pub const FORM_OPERATIONS: [&str; 2] = ["SCALE", "ADD_SCALED"];
/// The operations of the evaluating kernel, by their codes: the leaves, a whole power, and the term language's
/// functions of one and of two arguments.
pub const OPERATIONS: [&str; 32] = [
    "LOAD", "CONSTANT", "EXACT", "POWER", "NEG", "ABS", "SIGN", "RINT", "SQRT", "CBRT", "LOG",
    "LOG10", "EXP", "SIN", "COS", "TAN", "SINH", "COSH", "TANH", "ASIN", "ACOS", "ATAN", "ERF",
    "ADD", "SUB", "MUL", "DIV", "POW", "MIN", "MAX", "HYPOT", "ATAN2",
];

/// The text of every shader, whose checksum is the kernels' version.
pub const SOURCES: [&str; 18] = [
    include_str!("../kernels/batch.wgsl"),
    include_str!("../kernels/correlate.wgsl"),
    include_str!("../kernels/evaluate.wgsl"),
    include_str!("../kernels/forms.wgsl"),
    include_str!("../kernels/forward.wgsl"),
    include_str!("../kernels/gram.wgsl"),
    include_str!("../kernels/optimise.wgsl"),
    include_str!("../kernels/relax.wgsl"),
    include_str!("../kernels/search.wgsl"),
    include_str!("../real/df64.wgsl"),
    include_str!("../real/native.wgsl"),
    include_str!("../shared/cholesky.wgsl"),
    include_str!("../shared/functions.wgsl"),
    include_str!("../shared/interpreter.wgsl"),
    include_str!("../shared/ranks.wgsl"),
    include_str!("../shared/staged.wgsl"),
    include_str!("../shared/survivors.wgsl"),
    include_str!("../shared/triangle.wgsl"),
];

/// Unrolling makes the batched kernel several times faster, but larger sizes compile too slowly.
const MAX_UNROLLED: usize = 6;
const LOOPED_CAPACITIES: [usize; 2] = [12, MAX_BATCH_SIZE];

const _: () = assert!((TILE / SIDE) * (TILE / SIDE) == TILE_THREADS);

/// The arithmetic of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Real {
    /// Single precision.
    F32,
    /// Pairs of f32.
    Df64,
    /// Native double precision.
    F64,
}

/// One variant of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kernel {
    /// Adds the products of a block of rows to a tile of the Gram matrix, or subtracts them.
    Gram,
    /// Multiplies a factored library by a vector.
    Correlate,
    /// Evaluates any terms, and multiplies them by some vectors.
    Evaluate,
    /// One step of the fit of each of many forms. It only ranks, and so is in f32 whatever is asked.
    Forms,
    /// One step of each of many relaxations. It only finds a start, and so is in f32 too.
    Relax,
    /// One greedy step.
    Forward,
    /// Scores subsets of this size, or of any up to it if it is too large to unroll.
    Batch(usize),
    /// Searches all subsets of this size.
    Search(usize),
}

impl Kernel {
    /// The batched kernel for subsets of `size`, up to [`MAX_BATCH_SIZE`].
    pub fn batch(size: usize) -> Option<Self> {
        (1..=MAX_UNROLLED)
            .chain(LOOPED_CAPACITIES)
            .find(|&capacity| size <= capacity)
            .map(Self::Batch)
    }

    /// Every variant.
    pub fn all() -> impl Iterator<Item = Self> {
        let batches = (1..=MAX_UNROLLED).chain(LOOPED_CAPACITIES).map(Self::Batch);
        [Self::Gram, Self::Correlate, Self::Evaluate, Self::Forms, Self::Relax, Self::Forward]
            .into_iter()
            .chain(batches)
            .chain(SEARCH_SIZES.map(Self::Search))
    }

    /// The complete WGSL text. Its entry point is `main`.
    pub fn source(self, real: Real) -> String {
        self.source_with(real, BATCH_THREADS[0])
    }

    /// The same, with so many threads in a workgroup of the batched kernel.
    pub fn source_with(self, real: Real, batch_threads: u32) -> String {
        const RANKS: &str = include_str!("../shared/ranks.wgsl");
        const SURVIVORS: &str = include_str!("../shared/survivors.wgsl");
        const STAGED: &str = include_str!("../shared/staged.wgsl");
        let tile = [("TILE", TILE), ("SIDE", SIDE), ("THREADS", TILE_THREADS)];
        let stride = ("BINOMIAL_STRIDE", BINOMIAL_STRIDE as u32);
        let (constants, parts): (Vec<(&str, u32)>, &[&str]) = match self {
            Self::Gram => (
                [&tile[..], &[("DEPTH", GRAM_DEPTH)]].concat(),
                &[STAGED, include_str!("../kernels/gram.wgsl")],
            ),
            Self::Correlate => (
                [&tile[..], &[("DEPTH", GRAM_DEPTH), ("STRIPE", STRIPE)]].concat(),
                &[STAGED, include_str!("../kernels/correlate.wgsl")],
            ),
            Self::Evaluate => {
                // With the deeper operand first, this stack holds 2¹⁵ operands.
                let sizes = [("THREADS", EVALUATE_THREADS), ("STRIPE", STRIPE), ("STACK", 16)];
                let constants: Vec<_> = OPERATIONS.into_iter().zip(0..).chain(sizes).collect();
                return real.preamble(&constants)
                    + &real.functions()
                    + include_str!("../kernels/evaluate.wgsl");
            }
            Self::Forms => {
                let sizes = [("THREADS", FORM_THREADS), ("MOST_UNKNOWNS", FORM_UNKNOWNS)];
                let constants = OPERATIONS.into_iter().chain(FORM_OPERATIONS).zip(0..).chain(sizes);
                return constants
                    .map(|(name, value)| format!("const {name} = {value}u;\n"))
                    .collect::<String>()
                    + include_str!("../shared/interpreter.wgsl")
                    + include_str!("../kernels/forms.wgsl");
            }
            Self::Relax => {
                return format!("const THREADS = 64u;\n{}", include_str!("../kernels/relax.wgsl"));
            }
            Self::Forward => (
                vec![("THREADS", 128), ("MOST_STEPS", MAX_FORWARD_STEPS as u32)],
                &[include_str!("../kernels/forward.wgsl")],
            ),
            Self::Batch(size) => (
                vec![
                    ("THREADS", batch_threads),
                    ("SIZE", size as u32),
                    ("UNROLLED", u32::from(size <= MAX_UNROLLED)),
                    stride,
                ],
                &[RANKS, SURVIVORS, include_str!("../kernels/batch.wgsl")],
            ),
            Self::Search(size) => {
                // Either way the workgroup stays within the 16 KiB that every adapter has.
                let chunk = if real == Real::F32 { 16 } else { 8 };
                let sizes = [("LEADING", size as u32 - 2), ("CHUNK", chunk), stride];
                (
                    [&tile[..], &sizes].concat(),
                    &[RANKS, SURVIVORS, include_str!("../kernels/search.wgsl")],
                )
            }
        };
        let mut text = real.preamble(&constants);
        text.extend(parts.iter().copied());
        match self {
            Self::Batch(size) if size > MAX_UNROLLED => text,
            Self::Batch(size) => {
                unroll::unroll(&text, &[&constants[..], &[("size", size as u32)]].concat())
            }
            _ => unroll::unroll(&text, &constants),
        }
    }
}

impl Real {
    /// Every arithmetic.
    pub const ALL: [Self; 3] = [Self::F32, Self::Df64, Self::F64];

    /// What every kernel begins with. The smallest pivot keeps the product of two within the type's
    /// accurate range.
    fn preamble(self, constants: &[(&str, u32)]) -> String {
        const NATIVE: &str = include_str!("../real/native.wgsl");
        let (head, smallest_pivot, body) = match self {
            Self::F32 => ("alias real = f32;", "1e-12", NATIVE),
            Self::Df64 => ("", "1e-12", include_str!("../real/df64.wgsl")),
            Self::F64 => ("enable wgpu_f64;\nalias real = f64;", "1e-16", NATIVE),
        };
        let mut text = format!("{head}\nconst SMALLEST_PIVOT = {smallest_pivot};\n{body}");
        text.extend(constants.iter().map(|(name, value)| format!("const {name} = {value}u;\n")));
        text + include_str!("../shared/cholesky.wgsl") + include_str!("../shared/triangle.wgsl")
    }
}
