//! A form's terms and derivatives as WGSL. No text of the user's reaches it, only numbers.

use sr_core::internal::VarProProblem;
use sr_model::internal::{Operation, Program, Term};
use sr_shaders::Real;

/// A longer form would take minutes to compile.
const MOST_OPERATIONS: usize = 400;

/// The functions that `optimise.wgsl` asks for, and about their work on a row. `None` if the form is
/// too long, or has a constant beyond the range of `real`.
pub(super) fn lower(varpro: &VarProProblem, real: Real) -> Option<(String, usize)> {
    let VarProProblem { form, raw, .. } = varpro;
    let mut text = "fn set_parameters() {\n".to_owned();
    for (index, bounds) in form.bounds.iter().enumerate() {
        let (mut value, mut factor) = (
            format!("stored(TRIAL + {index}u)"),
            format!("width_of({index}u, stored(TRIAL + {index}u))"),
        );
        if bounds.logarithmic {
            value = format!("term_exp({value})");
            factor = format!("mul(values[{index}], {factor})");
        }
        text +=
            &format!("    values[{index}] = {value};\n    chain_factors[{index}] = {factor};\n");
    }
    text += "}\n\nfn evaluate(row: u32) {\n";
    let mut operations = 0;
    for (place, term) in form.terms.iter().enumerate() {
        let slopes = || form.slopes.iter().enumerate().filter(|(_, slope)| slope.term == place);
        let outputs: Vec<&Term> =
            [term].into_iter().chain(slopes().map(|(_, slope)| &slope.derivative)).collect();
        let program = Program::new(&outputs);
        operations += program.steps().len();
        text += &format!("    if has({place}u) {{\n");
        for &(slot, operation) in program.steps() {
            let value = match operation {
                Operation::Constant(bits) => {
                    real.literal(Some(f64::from_bits(bits)).filter(|&value| real.holds(value))?)
                }
                Operation::Load(at) => {
                    let variable = &program.variables()[at];
                    match form.bounds.iter().position(|bounds| *bounds.name == *variable.column()) {
                        Some(parameter) => format!("values[{parameter}]"),
                        None => format!("raw({}u, row)", raw.place(variable)?),
                    }
                }
                Operation::Copy(other) => format!("v{other}"),
                Operation::Unary(function, a) => format!("term_{function:?}(v{a})").to_lowercase(),
                Operation::Binary(function, a, b) => {
                    format!("term_{function:?}(v{a}, v{b})").to_lowercase()
                }
            };
            text += &format!("        let v{slot} = {value};\n");
            // The term's own steps come first. A derivative that fails gives 0, and fails nothing.
            if slot == 0 {
                text += &format!("        moving[{place}] = v0;\n        let before = failed;\n");
                text += "        if params.steps > 0u {\n";
            }
        }
        for (slot, (at, slope)) in (1..).zip(slopes()) {
            let (column, parameter) = (form.terms.len() + at, slope.parameter);
            text +=
                &format!("        moving[{column}] = mul(v{slot}, chain_factors[{parameter}]);\n");
        }
        text += "        }\n        failed = before;\n    }\n";
    }
    (operations <= MOST_OPERATIONS).then_some((text + "}\n", operations))
}
