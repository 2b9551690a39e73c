//! The optimising kernel, which is made anew for each form.

use crate::{Real, unroll};

/// The threads of a workgroup.
pub const OPTIMISE_THREADS: usize = 64;
/// The loop iterations that a thread may begin in one dispatch, and the most that one look may add.
/// Together they stay under Mesa 22's 65,535.
const BUDGET: usize = 40_000;
const MOST_LOOK_COST: usize = 20_000;
/// So many sums stay in registers.
const MOST_UNROLLED: usize = 72;

/// The sizes of one variant.
#[derive(Clone, Copy, Debug)]
pub struct Optimise {
    /// The nonlinear parameters.
    pub parameters: usize,
    /// The parametric terms.
    pub terms: usize,
    /// Those and their derivatives.
    pub width: usize,
    /// The most plain terms in a subset; at least 1.
    pub plain: usize,
}

impl Optimise {
    fn sums(self) -> usize {
        (self.width + 1) * (self.width + 2) / 2 + (self.width + 1) * self.plain
    }

    /// The values of state that a start has. Its position comes first, then its objective, and then
    /// the position to try.
    pub fn fields(self) -> usize {
        self.parameters * (4 + 2 * self.parameters) + 3 + self.sums()
    }

    /// More than the loop iterations of one look, but for its rows.
    fn look_cost(self) -> usize {
        let (side, plain, parameters) = (self.width + 3, self.plain + 3, self.parameters + 3);
        let eliminations = side * (plain * (plain + side) + self.terms * side) / 2;
        eliminations + side * side + parameters.pow(3) + 3 * self.sums()
    }

    /// Whether a thread can hold such a form.
    pub fn is_possible(self) -> bool {
        self.width <= 32 && self.look_cost() <= MOST_LOOK_COST
    }

    /// The complete text. `lowered` defines `set_parameters` and `evaluate`, of so many `operations`.
    /// `constants` are the first damping, the longest step and the tolerance.
    pub fn source(
        self,
        real: Real,
        lowered: &str,
        operations: usize,
        constants: [f64; 3],
    ) -> String {
        let is_unrolled = self.sums() <= MOST_UNROLLED;
        // Operations count too, so that a dispatch is short whatever the terms.
        let row_cost = (operations + self.sums() + 4 * self.width).min(BUDGET);
        let sizes = [
            ("THREADS", OPTIMISE_THREADS),
            ("PARAMETERS", self.parameters),
            ("TERMS", self.terms),
            ("WIDTH", self.width),
            ("PLAIN", self.plain),
            ("BUDGET", BUDGET),
            ("ROW_COST", row_cost),
            ("LOOK_COST", self.look_cost()),
        ]
        .map(|(name, value)| (name, value as u32));
        let mut text = real.preamble(&sizes) + &real.functions();
        for (name, value) in
            ["FIRST_DAMPING", "LONGEST_STEP", "TOLERANCE"].into_iter().zip(constants)
        {
            text += &format!("const {name} = {};\n", real.literal(value));
        }
        text += lowered;
        text += include_str!("../kernels/optimise.wgsl");
        if is_unrolled {
            unroll::unroll(&text, &[&sizes[..], &[("SUMS", self.sums() as u32)]].concat())
        } else {
            text
        }
    }
}
