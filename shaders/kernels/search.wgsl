// The prefix-sharing search. A subset is a prefix, then a > i > j, all falling. A workgroup takes
// one prefix and one tile of pairs (i, j), and runs through every a.
//
// The target is eliminated first, with the threshold taken off its diagonal, so that a subset is
// discarded just if its matrix is positive definite. Each thread holds a square of the tile in
// registers, and needs three multiplies and no division a subset.
//
// LEADING counts the target and the members of the prefix.

// Stands for the pivot of a place that is no i or j of the current a, so that it passes.
const ABSENT = 1e18;

// Workgroups for a run of prefixes that end in the same member, times a run of tiles.
struct Segment {
    headroom: real,
    first_group: u32,
    // Where the node's matrix begins. Its last row is the target's.
    matrix: u32,
    candidates: u32,
    last_member: u32,
    // Of the prefix's other members, among the places above the last.
    first_rank: u32,
    first_tile: u32,
    tiles: u32,
    first_a: u32,
    end_a: u32,
}

struct Params {
    zero: u32,
    capacity: u32,
    groups: u32,
    segment_count: u32,
    segments: array<Segment>,
}

// A square of pairs in which at least one survives with this a.
struct Record {
    group: u32,
    a_and_thread: u32,
}

// A candidate with the target and the prefix eliminated. A failed one is all zeros.
struct Column {
    entries: array<real, LEADING>,
    pivot: real,
}

@group(0) @binding(0) var<storage, read> params: Params;
@group(0) @binding(1) var<storage, read> matrices: array<real>;

// The tile's first i and j, and the range of a.
var<workgroup> extent: vec4<u32>;
var<workgroup> origin: u32;
// Where the matrix row of the target and of each member begins.
var<workgroup> leading_rows: array<u32, LEADING>;
var<workgroup> leading_multipliers: array<real, LEADING * LEADING>;
var<workgroup> leading_inverses: array<real, LEADING>;
var<workgroup> leading_alive: u32;
// For each a of a chunk: its multipliers, then its inverse pivot.
var<workgroup> firsts: array<real, CHUNK * (LEADING + 1u)>;
// For each a of a chunk, over the tile's i and then its j: the factor's entry, and the pivot.
var<workgroup> factors: array<real, CHUNK * THREADS>;
var<workgroup> pivots: array<real, CHUNK * THREADS>;

fn find_segment(group: u32) -> Segment {
    var low = 0u;
    var high = params.segment_count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let reached = params.segments[middle].first_group <= group;
        low = select(low, middle, reached);
        high = select(middle, high, reached);
    }
    return params.segments[low];
}

// Done by one thread: finds the workgroup's prefix and tile, and factorises the prefix.
fn lead(group: u32) {
    let segment = find_segment(group);
    let within = group - segment.first_group;
    let corner = unpacked(segment.first_tile + within % segment.tiles) * TILE;
    extent = vec4(corner, max(segment.first_a, corner.x + 1u), segment.end_a);
    origin = segment.matrix;

    var rank = vec2(segment.first_rank + within / segment.tiles, 0u);
    var member = segment.candidates;
    var rows: array<u32, LEADING>;
    var multipliers: array<real, LEADING * LEADING>;
    var inverses: array<real, LEADING>;
    var entries: array<real, LEADING>;
    var alive = true;
    for (var p = 0u; p < LEADING; p++) { // unroll
        if p > 0u && p + 1u < LEADING {
            let above = segment.last_member + 1u;
            member = above + take_largest(&rank, LEADING - 1u - p, member - above);
        } else if p > 0u {
            member = segment.last_member;
        }
        rows[p] = segment.matrix + packed(member, 0u);
        var pivot = choose(matrices[rows[p] + member], segment.headroom, p == 0u);
        for (var q = 0u; q < p; q++) { // unroll
            var entry = matrices[rows[q] + member];
            for (var s = 0u; s < q; s++) { // unroll
                entry = sub_product(entry, multipliers[q * LEADING + s], entries[s]);
            }
            let multiplier = mul(entry, inverses[q]);
            pivot = sub_product(pivot, multiplier, entry);
            alive &= is_pivot(pivot);
            entries[q] = zero_unless(alive, entry);
            multipliers[p * LEADING + q] = zero_unless(alive, multiplier);
            leading_multipliers[p * LEADING + q] = multipliers[p * LEADING + q];
        }
        alive &= is_pivot(pivot);
        inverses[p] = inverse_or_zero(zero_unless(alive, pivot));
        leading_rows[p] = rows[p];
        leading_inverses[p] = inverses[p];
    }
    leading_alive = u32(alive);
}

fn eliminate(place: u32) -> Column {
    var column: Column;
    var pivot = matrices[origin + packed(place, place)];
    var alive = leading_alive != 0u;
    for (var p = 0u; p < LEADING; p++) { // unroll
        var entry = matrices[leading_rows[p] + place];
        for (var q = 0u; q < p; q++) { // unroll
            entry = sub_product(entry, leading_multipliers[p * LEADING + q], column.entries[q]);
        }
        pivot = sub_product(pivot, mul(entry, leading_inverses[p]), entry);
        alive &= is_pivot(pivot);
        column.entries[p] = zero_unless(alive, entry);
    }
    column.pivot = zero_unless(alive, pivot);
    return column;
}

fn prepare_first(slot: u32, a: u32) {
    let column = eliminate(a);
    for (var p = 0u; p < LEADING; p++) { // unroll
        firsts[slot * (LEADING + 1u) + p] = mul(column.entries[p], leading_inverses[p]);
    }
    firsts[slot * (LEADING + 1u) + LEADING] = inverse_or_zero(column.pivot);
}

// The square's products with the target and the prefix eliminated. `factors` holds the entries of
// the tile's columns, those of its i already divided by the pivots.
fn square_of(corner: vec2<u32>, square: vec2<u32>, last: u32) -> array<real, SIDE * SIDE> {
    var products: array<real, SIDE * SIDE>;
    for (var i = 0u; i < SIDE; i++) { // unroll
        let row = origin + packed(min(corner.x + square.x + i, last), 0u);
        for (var j = 0u; j < SIDE; j++) { // unroll
            products[i * SIDE + j] = matrices[row + min(corner.y + square.y + j, last)];
        }
    }
    for (var at = 0u; at < LEADING * THREADS; at += THREADS) {
        var right: array<real, SIDE>;
        for (var j = 0u; j < SIDE; j++) { // unroll
            right[j] = factors[at + TILE + square.y + j];
        }
        for (var i = 0u; i < SIDE; i++) { // unroll
            let left = factors[at + square.x + i];
            for (var j = 0u; j < SIDE; j++) { // unroll
                products[i * SIDE + j] = sub_product(products[i * SIDE + j], left, right[j]);
            }
        }
    }
    return products;
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    start_real(params.zero);
    let group = id.y * grid.x + id.x;
    if group >= params.groups {
        return;
    }
    if thread == 0u {
        lead(group);
    }
    let range = workgroupUniformLoad(&extent);
    let corner = range.xy;
    let last = range.w - 1u;

    // Each thread stages one i or j of the tile, and sweeps one square.
    let stages_i = thread < TILE;
    let place = select(corner.y, corner.x, stages_i) + thread % TILE;
    let square = vec2(thread / (TILE / SIDE), thread % (TILE / SIDE)) * SIDE;
    let first_i = corner.x + square.x;
    let first_j = corner.y + square.y;
    let off_diagonal = first_j < first_i;
    let candidate = eliminate(min(place, last));
    for (var p = 0u; p < LEADING; p++) { // unroll
        factors[p * THREADS + thread] = choose(candidate.entries[p], mul(candidate.entries[p], leading_inverses[p]), stages_i);
    }
    if thread < CHUNK {
        prepare_first(thread, min(range.z + thread, last));
    }
    workgroupBarrier();
    let products = square_of(corner, square, last);
    let matrix = origin;
    workgroupBarrier();

    var swept = 0u;
    for (var chunk = range.z; chunk < range.w; chunk += CHUNK) {
        let count = min(CHUNK, range.w - chunk);
        for (var slot = 0u; slot < count; slot++) {
            let a = chunk + slot;
            var entry = matrices[matrix + packed(a, min(place, a))];
            for (var p = 0u; p < LEADING; p++) { // unroll
                entry = sub_product(entry, firsts[slot * (LEADING + 1u) + p], candidate.entries[p]);
            }
            let inverse = firsts[slot * (LEADING + 1u) + LEADING];
            let multiplier = mul(entry, inverse);
            let pivot = sub_product(candidate.pivot, multiplier, entry);
            let alive = is_pivot(pivot) & greater(inverse, to_real(0.0));
            factors[slot * THREADS + thread] = zero_unless(alive & (place < a), choose(entry, multiplier, stages_i));
            pivots[slot * THREADS + thread] = choose(to_real(ABSENT), zero_unless(alive, pivot), place < a);
        }
        workgroupBarrier();
        if thread < CHUNK && chunk + CHUNK <= last {
            prepare_first(thread, min(chunk + CHUNK + thread, last));
        }
        for (var slot = 0u; slot < count; slot++) {
            if first_j <= first_i && first_i < chunk + slot {
                let at = slot * THREADS;
                var entries: array<real, SIDE>;
                var right_pivots: array<real, SIDE>;
                for (var j = 0u; j < SIDE; j++) { // unroll
                    entries[j] = factors[at + TILE + square.y + j];
                    right_pivots[j] = pivots[at + TILE + square.y + j];
                }
                // On the diagonal only j < i counts, so those pairs are gathered apart.
                var lower_pass = true;
                var upper_pass = true;
                for (var i = 0u; i < SIDE; i++) { // unroll
                    let multiplier = factors[at + square.x + i];
                    let left_pivot = pivots[at + square.x + i];
                    for (var j = 0u; j < SIDE; j++) { // unroll
                        let product = sub_product(products[i * SIDE + j], multiplier, entries[j]);
                        let passes = greater(mul(left_pivot, right_pivots[j]), mul(product, product));
                        lower_pass &= passes | (j >= i);
                        upper_pass &= passes | (j < i);
                    }
                }
                if !(lower_pass & (upper_pass | !off_diagonal)) {
                    keep(Record(group, (chunk + slot) * THREADS + thread));
                }
            }
            swept++;
        }
        workgroupBarrier();
    }
    if thread == 0u {
        atomicAdd(&results.done, swept);
    }
}
