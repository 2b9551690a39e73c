//! What ran where, in which arithmetic, and why.

use std::borrow::Cow;

use sr_model::named_enum;

named_enum! {
    /// The arithmetic in which a GPU screens subsets. It changes the speed, never the model.
    #[derive(Default)]
    Precision as "precision" {
        /// f32 while that discards enough, and the adapter's widest type after.
        #[default]
        Auto = "auto",
        /// Single precision.
        F32 = "f32",
        /// Pairs of f32, good for about 46 bits.
        Df64 = "df64",
        /// Native double precision, where the adapter has it.
        F64 = "f64",
    }
}

/// The time that one kind of work took on one device.
#[derive(Clone, Debug)]
pub struct Stage {
    pub(crate) name: Cow<'static, str>,
    pub(crate) devices: Vec<String>,
    pub(crate) precision: Precision,
    pub(crate) seconds: f64,
}

impl Stage {
    /// Counts it among `stages`.
    pub(super) fn join(self, stages: &mut Vec<Self>) {
        let key = (&self.name, &self.devices, self.precision);
        match stages.iter_mut().find(|stage| (&stage.name, &stage.devices, stage.precision) == key)
        {
            Some(stage) => stage.seconds += self.seconds,
            None => stages.push(self),
        }
    }

    /// `moments`, `gram`, `forward`, `batch`, `search`, `solve`, `backward`, `path`, `optimise`, `scan`,
    /// `derivatives` or `refit`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Each is `cpu`, `worker`, or `gpu:` and an adapter's name.
    pub fn devices(&self) -> &[String] {
        &self.devices
    }

    /// The arithmetic that was used; never [`Precision::Auto`].
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// Elapsed time. That of folds and bootstrap samples adds up, though they run at once.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }
}

/// The calls of one kind that went to the same devices.
#[derive(Clone, Debug)]
pub struct Choice {
    pub(crate) stage: Cow<'static, str>,
    pub(crate) size: Option<usize>,
    pub(crate) devices: Vec<String>,
    pub(crate) calls: usize,
    pub(crate) predicted: f64,
    pub(crate) measured: f64,
    pub(crate) alternative: Option<(String, f64)>,
}

/// One call, with its `predicted` and `measured` seconds.
pub fn choice(
    stage: &'static str,
    size: Option<usize>,
    devices: Vec<String>,
    predicted: f64,
    measured: f64,
    alternative: Option<(String, f64)>,
) -> Choice {
    Choice { stage: stage.into(), size, devices, calls: 1, predicted, measured, alternative }
}

impl Choice {
    /// Counts it among `choices`.
    pub(super) fn join(self, choices: &mut Vec<Self>) {
        let is_same = |known: &&mut Self| {
            (&known.stage, known.size, &known.devices) == (&self.stage, self.size, &self.devices)
                && known.alternative() == self.alternative()
        };
        let Some(known) = choices.iter_mut().find(is_same) else { return choices.push(self) };
        known.calls += self.calls;
        known.predicted += self.predicted;
        known.measured += self.measured;
        if let Some(((_, sum), (_, more))) = known.alternative.as_mut().zip(self.alternative) {
            *sum += more;
        }
    }

    /// The name of the [`Stage`].
    pub fn stage(&self) -> &str {
        &self.stage
    }

    /// For an exact search, the number of candidates that it chose.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// Those that took part, named as in a [`Stage`].
    pub fn devices(&self) -> &[String] {
        &self.devices
    }

    /// The number of calls.
    pub fn calls(&self) -> usize {
        self.calls
    }

    /// What the cost model expected of them together, with any start-up, compiling and uploads.
    pub fn predicted_seconds(&self) -> f64 {
        self.predicted
    }

    /// What they took.
    pub fn measured_seconds(&self) -> f64 {
        self.measured
    }

    /// The best other device, if one was considered. A small job looks for no GPU.
    pub fn alternative(&self) -> Option<&str> {
        self.alternative.as_ref().map(|(device, _)| device.as_str())
    }

    /// What the cost model expected of that one.
    pub fn alternative_seconds(&self) -> Option<f64> {
        self.alternative.as_ref().map(|&(_, seconds)| seconds)
    }
}
