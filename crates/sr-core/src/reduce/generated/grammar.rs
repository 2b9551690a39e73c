//! Combinations of features by operators, from the fewest operations up.
//!
//! Only the operands are kept, and only as terms. The last level is made as it is read.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use sr_model::internal::{Binary, Term, Unary};

use crate::library::Generation;
use crate::rows::RawColumns;

const DEFAULT_FUNCTIONS: [Unary; 4] = [Unary::Exp, Unary::Log, Unary::Sin, Unary::Cos];
/// Each operator, and whether its operands change places. As a candidate, the last is only a
/// multiple of another.
const PAIRINGS: [(Binary, bool); 6] = [
    (Binary::Mul, false),
    (Binary::Div, false),
    (Binary::Div, true),
    (Binary::Add, false),
    (Binary::Sub, false),
    (Binary::Sub, true),
];
/// The operands that are examined, and the rows on which they are compared.
const MOST_OPERANDS: usize = 60_000;
const COMPARED_ROWS: usize = 128;

/// An operation on one operand.
#[derive(Clone, Copy, PartialEq)]
enum Step {
    Square,
    /// 1/x, 1 + x or 1 − x.
    FromOne(Binary),
    Function(Unary),
    Decay,
    /// As a candidate this is only a multiple, so it comes last, and only in operands.
    Double,
}

struct Operand {
    term: Arc<Term>,
    depth: usize,
}

pub(super) struct Grammar {
    steps: Vec<Step>,
    /// 1 and 2, which terms share.
    numbers: [Arc<Term>; 2],
    /// By their number of operations: distinct, finite and not constant.
    operands: Vec<Vec<Operand>>,
    /// The most operations in a term, and the most terms.
    most_operations: usize,
    budget: usize,
    lacks_operands: bool,
}

impl Grammar {
    pub(super) fn new(generation: &Generation, raw: &RawColumns, budget: usize) -> Self {
        let Generation { depth, variables, functions, .. } = generation;
        let functions = if functions.is_empty() { &DEFAULT_FUNCTIONS } else { &functions[..] };
        let mut steps = vec![Step::Square, Step::Function(Unary::Sqrt)];
        steps.extend([Binary::Div, Binary::Add, Binary::Sub].map(Step::FromOne));
        let others = functions.iter().filter(|&&function| function != Unary::Sqrt);
        steps.extend(others.copied().map(Step::Function));
        steps.extend(functions.contains(&Unary::Exp).then_some(Step::Decay));
        steps.push(Step::Double);
        let features: Vec<Term> = variables.iter().cloned().map(Term::Variable).collect();
        let operand = |term, depth| Operand { term: Arc::new(term), depth };
        let mut grammar = Self {
            steps,
            numbers: [1.0, 2.0].map(|number| Arc::new(Term::Number(number))),
            operands: vec![features.iter().map(|feature| operand(feature.clone(), 0)).collect()],
            most_operations: (1 << depth) - 1,
            budget,
            lacks_operands: false,
        };

        let rows: Vec<usize> = (0..raw.rows).step_by(raw.rows.div_ceil(COMPARED_ROWS)).collect();
        let (raw, mut room) = (raw.of_rows(&rows), MOST_OPERANDS);
        let mut seen: HashSet<u64> = fingerprints(&raw, &features).into_iter().flatten().collect();
        for operations in 1..=grammar.most_operations / 2 {
            let all = grammar.level(operations, depth - 1, true);
            let (terms, depths): (Vec<Term>, Vec<usize>) = all.take(room + 1).unzip();
            grammar.lacks_operands |= terms.len() > room;
            room = room.saturating_sub(terms.len());
            let prints =
                Vec::from_iter(terms.chunks(64).flat_map(|terms| fingerprints(&raw, terms)));
            let all = terms.into_iter().zip(depths).zip(prints);
            let new = all.filter(|(_, print)| print.is_some_and(|print| seen.insert(print)));
            grammar.operands.push(new.map(|((term, depth), _)| operand(term, depth)).collect());
        }
        grammar
    }

    /// The features, and then every combination that the budget allows.
    pub(super) fn terms(&self) -> impl Iterator<Item = Term> {
        let features = self.operands[0].iter().map(|feature| Term::clone(&feature.term));
        let levels =
            (1..=self.most_operations).flat_map(|count| self.level(count, usize::MAX, false));
        features.chain(levels.map(|(term, _)| term)).take(self.budget)
    }

    pub(super) fn len(&self) -> usize {
        self.total().min(self.budget as f64) as usize
    }

    /// How many terms there are at least, if [`terms`](Self::terms) leaves some out.
    pub(super) fn total_if_cut(&self) -> Option<f64> {
        Some(self.total()).filter(|&total| total > self.budget as f64 || self.lacks_operands)
    }

    fn total(&self) -> f64 {
        let operands = self.operands.iter().map(Vec::len).sum::<usize>() as f64;
        let pairs = operands * (operands - 1.0) / 2.0;
        self.operands[0].len() as f64
            + operands * (self.steps.len() - 1) as f64
            + pairs * (PAIRINGS.len() - 1) as f64
    }

    /// The terms of so many `operations` and up to `depth`, each with its own depth.
    fn level(
        &self,
        operations: usize,
        depth: usize,
        with_multiples: bool,
    ) -> impl Iterator<Item = (Term, usize)> {
        let left_out = usize::from(!with_multiples);
        let (steps, pairings) =
            (&self.steps[..self.steps.len() - left_out], &PAIRINGS[..PAIRINGS.len() - left_out]);
        let with = move |operations: usize| {
            self.operands.get(operations).into_iter().flatten().filter(move |x| x.depth < depth)
        };
        let singles = with(operations - 1).flat_map(move |x| {
            steps.iter().map(move |&step| (self.stepped(step, &x.term), x.depth + 1))
        });
        // The simpler operand changes fastest, so that neighbours share the costly one.
        let pairs = (0..operations.div_ceil(2)).flat_map(move |fewer| {
            let more = operations - 1 - fewer;
            let count = move |place| if fewer == more { place } else { usize::MAX };
            let partners = move |(place, a)| with(fewer).take(count(place)).map(move |b| (b, a));
            with(more).enumerate().flat_map(partners)
        });
        singles.chain(pairs.flat_map(move |(a, b)| {
            pairings.iter().map(move |&(function, is_swapped)| {
                let (left, right) = if is_swapped { (b, a) } else { (a, b) };
                let term = Term::Binary(function, left.term.clone(), right.term.clone());
                (term, a.depth.max(b.depth) + 1)
            })
        }))
    }

    fn stepped(&self, step: Step, x: &Arc<Term>) -> Term {
        let [one, two] = &self.numbers;
        if let Term::Binary(function, left, rest) = &**x
            && let Term::Number(number) = **left
        {
            let led_by =
                |number| Term::Binary(*function, Arc::new(Term::Number(number)), rest.clone());
            match (step, function) {
                (Step::FromOne(Binary::Add), Binary::Add | Binary::Sub) => {
                    return led_by(number + 1.0);
                }
                (Step::Double, Binary::Mul) => return led_by(2.0 * number),
                _ => {}
            }
        }
        match step {
            Step::Square => Term::Binary(Binary::Pow, x.clone(), two.clone()),
            Step::FromOne(function) => Term::Binary(function, one.clone(), x.clone()),
            Step::Function(function) => Term::Unary(function, x.clone()),
            Step::Double => Term::Binary(Binary::Mul, two.clone(), x.clone()),
            Step::Decay => Term::unary(Unary::Exp, Term::Unary(Unary::Neg, x.clone())),
        }
    }
}

/// For each term that is finite and varies, a hash that its algebraic and numerical equals share.
fn fingerprints(raw: &RawColumns, terms: &[Term]) -> Vec<Option<u64>> {
    // About nine digits are kept.
    const DROPPED_BITS: u32 = 22;
    let (values, hasher) = (raw.evaluate(terms), foldhash::fast::FixedState::default());
    let rounded =
        |value: &f64| (value + 0.0).to_bits().wrapping_add(1 << (DROPPED_BITS - 1)) >> DROPPED_BITS;
    let fingerprint = |term: usize| {
        let values = &values.column(term)[..raw.rows];
        let digits: Vec<u64> = values.iter().map(rounded).collect();
        let varies = digits.iter().any(|&other| other != digits[0]);
        (varies && values.iter().all(|x| x.is_finite())).then(|| hasher.hash_one(digits))
    };
    (0..terms.len()).map(fingerprint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::Mixing;
    use crate::settings::Screening;
    use sr_model::internal::Variable;

    #[test]
    fn operands_are_distinct_and_valid_and_terms_are_counted_as_they_are_made() {
        let variables = ["x", "y"].map(|name| Variable::Column(name.into())).to_vec();
        let values = vec![vec![0.5, 1.5, 2.5, 0.7], vec![-1.3, 0.4, 2.2, 1.9]];
        let raw =
            RawColumns { variables: variables.clone(), values, rows: 4, mixing: Mixing::Plain };
        let grammar = |depth, budget| {
            let generation = Generation::new(depth, Screening::Sis, &variables, Vec::new());
            Grammar::new(&generation.unwrap(), &raw, budget)
        };
        for depth in [1, 2] {
            let whole = grammar(depth, usize::MAX);
            assert_eq!((whole.terms().count(), whole.total_if_cut()), (whole.len(), None));
        }
        let deep = grammar(3, 1000);
        assert!(deep.terms().count() == 1000 && deep.total_if_cut().is_some());
        let operands: Vec<String> =
            deep.operands.iter().flatten().map(|operand| operand.term.to_string()).collect();
        for (name, is_kept) in [
            ("x*y", true),
            ("y*x", false),
            ("y-x", true),
            ("log(y)", false),
            ("log(exp(x))", false),
            ("sqrt(x)^2", false),
            ("x*(1/y)", false),
            ("x*(1/x)", false),
            ("x^2+y^2", true),
            ("2*x", true),
            ("1+x-(1-x)", false),
        ] {
            assert_eq!(operands.iter().any(|operand| operand == name), is_kept, "{name}");
        }
    }
}
