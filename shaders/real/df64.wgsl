// `real` as the unevaluated sum of two f32, good for about 46 bits from 1e-26 to 1e36.

alias real = vec2<f32>;

// Shader compilers treat floats as real numbers, and would simplify every error term to zero.
// They cannot see through an OR with a zero that was loaded from a storage buffer.
var<private> opaque_zero: u32;

fn start_real(zero: u32) { opaque_zero = zero; }

fn rounded(value: f32) -> f32 { return bitcast<f32>(bitcast<u32>(value) | opaque_zero); }

fn two_sum(a: f32, b: f32) -> real {
    let sum = rounded(a + b);
    let from_b = rounded(sum - a);
    return real(sum, rounded(rounded(a - rounded(sum - from_b)) + rounded(b - from_b)));
}

// Needs |a| >= |b|.
fn fast_two_sum(a: f32, b: f32) -> real {
    let sum = rounded(a + b);
    return real(sum, rounded(b - rounded(sum - a)));
}

// Halves of 12 bits, whose products are exact. `fma` is not fused everywhere.
fn split(value: f32) -> vec2<f32> {
    let high = bitcast<f32>(bitcast<u32>(value) & 0xfffff000u);
    return vec2(high, rounded(value - high));
}

fn two_product(a: f32, b: f32) -> real {
    let product = rounded(a * b);
    let x = split(a);
    let y = split(b);
    let middle = rounded(rounded(rounded(x.x * y.x - product) + x.x * y.y) + x.y * y.x);
    return real(product, rounded(middle + x.y * y.y));
}

fn to_real(value: f32) -> real { return real(value, 0.0); }
fn choose(otherwise: real, value: real, condition: bool) -> real { return select(otherwise, value, condition); }
fn greater(a: real, b: real) -> bool { return (a.x > b.x) | ((a.x == b.x) & (a.y > b.y)); }

fn add(a: real, b: real) -> real {
    let high = two_sum(a.x, b.x);
    let low = two_sum(a.y, b.y);
    let first = fast_two_sum(high.x, rounded(high.y + low.x));
    return fast_two_sum(first.x, rounded(first.y + low.y));
}

fn sub(a: real, b: real) -> real { return add(a, -b); }

fn mul(a: real, b: real) -> real {
    let product = two_product(a.x, b.x);
    return fast_two_sum(product.x, rounded(product.y + rounded(a.x * b.y + a.y * b.x)));
}

// Two of Newton's steps, since the hardware's quotient may be off by several units.
fn reciprocal(a: real) -> real {
    let guess = rounded(1.0 / a.x);
    let better = fast_two_sum(guess, rounded(guess * sub(to_real(1.0), mul(a, to_real(guess))).x));
    return add(better, to_real(rounded(guess * sub(to_real(1.0), mul(a, better)).x)));
}
