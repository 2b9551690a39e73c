// One greedy step: score every candidate, choose the best, and update the factorisation by rank
// one. The host submits all steps at once, and reads back once.

struct Params {
    zero: u32,
    candidates: u32,
    // The first picks are given, not chosen.
    given: u32,
}

struct Choices {
    // The steps that were completed. After a step that finds no pick, the rest do nothing.
    done: u32,
    stuck: u32,
    picks: array<u32>,
}

const NONE = 0xffffffffu;

@group(0) @binding(0) var<storage, read> params: Params;
@group(0) @binding(1) var<storage, read> gram: array<real>;
@group(0) @binding(2) var<storage, read_write> choices: Choices;
// Rows of one value a candidate and one more: the pivots and the target's; the products with the
// target; then each step's column of the factor and its inverse pivot.
@group(0) @binding(3) var<storage, read_write> state: array<real>;
// One row for each chosen step.
@group(0) @binding(4) var<storage, read_write> bounds: array<real>;

var<workgroup> current: u32;
var<workgroup> picked: u32;
var<workgroup> leaders: array<u32, THREADS>;
var<workgroup> remainders: array<real, THREADS>;
var<workgroup> multipliers: array<real, MOST_STEPS>;
var<workgroup> inverse: real;
var<workgroup> target_multiplier: real;

fn at(row: u32, column: u32) -> u32 { return row * (params.candidates + 1u) + column; }

fn score(step: u32, thread: u32) {
    var leader = NONE;
    var least = to_real(4.0);
    for (var column = thread; column < params.candidates; column += THREADS) {
        let pivot = state[at(0u, column)];
        let product = state[at(1u, column)];
        let remainder = sub_product(state[at(0u, params.candidates)], mul(product, inverse_or_zero(pivot)), product);
        bounds[(step - params.given) * params.candidates + column] = zero_unless(is_pivot(pivot), remainder);
        if is_pivot(pivot) && greater(least, remainder) {
            leader = column;
            least = remainder;
        }
    }
    leaders[thread] = leader;
    remainders[thread] = least;
}

fn pick_for(step: u32) -> u32 {
    if step < params.given {
        return select(NONE, choices.picks[step], is_pivot(state[at(0u, choices.picks[step])]));
    }
    var best = 0u;
    for (var other = 1u; other < THREADS; other++) {
        best = select(best, other, greater(remainders[best], remainders[other]));
    }
    return leaders[best];
}

fn update(step: u32, pick: u32, thread: u32) {
    for (var column = thread; column < params.candidates; column += THREADS) {
        var entry = gram[packed_either(pick, column)];
        for (var earlier = 0u; earlier < step; earlier++) {
            entry = sub_product(entry, multipliers[earlier], state[at(2u + earlier, column)]);
        }
        let pivot = sub_product(state[at(0u, column)], mul(entry, inverse), entry);
        let alive = is_pivot(pivot) & (column != pick);
        state[at(0u, column)] = zero_unless(alive, pivot);
        state[at(1u, column)] = zero_unless(alive, sub_product(state[at(1u, column)], target_multiplier, entry));
        state[at(2u + step, column)] = zero_unless(alive, entry);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) thread: u32) {
    start_real(params.zero);
    if thread == 0u {
        current = select(choices.done, NONE, choices.stuck != 0u);
    }
    let step = workgroupUniformLoad(&current);
    if step == NONE {
        return;
    }
    if step >= params.given {
        score(step, thread);
    }
    storageBarrier();
    workgroupBarrier();

    if thread == 0u {
        picked = pick_for(step);
        choices.picks[step] = picked;
        choices.stuck = u32(picked == NONE);
    }
    let pick = workgroupUniformLoad(&picked);
    if pick != NONE {
        for (var earlier = thread; earlier < step; earlier += THREADS) {
            multipliers[earlier] = mul(state[at(2u + earlier, pick)], state[at(2u + earlier, params.candidates)]);
        }
        if thread == 0u {
            let product = state[at(1u, pick)];
            inverse = inverse_or_zero(state[at(0u, pick)]);
            target_multiplier = mul(product, inverse);
            let remainder = sub_product(state[at(0u, params.candidates)], target_multiplier, product);
            state[at(0u, params.candidates)] = remainder;
            state[at(2u + step, params.candidates)] = inverse;
            // With the target used up, later bounds would all be zero.
            choices.stuck = u32(!greater(remainder, to_real(0.0)));
        }
        storageBarrier();
        workgroupBarrier();
        update(step, pick, thread);
    }
    if thread == 0u {
        choices.done = step + 1u;
    }
}
