// Many small nonlinear fits, one a thread. Each evaluation is a pass over the rows that sums
// the products of the *moving* columns: the parametric terms, and then their derivatives. The
// coefficients are solved out of those sums, and Levenberg–Marquardt moves the parameters.
//
// A thread stops when its budget of loop iterations is spent, and goes on in the next dispatch.
// The functions `set_parameters` and `evaluate` are lowered from the terms, and stand before this.

struct Params {
    zero: u32,
    starts: u32,
    steps: u32,
    // The distance between columns, and the places among them of the weights and the target.
    rows: u32,
    weights: u32,
    response: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
// Each derivative's term and parameter. Then where each start's subset begins. Then the subsets: the
// mask of its moving columns, its rows, where its numbers begin, and its plain columns after their count.
@group(0) @binding(1) var<storage, read> plan: array<u32>;
// The ridge, and each parameter's ends. Then for each subset: the objective of its plain columns,
// the shift, the target's coordinates in their basis, and the inverse of their factor.
@group(0) @binding(2) var<storage, read> numbers: array<real>;
@group(0) @binding(3) var<storage, read> columns: array<real>;
// One field after another, each for all starts.
@group(0) @binding(4) var<storage, read_write> state: array<real>;
// For each start its status, the rows that it has summed, and its steps.
@group(0) @binding(5) var<storage, read_write> progress: array<u32>;
// Twice the threads that ended in good order, and the starts that are unfinished.
@group(0) @binding(6) var<storage, read_write> counts: array<atomic<u32>, 2>;

const RUNNING = 0u;
const FINISHED = 1u;
const LEFT_TO_HOST = 2u;

const OBJECTIVE = PARAMETERS;
const TRIAL = OBJECTIVE + 1u;
const DAMPING = TRIAL + PARAMETERS;
const PROMISED = DAMPING + 1u;
const GRADIENT = PROMISED + 1u;
const STEP = GRADIENT + PARAMETERS;
const CURVATURE = STEP + PARAMETERS;
const SYSTEM = CURVATURE + PARAMETERS * PARAMETERS;
// The lower triangle of the moving columns and the target, and then their products with the plain ones.
const PRODUCTS = SYSTEM + PARAMETERS * PARAMETERS;
const TRIANGLE = (WIDTH + 1u) * (WIDTH + 2u) / 2u;
const SUMS = TRIANGLE + (WIDTH + 1u) * PLAIN;

var<private> start: u32;
var<private> subset: u32;
var<private> mask: u32;
var<private> values: array<real, PARAMETERS>;
var<private> chain_factors: array<real, PARAMETERS>;
var<private> moving: array<real, WIDTH>;

fn stored(field: u32) -> real { return state[field * params.starts + start]; }
fn store(field: u32, value: real) { state[field * params.starts + start] = value; }
fn subtract(field: u32, a: real, b: real) { store(field, sub(stored(field), mul(a, b))); }
fn entry(row: u32, column: u32) -> u32 { return PRODUCTS + packed(row, column); }
fn crossed(row: u32, plain: u32) -> u32 { return PRODUCTS + TRIANGLE + row * PLAIN + plain; }
fn has(column: u32) -> bool { return ((mask >> column) & 1u) == 1u; }
fn raw(column: u32, row: u32) -> real { return columns[column * params.rows + row]; }
fn least(parameter: u32) -> real { return numbers[1u + 2u * parameter]; }
fn greatest(parameter: u32) -> real { return numbers[2u + 2u * parameter]; }
// A parameter without bounds has its ends beyond the limit, and steps in units of its own size.
fn is_unbounded(parameter: u32) -> bool { return size_of(greatest(parameter)) > LIMIT * 1.5; }
fn width_of(parameter: u32, position: real) -> real {
    let size = one_unless(lead(position) != 0.0, term_abs(position));
    return choose(sub(greatest(parameter), least(parameter)), size, is_unbounded(parameter));
}

fn add_up(first: u32, end: u32) {
    var sums: array<real, SUMS>;
    for (var slot = 0u; slot < SUMS; slot++) { // unroll
        sums[slot] = to_real(0.0);
    }
    let plain = plan[subset + 4u];
    for (var row = first; row < end; row++) {
        evaluate(row);
        let response = raw(params.response, row);
        for (var i = 0u; i < WIDTH; i++) { // unroll
            if has(i) {
                let is_within = size_of(moving[i]) <= LIMIT * 1e-4;
                demand(is_within);
                moving[i] = mul(zero_unless(is_within, moving[i]), raw(params.weights, row));
                for (var j = 0u; j < i; j++) { // unroll
                    sums[packed(i, j)] = add(sums[packed(i, j)], mul(moving[i], moving[j]));
                }
                sums[packed(i, i)] = add(sums[packed(i, i)], mul(moving[i], moving[i]));
                sums[packed(WIDTH, i)] = add(sums[packed(WIDTH, i)], mul(moving[i], response));
                for (var j = 0u; j < PLAIN; j++) { // unroll
                    if j < plain {
                        let at = TRIANGLE + i * PLAIN + j;
                        sums[at] = add(sums[at], mul(moving[i], raw(plan[subset + 5u + j], row)));
                    }
                }
            }
        }
    }
    for (var slot = 0u; slot < SUMS; slot++) { // unroll
        store(PRODUCTS + slot, add(stored(PRODUCTS + slot), sums[slot]));
    }
}

// Takes the plain columns and then the terms out of the sums, and returns the objective. The terms'
// pivots are left as their reciprocals.
fn eliminate() -> real {
    let offset = plan[subset + 3u];
    let plain = plan[subset + 4u];
    let shift = numbers[offset + 1u];
    for (var term = 0u; term < TERMS; term++) {
        let square = stored(entry(term, term));
        demand(!has(term) | (lead(square) >= SMALLEST_SQUARE));
        store(entry(term, term), one_unless(has(term), mul(add(square, numbers[0]), add(to_real(1.0), shift))));
    }
    for (var row = 0u; row <= WIDTH; row++) {
        for (var back = 1u; back <= plain; back++) {
            let column = plain - back;
            var sum = zero_unless(row == WIDTH, numbers[offset + 2u + column]);
            for (var at = 0u; at <= column; at++) {
                sum = add(sum, mul(numbers[offset + 2u + plain + packed(column, at)], stored(crossed(row, at))));
            }
            store(crossed(row, column), sum);
        }
        for (var column = 0u; column <= row; column++) {
            for (var at = 0u; at < plain; at++) {
                subtract(entry(row, column), stored(crossed(row, at)), stored(crossed(column, at)));
            }
        }
    }
    store(entry(WIDTH, WIDTH), numbers[offset]);
    for (var term = 0u; term < TERMS; term++) {
        let pivot = stored(entry(term, term));
        let is_sound = lead(pivot) >= SMALLEST_SQUARE;
        demand(is_sound);
        let inverse = reciprocal(one_unless(is_sound, pivot));
        store(entry(term, term), inverse);
        for (var row = term + 1u; row <= WIDTH; row++) {
            let multiple = mul(stored(entry(row, term)), inverse);
            for (var column = term + 1u; column <= row; column++) {
                subtract(entry(row, column), multiple, stored(entry(column, term)));
            }
        }
    }
    return add(term_abs(stored(entry(WIDTH, WIDTH))), shift);
}

// Kaufman's Jacobian. The coefficients take the place of the target's row.
fn set_slopes() {
    for (var back = 1u; back <= TERMS; back++) {
        let term = TERMS - back;
        let coefficient = mul(stored(entry(WIDTH, term)), stored(entry(term, term)));
        store(entry(WIDTH, term), coefficient);
        for (var earlier = 0u; earlier < term; earlier++) {
            subtract(entry(WIDTH, earlier), coefficient, stored(entry(term, earlier)));
        }
    }
    for (var field = GRADIENT; field < SYSTEM; field++) {
        store(field, to_real(0.0));
    }
    for (var i = 0u; i + TERMS < WIDTH; i++) {
        let factor = -stored(entry(WIDTH, plan[2u * i]));
        let parameter = plan[2u * i + 1u];
        subtract(GRADIENT + parameter, factor, stored(entry(WIDTH, TERMS + i)));
        for (var j = 0u; j + TERMS < WIDTH; j++) {
            let scaled = mul(factor, stored(entry(TERMS + max(i, j), TERMS + min(i, j))));
            subtract(CURVATURE + parameter * PARAMETERS + plan[2u * j + 1u], scaled, stored(entry(WIDTH, plan[2u * j])));
        }
    }
}

fn is_pressing(parameter: u32) -> bool {
    let slope = stored(GRADIENT + parameter);
    return select(!greater(greatest(parameter), stored(parameter)), !greater(stored(parameter), least(parameter)), is_negative(slope));
}

// Sets the trial position, and returns about what it should gain.
fn propose() -> real {
    for (var i = 0u; i < PARAMETERS; i++) {
        store(STEP + i, zero_unless(!is_pressing(i), stored(GRADIENT + i)));
        for (var j = 0u; j < PARAMETERS; j++) {
            let curvature = zero_unless(!is_pressing(i) & !is_pressing(j), stored(CURVATURE + i * PARAMETERS + j));
            store(SYSTEM + i * PARAMETERS + j, add(curvature, zero_unless(i == j, mul(stored(DAMPING), add(curvature, stored(OBJECTIVE))))));
        }
    }
    for (var pivot = 0u; pivot < PARAMETERS; pivot++) {
        let diagonal = stored(SYSTEM + pivot * (PARAMETERS + 1u));
        let is_sound = lead(diagonal) >= 1e-30;
        let inverse = zero_unless(is_sound, reciprocal(one_unless(is_sound, diagonal)));
        store(SYSTEM + pivot * (PARAMETERS + 1u), inverse);
        for (var row = 0u; row < PARAMETERS; row++) {
            let multiple = zero_unless(row != pivot, mul(stored(SYSTEM + row * PARAMETERS + pivot), inverse));
            subtract(STEP + row, multiple, stored(STEP + pivot));
            for (var column = pivot + 1u; column < PARAMETERS; column++) {
                subtract(SYSTEM + row * PARAMETERS + column, multiple, stored(SYSTEM + pivot * PARAMETERS + column));
            }
        }
    }
    var promised = to_real(0.0);
    for (var i = 0u; i < PARAMETERS; i++) {
        let length = mul(stored(STEP + i), stored(SYSTEM + i * (PARAMETERS + 1u)));
        promised = add(promised, mul(length, stored(GRADIENT + i)));
        let longest = choose(LONGEST_STEP, reciprocal(LONGEST_STEP), is_unbounded(i));
        let moved = mul(term_min(term_max(length, -longest), longest), width_of(i, stored(i)));
        store(TRIAL + i, term_min(term_max(add(stored(i), moved), least(i)), greatest(i)));
    }
    return promised;
}

// Judges the trial once its rows are summed, and returns whether there is another.
fn conclude(step: u32) -> bool {
    let objective = eliminate();
    let gain = lead(sub(stored(OBJECTIVE), objective));
    var damping = lead(stored(DAMPING));
    if step == 0u || gain > 0.0 {
        store(OBJECTIVE, objective);
        for (var i = 0u; i < PARAMETERS; i++) {
            store(i, stored(TRIAL + i));
        }
        set_slopes();
        damping = max(damping * select(rough(1.5), rough(0.125), gain > 0.5 * lead(stored(PROMISED))), 1e-14);
    } else {
        damping = clamp(damping * 8.0, 1e-6, 1e12);
    }
    store(DAMPING, choose(of_rough(damping), FIRST_DAMPING, step == 0u));
    for (var slot = 0u; slot < SUMS; slot++) {
        store(PRODUCTS + slot, to_real(0.0));
    }
    if step == params.steps {
        return false;
    }
    store(PROMISED, propose());
    let shift = lead(numbers[plan[subset + 3u] + 1u]);
    return lead(stored(PROMISED)) > lead(TOLERANCE) * lead(stored(OBJECTIVE)) + shift / 16.0;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) place: vec3<u32>) {
    start_real(params.zero);
    start = place.x;
    if start >= params.starts {
        return;
    }
    subset = plan[2u * (WIDTH - TERMS) + start];
    // A look without steps needs no derivatives.
    mask = plan[subset] & select(0xffffffffu, 0xffffffffu >> (32u - TERMS), params.steps == 0u);
    failed = false;
    for (var i = 0u; i < WIDTH; i++) { // unroll
        moving[i] = to_real(0.0);
    }
    var status = progress[start];
    var row = plan[subset + 1u] + progress[params.starts + start];
    var step = progress[2u * params.starts + start];
    var budget = BUDGET;
    while status == RUNNING && budget >= ROW_COST {
        let end = min(plan[subset + 2u], row + budget / ROW_COST);
        set_parameters();
        add_up(row, end);
        budget -= min(budget, (end - row) * ROW_COST + LOOK_COST);
        row = end;
        if row == plan[subset + 2u] && !failed {
            status = select(FINISHED, RUNNING, conclude(step));
            row = plan[subset + 1u];
            step++;
        }
        status = select(status, LEFT_TO_HOST, failed);
    }
    progress[start] = status;
    progress[params.starts + start] = row - plan[subset + 1u];
    progress[2u * params.starts + start] = step;
    atomicAdd(&counts[1], u32(status == RUNNING));
    // A driver that has cut any loop short cuts this one too.
    for (var twice = params.zero; twice < params.zero + 2u; twice++) {
        atomicAdd(&counts[0], 1u);
    }
}
