//! Each rule against QR on every admissible subset.

use fastrand::Rng;
use proptest::prelude::{any, proptest};
use sr_engine::{Engine, Library, Model, Regression, Rules, Strategy};

use crate::backends::{cpu, fit_on, gpus};
use crate::data::{Design, factors};
use crate::reference::{Reference, assert_close, least_squares, seeded, subsets};

const TOP: usize = 2;
const MAX_TERMS: usize = 6;
const KINDS: usize = 9;

#[derive(Clone, Debug)]
enum Rule {
    Force(String),
    Forbid(String),
    Sign(String, f64),
    Bound(String, f64, f64),
    Fix(String, f64),
    Together(Vec<String>),
    AtMost(usize, Vec<String>),
    Hierarchy,
    MaxComplexity(usize),
}

impl Rule {
    /// Rules of this kind, drawn so that the unconstrained fit `free` is likely to break them.
    fn drawn(kind: usize, names: &[String], free: &Model, random: &mut Rng) -> Vec<Self> {
        let place = random.usize(..free.size());
        let (chosen, value) = (free.terms()[place].clone(), free.coefficients()[place]);
        let others: Vec<String> =
            random.choose_multiple(names.iter().filter(|name| **name != chosen).cloned(), 4);
        let group = |count: usize| [std::slice::from_ref(&chosen), &others[..count]].concat();
        match kind {
            0 => vec![Self::Force(others[0].clone()), Self::Force(others[1].clone())],
            1 => vec![Self::Forbid(chosen)],
            2 => {
                let signs = others
                    .iter()
                    .map(|term| Self::Sign(term.clone(), if random.bool() { 1.0 } else { -1.0 }));
                signs.chain([Self::Sign(chosen, -value.signum())]).collect()
            }
            3 => {
                let halved = free.terms().into_iter().zip(free.coefficients());
                let halved = halved
                    .map(|(term, value)| Self::Bound(term, -value.abs() / 2.0, value.abs() / 2.0));
                halved.take(3).chain([Self::Bound(others[0].clone(), 0.0, f64::INFINITY)]).collect()
            }
            4 => vec![Self::Fix(chosen, value * random.f64())],
            5 => vec![Self::Together(group(2)), Self::Together(others[2..].to_vec())],
            6 => vec![Self::AtMost(1, free.terms()), Self::AtMost(2, group(4))],
            7 => vec![Self::Hierarchy],
            _ => vec![Self::MaxComplexity(random.usize(2..8))],
        }
    }

    fn added_to(&self, rules: Rules) -> Rules {
        match self.clone() {
            Self::Force(term) => rules.force(term),
            Self::Forbid(term) => rules.forbid(term),
            Self::Sign(term, 1.0) => rules.positive(term),
            Self::Sign(term, _) => rules.negative(term),
            Self::Bound(term, low, high) => rules.bound(term, low..=high),
            Self::Fix(term, value) => rules.fix(term, value),
            Self::Together(terms) => rules.together(terms),
            Self::AtMost(count, terms) => rules.at_most(count, terms),
            Self::Hierarchy => rules.hierarchy(),
            Self::MaxComplexity(most) => rules.max_complexity(most as u32),
        }
    }

    fn allows(&self, terms: &[String]) -> bool {
        let count = |group: &[String]| group.iter().filter(|term| terms.contains(term)).count();
        let has_divisors = |term: &String| {
            let columns = factors(term);
            let less = |at: usize| [&columns[..at], &columns[at + 1..]].concat();
            columns.len() < 2
                || (0..columns.len()).all(|at| terms.iter().any(|other| factors(other) == less(at)))
        };
        match self {
            Self::Force(term) | Self::Fix(term, _) => terms.contains(term),
            Self::Forbid(term) => !terms.contains(term),
            Self::Together(group) => [0, group.len()].contains(&count(group)),
            Self::AtMost(most, group) => count(group) <= *most,
            Self::Hierarchy => terms.iter().all(has_divisors),
            Self::MaxComplexity(most) => {
                terms.iter().map(|term| factors(term).len()).sum::<usize>() <= *most
            }
            Self::Sign(..) | Self::Bound(..) => true,
        }
    }
}

/// Bounded least squares by enumeration: the best feasible fit over all active sets.
fn admitted(design: &Design, terms: &[String], rules: &[Rule], ridge: f64) -> Option<Reference> {
    if !rules.iter().all(|rule| rule.allows(terms)) {
        return None;
    }
    let bounds = |term: &String| {
        rules.iter().fold([f64::NEG_INFINITY, f64::INFINITY], |[low, high], rule| match rule {
            Rule::Bound(name, a, b) if name == term => [low.max(*a), high.min(*b)],
            Rule::Fix(name, value) if name == term => [*value; 2],
            _ => [low, high],
        })
    };
    let mut states: Vec<Vec<Option<f64>>> = vec![Vec::new()];
    for term in terms {
        let ends = bounds(term).into_iter().filter(|end| end.is_finite()).map(Some).chain([None]);
        states = ends
            .flat_map(|end| states.iter().map(move |rest| [&rest[..], &[end]].concat()))
            .collect();
    }
    let fit = |held: Vec<Option<f64>>| {
        let (mut rest, mut free, mut penalty) = (design.clone(), Vec::new(), 0.0);
        for (term, held) in terms.iter().zip(&held) {
            free.extend(held.is_none().then(|| term.clone()));
            let value = held.unwrap_or(0.0);
            rest.y.iter_mut().zip(design.term(term)).for_each(|(y, x)| *y -= value * x);
            penalty += f64::from(term != "1") * ridge * value * value;
        }
        let rss = rest.y.iter().map(|y| y * y).sum();
        let none = Reference { coefficients: Vec::new(), rss, objective: rss };
        let solution = if free.is_empty() { none } else { least_squares(&rest, &free, ridge)? };
        let mut fitted = solution.coefficients.iter().copied();
        let coefficients: Vec<f64> =
            held.iter().filter_map(|bound| bound.or_else(|| fitted.next())).collect();
        let is_inside =
            |(term, value): (&String, &f64)| (bounds(term)[0]..=bounds(term)[1]).contains(value);
        terms.iter().zip(&coefficients).all(is_inside).then_some(Reference {
            coefficients,
            objective: solution.objective + penalty,
            ..solution
        })
    };
    let best =
        states.into_iter().filter_map(fit).min_by(|a, b| a.objective.total_cmp(&b.objective))?;
    let has_sign = |rule: &Rule| match rule {
        Rule::Sign(term, sign) => terms
            .iter()
            .zip(&best.coefficients)
            .all(|(name, value)| name != term || value * sign > 0.0),
        _ => true,
    };
    rules.iter().all(has_sign).then_some(best)
}

struct Case {
    design: Design,
    names: Vec<String>,
    rules: Vec<Rule>,
    ridge: f64,
    regression: Regression,
}

impl Case {
    /// 15 monomials of four columns.
    fn new(seed: u64, kinds: &[usize], ridge: f64) -> Self {
        let (mut design, mut random) =
            (Design::correlated(seed, 40, 4, 0.6, 2), Rng::with_seed(seed));
        let product = design.term("x1*x2");
        design.y.iter_mut().zip(product).for_each(|(y, x)| *y += 3.0 * x + 0.5);
        Self::of(design, kinds, ridge, &mut random)
    }

    /// The same, where some of the monomials are multiples of others.
    fn with_duplicates(seed: u64, kinds: &[usize]) -> Self {
        let mut design = Self::new(seed, &[], 0.0).design;
        let original = design.term(["x1*x2", "x1", "x2"][seed as usize % 3]);
        design.columns[seed as usize % 2 * 3] = original.iter().map(|x| 4.0 * x).collect();
        Self::of(design, kinds, 0.0, &mut Rng::with_seed(seed))
    }

    fn of(design: Design, kinds: &[usize], ridge: f64, random: &mut Rng) -> Self {
        let plain =
            Regression::new("y").library(Library::new().degree(2)).ridge(ridge).engine(&cpu());
        let independent = Design::correlated(0, 40, 4, 0.0, 1).table();
        let names =
            plain.clone().strategy(Strategy::Full).fit(&independent).unwrap().best().terms();
        let free = plain.clone().min_terms(4).max_terms(4).fit(&design.table()).unwrap();
        let drawn = kinds.iter().flat_map(|&kind| Rule::drawn(kind, &names, free.best(), random));
        let rules: Vec<Rule> = drawn.collect();
        let regression =
            plain.rules(rules.iter().fold(Rules::new(), |all, rule| rule.added_to(all)));
        Self { design, names, rules, ridge, regression: regression.max_terms(MAX_TERMS) }
    }

    /// The objective of `model`, once it is found to keep the rules and to have the right numbers.
    fn objective(&self, model: &Model) -> f64 {
        let reference = admitted(&self.design, &model.terms(), &self.rules, self.ridge);
        let reference = reference.unwrap_or_else(|| panic!("{model} breaks {:?}", self.rules));
        assert_close(model.rss(), reference.rss, 1e-9);
        for (&got, expected) in model.coefficients().iter().zip(reference.coefficients) {
            assert_close(got, expected, 1e-8);
        }
        reference.objective
    }

    fn objectives(&self, size: usize) -> Vec<f64> {
        let fit = |terms: Vec<String>| admitted(&self.design, &terms, &self.rules, self.ridge);
        let mut all: Vec<f64> = subsets(&self.names, size)
            .into_iter()
            .filter_map(fit)
            .map(|fit| fit.objective)
            .collect();
        all.sort_by(f64::total_cmp);
        all
    }

    fn check(&self, gpus: &[Engine]) {
        let (regression, table) =
            (self.regression.clone().strategy(Strategy::Exhaustive).top(TOP), self.design.table());
        if let Err(error) = regression.fit(&table) {
            assert!((1..=MAX_TERMS).all(|size| self.objectives(size).is_empty()), "{error}");
            return;
        }
        let report = fit_on(gpus, &regression, &table);
        assert!(report.is_conclusive());
        for size in 1..=MAX_TERMS {
            let objectives = self.objectives(size);
            let models: Vec<_> =
                report.models().iter().filter(|model| model.size() == size).collect();
            assert_eq!(
                models.len(),
                TOP.min(objectives.len()),
                "size {size} under {:?}",
                self.rules
            );
            for (rank, model) in models.into_iter().enumerate() {
                assert_close(self.objective(model), objectives[rank], 1e-9);
                assert_eq!(model.is_optimal(), rank == 0);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(1))]

    #[test]
    fn each_rule_gives_the_best_admissible_models(seed in any::<u64>()) {
        (0..KINDS).for_each(|kind| Case::new(seed, &[kind], 0.0).check(&gpus()));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn rules_combine(seed in any::<u64>(), kinds in [0..KINDS, 0..KINDS, 0..KINDS], has_ridge in any::<bool>()) {
        let case = Case::new(seed, &kinds, if has_ridge { 4.0 } else { 0.0 });
        match case.regression.fit(&case.design.table()) {
            // Some subsets may still keep rules that are at odds about one term.
            Err(error) if error.to_string().contains("contradicts") => {}
            _ => case.check(&[]),
        }
    }

    #[test]
    fn no_rule_loses_a_model_to_a_duplicate(seed in any::<u64>(), kind in 0..KINDS) {
        for kinds in [&[kind][..], &[kind, 7]] {
            let case = Case::with_duplicates(seed, kinds);
            let fit = case.regression.clone().strategy(Strategy::Exhaustive).max_terms(4).fit(&case.design.table());
            for model in fit.iter().flat_map(|report| report.models()) {
                assert_close(case.objective(model), case.objectives(model.size())[0], 1e-9);
            }
        }
    }

    #[test]
    fn every_strategy_keeps_the_rules_and_claims_no_false_proof(seed in any::<u64>(), kind in 0..KINDS) {
        let case = Case::new(seed, &[kind], 0.0);
        for strategy in [Strategy::Auto, Strategy::Forward, Strategy::Frols, Strategy::Backward, Strategy::Lasso, Strategy::Aols] {
            let fit = case.regression.clone().strategy(strategy).fit(&case.design.table());
            if strategy == Strategy::Aols && kind == 5 {
                assert_eq!(fit.unwrap_err().setting(), Some("together"));
                continue;
            }
            for model in fit.unwrap().models() {
                let objective = case.objective(model);
                if model.is_optimal() && strategy != Strategy::Auto {
                    assert_close(objective, case.objectives(model.size())[0], 1e-9);
                }
            }
        }
    }
}

#[test]
fn bounds_on_every_coefficient_are_met_by_least_squares() {
    for seed in 0..30 {
        let mut case = Case::new(seed, &[], 0.0);
        case.names.truncate(5);
        case.rules = case.names.iter().map(|term| Rule::Bound(term.clone(), -0.1, 0.4)).collect();
        let rules = case.rules.iter().fold(Rules::new(), |all, rule| rule.added_to(all));
        let full =
            case.regression.clone().library(Library::new().degree(1)).strategy(Strategy::Full);
        let report = full.rules(rules).fit(&case.design.table()).unwrap();
        case.objective(report.best());
        assert!(report.warnings().iter().any(|warning| warning.contains("ends on its bound")));
    }
}

#[test]
fn rules_prune_the_tree() {
    let mut design = Design::correlated(1, 200, 10, 0.3, 0);
    let product = design.term("x1*x2");
    design.y.iter_mut().zip(product).for_each(|(y, x)| *y += 100.0 * x);
    let regression =
        Regression::new("y").strategy(Strategy::Exhaustive).max_terms(8).engine(&cpu());
    for rules in [Rules::new().hierarchy(), Rules::new().max_complexity(7)] {
        let report = regression.clone().rules(rules).fit(&design.table()).unwrap();
        assert!(report.is_conclusive() && report.best().terms().contains(&"x1*x2".to_owned()));
        // Of 6.6e9 subsets, 8e8 hold the product, and no bound can discard those.
        assert!(report.subsets_scored() < 2e7, "{}", report.subsets_scored());
    }
}
