//! Why a stage ran where it did.

use std::borrow::Cow;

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
    (stage, size): (&'static str, Option<usize>),
    devices: Vec<String>,
    (predicted, measured): (f64, f64),
    alternative: Option<(String, f64)>,
) -> Choice {
    Choice { stage: stage.into(), size, devices, calls: 1, predicted, measured, alternative }
}

impl Choice {
    /// Counts it among `choices`.
    pub(crate) fn join(self, choices: &mut Vec<Self>) {
        let is_same = |own: &&mut Self| {
            (&own.stage, own.size, &own.devices) == (&self.stage, self.size, &self.devices)
                && own.alternative() == self.alternative()
        };
        let Some(own) = choices.iter_mut().find(is_same) else { return choices.push(self) };
        own.calls += self.calls;
        own.predicted += self.predicted;
        own.measured += self.measured;
        if let Some(((_, own), (_, more))) = own.alternative.as_mut().zip(self.alternative) {
            *own += more;
        }
    }

    /// The name of the [`Stage`](crate::Stage).
    pub fn stage(&self) -> &str {
        &self.stage
    }

    /// For an exact search, the number of candidates that it chose.
    pub fn size(&self) -> Option<usize> {
        self.size
    }

    /// Those that took part, named as in a [`Stage`](crate::Stage).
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
        self.alternative.as_ref().map(|own| &*own.0)
    }

    /// What the cost model expected of that one.
    pub fn alternative_seconds(&self) -> Option<f64> {
        self.alternative.as_ref().map(|own| own.1)
    }
}
