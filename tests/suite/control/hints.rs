//! The run that every fit makes, and the causes that it names.

use sr_engine::DiagnosticCode::{Feedback, Feedthrough, Outliers, Unstable};

use super::*;

#[test]
fn the_reported_error_is_that_of_a_simulation() {
    let data = measured(&plant(1, 200, lag), 0.002);
    let report = first_order().fit(&data).unwrap();
    let (stated, run) =
        (report.equations()[0].free_run().unwrap(), report.best().simulate(&data).unwrap());
    assert_eq!(
        (Some(stated.rmse()), stated.steps_ahead()),
        (run.output("y").unwrap().rmse(), None)
    );
}

#[test]
fn a_plant_that_only_its_controller_holds_is_unstable_and_shows_feedback() {
    let (mut random, mut u, mut y) = (Rng::with_seed(2), vec![0.0], vec![0.0]);
    for t in 1..400 {
        y.push(1.2 * y[t - 1] + u[t - 1] + 0.1 * noise(&mut random));
        u.push(-0.5 * y[t - 1] - 0.6 * u[t - 1] + 0.02 * noise(&mut random) - 0.4 * y[t]);
    }
    let report = first_order().fit(&measured(&[u, y], 0.0)).unwrap();
    assert!(
        [Unstable, Feedback].iter().all(|code| codes(&report).contains(code)),
        "{:?}",
        codes(&report)
    );
    assert_eq!(report.equations()[0].free_run().unwrap().rmse(), f64::INFINITY);
}

#[test]
fn a_long_dead_time_under_a_periodic_hold_is_no_feedback() {
    let record = plant(3, 1500, |y, u, t| 0.8 * y[t - 1] + 0.3 * u[t - 7]);
    assert!(
        !codes(&first_order().xlag([7]).fit(&measured(&record, 0.005)).unwrap())
            .contains(&Feedback)
    );
}

#[test]
fn chaos_is_judged_by_short_runs() {
    let record =
        plant(1, 400, |y, _, t| if t == 12 { 0.3 } else { 3.9 * y[t - 1] * (1.0 - y[t - 1]) });
    let y = record[1][12..].iter().map(|y| (y * 1e6).round() / 1e6).collect();
    let report = narx().ylag([1]).fit(&table([("y", y)])).unwrap();
    let run = report.equations()[0].free_run().unwrap();
    assert!(
        run.steps_ahead().is_some() && run.rrse() < 1e-3 && !codes(&report).contains(&Unstable)
    );
}

#[test]
fn a_missing_present_input_and_spikes_are_named() {
    let direct = plant(4, 300, |y, u, t| lag(y, u, t) + 0.5 * u[t]);
    assert!(codes(&first_order().fit(&measured(&direct, 0.01)).unwrap()).contains(&Feedthrough));
    let mut spiked = plant(4, 300, lag);
    spiked[1][100] += 3.0;
    let report = first_order().fit(&measured(&spiked, 0.01)).unwrap();
    let found = report.equations()[0].diagnostics().iter().find(|found| found.code() == Outliers);
    assert!(found.unwrap().message().contains("row 101"));
}
