//! The one table of the term language's functions.

macro_rules! functions {
    ($(#[$meta:meta])* $name:ident $arguments:tt {
        $($variant:ident = $text:literal => $value:expr,)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`")] $variant,)+
        }

        impl $name {
            /// Every function of this kind.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name or symbol in a term.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }

            /// The function with this name or symbol.
            pub fn named(name: &str) -> Option<Self> {
                // Logarithms are natural, under either name.
                let name = if name == "ln" { "log" } else { name };
                Self::ALL.iter().copied().find(|function| function.name() == name)
            }

            /// Evaluates the function.
            #[inline(always)]
            pub fn apply $arguments -> f64 {
                match functions!(@receiver $arguments) {
                    $(Self::$variant => $value,)+
                }
            }
        }
    };
    (@receiver ($receiver:ident $($rest:tt)*)) => { $receiver };
}

functions! {
    /// A function of one argument.
    Unary(self, x: f64) {
        Neg = "neg" => -x,
        Abs = "abs" => x.abs(),
        Sign = "sign" => if x == 0.0 { 0.0 } else { x.signum() },
        Rint = "rint" => x.round_ties_even(),
        Sqrt = "sqrt" => x.sqrt(),
        Cbrt = "cbrt" => x.cbrt(),
        Log = "log" => x.ln(),
        Log10 = "log10" => x.log10(),
        Exp = "exp" => x.exp(),
        Sin = "sin" => x.sin(),
        Cos = "cos" => x.cos(),
        Tan = "tan" => x.tan(),
        Sinh = "sinh" => x.sinh(),
        Cosh = "cosh" => x.cosh(),
        Tanh = "tanh" => x.tanh(),
        Asin = "asin" => x.asin(),
        Acos = "acos" => x.acos(),
        Atan = "atan" => x.atan(),
        Erf = "erf" => libm::erf(x),
    }
}

functions! {
    /// An operator or a function of two arguments.
    Binary(self, a: f64, b: f64) {
        Add = "+" => a + b,
        Sub = "-" => a - b,
        Mul = "*" => a * b,
        Div = "/" => a / b,
        Pow = "^" => a.powf(b),
        // `f64::min` would hide an undefined argument.
        Min = "min" => if a < b || a.is_nan() { a } else { b },
        Max = "max" => if a > b || a.is_nan() { a } else { b },
        Hypot = "hypot" => a.hypot(b),
        Atan2 = "atan2" => a.atan2(b),
    }
}
