// Every function of the term language, over `real`. No hardware function but the square root is
// used, since WGSL promises little of them and f64 has none.
//
// `rough` is the leading part of a `real`. The series and the constants stand in the text before
// this. Outside its domain, or beyond LIMIT, a function sets `failed` and gives a finite value.

var<private> failed: bool;

fn demand(holds: bool) { failed = failed | !holds; }
fn size_of(a: real) -> rough { return abs(lead(a)); }
fn is_negative(a: real) -> bool { return lead(a) < 0.0; }
fn is_zero(a: real) -> bool { return lead(a) == 0.0; }
fn one_unless(condition: bool, a: real) -> real { return choose(to_real(1.0), a, condition); }
fn with_sign_of(a: real, model: real) -> real { return choose(a, -a, is_negative(model)); }
fn quotient(a: real, b: real) -> real { return mul(a, reciprocal(b)); }

fn limited(a: real) -> real {
    demand(size_of(a) <= LIMIT);
    return zero_unless(size_of(a) <= LIMIT, a);
}

// `a` if it is at least the reciprocal of LIMIT, and else 1.
fn positive(a: real) -> real {
    demand(lead(a) >= 1.0 / LIMIT);
    return one_unless(lead(a) >= 1.0 / LIMIT, a);
}

fn small_power_of_two(exponent: i32) -> rough { return rough(bitcast<f32>((exponent + 127) << 23u)); }
fn small_exponent(a: rough) -> i32 { return (bitcast<i32>(f32(a)) >> 23u) - 127; }

// Both go through f32 in parts, since not every adapter can take an f64 apart.
fn power_of_two(exponent: i32) -> rough {
    let fifth = exponent / 5;
    let part = small_power_of_two(fifth);
    return (part * part) * (part * part) * part * small_power_of_two(exponent - 5 * fifth);
}

fn nearest_exponent(a: rough) -> i32 {
    let coarse = 4 * small_exponent(sqrt(sqrt(a)));
    return coarse + small_exponent(a * power_of_two(-coarse) * 1.4142135);
}

fn term_neg(a: real) -> real { return -a; }
fn term_abs(a: real) -> real { return with_sign_of(a, a); }
fn term_sign(a: real) -> real { return zero_unless(!is_zero(a), with_sign_of(to_real(1.0), a)); }
fn term_add(a: real, b: real) -> real { return limited(add(a, b)); }
fn term_sub(a: real, b: real) -> real { return limited(sub(a, b)); }
fn term_mul(a: real, b: real) -> real { return limited(mul(a, b)); }
fn term_min(a: real, b: real) -> real { return choose(a, b, greater(a, b)); }
fn term_max(a: real, b: real) -> real { return choose(b, a, greater(a, b)); }

fn term_div(a: real, b: real) -> real {
    let numerator = zero_unless(size_of(b) >= 1.0 / LIMIT, with_sign_of(a, b));
    return limited(quotient(numerator, positive(term_abs(b))));
}

fn term_rint(a: real) -> real {
    demand(size_of(a) <= LARGEST_WHOLE);
    let near = of_rough(round(lead(a)));
    let rest = sub(a, near);
    return add(near, zero_unless(greater(term_abs(rest), to_real(0.5)), term_sign(rest)));
}

// Two of Newton's steps, since the hardware's root may be no better than f32.
fn term_sqrt(a: real) -> real {
    let x = positive(one_unless(!is_zero(a), a));
    var root = of_rough(sqrt(lead(x)));
    let half_slope = 0.5 / lead(root);
    root = add(root, of_rough(lead(sub(x, mul(root, root))) * half_slope));
    root = add(root, of_rough(lead(sub(x, mul(root, root))) * half_slope));
    return zero_unless(!is_zero(a), root);
}

// e^a is (1 + rest) · scale.
struct Exponential { rest: real, scale: rough }

fn exponential(a: real) -> Exponential {
    demand(lead(a) <= LARGEST_LOG);
    let is_within = (lead(a) >= -SMALLEST_LOG) & (lead(a) <= LARGEST_LOG);
    let x = zero_unless(is_within, a);
    let whole = round(lead(x) * 1.442695);
    let rest = sub(x, mul(of_rough(whole), LN_2));
    return Exponential(mul(rest, exp_series(rest)), select(rough(0.0), power_of_two(i32(whole)), is_within));
}

fn term_exp(a: real) -> real {
    let parts = exponential(a);
    return add(to_real(1.0), parts.rest) * parts.scale;
}

fn exp_less_one(a: real) -> real {
    let parts = exponential(a);
    return add(parts.rest * parts.scale, sub(of_rough(parts.scale), to_real(1.0)));
}

fn term_log(a: real) -> real {
    let x = positive(a);
    let exponent = nearest_exponent(lead(x));
    let mantissa = x * power_of_two(-exponent);
    let ratio = quotient(sub(mantissa, to_real(1.0)), add(mantissa, to_real(1.0)));
    return add(mul(to_real(f32(exponent)), LN_2), mul(ratio, log_series(mul(ratio, ratio))));
}

fn term_log10(a: real) -> real { return mul(term_log(a), LOG10_E); }

fn term_pow(a: real, b: real) -> real {
    let whole = round(lead(b));
    let is_whole = is_zero(sub(b, of_rough(whole))) & (abs(whole) <= LARGEST_WHOLE);
    demand(select(is_whole | !is_negative(a), !is_negative(b), is_zero(a)));
    let size = term_exp(mul(b, term_log(one_unless(!is_zero(a), term_abs(a)))));
    let is_odd = (i32(select(rough(0.0), whole, is_whole)) & 1) == 1;
    return zero_unless(!is_zero(a) | is_zero(b), choose(size, -size, is_odd & is_negative(a)));
}

// Newton's step removes the error that a large logarithm brings.
fn term_cbrt(a: real) -> real {
    let x = positive(one_unless(!is_zero(a), term_abs(a)));
    let root = term_exp(mul(term_log(x), THIRD));
    let step = lead(sub(x, mul(root, mul(root, root)))) / (3.0 * lead(root) * lead(root));
    return zero_unless(!is_zero(a), with_sign_of(add(root, of_rough(step)), a));
}

struct Turn { sine: real, cosine: real }

fn turn(a: real) -> Turn {
    demand(size_of(a) <= LARGEST_WHOLE);
    let x = zero_unless(size_of(a) <= LARGEST_WHOLE, a);
    let whole = round(lead(x) * TWO_OVER_PI);
    let rest = sub(x, mul(of_rough(whole), HALF_PI));
    let sine = mul(rest, sin_series(mul(rest, rest)));
    let cosine = cos_series(mul(rest, rest));
    let quadrant = i32(whole);
    let side = select(rough(1.0), rough(-1.0), (quadrant & 2) != 0);
    let is_odd = (quadrant & 1) != 0;
    return Turn(choose(sine, cosine, is_odd) * side, choose(cosine, -sine, is_odd) * side);
}

fn term_sin(a: real) -> real { return turn(a).sine; }
fn term_cos(a: real) -> real { return turn(a).cosine; }

fn term_tan(a: real) -> real {
    let both = turn(a);
    return term_div(both.sine, both.cosine);
}

fn term_sinh(a: real) -> real {
    let grown = exp_less_one(term_abs(a));
    return with_sign_of(add(grown, quotient(grown, add(grown, to_real(1.0)))) * rough(0.5), a);
}

fn term_cosh(a: real) -> real {
    let grown = term_max(term_exp(term_abs(a)), to_real(0.5));
    return add(grown, reciprocal(grown)) * rough(0.5);
}

// From 19 on, it is 1 in every precision.
fn term_tanh(a: real) -> real {
    let grown = exp_less_one(term_min(term_abs(a), to_real(19.0)) * rough(2.0));
    return with_sign_of(quotient(grown, add(grown, to_real(2.0))), a);
}

// The larger magnitude, and the smaller one's share of it.
struct Sides { larger: real, share: real }

fn sides(a: real, b: real) -> Sides {
    let larger = term_max(term_abs(a), term_abs(b));
    let divisor = positive(one_unless(!is_zero(larger), larger));
    return Sides(larger, quotient(term_min(term_abs(a), term_abs(b)), divisor));
}

fn term_hypot(a: real, b: real) -> real {
    let both = sides(a, b);
    return term_mul(both.larger, term_sqrt(add(to_real(1.0), mul(both.share, both.share))));
}

// A guess within 0.004, and then the series of what is left.
fn term_atan2(a: real, b: real) -> real {
    let share = sides(a, b).share;
    let guess = of_rough(lead(share) * (1.0 + select(rough(0.0), 0.0584 - 0.273 * lead(share), lead(share) > 0.1)));
    let both = turn(guess);
    let left = quotient(sub(mul(share, both.cosine), both.sine), add(both.cosine, mul(share, both.sine)));
    let square = lead(left) * lead(left);
    var angle = add(guess, add(left, of_rough(lead(left) * square * (0.2 * square - lead(THIRD)))));
    angle = choose(angle, sub(HALF_PI, angle), greater(term_abs(a), term_abs(b)));
    angle = choose(angle, sub(HALF_PI * rough(2.0), angle), is_negative(b));
    return with_sign_of(angle, a);
}

// The cosine of the angle whose sine is `a`.
fn other_side(a: real) -> real { return term_sqrt(term_mul(sub(to_real(1.0), a), add(to_real(1.0), a))); }

fn term_asin(a: real) -> real { return term_atan2(a, other_side(a)); }
fn term_acos(a: real) -> real { return term_atan2(other_side(a), a); }
fn term_atan(a: real) -> real { return term_atan2(a, to_real(1.0)); }

// Below 1.75 by the series whose terms are all positive, and from there by the continued fraction
// of 1 - erf. One loop serves both, from the far end. From 6 on, it is 1 in every precision.
fn term_erf(a: real) -> real {
    let x = term_min(term_abs(a), to_real(6.0));
    let is_far = lead(x) >= 1.75;
    let doubled = mul(x, x) * rough(2.0);
    var rest = to_real(select(1.0f, 90.0f, is_far));
    for (var n = 28.0f; n > 0.5f; n -= 1.0f) {
        let above = choose(mul(doubled, rest), to_real(2.0f * n * (1.0f - 2.0f * n)), is_far);
        let below = choose(to_real(2.0f * n + 1.0f), rest, is_far);
        rest = add(choose(to_real(1.0), add(doubled, to_real(4.0f * n - 3.0f)), is_far), quotient(above, below));
    }
    let bell = mul(mul(x, TWO_OVER_ROOT_PI), term_exp(doubled * rough(-0.5)));
    return with_sign_of(choose(mul(bell, rest), sub(to_real(1.0), quotient(bell, rest)), is_far), a);
}
