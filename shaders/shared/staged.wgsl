// A tile of a matrix product, DEPTH rows at a time. Each thread sums one square of it.

// For each of DEPTH rows: the values in the tile's rows, then in its columns.
var<workgroup> staged: array<real, DEPTH * THREADS>;

fn square_of(thread: u32) -> vec2<u32> {
    return vec2(thread / (TILE / SIDE), thread % (TILE / SIDE)) * SIDE;
}

// Every thread calls this once it has staged its values.
fn add_staged(square: vec2<u32>, sums: ptr<function, array<real, SIDE * SIDE>>) {
    workgroupBarrier();
    for (var at = 0u; at < DEPTH * THREADS; at += THREADS) {
        var right: array<real, SIDE>;
        for (var j = 0u; j < SIDE; j++) { // unroll
            right[j] = staged[at + TILE + square.y + j];
        }
        for (var i = 0u; i < SIDE; i++) { // unroll
            let left = staged[at + square.x + i];
            for (var j = 0u; j < SIDE; j++) { // unroll
                (*sums)[i * SIDE + j] = add((*sums)[i * SIDE + j], mul(left, right[j]));
            }
        }
    }
    workgroupBarrier();
}
