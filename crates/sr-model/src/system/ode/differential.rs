//! What differential equations keep of their fit.

use serde::{Deserialize, Serialize};

use crate::model::{Model, variables};
use crate::term::Variable;
use crate::text::quoted;

/// The parts of a system of differential equations besides the equations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Differential {
    /// The column of times.
    pub time: String,
    /// The inputs that were offered, in the table's order, whether or not a term has them.
    pub inputs: Vec<String>,
    /// Those that keep each row's value until the next row, as declared or as seen in the fit.
    pub held: Vec<String>,
    /// Each state's largest magnitude.
    pub magnitudes: Vec<f64>,
    /// The standard deviation of each state's measurements.
    pub noise: Vec<f64>,
}

impl Differential {
    /// Refuses a file whose parts disagree.
    pub(crate) fn check(&self, equations: &[Model]) -> Result<(), String> {
        if [self.magnitudes.len(), self.noise.len()] != [equations.len(); 2] {
            return Err("magnitudes, noise and equations must have one length".to_owned());
        }
        if equations.iter().any(|model| model.target == self.time || !model.levels.is_empty()) {
            return Err("an ODE has no equation for its time, and no categorical column".to_owned());
        }
        let arguments = self.arguments(equations);
        let is_amiss = |variable: &&Variable| {
            arguments.iter().filter(|argument| argument == variable).count() != 1
        };
        match variables(equations).into_iter().chain(&arguments).find(is_amiss) {
            Some(variable) => Err(format!(
                "{} must be exactly one of the states, the inputs and the time",
                quoted(&variable.to_string())
            )),
            None => Ok(()),
        }
    }

    /// Every state, every input, and the time if a term reads it. A solver passes them by
    /// position, so their order must not depend on the terms.
    pub(crate) fn arguments(&self, equations: &[Model]) -> Vec<Variable> {
        let time = self.time.as_str();
        let reads_time = equations.iter().any(|equation| equation.columns().contains(&time));
        let (states, inputs) =
            (equations.iter().map(Model::target), self.inputs.iter().map(String::as_str));
        let names = states.chain(inputs).chain(reads_time.then_some(time));
        names.map(|name| Variable::Column(name.into())).collect()
    }
}
