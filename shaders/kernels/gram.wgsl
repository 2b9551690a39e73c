// Adds the products of two blocks of columns to one tile of a symmetric matrix, or subtracts them.
// A workgroup takes one part of the tile, and each thread a square of that part.

struct Params {
    zero: u32,
    lefts: u32,
    rights: u32,
    // A multiple of DEPTH, and the distance between columns.
    rows: u32,
    // If so, only the parts that meet the upper triangle are done.
    is_diagonal: u32,
    subtracts: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
@group(0) @binding(1) var<storage, read> lefts: array<real>;
@group(0) @binding(2) var<storage, read> rights: array<real>;
// For each right column, its products with the left ones.
@group(0) @binding(3) var<storage, read_write> products: array<real>;
@group(0) @binding(4) var<storage, read_write> done: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    start_real(params.zero);
    let parts = (params.lefts + TILE - 1u) / TILE;
    let corner = select(vec2(group.x / parts, group.x % parts), unpacked(group.x), params.is_diagonal != 0u) * TILE;
    let right = min(corner.x + thread % TILE, params.rights - 1u) * params.rows;
    let left = min(corner.y + thread % TILE, params.lefts - 1u) * params.rows;
    let square = square_of(thread);

    var sums: array<real, SIDE * SIDE>;
    var first = 0u;
    for (; first < params.rows; first += DEPTH) {
        if thread < TILE {
            for (var row = 0u; row < DEPTH; row++) { // unroll
                staged[row * THREADS + thread] = rights[right + first + row];
            }
        } else {
            for (var row = 0u; row < DEPTH; row++) { // unroll
                staged[row * THREADS + thread] = lefts[left + first + row];
            }
        }
        add_staged(square, &sums);
    }

    for (var i = 0u; i < SIDE; i++) { // unroll
        for (var j = 0u; j < SIDE; j++) { // unroll
            let place = corner + square + vec2(i, j);
            if place.x < params.rights && place.y < params.lefts {
                let sum = sums[i * SIDE + j];
                let at = place.x * params.lefts + place.y;
                products[at] = add(products[at], choose(sum, -sum, params.subtracts != 0u));
            }
        }
    }
    if thread == 0u {
        atomicAdd(&done, first);
    }
}
