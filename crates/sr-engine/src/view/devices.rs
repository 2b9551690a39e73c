//! The list of adapters.

use serde_json::{Map, Value, json};
use sr_core::Precision;
use sr_model::Result;
use sr_model::internal::printable;

use super::table::TextTable;
use crate::{Adapter, adapters};

type Verdicts = Vec<(Precision, Result<()>)>;

/// Each adapter, with the verdicts of any self-tests.
pub struct Listing(Vec<(Adapter, Verdicts)>);

impl Listing {
    /// To `test` is to run every kernel in every precision.
    pub fn new(test: bool) -> Self {
        let with_verdicts = |adapter: Adapter| {
            let tested = adapter.precisions().iter().filter(|_| test);
            let verdicts: Verdicts =
                tested.map(|&precision| (precision, adapter.self_test(precision))).collect();
            (adapter, verdicts)
        };
        Self(adapters().into_iter().map(with_verdicts).collect())
    }

    /// What `--json` prints.
    pub fn json(&self) -> Value {
        let adapters: Value =
            self.0.iter().map(|(adapter, verdicts)| describe(adapter, verdicts)).collect();
        json!({ "format": super::json::FORMAT, "adapters": adapters })
    }

    /// A table.
    pub fn text(&self) -> String {
        if self.0.is_empty() {
            return "No GPU adapter was found. Fits run on the CPU.\n".to_owned();
        }
        let mut table = TextTable::new(&self.0);
        let kind = |adapter: &Adapter| match adapter.same_card_as {
            _ if adapter.is_software() => "software".to_owned(),
            Some(first) => format!("the card of gpu:{first}"),
            None => "hardware".to_owned(),
        };
        table.left("device", |(adapter, _)| adapter.device());
        table.left("name", |(adapter, _)| printable(adapter.name()));
        table.left("kind", |(adapter, _)| kind(adapter));
        table.left("api", |(adapter, _)| adapter.api());
        table.left("driver", |(adapter, _)| printable(adapter.driver()));
        table.left("precisions", |(adapter, verdicts)| precisions(adapter, verdicts));
        table.text()
    }

    /// Why each test that failed did.
    pub fn faults(&self) -> Vec<String> {
        let verdicts = self.0.iter().flat_map(|(_, verdicts)| verdicts);
        verdicts.filter_map(|(_, verdict)| Some(verdict.as_ref().err()?.to_string())).collect()
    }
}

fn describe(adapter: &Adapter, verdicts: &Verdicts) -> Value {
    let mut description = json!({
        "device": adapter.device().to_string(),
        "name": adapter.name(),
        "api": adapter.api(),
        "driver": adapter.driver(),
        "software": adapter.is_software(),
        "f64": adapter.precisions().contains(&Precision::F64),
    });
    if !verdicts.is_empty() {
        let passed = verdicts
            .iter()
            .map(|(precision, verdict)| (precision.to_string(), verdict.is_ok().into()));
        description["self_test"] = passed.collect::<Map<_, _>>().into();
    }
    description
}

fn precisions(adapter: &Adapter, verdicts: &Verdicts) -> String {
    let precision = |(place, precision): (usize, &Precision)| match verdicts.get(place) {
        Some((_, Ok(()))) => format!("{precision} passed"),
        Some((_, Err(_))) => format!("{precision} FAILED"),
        None => precision.to_string(),
    };
    adapter.precisions().iter().enumerate().map(precision).collect::<Vec<_>>().join(", ")
}
