//! The model files of every format in `tests/models`. They are never regenerated.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};
use sr_engine::internal::Saved;
use sr_engine::{Band, Format, Result, Table, read_table};

use crate::data::sample;

/// Each file, a table, and for row 20 of the first output the prediction and the upper ends of the
/// 90% bands that it has.
const FILES: [(&str, &str, &[f64]); 16] = [
    ("regression", "projectile.csv", &[29.34435072, 29.41357556, 29.35859986, 29.42252991]),
    ("parametric", "reaction.csv", &[0.3907182381, 0.398916007, 0.3915216403]),
    ("generated", "pendulum.csv", &[1.701501872, 1.718475094, 1.702350184]),
    ("narx", "tank_check.csv", &[1.777521507, 1.798829037, 1.784837355, 1.802471822]),
    ("narx_outputs", "predators.csv", &[1.418483732, 1.683582633, 1.528478923]),
    ("narx_runs", "tank_check.csv", &[1.776855036, 1.799009214, 1.784689406]),
    ("ode", "predators.csv", &[1.567282844, 1.614172603, 1.530203013]),
    ("ode_inputs", "tank_check.csv", &[1.687438953, 1.806214301, 1.795140459]),
    ("discovered", "enzyme.csv", &[0.1311102551, 0.1331793416, 0.1313139046]),
    ("formula", "metabolism.csv", &[90.86121134, 109.1352073, 95.07011042]),
    ("groups", "growth.csv", &[5.130254767, 5.205758183, 5.159689602]),
    ("logistic", "response.csv", &[0.4853531138, 0.586538797]),
    ("huber", "gauge.csv", &[4.498440979, 4.523886389, 4.512445526]),
    ("narx_refined", "oven.csv", &[25.98956648, 26.42461083, 25.7934076]),
    ("ode_second_order", "swing.csv", &[1.173960712, 1.185913632, 1.174062808]),
    ("ode_delay", "oven.csv", &[26.00220335, 26.39767712, 25.7983857]),
];

fn file(name: &str) -> String {
    fs::read_to_string(format!("{}/models/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn figures(saved: &Saved, table: &Table<'_>) -> Result<Vec<f64>> {
    let first = |run: sr_engine::Simulation| run.outputs().next().unwrap().1.clone();
    let banded = |&band| match saved {
        Saved::Model(model) => model.predict_interval(table, band, 0.9),
        Saved::System(system) => system.predict_interval(table, 1, band, 0.9).map(first),
    };
    let plain = match saved {
        Saved::Model(model) => model.predict(table),
        Saved::System(system) => system.simulate(table).map(first),
    }?;
    let ends = Band::ALL.iter().filter_map(|band| Some(banded(band).ok()?.upper()?[20]));
    Ok([plain.values()[20]].into_iter().chain(ends).collect())
}

fn rewritten(saved: &Saved) -> String {
    match saved {
        Saved::Model(model) => model.to_json(),
        Saved::System(system) => system.to_json(),
    }
}

/// The JSON pointer of every value, the root first.
fn places(value: &Value, path: String) -> Vec<String> {
    let below = |key: String, child| places(child, format!("{path}/{key}"));
    let inner: Vec<_> = match value {
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(key, item)| below(key.to_string(), item)).collect()
        }
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, child)| below(key.clone(), child)).collect()
        }
        _ => Vec::new(),
    };
    [vec![path], inner].concat()
}

#[test]
fn every_kind_opens_whole_and_predicts_as_it_did() {
    for (name, data, expected) in FILES {
        let saved = Saved::from_json(&file(name)).unwrap();
        let [old, new] = [file(name), rewritten(&saved)].map(|text| text.parse::<Value>().unwrap());
        for place in places(&old, String::new()) {
            let value = old.pointer(&place).filter(|node| !node.is_object() && !node.is_array());
            assert!(value.is_none() || value == new.pointer(&place), "{name} loses {place}");
        }
        let found = figures(&saved, &read_table(sample(data)).unwrap()).unwrap();
        let is_close = found.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-8);
        assert!(found.len() == expected.len() && is_close, "{name}: {found:?}");
    }
}

#[test]
fn a_count_of_rows_cannot_overflow() {
    let mut model: Value = file("regression").parse().unwrap();
    model["rows"] = usize::MAX.into();
    assert!(sr_engine::Model::from_json(&model.to_string()).unwrap().intervals(0.9).is_ok());
}

/// Replaces, copies or removes one value.
fn damage(model: &mut Value, random: &mut Rng) {
    let odd = json!([
        null,
        true,
        0,
        1,
        -1,
        7,
        4_000_000_000_u64,
        u64::MAX,
        1e308,
        -1e308,
        5e-324,
        "",
        "NaN",
        "inf",
        "1",
        "((",
        "narx",
        "ode",
        "level[t-999999]",
        "level[t]",
        "I(ball=gold)",
        "E^E",
        [],
        [[]],
        {}
    ]);
    let all = places(model, String::new());
    let mut anywhere = || &all[random.usize(..all.len())];
    let (place, other) = (anywhere(), model.pointer(anywhere()).unwrap().clone());
    let odd = random.choice(odd.as_array().unwrap()).unwrap().clone();
    match (model.pointer_mut(place).unwrap(), random.u8(..5)) {
        (Value::Array(items), 0 | 1) => drop(items.pop()),
        (Value::Array(items), 2) => items.extend(items.first().cloned()),
        (Value::Object(fields), 0..3) => fields.retain(|_, _| random.u8(..6) > 0),
        (value, 3) => *value = other,
        (value, _) => *value = odd,
    }
}

/// `SR_FUZZ=N` tries N times as many.
#[test]
fn a_damaged_file_is_refused_or_can_be_used_without_a_panic() {
    let rounds = 300 * std::env::var("SR_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    let mut random = Rng::with_seed(1);
    for (name, data, _) in FILES {
        let head: Vec<_> =
            fs::read_to_string(sample(data)).unwrap().lines().take(25).map(str::to_owned).collect();
        let table = sr_engine::TableReader::new().read(data, head.join("\n").as_bytes()).unwrap();
        let (whole, mut opened) = (file(name).parse::<Value>().unwrap(), 0);
        for _ in 0..rounds {
            let mut model = whole.clone();
            (0..random.usize(1..3)).for_each(|_| damage(&mut model, &mut random));
            let text = model.to_string();
            let used = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                let saved = Saved::from_json(&text).ok()?;
                let _ = figures(&saved, &table);
                for &format in Format::ALL {
                    let code = match &saved {
                        Saved::Model(model) => model.export(format),
                        Saved::System(system) => system.export(format),
                    };
                    assert!(!code.is_empty());
                }
                Some(Saved::from_json(&rewritten(&saved)).unwrap())
            }));
            assert!(used.is_ok(), "{text}");
            opened += used.iter().flatten().count();
        }
        assert!(0 < opened && opened < rounds, "{name}");
    }
}
