// One evaluation in the Levenberg–Marquardt fit of each of many forms, as the CPU's fitter has it.
//
// A workgroup takes one form, and its threads take the rows. It solves for the outer coefficients at
// the trial point, measures that, and proposes the next. A dispatch is one evaluation, because some
// drivers end a long loop without a word. No barrier stands under a condition that threads could see differently.

const WIDTH = MOST_UNKNOWNS + 1u;
const ENTRIES = WIDTH * (WIDTH + 1u) / 2u;
const FIRST_DAMPING = 1e-3;
const LAST_DAMPING = 1e3;
const LEAST_DAMPING = 2e-7;
const TOLERANCE = 2e-3;
// Stands for an RSS that is not finite.
const FAILED = 1e37;

// What the host reads back.
struct Fit {
    unknowns: array<f32, MOST_UNKNOWNS>,
    rss: f32,
    evaluations: u32,
}

// What else lasts from one dispatch to the next. It starts as zeros.
struct Descent {
    trial: array<f32, MOST_UNKNOWNS>,
    // The products at the best point.
    products: array<f32, ENTRIES>,
    damping: f32,
    is_done: u32,
}

struct Forms {
    count: u32,
    all: array<Form>,
}

@group(0) @binding(2) var<storage, read> forms: Forms;
@group(0) @binding(3) var<storage, read_write> fits: array<Fit>;
@group(0) @binding(4) var<storage, read_write> descents: array<Descent>;
@group(0) @binding(5) var<storage, read_write> work_done: atomic<u32>;

// The lower triangle of the products of the columns of `block`: JᵀJ, then Jᵀr, and last the RSS.
var<workgroup> products: array<f32, ENTRIES>;
var<workgroup> evaluations_left: u32;
var<workgroup> faults: atomic<u32>;
var<workgroup> change: array<f32, MOST_UNKNOWNS>;

fn entry(row: u32, column: u32) -> u32 {
    return row * (row + 1u) / 2u + column;
}

// Sums the products of the first `width` derivatives and the residual, if the group `is_busy`.
fn sum_products(thread: u32, width: u32, is_relative: bool, is_busy: bool) {
    let entries = select(0u, entry(width + 1u, 0u), is_busy);
    workgroupBarrier();
    for (var first = 0u; first < form.rows; first += THREADS) {
        let count = min(THREADS, form.rows - first);
        if is_busy && thread < count {
            linearise(first + thread, width, is_relative);
        }
        workgroupBarrier();
        for (var at = thread; at < entries; at += THREADS) {
            let row = u32(sqrt(2.0 * f32(at) + 0.5) - 0.5);
            let column = at - entry(row, 0u);
            var sum = 0.0;
            // Rows come in multiples of four.
            for (var next = 0u; next < count; next += 4u) {
                let a = row * THREADS + next;
                let b = column * THREADS + next;
                sum += dot(vec4f(block[a], block[a + 1u], block[a + 2u], block[a + 3u]), vec4f(block[b], block[b + 1u], block[b + 2u], block[b + 3u]));
            }
            products[at] = min(select(products[at], 0.0, first == 0u) + sum, FAILED);
        }
        workgroupBarrier();
    }
    if is_faulty {
        atomicStore(&faults, 1u);
    }
    workgroupBarrier();
}

// Sets `change` by LDLᵀ in place. An unknown that has no effect of its own stays where it is.
fn solve(width: u32, damping: f32) {
    var inverses: array<f32, MOST_UNKNOWNS>;
    var scaled: array<f32, MOST_UNKNOWNS>;
    for (var row = 0u; row < width; row++) {
        var pivot = products[entry(row, row)] * (1.0 + select(damping, LEAST_DAMPING, row < form.outputs));
        var rest = products[entry(width, row)];
        for (var column = 0u; column < row; column++) {
            var value = products[entry(row, column)];
            for (var earlier = 0u; earlier < column; earlier++) {
                value -= products[entry(column, earlier)] * scaled[earlier];
            }
            scaled[column] = value;
            products[entry(row, column)] = value * inverses[column];
            pivot -= value * inverses[column] * value;
            rest -= value * inverses[column] * change[column];
        }
        let counts = pivot > 1e-30 && is_modest(pivot / LARGEST) && is_modest(rest / LARGEST);
        inverses[row] = select(0.0, 1.0 / max(pivot, 1e-30), counts);
        change[row] = select(0.0, rest, counts);
    }
    for (var left = width; left > 0u; left--) {
        let row = left - 1u;
        var value = change[row] * inverses[row];
        for (var later = left; later < width; later++) {
            value -= products[entry(later, row)] * change[later];
        }
        change[row] = select(0.0, value, inverses[row] > 0.0 && is_modest(value));
    }
}

// Under relative errors, a lone coefficient moves by a factor.
fn moved(value: f32, unknown: u32, is_relative: bool) -> f32 {
    if is_relative && form.outputs == 1u && unknown == 0u && abs(value) > 1e-30 {
        return value * exponential(change[0] / value);
    }
    return value + change[unknown];
}

// One Gauss–Newton step of the outer coefficients. Returns the RSS before it.
fn improve_outer(thread: u32, is_relative: bool, is_busy: bool) -> f32 {
    sum_products(thread, form.outputs, is_relative, is_busy);
    let rss = products[entry(form.outputs, form.outputs)];
    if is_busy && thread == 0u {
        solve(form.outputs, 0.0);
        for (var output = 0u; output < form.outputs; output++) {
            trial[output] = moved(trial[output], output, is_relative);
        }
    }
    return rss;
}

// Accepts or rejects the trial point. Returns whether the fit goes on.
fn judge(index: u32) -> bool {
    let width = form.unknowns;
    let next = select(max(products[entry(width, width)], 1e-30), FAILED, atomicLoad(&faults) != 0u);
    let evaluation = fits[index].evaluations + 1u;
    let rss = select(fits[index].rss, FAILED, evaluation == 1u);
    var damping = select(descents[index].damping, FIRST_DAMPING, evaluation == 1u);
    fits[index].evaluations = evaluation;
    fits[index].rss = min(rss, next);
    if next < rss {
        for (var unknown = 0u; unknown < width; unknown++) {
            fits[index].unknowns[unknown] = trial[unknown];
        }
        let gain = log(rss) - log(next);
        let is_hopeless = evaluation > 2u && log(next) - log(form.bar) > gain * f32(min(form.evaluations - evaluation, 10u));
        let is_linear = width == form.outputs && form.is_relative == 0u;
        if is_hopeless || is_linear || (gain < TOLERANCE && damping <= FIRST_DAMPING) || next < 1e-13 * form.total {
            return false;
        }
        damping = select(max(damping / 8.0, LEAST_DAMPING), damping, evaluation == 1u);
        for (var at = 0u; at < entry(width + 1u, 0u); at++) {
            descents[index].products[at] = products[at];
        }
    } else if evaluation == 1u || damping > LAST_DAMPING || next < rss * (1.0 + TOLERANCE) {
        return false;
    } else {
        damping = max(damping * 10.0, sqrt(damping) / 30.0);
        for (var at = 0u; at < entry(width + 1u, 0u); at++) {
            products[at] = descents[index].products[at];
        }
    }
    descents[index].damping = damping;
    solve(width, damping);
    for (var unknown = 0u; unknown < width; unknown++) {
        descents[index].trial[unknown] = moved(fits[index].unknowns[unknown], unknown, form.is_relative != 0u);
    }
    return true;
}

fn evaluate(thread: u32, index: u32, is_first: bool) {
    let is_relative = form.is_relative != 0u;
    if thread < form.unknowns {
        trial[thread] = select(descents[index].trial[thread], fits[index].unknowns[thread], is_first);
    }
    if thread == 0u {
        atomicStore(&faults, 0u);
    }
    // A first start that is far off is replaced by least squares on the weighted rows. Under absolute
    // errors, a second step restores the digits that the first lost.
    var is_wanted = true;
    for (var round = 0u; round < select(1u, 2u, is_first); round++) {
        let rss = improve_outer(thread, is_relative && round == 0u, is_wanted);
        is_wanted = is_first && (!is_relative || rss > 0.25 * form.total);
        workgroupBarrier();
        if round == 0u && is_wanted && is_relative && thread < form.outputs {
            trial[thread] = 0.0;
        }
    }
    sum_products(thread, form.unknowns, is_relative, true);
    storageBarrier();
    if thread == 0u && !judge(index) {
        descents[index].is_done = 1u;
    }
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_index) thread: u32,
) {
    let index = group.y * groups.x + group.x;
    if index >= forms.count {
        return;
    }
    form = forms.all[index];
    lane = thread;
    if thread == 0u {
        evaluations_left = select(form.evaluations - fits[index].evaluations, 0u, descents[index].is_done != 0u);
    }
    // Most fits end after a few evaluations.
    let left = workgroupUniformLoad(&evaluations_left);
    if left > 0u {
        evaluate(thread, index, left == forms.all[index].evaluations);
    }
    if thread == 0u {
        // Once a driver has cut one loop short, it cuts all that follow.
        var finished = 0u;
        for (var turn = 0u; turn < form.evaluations; turn++) {
            finished += turn & 1u;
        }
        atomicAdd(&work_done, finished / (form.evaluations / 2u));
    }
}
