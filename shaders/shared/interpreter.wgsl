// One form on one point in f32: its values, and then its derivatives in reverse mode.
//
// No operation here may make a NaN, which a compiler can lose. What is undefined sets `is_faulty`.

struct Instruction {
    // The operation, the power << 8, and one more than the unknown << 16, or 0 for none.
    code: u32,
    // Below `Form.inputs`, an input of the sample. From there on, the result of an instruction.
    a: u32,
    b: u32,
    multiple: f32,
}

struct Form {
    // Its instructions. One more follows for each outer product, with that as its `a`.
    start: u32,
    length: u32,
    outputs: u32,
    unknowns: u32,
    inputs: u32,
    rows: u32,
    depth: u32,
    is_relative: u32,
    // Where the inputs of its sample begin. The weights, the target, the floors and the lifted target follow.
    numbers: u32,
    bar: f32,
    // The sum of squares of an error of 100%.
    total: f32,
    evaluations: u32,
}

// What one instruction leaves for the reverse pass.
struct Trace {
    value: f32,
    adjoint: f32,
    // The derivatives by a and by b.
    slopes: vec2f,
}

@group(0) @binding(0) var<storage, read> numbers: array<f32>;
@group(0) @binding(1) var<storage, read> code: array<Instruction>;
// For each instruction and thread. A driver may index a private array by comparing with every place.
@group(0) @binding(6) var<storage, read_write> tape: array<Trace>;

const PI = 3.14159265;
const LARGEST = 1e18;

var<workgroup> trial: array<f32, MOST_UNKNOWNS>;
// For each thread, one row of the Jacobian, and after it the residual.
var<workgroup> block: array<f32, THREADS * (MOST_UNKNOWNS + 1u)>;

var<private> form: Form;
var<private> point: u32;
var<private> is_faulty: bool;
var<private> lane: u32;

fn on_tape(instruction: u32) -> u32 {
    return (form.start + instruction) * THREADS + lane;
}

fn in_block(column: u32) -> u32 {
    return column * THREADS + lane;
}

// Below about 1e18, so that a square is finite.
fn is_modest(x: f32) -> bool {
    return (bitcast<u32>(x) & 0x7fffffffu) < 0x5d800000u;
}

fn demand(holds: bool, x: f32, stand_in: f32) -> f32 {
    is_faulty = is_faulty || !holds;
    return select(stand_in, x, holds);
}

fn divisor(x: f32) -> f32 {
    return demand(abs(x) > 1.0 / LARGEST, x, 1.0);
}

fn exponential(x: f32) -> f32 {
    return exp(clamp(x, -60.0, 41.0));
}

// The sine of x plus `turns` times π. The builtin need have only 11 bits.
fn sine(angle: f32, turns: f32) -> f32 {
    let x = demand(abs(angle) < 1e5, angle, 0.0);
    let nearest = round(x / PI + turns);
    let whole = nearest - turns;
    let rest = (x - whole * 3.140625) - whole * 9.67653590e-4;
    let s = -rest * rest;
    let value = rest * (1.0 + s * (1.0 / 6.0 + s * (1.0 / 120.0 + s * (1.0 / 5040.0 + s * (1.0 / 362880.0 + s / 39916800.0)))));
    return select(value, -value, (i32(nearest) & 1) == 1);
}

// By the series of half the angle.
fn arc_tangent(x: f32) -> f32 {
    let small = min(abs(x), 1.0) / max(abs(x), 1.0);
    let halved = small / (1.0 + sqrt(1.0 + small * small));
    let s = -halved * halved;
    let angle = 2.0 * halved * (1.0 + s * (1.0 / 3.0 + s * (0.2 + s * (1.0 / 7.0 + s * (1.0 / 9.0 + s * (1.0 / 11.0 + s * (1.0 / 13.0 + s / 15.0)))))));
    return sign(x) * select(angle, PI / 2.0 - angle, abs(x) > 1.0);
}

// √(1 − x²).
fn other_leg(x: f32) -> f32 {
    return sqrt(demand(abs(x) < 1.0, 1.0 - x * x, 1.0));
}

// Abramowitz and Stegun's formula 7.1.26.
fn error_function(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.3275911 * abs(x));
    let tail = t * (0.2548296 + t * (-0.28449672 + t * (1.4214138 + t * (-1.4531521 + t * 1.0614054))));
    return sign(x) * (1.0 - tail * exponential(-x * x));
}

fn whole_power(x: f32, power: u32) -> f32 {
    var value = x;
    for (var done = 1u; done < power; done++) {
        value = demand(is_modest(value), value, 0.0) * x;
    }
    return value;
}

// A function of x, and its derivative.
fn call(function: u32, x: f32) -> vec2f {
    switch function {
        case NEG: { return vec2f(-x, -1.0); }
        case ABS: { return vec2f(abs(x), select(1.0, -1.0, x < 0.0)); }
        case SIGN: { return vec2f(sign(x), 0.0); }
        case RINT: { return vec2f(round(x), 0.0); }
        case SQRT: {
            let y = sqrt(demand(x >= 0.0, x, 0.0));
            return vec2f(y, select(0.0, 0.5 / max(y, 1e-18), y > 0.0));
        }
        case CBRT: {
            let size = max(abs(x), 1e-30);
            let y = exp(log(size) / 3.0);
            return vec2f(sign(x) * y, y / (3.0 * size));
        }
        case LOG, LOG10: {
            let positive = demand(x > 1e-30, x, 1.0);
            return select(0.434294482, 1.0, function == LOG) * vec2f(log(positive), 1.0 / positive);
        }
        case EXP: { return vec2f(exponential(x)); }
        case SIN, COS, TAN: {
            let s = sine(x, 0.0);
            let c = sine(x, 0.5);
            if function == TAN {
                let inverse = 1.0 / divisor(c);
                return vec2f(s, inverse) * inverse;
            }
            return select(vec2f(c, -s), vec2f(s, c), function == SIN);
        }
        case SINH, COSH, TANH: {
            let growth = exponential(x);
            let s = select((growth - 1.0 / growth) / 2.0, x * (1.0 + x * x * (1.0 / 6.0 + x * x / 120.0)), abs(x) < 0.2);
            let c = (growth + 1.0 / growth) / 2.0;
            if function == TANH {
                return vec2f(s / c, 1.0 / c / c);
            }
            return select(vec2f(c, s), vec2f(s, c), function == SINH);
        }
        case ASIN, ACOS: {
            let leg = other_leg(x);
            let both = vec2f(arc_tangent(x / leg), 1.0 / leg);
            return select(vec2f(PI / 2.0, 0.0) - both, both, function == ASIN);
        }
        case ATAN: { return vec2f(arc_tangent(x), 1.0 / (1.0 + x * x)); }
        default: { return vec2f(error_function(x), 1.12837917 * exponential(-x * x)); }
    }
}

fn operand(place: u32) -> f32 {
    if place >= form.inputs {
        return tape[on_tape(place - form.inputs)].value;
    }
    let value = numbers[form.numbers + place * form.rows * form.depth + point];
    return demand(is_modest(value), value, 0.0);
}

// An instruction's result, and its derivatives by a and by b.
fn perform(step: Instruction) -> vec3f {
    let a = operand(step.a);
    let b = operand(step.b);
    let unknown = step.code >> 16u;
    let c = step.multiple * select(1.0, trial[max(unknown, 1u) - 1u], unknown > 0u);
    let operation = step.code & 0xffu;
    switch operation {
        case SCALE: { return vec3f(c * a, c, 0.0); }
        case ADD_SCALED: { return vec3f(c * a + b, c, 1.0); }
        case MUL: { return vec3f(a * b, b, a); }
        case DIV: {
            let inverse = 1.0 / divisor(b);
            return vec3f(a * inverse, inverse, -a * inverse * inverse);
        }
        case POWER: {
            let power = (step.code >> 8u) & 0xffu;
            let lower = whole_power(a, power - 1u);
            return vec3f(demand(is_modest(lower), lower, 0.0) * a, f32(power) * lower, 0.0);
        }
        case MIN, MAX: { return select(vec3f(b, 0.0, 1.0), vec3f(a, 1.0, 0.0), (a < b) == (operation == MIN)); }
        default: { return vec3f(call(operation, a), 0.0); }
    }
}

// An outer coefficient's derivative is its product.
fn add_point(weight: f32, differentiates: bool) {
    for (var at = 0u; at < form.length; at++) {
        let result = perform(code[form.start + at]);
        tape[on_tape(at)] = Trace(demand(is_modest(result.x), result.x, 0.0), 0.0, result.yz);
    }
    for (var output = 0u; output < form.outputs; output++) {
        let place = code[form.start + form.length + output].a;
        block[in_block(output)] += weight * operand(place);
        if place >= form.inputs {
            tape[on_tape(place - form.inputs)].adjoint = weight * trial[output];
        }
    }
    // Each result is an operand of just one later step, so its adjoint is set and never summed.
    for (var left = select(0u, form.length, differentiates); left > 0u; left--) {
        let step = code[form.start + left - 1u];
        let trace = tape[on_tape(left - 1u)];
        let adjoint = select(0.0, trace.adjoint, is_modest(trace.adjoint));
        let unknown = step.code >> 16u;
        if unknown > 0u {
            block[in_block(unknown - 1u)] += adjoint * step.multiple * operand(step.a);
        }
        if step.a >= form.inputs {
            tape[on_tape(step.a - form.inputs)].adjoint = adjoint * trace.slopes.x;
        }
        if step.b >= form.inputs {
            tape[on_tape(step.b - form.inputs)].adjoint = adjoint * trace.slopes.y;
        }
    }
}

// Fills the first `width` derivatives of a row, and its residual after them.
fn linearise(row: u32, width: u32, is_relative: bool) {
    for (var column = 0u; column < width; column++) {
        block[in_block(column)] = 0.0;
    }
    let points = form.rows * form.depth;
    let weights = form.numbers + form.inputs * points;
    for (point = row; point < points; point += form.rows) {
        add_point(numbers[weights + point], width > form.outputs);
    }
    var fitted = 0.0;
    for (var output = 0u; output < form.outputs; output++) {
        fitted += trial[output] * demand(is_modest(block[in_block(output)]), block[in_block(output)], 0.0);
    }
    fitted = demand(is_modest(fitted), fitted, 0.0);
    let at = weights + points + row;
    var residual = numbers[at] - fitted;
    var slope = 1.0;
    if is_relative {
        let least = numbers[at + form.rows];
        let hypotenuse = sqrt(fitted * fitted + least);
        let lifted = select(least / (hypotenuse + abs(fitted)), fitted + hypotenuse, fitted > 0.0);
        residual = log(numbers[at + 2u * form.rows] / lifted);
        slope = 1.0 / hypotenuse;
    }
    for (var column = 0u; column < width; column++) {
        let value = block[in_block(column)] * slope;
        block[in_block(column)] = select(0.0, value, is_modest(value));
    }
    block[in_block(width)] = residual;
}
