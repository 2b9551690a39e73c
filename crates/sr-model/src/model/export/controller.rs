//! A dynamic system as C that a controller can link: a state, and functions to start it and to take a step.

use super::function::prefixed;
use super::names::Names;
use super::{Format, export};
use crate::error::{Result, setting_error};
use crate::model::Model;
use crate::system::SystemKind;
use crate::term::{Variable, shortest};
use crate::text::quoted;

/// What differs between the kinds of system. `NAME` stands for the chosen name.
struct Parts {
    fields: String,
    init_note: &'static str,
    step_note: String,
    /// The arguments of a step between the inputs and the outputs.
    step_arguments: &'static str,
    helpers: String,
    init: String,
    step: String,
}

struct Signals<'a> {
    outputs: Vec<&'a str>,
    inputs: Vec<&'a str>,
    variables: &'a [&'a Variable],
}

impl Signals<'_> {
    /// Assigns each right side to its element of `array`. `output` and `input` write a variable from its place and lag.
    fn calls(
        &self,
        array: &str,
        output: impl Fn(usize, usize) -> String,
        input: impl Fn(usize, usize) -> String,
    ) -> String {
        let argument = |variable: &&Variable| {
            let place = |names: &[&str]| names.iter().position(|&name| name == variable.column());
            match (place(&self.outputs), place(&self.inputs)) {
                (Some(at), _) => output(at, variable.lag()),
                (_, Some(at)) => input(at, variable.lag()),
                _ => "time".to_owned(),
            }
        };
        let arguments = Vec::from_iter(self.variables.iter().map(argument)).join(", ");
        prefixed(
            "    ",
            (0..self.outputs.len())
                .map(|at| format!("{array}[{at}] = NAME_equation_{at}({arguments});")),
        )
    }

    fn difference(&self, step: Option<f64>) -> Parts {
        let (outputs, inputs) = (self.outputs.len(), self.inputs.len());
        let depth = self.variables.iter().map(|variable| variable.lag()).fold(1, usize::max);
        let past = |at: usize, lag: usize| format!("state->past[{}][{at}]", lag - 1);
        let calls = self.calls("next", past, |at, lag| {
            if lag == 0 { format!("inputs[{at}]") } else { past(outputs + at, lag) }
        });
        let keep = |row: &str, source: &str| {
            format!(
                "for (int i = 0; i < {outputs}; i++) state->past[{row}][i] = {source}[i];\n\
                 for (int i = 0; i < {inputs}; i++) state->past[{row}][{outputs} + i] = inputs[i];"
            )
        };
        let period =
            step.map(|step| format!(" Samples are {} apart.", shortest(step))).unwrap_or_default();
        Parts {
            fields: format!(
                "    // The outputs and then the inputs, one sample ago first.\n    double past[{depth}][{}];\n",
                outputs + inputs
            ),
            init_note: "Starts as if the outputs and the inputs had always had these values.",
            step_note: format!(
                "Takes the inputs of the next sample, and gives its outputs.{period}"
            ),
            step_arguments: "",
            helpers: String::new(),
            init: format!(
                "    for (int lag = 0; lag < {depth}; lag++) {{\n{}    }}\n",
                prefixed("        ", [keep("lag", "outputs")])
            ),
            step: format!(
                "    double next[{outputs}];\n{calls}    for (int lag = {depth} - 1; lag > 0; lag--)\n        \
                 for (int i = 0; i < {}; i++) state->past[lag][i] = state->past[lag - 1][i];\n{}    \
                 for (int i = 0; i < {outputs}; i++) outputs[i] = next[i];\n",
                outputs + inputs,
                prefixed("    ", [keep("0", "next")])
            ),
        }
    }

    fn differential(&self) -> Parts {
        let count = self.outputs.len();
        let calls =
            self.calls("slopes", |at, _| format!("x[{at}]"), |at, _| format!("inputs[{at}]"));
        Parts {
            fields: format!("    double x[{count}];\n    double time;\n"),
            init_note: "Starts from these outputs, at the time 0. The inputs are not read.",
            step_note: "Holds the inputs for dt, and gives the outputs after it. That is one step of the classical\n\
                        Runge-Kutta method, so dt must be well below the shortest time constant.".to_owned(),
            step_arguments: "double dt, ",
            helpers: format!(
                "static void NAME_slopes(const double *x, const double *inputs, double time, double *slopes) {{\n    \
                 (void)x, (void)inputs, (void)time;\n{calls}}}\n\n"
            ),
            init: format!("    (void)inputs;\n    for (int i = 0; i < {count}; i++) state->x[i] = outputs[i];\n    state->time = 0.0;\n"),
            step: format!(
                "    static const double node[4] = {{0.0, 0.5, 0.5, 1.0}}, weight[4] = {{1.0, 2.0, 2.0, 1.0}};
    double x[{count}], slopes[{count}] = {{0.0}}, sum[{count}] = {{0.0}};
    for (int stage = 0; stage < 4; stage++) {{
        for (int i = 0; i < {count}; i++) x[i] = state->x[i] + node[stage] * dt * slopes[i];
        NAME_slopes(x, inputs, state->time + node[stage] * dt, slopes);
        for (int i = 0; i < {count}; i++) sum[i] += weight[stage] * slopes[i];
    }}
    for (int i = 0; i < {count}; i++) outputs[i] = state->x[i] += dt / 6.0 * sum[i];
    state->time += dt;
"
            ),
        }
    }
}

/// The places of some signals in their array, as constants that begin with `prefix`.
fn places(prefix: &str, columns: &[&str]) -> String {
    let mut names = Names::avoiding("COUNT", usize::MAX);
    let line = |column: &&str| {
        format!(
            "    {prefix}_{}, // the column {column:?}\n",
            names.claim(&column.to_ascii_uppercase())
        )
    };
    format!("enum {{\n{}    {prefix}_COUNT\n}};\n", String::from_iter(columns.iter().map(line)))
}

/// One file, which also serves as its own header.
pub(super) fn source(
    models: &[Model],
    variables: &[&Variable],
    kind: &SystemKind,
    name: &str,
) -> Result<String> {
    if let Some(column) = models.iter().find_map(|model| model.levels.keys().next()) {
        return Err(setting_error(
            "stateful",
            format!("the inputs must be numbers, and {} is categorical", quoted(column)),
        ));
    }
    let signals = Signals {
        outputs: models.iter().map(Model::target).collect(),
        inputs: kind.inputs(models),
        variables,
    };
    let Parts { fields, init_note, step_note, step_arguments, helpers, init, step } = match kind {
        SystemKind::Difference(_) => signals.difference(kind.step()),
        SystemKind::Differential(_) => signals.differential(),
    };
    let equation = |(place, model): (usize, &Model)| {
        let function = format!("{name}_equation_{place}");
        let code = export(std::slice::from_ref(model), variables, Format::C, Some(&function));
        code.replacen(&format!("\ndouble {function}("), &format!("\nstatic double {function}("), 1)
            + "\n"
    };
    let (capitals, named) = (name.to_ascii_uppercase(), |code: String| code.replace("NAME", name));
    let starts = format!(
        "void {name}_init({name}_state *state, const double *outputs, const double *inputs)"
    );
    let steps = format!(
        "void {name}_step({name}_state *state, const double *inputs, {step_arguments}double *outputs)"
    );
    Ok(format!(
        "// Exported by sr. Compile this file, and include it elsewhere after #define {capitals}_HEADER.\n\
         // It allocates nothing. An output is NaN once the equations are not finite.\n\n\
         {}\n{}\ntypedef struct {{\n{fields}}} {name}_state;\n\n// {init_note}\n{starts};\n\n{}{steps};\n\n\
         #ifndef {capitals}_HEADER\n{}{}{starts} {{\n{}}}\n\n{steps} {{\n{}}}\n#endif\n",
        places(&format!("{capitals}_OUT"), &signals.outputs),
        places(&format!("{capitals}_IN"), &signals.inputs),
        prefixed("// ", [step_note]),
        String::from_iter(models.iter().enumerate().map(equation)),
        named(helpers),
        named(init),
        named(step),
    ))
}
