//! The settings that have a few named values.

use sr_model::named_enum;

named_enum! {
    /// How rows are dealt to folds, bootstrap samples and calibration.
    #[derive(Default)]
    Split as "split" {
        /// `random` for a plain fit, and `contiguous` for a dynamic system.
        #[default]
        Auto = "auto",
        /// One by one, for rows that are independent.
        Random = "random",
        /// In runs of neighbouring rows, for a time series.
        Contiguous = "contiguous",
    }
}

named_enum! {
    /// The role of the constant term.
    #[derive(Default)]
    Intercept as "intercept" {
        /// A candidate like any other.
        #[default]
        Auto = "auto",
        /// In every model.
        Always = "always",
        /// In no model.
        Never = "never",
    }
}

impl Intercept {
    /// Whether a model that `has_constant`, or has none, keeps to it.
    pub(crate) fn allows(self, has_constant: bool) -> bool {
        self != if has_constant { Self::Never } else { Self::Always }
    }
}

named_enum! {
    /// What happens to a row with a missing cell in a column that the fit uses.
    #[derive(Default)]
    Missing as "missing" {
        /// It is left out, with a warning.
        #[default]
        Drop = "drop",
        /// It is an error.
        Error = "error",
    }
}

named_enum! {
    /// How a library is thinned before the search.
    #[derive(Default)]
    Screening as "screen" {
        /// Sure independence screening: size by size, the terms that best fit the residuals of the
        /// best models so far.
        #[default]
        Sis = "sis",
        /// The same by mutual information, with most relevance and least redundancy.
        Mrmr = "mrmr",
    }
}

named_enum! {
    /// What an exact search must prove.
    #[derive(Default)]
    Prove as "prove" {
        /// What the strategy does by itself.
        #[default]
        Auto = "auto",
        /// The best model of each size, however long that takes.
        Sizes = "sizes",
        /// Only the criterion's choice, however long that takes. It is often far quicker.
        Best = "best",
    }
}
