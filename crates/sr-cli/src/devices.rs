//! `sr devices`.

use std::io::Write;

use serde_json::{Map, Value, json};
use sr_engine::internal::printable;
use sr_engine::{Adapter, Precision, adapters};

use crate::failure::Failure;
use crate::{json, text};

type Verdicts = Vec<(Precision, sr_engine::Result<()>)>;

pub fn run(test: bool, as_json: bool, out: &mut impl Write) -> Result<(), Failure> {
    let with_verdicts = |adapter: Adapter| {
        let tested = adapter.precisions().iter().filter(|_| test);
        let verdicts: Verdicts =
            tested.map(|&precision| (precision, adapter.self_test(precision))).collect();
        (adapter, verdicts)
    };
    let found: Vec<(Adapter, Verdicts)> = adapters().into_iter().map(with_verdicts).collect();
    if as_json {
        let adapters: Value =
            found.iter().map(|(adapter, verdicts)| describe(adapter, verdicts)).collect();
        json::print(&json!({ "format": json::FORMAT, "adapters": adapters }), out)?;
    } else if found.is_empty() {
        writeln!(out, "No GPU adapter was found. Fits run on the CPU.")?;
    } else {
        let mut rows = vec![
            ["device", "name", "kind", "api", "driver", "precisions"].map(str::to_owned).to_vec(),
        ];
        rows.extend(found.iter().map(|(adapter, verdicts)| row(adapter, verdicts)));
        text::table(&rows, "<<<<<<", out)?;
    }
    let faults = found
        .iter()
        .flat_map(|(_, verdicts)| verdicts)
        .filter_map(|(_, verdict)| verdict.as_ref().err());
    let faults: Vec<String> = faults.map(ToString::to_string).collect();
    if faults.is_empty() { Ok(()) } else { Err(Failure::Run(faults.join("\n"))) }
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

fn row(adapter: &Adapter, verdicts: &Verdicts) -> Vec<String> {
    let precision = |(place, precision): (usize, &Precision)| match verdicts.get(place) {
        Some((_, Ok(()))) => format!("{precision} passed"),
        Some((_, Err(_))) => format!("{precision} FAILED"),
        None => precision.to_string(),
    };
    vec![
        adapter.device().to_string(),
        printable(adapter.name()),
        if adapter.is_software() { "software" } else { "hardware" }.to_owned(),
        adapter.api().to_owned(),
        printable(adapter.driver()),
        adapter.precisions().iter().enumerate().map(precision).collect::<Vec<_>>().join(", "),
    ]
}
