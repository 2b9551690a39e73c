// Subsets by their colexicographic rank, a 64-bit number held as (low, high).

// C(n, k) at k * BINOMIAL_STRIDE + n, so that neighbouring threads read neighbouring entries.
@group(0) @binding(3) var<storage, read> binomials: array<vec2<u32>>;

fn add_to_rank(rank: vec2<u32>, offset: u32) -> vec2<u32> {
    let low = rank.x + offset;
    return vec2(low, rank.y + u32(low < offset));
}

// The largest member of the subset of `size` numbers below `limit` that has this rank.
// The rank becomes that of the other members.
fn take_largest(rank: ptr<function, vec2<u32>>, size: u32, limit: u32) -> u32 {
    let whole = *rank;
    if size == 1u {
        return whole.x;
    }
    var low = size - 1u;
    var high = limit;
    var before = vec2(0u);
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let count = binomials[size * BINOMIAL_STRIDE + middle];
        let fits = (count.y < whole.y) | ((count.y == whole.y) & (count.x <= whole.x));
        before = select(before, count, fits);
        low = select(low, middle, fits);
        high = select(middle, high, fits);
    }
    *rank = vec2(whole.x - before.x, whole.y - before.y - u32(whole.x < before.x));
    return low;
}
