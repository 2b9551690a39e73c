// One step of accelerated proximal gradient for each of many perspective relaxations. A workgroup takes one node.
//
// It minimises g'Qg - 2c'g + the sum of d*g^2/z, where z is 1 for a taken candidate, and the open ones have z in
// [0, 1] with the sum `remaining`.

const OPEN = 1u;
const TAKEN = 2u;
// Newton's steps towards the price of a place, which starts from that of the last step.
const ROUNDS = 5u;
// Sums are atomic, and so in whole numbers of this many to the unit.
const GRAINS = 16384.0;

struct Params {
    count: u32,
    // The distance between the nodes in `roles`, `ahead` and `current`.
    stride: u32,
    curvature: f32,
}

struct State {
    remaining: u32,
    steps: u32,
    inverse_price: f32,
}

@group(0) @binding(0) var<storage, read> params: Params;
// c and d.
@group(0) @binding(1) var<storage, read> columns: array<vec2<f32>>;
@group(0) @binding(2) var<storage, read> roles: array<u32>;
@group(0) @binding(3) var<storage, read_write> states: array<State>;
// Q times `ahead`. It then holds each open candidate's claim to a place, and is left zero for the next product.
@group(0) @binding(4) var<storage, read_write> products: array<f32>;
// The weights with their momentum, and without.
@group(0) @binding(5) var<storage, read_write> ahead: array<f32>;
@group(0) @binding(6) var<storage, read_write> current: array<f32>;
@group(0) @binding(7) var<storage, read_write> done: atomic<u32>;

// For each round, the places that are taken, and their slope by the logarithm of the inverse price.
var<workgroup> sums: array<atomic<u32>, 2u * ROUNDS>;

fn share_of_place(first: u32, candidate: u32, inverse_price: f32) -> f32 {
    return saturate(products[first + candidate] * inverse_price - columns[candidate].y / params.curvature);
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let state = states[group.x];
    let first = group.x * params.count;
    let origin = group.x * params.stride;
    if thread < 2u * ROUNDS {
        atomicStore(&sums[thread], 0u);
    }
    for (var j = thread; j < params.count; j += THREADS) {
        // The limit keeps diverging steps finite.
        let moved = clamp(ahead[origin + j] + (columns[j].x - products[first + j]) / params.curvature, -1e8, 1e8);
        ahead[origin + j] = moved;
        products[first + j] = select(0.0, abs(moved) * sqrt(columns[j].y), roles[origin + j] == OPEN);
    }
    workgroupBarrier();

    var inverse_price = state.inverse_price;
    var bracket = vec2(1e-6, 1e12);
    for (var turn = 0u; turn < ROUNDS; turn++) {
        var own = vec2(0.0);
        for (var j = thread; j < params.count; j += THREADS) {
            let share = share_of_place(first, j, inverse_price);
            own += vec2(share, select(0.0, min(products[first + j] * inverse_price, 16.0), share > 0.0 && share < 1.0));
        }
        atomicAdd(&sums[2u * turn], u32(own.x * GRAINS + 0.5));
        atomicAdd(&sums[2u * turn + 1u], u32(own.y * GRAINS + 0.5));
        workgroupBarrier();
        let spare = f32(state.remaining) - f32(atomicLoad(&sums[2u * turn])) / GRAINS;
        let slope = max(f32(atomicLoad(&sums[2u * turn + 1u])) / GRAINS, 1e-3);
        bracket = select(vec2(bracket.x, inverse_price), vec2(inverse_price, bracket.y), spare >= 0.0);
        let next = inverse_price * clamp(1.0 + spare / slope, 0.25, 4.0);
        inverse_price = select(sqrt(bracket.x * bracket.y), next, next >= bracket.x && next <= bracket.y);
    }
    // Every thread has read the state by now.
    storageBarrier();

    let momentum = f32(state.steps) / f32(state.steps + 3u);
    for (var j = thread; j < params.count; j += THREADS) {
        let held = params.curvature * select(share_of_place(first, j, inverse_price), 1.0, roles[origin + j] == TAKEN);
        let weight = ahead[origin + j] * held / (held + columns[j].y);
        ahead[origin + j] = weight + momentum * (weight - current[origin + j]);
        current[origin + j] = weight;
        products[first + j] = 0.0;
    }
    if thread == 0u {
        states[group.x] = State(state.remaining, state.steps + 1u, inverse_price);
        atomicAdd(&done, 1u);
    }
}
