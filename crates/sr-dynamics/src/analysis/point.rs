//! A system, linearised at one point.

use sr_model::Result;
use sr_model::internal::{Lu, data_error};

use super::steady::Rest;

/// By rows.
type Rows = Vec<Vec<f64>>;

/// x′ = Ax + Bu and y = Cx + Du, for the deviations from an operating point. For difference equations, x′ is the next state.
#[derive(Clone, Debug, PartialEq)]
pub struct StateSpace {
    matrices: [Rows; 4],
}

impl StateSpace {
    /// A, B, C and D, each as its rows.
    pub fn matrices(&self) -> [&[Vec<f64>]; 4] {
        self.matrices.each_ref().map(Vec::as_slice)
    }
}

/// The linear behaviour of a system near one state. Outputs and inputs are counted as [`Analysis`](super::Analysis) lists them.
#[derive(Clone, Debug)]
pub struct OperatingPoint {
    outputs: Vec<f64>,
    is_steady: bool,
    /// For each lag, the derivative of each equation by each output, and then by each input.
    slopes: Vec<Rows>,
    /// The time of a step of difference equations.
    step: Option<f64>,
    delays: Vec<f64>,
    poles: Vec<(f64, f64)>,
}

impl OperatingPoint {
    pub(super) fn new(
        rest: &Rest<'_>,
        outputs: Vec<f64>,
        inputs: &[String],
        step: Option<f64>,
    ) -> Result<Self> {
        let count = outputs.len();
        let depth = rest
            .slopes
            .iter()
            .flatten()
            .map(|(variable, _)| variable.lag())
            .fold(usize::from(step.is_some()), usize::max);
        let mut slopes = vec![vec![vec![0.0; count + inputs.len()]; count]; depth + 1];
        for (equation, terms) in rest
            .slopes
            .iter()
            .enumerate()
            .filter(|(equation, _)| !rest.is_limited(*equation, &outputs))
        {
            for (variable, slope) in terms {
                let input =
                    || Some(count + inputs.iter().position(|name| name == variable.column())?);
                if let Some(signal) = rest.output(variable.column()).or_else(input) {
                    slopes[variable.lag()][equation][signal] = rest.value(slope, &outputs);
                }
            }
        }
        if !slopes.iter().flatten().flatten().all(|slope| slope.is_finite()) {
            return Err(data_error(format!(
                "the equations have no finite derivative at the outputs {outputs:?}; name another point"
            )));
        }
        let delays = inputs.iter().map(|name| rest.system.delay(name)).collect();
        let mut point = Self {
            is_steady: rest.is_steady(&outputs),
            outputs,
            slopes,
            step,
            delays,
            poles: Vec::new(),
        };
        // The lags of the inputs alone only add poles at 0.
        let reads_outputs =
            |slopes: &Rows| slopes.iter().any(|row| row[..count].iter().any(|&slope| slope != 0.0));
        let a = point.transition(point.slopes.iter().rposition(reads_outputs).unwrap_or(0));
        let poles =
            faer::Mat::from_fn(a.len(), a.len(), |row, column| a[row][column]).eigenvalues();
        point.poles = poles
            .map_err(|_| data_error("the poles could not be computed"))?
            .iter()
            .map(|pole| (pole.re, pole.im))
            .collect();
        let growth = |&(real, imaginary): &(f64, f64)| {
            if step.is_some() { real.hypot(imaginary) } else { real }
        };
        point.poles.sort_by(|a, b| growth(b).total_cmp(&growth(a)).then(b.1.total_cmp(&a.1)));
        Ok(point)
    }

    /// A. For difference equations it is that of the observer form, with so many `lags`.
    fn transition(&self, lags: usize) -> Rows {
        let count = self.outputs.len();
        if self.step.is_none() {
            return self.slopes[0].iter().map(|row| row[..count].to_vec()).collect();
        }
        let entry = |row: usize, column: usize| match column < count {
            true => self.slopes[1 + row / count][row % count][column],
            false => f64::from(column == row + count),
        };
        let size = count * lags.max(1);
        (0..size).map(|row| (0..size).map(|column| entry(row, column)).collect()).collect()
    }

    /// The time before an `input` acts on any output.
    pub(super) fn dead_time(&self, input: usize) -> f64 {
        let acts = |slopes: &Rows| slopes.iter().any(|row| row[self.outputs.len() + input] != 0.0);
        self.delays[input]
            + self.slopes.iter().position(acts).unwrap_or(0) as f64 * self.step.unwrap_or(0.0)
    }

    /// The value of each output.
    pub fn outputs(&self) -> &[f64] {
        &self.outputs
    }

    /// Whether the system rests there. It need not, at outputs that were given.
    pub fn is_steady(&self) -> bool {
        self.is_steady
    }

    /// The real and the imaginary part of each pole, the least stable first. Those of difference equations lie in the z-plane.
    pub fn poles(&self) -> &[(f64, f64)] {
        &self.poles
    }

    /// The same in the s-plane, in reciprocal units of time.
    #[doc(hidden)]
    pub fn rates(&self) -> impl Iterator<Item = (f64, f64)> {
        self.poles.iter().map(|&(x, y)| {
            self.step.map_or((x, y), |step| (x.hypot(y).ln() / step, y.atan2(x) / step))
        })
    }

    /// Whether every small deviation dies away.
    pub fn is_stable(&self) -> bool {
        self.rates().all(|(real, _)| real < 0.0)
    }

    /// The change of the steady `output` for each unit of the `input`. It is NaN for an integrator.
    pub fn gain(&self, output: usize, input: usize) -> f64 {
        self.response(output, input, 0.0).0
    }

    /// The real and the imaginary part of the transfer function at a `frequency` in radians per unit of time, with any
    /// dead time. It is NaN at a pole, and for an output or an input that the system lacks.
    pub fn response(&self, output: usize, input: usize, frequency: f64) -> (f64, f64) {
        let count = self.outputs.len();
        if output >= count || input >= self.delays.len() {
            return (f64::NAN, f64::NAN);
        }
        let sum = |equation: usize, signal: usize, delay: f64| {
            let turned = |(lag, slopes): (usize, &Rows)| {
                let (sine, cosine) =
                    (-frequency * (delay + lag as f64 * self.step.unwrap_or(0.0))).sin_cos();
                [cosine, sine].map(|part| part * slopes[equation][signal])
            };
            self.slopes
                .iter()
                .enumerate()
                .map(turned)
                .fold([0.0; 2], |[a, b], [c, d]| [a + c, b + d])
        };
        // The complex equations, as twice as many real ones.
        let own = if self.step.is_some() { [1.0, 0.0] } else { [0.0, frequency] };
        let entry = |row: usize, column: usize| {
            let (known, is_own) = (sum(row / 2, column / 2, 0.0), f64::from(row / 2 == column / 2));
            let part = (row + column) % 2;
            (is_own * own[part] - known[part]) * if row % 2 < column % 2 { -1.0 } else { 1.0 }
        };
        let mut values = Vec::from_iter(
            (0..count).flat_map(|equation| sum(equation, count + input, self.delays[input])),
        );
        let Some(matrix) = Lu::new(2 * count, entry) else { return (f64::NAN, f64::NAN) };
        matrix.solve(&mut values);
        (values[2 * output], values[2 * output + 1])
    }

    /// The linear system. It leaves out the dead times of differential equations.
    pub fn state_space(&self) -> StateSpace {
        let (count, inputs) = (self.outputs.len(), self.delays.len());
        let (a, is_discrete) = (self.transition(self.slopes.len() - 1), self.step.is_some());
        let of_inputs = |lag: usize, equation: usize| self.slopes[lag][equation][count..].to_vec();
        let d: Rows = (0..count)
            .map(|equation| if is_discrete { of_inputs(0, equation) } else { vec![0.0; inputs] })
            .collect();
        let row_of_b = |row: usize| {
            let direct = of_inputs(usize::from(is_discrete) + row / count, row % count);
            (0..inputs)
                .map(|input| {
                    direct[input]
                        + (0..count).map(|output| a[row][output] * d[output][input]).sum::<f64>()
                })
                .collect()
        };
        let b = (0..a.len()).map(row_of_b).collect();
        let c = (0..count)
            .map(|row| (0..a.len()).map(|column| f64::from(row == column)).collect())
            .collect();
        StateSpace { matrices: [a, b, c, d] }
    }
}
