//! Rules for each equation of a dynamic system.

use sr_engine::{Narx, NoiseModel, Ode, Rules, read_table};

use super::coefficient;
use crate::backends::{cpu, gpus, same_on};
use crate::data::sample;
use crate::reference::assert_close;

#[test]
fn each_state_has_its_own_rules() {
    let table = read_table(sample("predators.csv")).unwrap();
    let plain = Ode::new("t").engine(&cpu()).fit(&table).unwrap().best();
    let [first, second] = [0, 1].map(|state| plain.equations()[state].target());
    let product = format!("{first}*{second}");
    let rules = Rules::new()
        .forbid(format!("{first}^2"))
        .equation(first, Rules::new().force("1").fix(first, 1.0))
        .equation(second.to_uppercase(), Rules::new().negative(&product));
    let report = Ode::new("t").rules(rules).engine(&cpu()).fit(&table).unwrap();
    let [one, other] = [0, 1].map(|state| &report.equations()[state]);
    assert_eq!((one.rules().len(), other.rules().len()), (3, 2));
    for model in one.models() {
        assert!(coefficient(model, "1").is_some() && coefficient(model, first) == Some(1.0));
    }
    assert!(one.best().std_errors()[1] == 0.0 && one.best().std_errors()[0] > 0.0);
    assert!(coefficient(&plain.equations()[1], &product) > Some(0.0));
    assert!(other.models().iter().all(|model| coefficient(model, &product) < Some(0.0)));
}

#[test]
fn lags_are_named_as_they_print_and_extended_least_squares_keeps_the_rules() {
    let table = read_table(sample("tank.csv")).unwrap();
    let narx = |rules| Narx::new(["level"]).inputs(["pump"]).max_terms(5).rules(rules);
    let rules = Rules::new()
        .force("pump[t-2]*level[t-1]")
        .bound("level[t-1]", 0.0..=0.5)
        .fix("pump[t-1]", 0.3);
    let first = |narx: Narx| narx.fit(&table).unwrap().equations()[0].clone();
    let plain = same_on(&gpus(), |engine| first(narx(rules.clone()).engine(engine)));
    let extended = first(narx(rules).els(NoiseModel::new()).engine(&cpu()));
    for model in plain.models().iter().chain(extended.models()) {
        assert!(coefficient(model, "level[t-1]*pump[t-2]").is_some(), "{model}");
        assert!(
            coefficient(model, "level[t-1]") <= Some(0.5)
                && coefficient(model, "pump[t-1]") == Some(0.3)
        );
    }
    assert_eq!(extended.best().fixed_terms(), ["pump[t-1]"]);
    assert!(extended.best().std_errors().iter().all(|error| error.is_finite()));
    assert_ne!(extended.best().coefficients(), plain.best().coefficients());
    assert_close(extended.best().rss(), plain.best().rss(), 1.0);
}
