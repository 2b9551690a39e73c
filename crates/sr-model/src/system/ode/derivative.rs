//! How the left side of a differential equation was taken.

named_enum! {
    /// How a differential equation's left side is taken from the samples.
    #[derive(Default)]
    Differentiation as "derivative" {
        /// `local` where the samples are dense and clean, and `integral` otherwise.
        #[default]
        Auto = "auto",
        /// The slope of a polynomial around each sample, smoothed as far as the noise demands.
        Local = "local",
        /// Both sides are integrated under smooth windows, so that nothing is differentiated.
        Integral = "integral",
    }
}

/// How the derivative of one state was taken, and how far it can be trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivative {
    #[doc(hidden)]
    pub method: Differentiation,
    #[doc(hidden)]
    pub window: usize,
    #[doc(hidden)]
    pub noise: f64,
    #[doc(hidden)]
    pub error: f64,
    #[doc(hidden)]
    pub residual: f64,
}

impl Derivative {
    /// The method that was used. Never [`Auto`](Differentiation::Auto).
    pub fn method(&self) -> Differentiation {
        self.method
    }

    /// The samples that one fitted row spans.
    pub fn window(&self) -> usize {
        self.window
    }

    /// The estimated standard deviation of the state's noise, in the state's units. On coarse
    /// samples it includes motion too fast to follow.
    pub fn noise(&self) -> f64 {
        self.noise
    }

    /// The root mean square residual that noise and truncation would leave, were the best model true.
    /// The truncation's part errs on the high side.
    pub fn error(&self) -> f64 {
        self.error
    }

    /// The best model's root mean square residual. Far above [`error`](Self::error), it says that
    /// the model lacks a term.
    pub fn residual(&self) -> f64 {
        self.residual
    }
}
