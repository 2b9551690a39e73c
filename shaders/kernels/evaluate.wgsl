// Evaluates any terms from the raw columns, with a running bound on their error. A workgroup takes
// one term over one stripe of rows, so that all its threads follow the same code. It gives either
// the values, or their products with themselves and with some vectors.

struct Params {
    zero: u32,
    gives_values: u32,
    // The stripes of each term. The columns are padded to whole stripes with copies of a row.
    stripes: u32,
    first_term: u32,
    // The column of the roots of the weights, which are 0 in the padding.
    weights: u32,
    vectors: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
// Where each term's instructions begin, and then those. An instruction holds its operation in the
// low byte, and then its argument.
@group(0) @binding(1) var<storage, read> code: array<u32>;
@group(0) @binding(2) var<storage, read> constants: array<real>;
@group(0) @binding(3) var<storage, read> columns: array<real>;
@group(0) @binding(4) var<storage, read> vectors: array<real>;
// For each row its value and error; or for each workgroup the sums of their squares, and the products.
// A negative error says that the evaluation failed.
@group(0) @binding(5) var<storage, read_write> results: array<real>;
@group(0) @binding(6) var<storage, read_write> done: atomic<u32>;

// The error is in units of ROUNDOFF, so that its square stays within range.
struct Bounded { value: real, error: rough }

// The roundoffs of any one function, beside the part that grows with its argument.
const FUNCTION_ERROR = 8.0;

var<workgroup> staged: array<Bounded, STRIPE>;

// Twice the first-order error bounds the whole, if it is slight beside the scale of the slope.
fn slight(error: rough) -> rough {
    demand(error * ROUNDOFF <= 0.125);
    return min(error, 0.125 / ROUNDOFF);
}

fn has_sure_sign(a: Bounded) -> bool { return (a.error == 0.0) | (size_of(a.value) > a.error * ROUNDOFF); }

fn relative(a: Bounded) -> rough {
    demand(has_sure_sign(a));
    return slight(a.error / max(size_of(a.value), 1.0 / LIMIT));
}

fn bounded(value: real, error: rough) -> Bounded {
    demand(error <= LIMIT);
    return Bounded(value, min(error, LIMIT));
}

fn product(a: Bounded, b: Bounded) -> Bounded {
    let value = term_mul(a.value, b.value);
    let inherited = size_of(a.value) * b.error + (size_of(b.value) + b.error * ROUNDOFF) * a.error;
    return bounded(value, inherited + size_of(value) + UNDERFLOW);
}

fn of_one(operation: u32, a: Bounded) -> Bounded {
    let x = size_of(a.value);
    // The error is inherited + share · |value|.
    var value = a.value;
    var inherited = a.error;
    var share = rough(FUNCTION_ERROR);
    switch operation {
        case NEG: { return Bounded(-value, inherited); }
        case ABS: { return Bounded(term_abs(value), inherited); }
        case SIGN: {
            demand(has_sure_sign(a));
            return Bounded(term_sign(value), 0.0);
        }
        case RINT: {
            value = term_rint(value);
            demand(size_of(sub(a.value, value)) + (inherited + 2.0) * ROUNDOFF < 0.4999);
            return Bounded(value, 0.0);
        }
        case SQRT: { value = term_sqrt(value); inherited = 0.0; share += relative(a); }
        case CBRT: { value = term_cbrt(value); inherited = 0.0; share += relative(a); }
        case LOG, LOG10: {
            value = mul(term_log(value), one_unless(operation == LOG10, LOG10_E));
            inherited = 2.0 * relative(a);
        }
        case EXP: { value = term_exp(value); inherited = UNDERFLOW; share += 2.0 * slight(a.error + 2.0 * x); }
        case SIN, COS, TAN: {
            let both = turn(value);
            value = choose(both.sine, both.cosine, operation == COS);
            inherited += 4.0 * x;
            if operation == TAN {
                value = term_div(both.sine, both.cosine);
                let steepness = 1.0 + size_of(value);
                inherited = 2.0 * steepness * slight(steepness * inherited);
            }
        }
        case SINH, COSH: {
            if operation == SINH { value = term_sinh(value); } else { value = term_cosh(value); }
            inherited = 2.0 * slight(a.error + 2.0 * x);
            share += inherited;
        }
        case ASIN, ACOS, ATAN: {
            let side = one_unless(operation != ATAN, other_side(zero_unless(operation != ATAN, value)));
            value = term_atan2(choose(value, side, operation == ACOS), choose(side, value, operation == ACOS));
            // Near ±1 the slope changes within the error itself.
            let square = max(lead(side) * lead(side), 1.0 / LIMIT);
            let is_atan = operation == ATAN;
            inherited = slight(inherited / select(square, 1.0 + x, is_atan)) * select(2.0 * lead(side), 4.0 / (1.0 + x), is_atan);
        }
        case ERF: { value = term_erf(value); inherited = 4.0 * slight(inherited) / (1.0 + x); }
        default: { value = term_tanh(value); inherited = 2.0 * slight(inherited) / (1.0 + x); }
    }
    return bounded(value, inherited + share * size_of(value));
}

fn of_two(operation: u32, a: Bounded, b: Bounded) -> Bounded {
    var value = a.value;
    var inherited = a.error + b.error;
    var share = rough(FUNCTION_ERROR);
    switch operation {
        case ADD, SUB: {
            value = term_add(value, choose(b.value, -b.value, operation == SUB));
            share = 1.0;
        }
        case MUL: { return product(a, b); }
        case DIV: {
            value = term_div(value, b.value);
            inherited = 1.25 * a.error / max(size_of(b.value), 1.0 / LIMIT);
            share = 4.0 + 1.25 * relative(b);
        }
        case POW: {
            // The host's exponent must be whole too, or on the same side of zero.
            demand(select(!is_negative(value) | (b.error == 0.0), has_sure_sign(b), is_zero(value)));
            let logarithm = 0.7 * abs(rough(nearest_exponent(max(size_of(value), 1.0 / LIMIT)))) + 0.35;
            let power = size_of(b.value);
            value = term_pow(value, b.value);
            inherited = 0.0;
            share += 2.0 * slight(1.25 * power * relative(a) + logarithm * (b.error + 4.0 * power));
        }
        case MIN: { return Bounded(term_min(value, b.value), max(a.error, b.error)); }
        case MAX: { return Bounded(term_max(value, b.value), max(a.error, b.error)); }
        case HYPOT: { value = term_hypot(value, b.value); }
        default: {
            // The angle jumps across the negative axis, where the sign of a zero decides.
            demand((lead(b.value) > b.error * ROUNDOFF) | (size_of(value) > a.error * ROUNDOFF));
            let radius = max(max(size_of(value), size_of(b.value)), 1.0 / LIMIT);
            let tilt = min(size_of(value) / radius + a.error * ROUNDOFF / radius, 1.0);
            value = term_atan2(value, b.value);
            inherited = 2.0 * (slight(a.error / radius) + tilt * slight(b.error / radius));
        }
    }
    return bounded(value, inherited + share * size_of(value) + UNDERFLOW);
}

fn run(term: u32, row: u32) -> Bounded {
    var stack: array<Bounded, STACK>;
    var top = Bounded(to_real(0.0), 0.0);
    var depth = 0u;
    failed = false;
    for (var at = code[term]; at < code[term + 1u]; at++) {
        let operation = code[at] & 0xffu;
        let argument = code[at] >> 8u;
        if operation <= EXACT {
            stack[depth] = top;
            depth++;
            if operation == LOAD {
                top.value = limited(columns[argument * params.stripes * STRIPE + row]);
            } else {
                top.value = limited(constants[argument]);
            }
            top.error = select(size_of(top.value), rough(0.0), operation == EXACT);
        } else if operation == POWER {
            let base = top;
            for (var power = 1u; power < argument; power++) {
                top = product(top, base);
            }
        } else if operation < ADD {
            top = of_one(operation, top);
        } else {
            // The argument is 1 where the right operand was evaluated first.
            depth--;
            var left = stack[depth];
            if argument == 1u {
                left = top;
                top = stack[depth];
            }
            top = of_two(operation, left, top);
        }
    }
    return top;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    start_real(params.zero);
    let length = params.stripes * STRIPE;
    let first = (group.x % params.stripes) * STRIPE;
    var offset = thread;
    for (; offset < STRIPE; offset += THREADS) {
        let found = run(params.first_term + group.x / params.stripes, first + offset);
        let weight = columns[params.weights * length + first + offset];
        let error = select(found.error * lead(weight), rough(-1.0), failed);
        staged[offset] = Bounded(mul(found.value, weight), error);
        if params.gives_values == 1u {
            results[2u * (first + offset)] = found.value;
            results[2u * (first + offset) + 1u] = of_rough(error);
        }
    }
    workgroupBarrier();

    var row = 0u;
    var sum = to_real(0.0);
    var has_failed = false;
    let sums = params.gives_values == 0u && thread < params.vectors + 2u;
    for (; row < select(2u, STRIPE, sums); row++) {
        let value = choose(staged[row].value, of_rough(staged[row].error), thread == 1u);
        var other = value;
        if sums && thread >= 2u {
            other = vectors[(thread - 2u) * length + first + row];
        }
        sum = add(sum, mul(value, other));
        has_failed |= staged[row].error < 0.0;
    }
    if sums {
        results[group.x * (params.vectors + 2u) + thread] = choose(sum, to_real(-1.0), has_failed & (thread == 1u));
    }
    if offset >= STRIPE && row == select(2u, STRIPE, sums) {
        atomicAdd(&done, 1u);
    }
}
