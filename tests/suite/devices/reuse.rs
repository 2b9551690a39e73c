//! One engine, and one prepared table, for many fits.

use sr_engine::{
    Criterion, Engine, ErrorKind, Intercept, Library, Prepared, RowMoments, RowStream, Strategy,
};

use crate::backends::{adapter, cpu};
use crate::data::{Design, linear};

fn engines() -> impl Iterator<Item = Engine> {
    [cpu(), Engine::new()]
        .into_iter()
        .chain(adapter().map(|gpu| Engine::new().device(gpu.device())))
}

#[test]
fn threads_fit_on_one_engine_at_once() {
    fn is_shared<T: Send + Sync>() {}
    let () = is_shared::<(Engine, Prepared<'_>, RowMoments, RowStream<'_>)>();
    let tables: Vec<_> =
        (0..6).map(|seed| Design::correlated(seed, 5000, 70, 0.5, 3).table()).collect();
    let regression = linear().strategy(Strategy::Exhaustive).max_terms(4).top(3);
    let expected: Vec<_> =
        tables.iter().map(|table| regression.clone().engine(&cpu()).fit(table).unwrap()).collect();
    for engine in engines() {
        let regression = regression.clone().engine(&engine);
        std::thread::scope(|scope| {
            for (table, expected) in tables.iter().zip(&expected) {
                scope.spawn(|| {
                    assert_eq!(regression.fit(table).unwrap().models(), expected.models())
                });
            }
        });
    }
}

#[test]
fn a_prepared_table_serves_any_strategy_without_being_read_again() {
    let table = Design::correlated(1, 300, 25, 0.5, 3).table();
    for engine in engines() {
        let base = linear().engine(&engine);
        let prepared = base.prepare(&table).unwrap();
        for (size, &strategy) in (3..6).cycle().zip(Strategy::ALL) {
            let regression =
                base.clone().strategy(strategy).max_terms(size).criterion(Criterion::Aic).top(2);
            let report = regression.fit_prepared(&prepared).unwrap();
            assert_eq!(report.models(), regression.fit(&table).unwrap().models(), "{strategy}");
            assert!(
                report.stages().iter().all(|stage| !["moments", "gram"].contains(&stage.name()))
            );
        }
        let others = [
            base.clone().ridge(1.0),
            base.clone().intercept(Intercept::Never),
            base.clone().library(Library::new()),
            base.ignore(["x0"]),
        ];
        for other in others {
            assert_eq!(other.fit_prepared(&prepared).unwrap_err().kind(), ErrorKind::Usage);
        }
    }
}
