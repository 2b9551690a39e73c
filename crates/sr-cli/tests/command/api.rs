//! The released flags and JSON fields, against `tests/api`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{as_json, root, sr};

fn assert_listed(file: &str, found: &BTreeSet<String>, is_absent_here: impl Fn(&str) -> bool) {
    let text = std::fs::read_to_string(root().join("tests/api").join(file)).unwrap();
    let listed: BTreeSet<String> = text.lines().map(str::to_owned).collect();
    let only_in = |a: &BTreeSet<String>, b| {
        let lines = a.difference(b).filter(|line| !is_absent_here(line));
        lines.map(|line| format!("{line}\n")).collect::<String>()
    };
    let (gone, new) = (only_in(&listed, found), only_in(found, &listed));
    assert!(gone.is_empty(), "these were released, and must keep working:\n{gone}");
    assert!(new.is_empty(), "add these to tests/api/{file}:\n{new}");
}

#[test]
fn the_flags_are_the_listed_ones() {
    let mut found = BTreeSet::new();
    let overview = sr(&["-h"], "").out;
    let commands = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = commands.map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|&name| name != "help") {
        let help = sr(&[command, "-h"], "").out;
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap();
        found.insert(usage.replace(".exe", ""));
        for entry in help.split("\n      --").skip(1) {
            let flag = format!("sr {command} --{}", entry.split_whitespace().next().unwrap());
            let has_value =
                entry.split_whitespace().nth(1).is_some_and(|word| word.starts_with('<'));
            let noted = |label| entry.split_once(label)?.1.split_once(']').map(|(note, _)| note);
            let values = noted("[possible values: ").into_iter().flat_map(|list| list.split(", "));
            found.extend(values.map(|value| format!("{flag} {value}")));
            // A default in words may be reworded.
            let default = noted("[default: ").filter(|value| !value.contains(' '));
            found.extend(default.map(|value| format!("{flag} defaults to {value}")));
            found.insert(flag + if has_value { " VALUE" } else { "" });
        }
    }
    assert_listed("flags.txt", &found, |_| false);
}

/// The path and type of every value. A user's names become `*`.
fn add_fields(path: &str, value: &Value, found: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            return items.iter().for_each(|item| add_fields(&format!("{path}[]"), item, found));
        }
        Value::Object(fields) => {
            let has_names = [".equations", ".outputs", ".parameters", ".units", ".delays"]
                .iter()
                .any(|end| path.ends_with(end));
            for (name, field) in fields {
                add_fields(&format!("{path}.{}", if has_names { "*" } else { name }), field, found);
            }
            return;
        }
    };
    found.insert(format!("{path}: {kind}"));
}

#[test]
fn the_json_fields_are_the_listed_ones() {
    let calls = [
        "fit @projectile.csv --target height --max-terms 4 --criterion cv --bootstrap 5 --force 1 --explain --test @projectile.csv",
        "fit @reaction.csv --target rate --term C*exp(-E/T) --param E=1000..20000 --max-terms 2 --strategy frols",
        "fit @enzyme.csv --target rate --discover --effort 0.02",
        "fit @kinetics.csv --target k --formula A*exp(-E/T) --sigma k_err --unit k=1/s --unit T=K --effort 0.1",
        "fit @growth.csv --target area --per dish --max-terms 1",
        "fit @response.csv --target responded --loss logistic --max-terms 1",
        "narx @tank.csv --target level --inputs pump --strategy frols --max-terms 4 --validate @tank_check.csv --test @tank_check.csv",
        "narx @tank.csv --target level,pump --ignore time --max-terms 2",
        "ode @predators.csv --time t --max-terms 2 --test @predators.csv",
        "predict %regression.json @projectile.csv --interval 0.9",
        "predict %narx.json @tank_check.csv --interval 0.9 --residual-lags 3",
        "simulate %ode.json @predators.csv --interval 0.9",
        "export %regression.json --digits 1",
        "narx @oven.csv --target heat --time time --max-terms 3",
        "ode @oven.csv --time time --hold power --delay power=12 --degree 1",
        "analyse %narx_refined.json",
        "devices",
    ];
    let mut found = BTreeSet::new();
    for call in calls {
        let call = call.replace('@', "docs/data/").replace('%', "tests/models/");
        let words: Vec<&str> = call.split(' ').collect();
        add_fields(&format!("sr {} ", words[0]), &as_json(&words, ""), &mut found);
    }
    let has_adapter = found.iter().any(|line| line.contains(".adapters[]"));
    // Only beside a hardware GPU is there an alternative.
    assert_listed("json.txt", &found, |line| {
        line.contains(".alternative") || (!has_adapter && line.contains(".adapters[]"))
    });
}
