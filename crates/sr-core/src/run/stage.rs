//! What ran where.

use std::borrow::Cow;

use super::precision::Precision;

/// The time that one kind of work took on one device.
#[derive(Clone, Debug)]
pub struct Stage {
    pub(crate) name: Cow<'static, str>,
    pub(crate) devices: Vec<String>,
    pub(crate) precision: Precision,
    pub(crate) seconds: f64,
}

impl Stage {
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
