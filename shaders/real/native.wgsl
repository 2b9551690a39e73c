// `real` as one of the hardware's own types. The alias stands in the text before this.

fn start_real(zero: u32) {}

fn to_real(value: f32) -> real { return real(value); }
fn choose(otherwise: real, value: real, condition: bool) -> real { return select(otherwise, value, condition); }
fn greater(a: real, b: real) -> bool { return a > b; }
fn add(a: real, b: real) -> real { return a + b; }
fn sub(a: real, b: real) -> real { return a - b; }
fn mul(a: real, b: real) -> real { return a * b; }
fn reciprocal(a: real) -> real { return real(1.0) / a; }
