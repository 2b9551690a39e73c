//! The public batch call.

use fastrand::Rng;
use sr_engine::{ErrorKind, Intercept};

use crate::backends::{cpu, gpus};
use crate::data::{Design, linear};
use crate::reference::least_squares;

#[test]
fn every_score_is_within_its_stated_bound() {
    let cases = [
        (Design::correlated(1, 120, 40, 0.3, 5), &[1, 2, 3, 4, 5, 6, 7, 12, 13, 32, 33][..]),
        (Design::raw_units(1, 1e-3), &[2, 5]),
        (Design::dependent(1), &[4]),
    ];
    for engine in [cpu()].into_iter().chain(gpus()) {
        let (mut from_device, mut refitted, mut dependent) = (0, 0, 0);
        for (design, sizes) in &cases {
            let table = design.table();
            let prepared =
                linear().intercept(Intercept::Always).engine(&engine).prepare(&table).unwrap();
            assert_eq!(prepared.candidates(), design.names());
            for &size in *sizes {
                let mut random = Rng::with_seed(size as u64);
                let subsets: Vec<u32> = (0..60)
                    .flat_map(|_| random.choose_multiple(0..design.columns.len() as u32, size))
                    .collect();
                for (subset, score) in
                    subsets.chunks(size).zip(prepared.score(size, &subsets).unwrap())
                {
                    let terms: Vec<String> = subset
                        .iter()
                        .map(|index| format!("x{index}"))
                        .chain(["1".to_owned()])
                        .collect();
                    match (score, least_squares(design, &terms, 0.0)) {
                        (None, None) => dependent += 1,
                        (Some(score), Some(fit)) if score.error_bound() == 0.0 => {
                            assert!((score.rss() - fit.rss).abs() <= 1e-7 * fit.rss);
                            refitted += 1;
                        }
                        (Some(score), Some(fit)) => {
                            assert!(
                                (score.rss() - fit.rss).abs() <= score.error_bound(),
                                "{engine:?} {terms:?}"
                            );
                            assert!(score.error_bound() <= 1e-3 * fit.rss);
                            from_device += 1;
                        }
                        _ => panic!("{engine:?} disagrees on whether {terms:?} is dependent"),
                    }
                }
            }
        }
        assert!(
            from_device > 600 && dependent > 0,
            "{engine:?}: {from_device}, {refitted}, {dependent}"
        );
    }
}

#[test]
fn a_malformed_batch_is_refused() {
    let table = Design::correlated(1, 20, 4, 0.0, 1).table();
    let prepared = linear().prepare(&table).unwrap();
    assert_eq!(prepared.score(2, &[]).unwrap(), []);
    let cases: [(usize, &[u32], &str); 4] = [
        (0, &[], "between 1 and 5"),
        (2, &[0, 1, 2], "whole subsets"),
        (2, &[0, 1, 2, 5], "subset 1 holds index 5"),
        (2, &[3, 3], "twice"),
    ];
    for (size, subsets, expected) in cases {
        let error = prepared.score(size, subsets).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Usage && error.to_string().contains(expected),
            "{error}"
        );
    }
}
