//! Warnings that a program can tell apart.

use std::fmt;

named_enum! {
    /// What a [`Diagnostic`] is about. A code keeps its name and its meaning in every release.
    DiagnosticCode as "code" {
        /// The reader skipped or assumed something about a file's encoding, lines or columns.
        TableLayout = "table-layout",
        /// The reader assumed a decimal mark or a thousands separator, or took numbers for text.
        NumberFormat = "number-format",
        /// Rows were left out: they are incomplete, have no weight, or lack their history.
        DroppedRows = "dropped-rows",
        /// A column is no feature, because it is constant or only labels the rows.
        UnusedColumn = "unused-column",
        /// Two levels of a categorical column may be one, or one may be two.
        SimilarLevels = "similar-levels",
        /// The rows are not consecutive samples: there is a break, a pause or an uneven step.
        UnevenSampling = "uneven-sampling",
        /// An input steps or is rough, so its value between rows was assumed.
        InputBetweenRows = "input-between-rows",
        /// Candidates were left out: they are constant, not finite, dependent or ruled out.
        UnusedCandidates = "unused-candidates",
        /// Only a part of the library was searched.
        Screened = "screened",
        /// Rounding may have cost digits, or a true term.
        IllConditioned = "ill-conditioned",
        /// The best model is as large as it may be.
        SizeLimit = "size-limit",
        /// Some sizes, or some data sets of a batch, have no model.
        NoModel = "no-model",
        /// The best model has so many terms that it may just fit the noise.
        Overfit = "overfit",
        /// Nothing explains the target better than its mean, or a slope better than zero.
        NoSignal = "no-signal",
        /// The model is not finite, or swings wildly, between the fitted rows.
        Pole = "pole",
        /// The residuals follow a pattern: the law is not in this library.
        LackOfFit = "lack-of-fit",
        /// The data do not settle which terms belong in the model.
        AmbiguousTerms = "ambiguous-terms",
        /// A coefficient or a parameter ends on its bound.
        OnBound = "on-bound",
        /// The data leave a parameter open.
        NotIdentifiable = "not-identifiable",
        /// An iteration did not settle, so a better fit may exist.
        NotConverged = "not-converged",
        /// A time limit or a cancellation cut the work short.
        Interrupted = "interrupted",
        /// A prediction lies outside the range of the fit.
        Extrapolation = "extrapolation",
        /// Some rows have no prediction.
        NoPrediction = "no-prediction",
        /// Predictions have no score, or scores that do not compare.
        NotScored = "not-scored",
        /// A table lacks the column of weights or of recordings that the model was fitted with.
        MissingColumn = "missing-column",
        /// A run has left all bounds, or could not go on.
        Diverged = "diverged",
        /// Work ran on another device or in another precision than was planned.
        DeviceFallback = "device-fallback",
        /// A warning of a stored report that has no codes.
        Unclassified = "unclassified",
        /// An option has no effect beside the others.
        UnusedOption = "unused-option",
        /// An exported equation has too few digits to fit as well as its model.
        Rounded = "rounded",
/// These lines lie far from a robust fit.
Outliers = "outliers",
/// A constant of a formula has nearly the name of a column.
SimilarName = "similar-name",
/// The residuals are larger or smaller than the error bars, or than counts, allow.
Dispersion = "dispersion",
/// The terms tell the outcomes apart without error, so the likelihood has no maximum.
Separation = "separation",
/// A file's units were not used, or the units left out candidates or could not narrow the search.
Units = "units",
        /// The model diverges on its own record, or at an operating point.
        Unstable = "unstable",
        /// The table's step of time is not the model's.
        SampleTime = "sample-time",
        /// An input follows the output, so that the plant cannot be told from its controller.
        Feedback = "feedback",
        /// An input acts within the sample, and the model lacks its present value.
        Feedthrough = "feedthrough",
        /// Noise on the measured output biases least squares.
        SensorNoise = "sensor-noise",
        /// The start of a run, or a velocity, was estimated from the record.
        EstimatedState = "estimated-state",
        /// An operating point has no steady state, or no single one.
        NoSteadyState = "no-steady-state",
        /// An export leaves the delay of an input to its caller.
        DeadTime = "dead-time",
    }
}

/// A warning, with a stable code. Its message is for people, and may be reworded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    code: DiagnosticCode,
    message: String,
    subject: Option<String>,
}

/// A [`Diagnostic`] from the name of a code and the arguments of `format!`.
#[doc(hidden)]
#[macro_export]
macro_rules! diagnostic {
    ($code:ident, $($message:tt)+) => {
        $crate::Diagnostic::new($crate::DiagnosticCode::$code, format!($($message)+))
    };
}

impl Diagnostic {
    /// What it is about.
    pub fn code(&self) -> DiagnosticCode {
        self.code
    }

    /// The text, as it stands among the warnings.
    pub fn message(&self) -> &str {
        &self.message
    }
}

#[doc(hidden)]
impl Diagnostic {
    pub fn new(code: DiagnosticCode, message: String) -> Self {
        Self { code, message, subject: None }
    }

    /// Names what the message speaks of: an equation's output, or a finding apart from its line.
    pub fn about(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    pub fn subject(&self) -> &str {
        self.subject.as_ref().unwrap_or(&self.message)
    }

    /// The same finding in other words.
    pub fn reworded(&self, message: String) -> Self {
        Self { message, ..self.clone() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.message)
    }
}

/// Distinct diagnostics, which a result lends out both whole and as plain messages.
#[derive(Clone, Debug, Default)]
pub struct Warnings {
    diagnostics: Vec<Diagnostic>,
    messages: Vec<String>,
}

impl Warnings {
    /// Adds one, unless it is there already.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if !self.diagnostics.contains(&diagnostic) {
            self.messages.push(diagnostic.message.clone());
            self.diagnostics.push(diagnostic);
        }
    }

    /// In the order in which they came.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// One for each of the diagnostics.
    pub fn messages(&self) -> &[String] {
        &self.messages
    }
}

impl Extend<Diagnostic> for Warnings {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        diagnostics.into_iter().for_each(|diagnostic| self.push(diagnostic));
    }
}

impl FromIterator<Diagnostic> for Warnings {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        let mut warnings = Self::default();
        warnings.extend(diagnostics);
        warnings
    }
}
