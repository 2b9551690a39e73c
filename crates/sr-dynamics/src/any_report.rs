//! The report of any kind of fit, and its versioned JSON, which is what a Python pickle holds.

use serde::{Deserialize, Serialize};
use sr_core::Report;
use sr_core::internal::SavedReport;
use sr_model::internal::{SystemKind, check_format, format_for, malformed};
use sr_model::{Result, System};

use crate::report::SystemReport;

/// What any kind of fit found.
#[derive(Clone, Debug)]
pub enum AnyReport {
    /// One equation.
    Fit(Report),
    /// A dynamic system.
    System(SystemReport),
}

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: u64,
    /// The model file of the best system.
    system: Option<String>,
    equations: Vec<SavedReport>,
}

impl AnyReport {
    /// One report an output.
    pub fn equations(&self) -> &[Report] {
        match self {
            Self::Fit(report) => std::slice::from_ref(report),
            Self::System(system) => system.equations(),
        }
    }

    /// [`from_json`](Self::from_json) restores all that a report shows.
    pub fn to_json(&self) -> String {
        let system = match self {
            Self::Fit(_) => None,
            Self::System(system) => Some(system.best().to_json()),
        };
        let format = format_for(self.equations().iter().flat_map(Report::models));
        let equations = self.equations().iter().map(SavedReport::new).collect();
        serde_json::to_string(&File { format, system, equations })
            .expect("strings and numbers always serialise")
    }

    /// Reads what [`to_json`](Self::to_json) made.
    pub fn from_json(text: &str) -> Result<Self> {
        let Version { format } = serde_json::from_str(text).map_err(malformed)?;
        check_format("report", format)?;
        let File { system, equations, .. } = serde_json::from_str(text).map_err(malformed)?;
        let equations = equations.into_iter().map(SavedReport::restored);
        let mut equations = equations.collect::<Result<Vec<_>>>()?;
        let is_best = |system: &System| {
            let targets = equations.iter().map(|report| report.best().target());
            let kinematic = match &system.kind {
                SystemKind::Differential(ode) => ode.velocities.len(),
                SystemKind::Difference(_) => 0,
            };
            targets.eq(system.equations().iter().skip(kinematic).map(sr_model::Model::target))
        };
        match system.as_deref().map(System::from_json).transpose()? {
            None if equations.len() == 1 => Ok(Self::Fit(equations.remove(0))),
            Some(system) if is_best(&system) => {
                Ok(Self::System(SystemReport { equations, kind: system.kind, run: system.run }))
            }
            _ => Err(malformed("the equations are not those of the system")),
        }
    }
}
