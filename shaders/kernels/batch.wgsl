// One thread a subset: gathers its part of the Gram matrix, factorises it in registers, and keeps
// it unless the bound on its objective is above the threshold.

struct Params {
    base: real,
    doubt_factor: real,
    threshold: real,
    zero: u32,
    capacity: u32,
    count: u32,
    size: u32,
    candidates: u32,
    is_listed: u32,
    first_rank_low: u32,
    first_rank_high: u32,
}

struct Record {
    bound: real,
    index: u32,
}

@group(0) @binding(0) var<storage, read> params: Params;
// The target is the last row, and the diagonal holds each column's doubt.
@group(0) @binding(1) var<storage, read> gram: array<real>;
@group(0) @binding(4) var<storage, read> listed: array<u32>;

fn diagonal(column: u32) -> real {
    return sub_product(params.base, params.doubt_factor, gram[packed(column, column)]);
}

fn bound_of(index: u32) -> real {
    let size = select(params.size, SIZE, UNROLLED != 0u);
    var members: array<u32, SIZE>;
    if params.is_listed != 0u {
        for (var i = 0u; i < size; i++) { // unroll
            members[i] = listed[index * size + i];
        }
    } else {
        var rank = add_to_rank(vec2(params.first_rank_low, params.first_rank_high), index);
        var limit = params.candidates;
        for (var i = 0u; i < size; i++) { // unroll
            limit = take_largest(&rank, size - i, limit);
            members[i] = limit;
        }
    }

    var multipliers: array<real, SIZE * (SIZE + 1u) / 2u>;
    var inverses: array<real, SIZE>;
    var with_target: array<real, SIZE>;
    var entries: array<real, SIZE>;
    var remainder = diagonal(params.candidates);
    var alive = true;
    for (var i = 0u; i < size; i++) { // unroll
        var pivot = diagonal(members[i]);
        var product = gram[packed(params.candidates, members[i])];
        for (var j = 0u; j < i; j++) { // unroll
            var entry = gram[packed_either(members[i], members[j])];
            for (var s = 0u; s < j; s++) { // unroll
                entry = sub_product(entry, multipliers[j * (j + 1u) / 2u + s], entries[s]);
            }
            let multiplier = mul(entry, inverses[j]);
            pivot = sub_product(pivot, multiplier, entry);
            product = sub_product(product, multiplier, with_target[j]);
            alive &= is_pivot(pivot);
            entries[j] = zero_unless(alive, entry);
            multipliers[i * (i + 1u) / 2u + j] = zero_unless(alive, multiplier);
        }
        alive &= is_pivot(pivot);
        inverses[i] = inverse_or_zero(zero_unless(alive, pivot));
        with_target[i] = zero_unless(alive, product);
        remainder = sub_product(remainder, mul(with_target[i], inverses[i]), with_target[i]);
        alive &= greater(remainder, to_real(0.0));
    }
    return zero_unless(alive, remainder);
}

@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    start_real(params.zero);
    let index = (group.y * groups.x + group.x) * THREADS + thread;
    if index >= params.count {
        return;
    }
    let bound = bound_of(index);
    if !greater(bound, params.threshold) {
        keep(Record(bound, index));
    }
    if thread == 0u {
        atomicAdd(&results.done, min(THREADS, params.count - index));
    }
}
