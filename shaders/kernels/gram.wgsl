// Adds the products of a block of rows to the Gram matrix. A workgroup takes one tile of the lower
// triangle, and each thread a square of that tile.

struct Params {
    zero: u32,
    columns: u32,
    // A multiple of DEPTH, and the distance between columns.
    rows: u32,
    first_tile: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
@group(0) @binding(1) var<storage, read> block: array<real>;
@group(0) @binding(2) var<storage, read_write> products: array<real>;
@group(0) @binding(3) var<storage, read_write> done: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    start_real(params.zero);
    let corner = unpacked(params.first_tile + group.x) * TILE;
    let own = select(corner.y, corner.x, thread < TILE) + thread % TILE;
    let start = min(own, params.columns - 1u) * params.rows;
    let square = square_of(thread);

    var sums: array<real, SIDE * SIDE>;
    var first = 0u;
    for (; first < params.rows; first += DEPTH) {
        for (var row = 0u; row < DEPTH; row++) { // unroll
            staged[row * THREADS + thread] = block[start + first + row];
        }
        add_staged(square, &sums);
    }

    for (var i = 0u; i < SIDE; i++) { // unroll
        for (var j = 0u; j < SIDE; j++) { // unroll
            let place = corner + square + vec2(i, j);
            if place.x < params.columns && place.y <= place.x {
                products[packed(place.x, place.y)] = add(products[packed(place.x, place.y)], sums[i * SIDE + j]);
            }
        }
    }
    if thread == 0u {
        atomicAdd(&done, first);
    }
}
