// What every factorising kernel shares. None of them ever makes an infinity or a NaN, which
// shader compilers are free to mishandle: what follows a failed pivot is set to zero.

fn sub_product(value: real, a: real, b: real) -> real { return sub(value, mul(a, b)); }

fn is_pivot(value: real) -> bool { return greater(value, to_real(SMALLEST_PIVOT)); }

fn zero_unless(condition: bool, value: real) -> real { return choose(to_real(0.0), value, condition); }

fn inverse_or_zero(pivot: real) -> real {
    let usable = is_pivot(pivot);
    return zero_unless(usable, reciprocal(choose(to_real(1.0), pivot, usable)));
}
