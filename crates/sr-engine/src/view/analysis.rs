//! An analysis, as text and as JSON.

use serde_json::{Value, json};
use sr_dynamics::{Analysis, OperatingPoint};
use sr_model::internal::{printable, significant};

use super::json::{FORMAT, add_warnings};
use super::table::TextTable;

/// The text shows one frequency in so many.
const STRIDE: usize = 22;

fn pairs(analysis: &Analysis) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..analysis.outputs().len())
        .flat_map(|output| (0..analysis.inputs().len()).map(move |input| (output, input)))
}

/// Every matrix is a list of its rows, with one for each output.
pub fn json(analysis: &Analysis) -> Value {
    let matrix = |entry: &dyn Fn(usize, usize) -> Value| -> Value {
        (0..analysis.outputs().len())
            .map(|output| {
                Value::from_iter((0..analysis.inputs().len()).map(|input| entry(output, input)))
            })
            .collect()
    };
    let point = |point: &OperatingPoint| {
        let space = point.state_space();
        let [a, b, c, d] = space.matrices();
        json!({
            "outputs": point.outputs(),
            "steady": point.is_steady(),
            "stable": point.is_stable(),
            "gain": matrix(&|output, input| point.gain(output, input).into()),
            "poles": point.poles(),
            "magnitude": matrix(&|output, input| json!(analysis.bode(point, output, input)[0])),
            "phase": matrix(&|output, input| json!(analysis.bode(point, output, input)[1])),
            "state_space": { "A": a, "B": b, "C": c, "D": d },
        })
    };
    let mut object = json!({
        "format": FORMAT,
        "outputs": analysis.outputs(),
        "inputs": analysis.inputs(),
        "input_values": analysis.input_values(),
        "step": analysis.step(),
        "frequencies": analysis.frequencies(),
        "points": analysis.points().iter().map(point).collect::<Value>(),
    });
    add_warnings(&mut object, analysis.diagnostics());
    object
}

fn figure(value: f64, digits: usize) -> String {
    if value.is_finite() { significant(value, digits) } else { "-".to_owned() }
}

fn poles(analysis: &Analysis, point: &OperatingPoint) -> String {
    let mut table = TextTable::new(
        point.poles().iter().zip(point.rates()).filter(|((_, imaginary), _)| *imaginary >= 0.0),
    );
    table.right(
        if analysis.step().is_some() { "pole in z" } else { "pole in s" },
        |(&(real, imaginary), _)| match imaginary {
            0.0 => figure(real, 6),
            _ => format!("{} ± {}i", figure(real, 6), figure(imaginary, 6)),
        },
    );
    table.right("time constant", |(_, (real, _))| figure(-1.0 / real, 4));
    table.right("natural frequency", |(_, (real, imaginary))| figure(real.hypot(imaginary), 4));
    table.right("damping", |(_, (real, imaginary))| figure(-real / real.hypot(imaginary), 4));
    table.text()
}

/// Each point with its gains, its poles, and a few rows of its frequency response.
pub fn text(analysis: &Analysis) -> String {
    let (frequencies, mut out) = (analysis.frequencies(), String::new());
    let path = |(output, input): (usize, usize)| {
        printable(&format!("{} → {}", analysis.inputs()[input], analysis.outputs()[output]))
    };
    for point in analysis.points() {
        out += &format!("{}\n\n", printable(&analysis.title(point)));
        if !analysis.inputs().is_empty() {
            let mut gains = TextTable::new(pairs(analysis));
            gains.left("from", path);
            gains.right("gain", |(output, input)| figure(point.gain(output, input), 6));
            out += &format!("{}\n", gains.text());
        }
        out += &format!("{}\n", poles(analysis, point));
        let mut table = TextTable::new((0..frequencies.len()).step_by(STRIDE));
        table.right("frequency", |at| figure(frequencies[at], 4));
        for pair in pairs(analysis) {
            let [magnitudes, phases] = analysis.bode(point, pair.0, pair.1);
            table.right(&path(pair), |at| figure(magnitudes[at], 4));
            table.right("phase", |at| format!("{:.1}°", phases[at]));
        }
        out.extend((!analysis.inputs().is_empty()).then(|| table.text() + "\n"));
    }
    format!("{out}frequencies are in radians per {}\n", analysis.time_unit())
}
