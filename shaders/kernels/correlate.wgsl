// Multiplies a factored library by a vector. A workgroup takes one tile of lefts × rights over one
// stripe of rows, and makes those halves from the raw series as it stages them. Stripes that run
// together add to separate lanes of sums; a last dispatch gathers each term's from all lanes.

struct Params {
    zero: u32,
    // 1 for the last dispatch.
    gathers: u32,
    // 1 to square the halves.
    squares: u32,
    terms: u32,
    tiles: u32,
    lanes: u32,
    first_tile: u32,
    // The rows of this dispatch. Both are multiples of DEPTH.
    first_row: u32,
    end_row: u32,
    // The distance between series.
    extent: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
// Each term's slot. Then, for each thread of each tile, where its half's atoms begin and end.
// Then the atoms, each as its series and its lag.
@group(0) @binding(1) var<storage, read> plan: array<u32>;
@group(0) @binding(2) var<storage, read> series: array<real>;
// Each row's place in a series.
@group(0) @binding(3) var<storage, read> times: array<u32>;
@group(0) @binding(4) var<storage, read> vector: array<real>;
// Each term's total, and then the lanes.
@group(0) @binding(5) var<storage, read_write> results: array<real>;
@group(0) @binding(6) var<storage, read_write> done: atomic<u32>;

fn gather(term: u32) {
    if term < params.terms {
        var total = to_real(0.0);
        for (var lane = 0u; lane < params.lanes; lane++) {
            total = add(total, results[params.terms + lane * params.tiles * TILE * TILE + plan[term]]);
        }
        results[term] = total;
        atomicAdd(&done, 1u);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    start_real(params.zero);
    if params.gathers == 1u {
        gather(group.x * THREADS + thread);
        return;
    }
    let tile = params.first_tile + group.x / params.lanes;
    let lane = group.x % params.lanes;
    let half = params.terms + 2u * (tile * THREADS + thread);
    let atoms = vec2(plan[half], plan[half + 1u]);
    let start = min(params.first_row + lane * STRIPE, params.end_row);
    let end = min(start + STRIPE, params.end_row);

    var sums: array<real, SIDE * SIDE>;
    var first = start;
    for (; first < end; first += DEPTH) {
        for (var row = 0u; row < DEPTH; row++) {
            let time = times[first + row];
            var value = to_real(1.0);
            for (var atom = atoms.x; atom < atoms.y; atom += 2u) {
                value = mul(value, series[plan[atom] * params.extent + time - plan[atom + 1u]]);
            }
            if params.squares == 1u {
                value = mul(value, value);
            }
            if thread < TILE {
                value = mul(value, vector[first + row]);
            }
            staged[row * THREADS + thread] = value;
        }
        add_staged(square_of(thread), &sums);
    }

    let corner = params.terms + (lane * params.tiles + tile) * TILE * TILE;
    for (var i = 0u; i < SIDE; i++) { // unroll
        for (var j = 0u; j < SIDE; j++) { // unroll
            let place = square_of(thread) + vec2(i, j);
            let slot = corner + place.x * TILE + place.y;
            results[slot] = add(results[slot], sums[i * SIDE + j]);
        }
    }
    if thread == 0u {
        atomicAdd(&done, first - start);
    }
}
