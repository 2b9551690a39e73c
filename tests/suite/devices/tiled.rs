//! `full` and `backward` by the normal equations in tiles, against QR.

use sr_core::internal::Settings;
use sr_engine::internal::{Rehearsal, rehearsed};
use sr_engine::{Device, Engine, Intercept, Precision, Report, Strategy, Table};

use super::{fit_tiled, ran_on, small_gpu};
use crate::backends::{adapter, cpu};
use crate::data::{Design, linear};
use crate::streams::assert_alike;

fn by_qr(table: &Table<'_>, settings: &Settings) -> Report {
    let regression =
        linear().strategy(settings.strategy).intercept(settings.intercept).ridge(settings.ridge);
    regression.engine(&cpu()).fit(table).unwrap()
}

#[test]
fn every_strategy_and_role_of_the_constant_gives_the_models_of_qr() {
    let mut design = Design::correlated(1, 700, 300, 0.6, 5);
    // A multiple, a constant and an extreme scale, which the tiles must never see as they are.
    design.columns.push(design.columns[7].iter().map(|x| -3.0 * x).collect());
    design.columns.push(vec![2.0; 700]);
    design.columns[0].iter_mut().for_each(|x| *x *= 1e150);
    let table = design.table();
    for strategy in [Strategy::Full, Strategy::Backward] {
        for (intercept, ridge) in
            [(Intercept::Auto, 0.0), (Intercept::Always, 3.0), (Intercept::Never, 0.0)]
        {
            let settings = Settings { strategy, intercept, ridge, ..Settings::default() };
            let (expected, report) =
                (by_qr(&table, &settings), fit_tiled(&cpu(), &table, settings).unwrap());
            assert_eq!(ran_on(&report, "solve"), ["cpu"]);
            assert_alike(&report, &expected, 1e-9);
            assert_eq!(report.warnings(), expected.warnings());
        }
    }
}

#[test]
fn a_library_too_dependent_for_the_normal_equations_goes_to_qr() {
    for disturbance in [0.0, 1e-7, 2e-5] {
        let mut design = Design::correlated(2, 200, 40, 0.3, 5);
        let sum = |row: usize| {
            design.columns[1][row] + design.columns[2][row] + disturbance * (row as f64).sin()
        };
        design.columns.push((0..200).map(sum).collect());
        let (table, settings) =
            (design.table(), Settings { strategy: Strategy::Full, ..Settings::default() });
        assert_eq!(
            by_qr(&table, &settings).models(),
            fit_tiled(&cpu(), &table, settings).unwrap().models()
        );
    }
}

#[test]
fn any_grid_of_devices_solves_a_matrix_that_no_buffer_holds() {
    if adapter().is_none() {
        return;
    }
    // The second has a last tile with the target alone.
    for (count, grid_height, precision, columns) in
        [(1, 1, Precision::Auto, 600), (2, 2, Precision::Df64, 511), (4, 2, Precision::Auto, 800)]
    {
        let table = Design::correlated(3, columns + 200, columns, 0.6, 50).table();
        let settings = Settings { strategy: Strategy::Full, ..Settings::default() };
        let gpus = vec![small_gpu(); count];
        let engine =
            Engine::new().device(Device::Several(vec![Device::Gpu; count])).precision(precision);
        let engine =
            rehearsed(engine, Rehearsal { gpus, grid_height: Some(grid_height), cpu: None });
        let (expected, report) =
            (by_qr(&table, &settings), fit_tiled(&engine, &table, settings).unwrap());
        assert_alike(&report, &expected, 1e-9);
        assert_eq!(
            ran_on(&report, "solve").iter().filter(|device| device.starts_with("gpu:")).count(),
            count
        );
    }
}
