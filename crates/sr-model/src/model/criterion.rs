//! The criteria by which models are scored.

named_enum! {
    /// How models of different sizes are compared. The lowest score wins.
    #[derive(Default)]
    Criterion as "criterion" {
        /// BIC with a penalty for the number of subsets of the size.
        #[default]
        Ebic = "ebic",
        /// The Bayesian information criterion.
        Bic = "bic",
        /// Akaike's information criterion.
        Aic = "aic",
        /// AIC corrected for few rows.
        Aicc = "aicc",
        /// Akaike's final prediction error.
        Fpe = "fpe",
        /// Khinchin's law of the iterated logarithm.
        Lilc = "lilc",
        /// The adjustable prediction error sum of squares, with its parameter at 1.
        Apress = "apress",
        /// The error on held-out folds, with the search repeated for each.
        Cv = "cv",
    }
}

/// What `criterion` adds to n·ln(RSS/n) for `terms` of `candidates`, with so many nonlinear
/// `parameters` in them.
pub fn size_penalty(
    criterion: Criterion,
    terms: usize,
    parameters: usize,
    rows: usize,
    candidates: usize,
) -> f64 {
    let (k, n) = ((terms + parameters) as f64, rows as f64);
    match criterion {
        Criterion::Aic => 2.0 * k,
        Criterion::Aicc if n <= k + 1.0 => f64::INFINITY,
        Criterion::Aicc => 2.0 * k + 2.0 * k * (k + 1.0) / (n - k - 1.0),
        Criterion::Fpe => n * (2.0 * k / (n - k)).ln_1p(),
        Criterion::Lilc => 2.0 * k * n.ln().ln(),
        Criterion::Apress => -2.0 * n * (-k / n).ln_1p(),
        Criterion::Bic => k * n.ln(),
        // Cross-validation searches under EBIC, since the folds come later.
        Criterion::Ebic | Criterion::Cv => {
            let ratio = |i: usize| ((candidates - i) as f64 / (i + 1) as f64).ln();
            k * n.ln() + 2.0 * (0..terms.min(candidates / 2)).map(ratio).sum::<f64>()
        }
    }
}
