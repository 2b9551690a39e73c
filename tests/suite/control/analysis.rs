//! Steady states, gains, poles and responses, against their formulas.

use sr_engine::Analysis;

use super::*;
use crate::ode_data::*;
use crate::reference::assert_close;

#[test]
fn second_order_plants_have_the_poles_and_gains_that_made_them() {
    let mut random = Rng::with_seed(1);
    for seed in 0..10 {
        let [radius, angle, gain] = [(0.5, 0.95), (0.1, 2.0), (0.2, 5.0)]
            .map(|(low, high)| uniform(&mut random, 1, low, high)[0]);
        let (a, b) = (2.0 * radius * angle.cos(), -radius * radius);
        let record = plant(seed, 100, |y, u, t| {
            a * y[t - 1] + b * y[t - 2] + gain * (1.0 - a - b) * u[t - 2]
        });
        let system =
            narx().library(Library::new().degree(1)).fit(&measured(&record, 0.0)).unwrap().best();
        let analysis = Analysis::new(&system, [("u", 0.5)]).unwrap();
        let [point] = analysis.points() else { panic!("{analysis:?}") };
        assert!(point.is_steady() && point.is_stable());
        let ((real, imaginary), at_resonance) = (point.poles()[0], point.response(0, 0, angle));
        let distance = |to: f64| (1.0 + radius * radius - 2.0 * radius * (angle - to).cos()).sqrt();
        for (found, exact) in [
            (point.outputs()[0], 0.5 * gain),
            (point.gain(0, 0), gain),
            (real.hypot(imaginary), radius),
            (imaginary.atan2(real).abs(), angle),
            (
                at_resonance.0.hypot(at_resonance.1),
                gain * (1.0 - a - b) / (distance(angle) * distance(-angle)),
            ),
        ] {
            assert_close(found, exact, 1e-8);
        }
    }
}

#[test]
fn a_curved_plant_has_the_gain_of_its_operating_point() {
    let record = plant(2, 200, |y, u, t| 0.5 * y[t - 1] - 0.1 * y[t - 1].powi(2) + 0.3 * u[t - 1]);
    let system = narx().fit(&measured(&record, 0.0)).unwrap().best();
    let (analysis, level) =
        (Analysis::new(&system, [("u", 0.8)]).unwrap(), (0.346_f64.sqrt() - 0.5) / 0.2);
    let point = &analysis.points()[0];
    assert_close(point.outputs()[0], level, 1e-8);
    assert_close(point.poles()[0].0, 0.5 - 0.2 * level, 1e-8);
    assert_close(point.gain(0, 0), 0.3 / (0.5 + 0.2 * level), 1e-8);

    let none = Analysis::new(&system, [("u", -9.0)]).unwrap();
    assert!(none.diagnostics().iter().any(|found| found.code() == DiagnosticCode::NoSteadyState));
    assert_eq!(Analysis::new(&system, [("v", 1.0)]).unwrap_err().setting(), Some("at"));
    assert!(
        Analysis::new(&system, [("u", 1.0), ("u", 2.0)])
            .unwrap_err()
            .to_string()
            .contains("two values")
    );
    let set_point = Analysis::new(&system, [("y", 7.0)]).unwrap();
    assert!(
        set_point
            .diagnostics()
            .iter()
            .any(|found| found.message().ends_with("give a value to \"u\""))
    );
}

#[test]
fn predators_and_prey_have_a_saddle_and_a_centre() {
    let system = LOTKA_VOLTERRA.record(LOTKA_VOLTERRA.even(600)).fit(&cubic()).best();
    let analysis = Analysis::new(&system, [("", 0.0); 0]).unwrap();
    let [saddle, centre] = analysis.points() else { panic!("{analysis:?}") };
    assert_eq!((saddle.outputs(), saddle.is_stable()), (&[0.0, 0.0][..], false));
    assert_close(saddle.poles()[0].0, 1.1, 1e-5);
    assert_close(centre.outputs()[1], 2.75, 1e-5);
    assert_close(centre.poles()[0].1.abs(), 0.44_f64.sqrt(), 1e-5);
}
