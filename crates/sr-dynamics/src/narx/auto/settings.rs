//! The lags and the families of terms that are tried.

use sr_core::Strategy;
use sr_core::internal::{Candidates, Part, binomial};
use sr_model::internal::{Binary, Term, Unary, Variable};

/// The lags of an output, and of an input after its first, in each setting.
const ORDERS: [usize; 6] = [1, 2, 3, 5, 10, 20];
/// An order needs so many rows for each lag of each signal.
const ROWS_A_LAG: usize = 15;
/// Beyond this order, only a few lags have nonlinear terms.
const MOST_NONLINEAR: usize = 10;
/// The most products in one setting.
const MOST_PRODUCTS: f64 = 480.0;
/// Backward steps see which lags work together, but cost more.
const MOST_BACKWARD: usize = 130;

/// The signals of one equation.
pub(super) struct Signals<'a> {
    pub(super) output: &'a str,
    /// The other outputs.
    pub(super) others: Vec<&'a str>,
    /// Each input, with the first lags that are tried for it.
    pub(super) inputs: Vec<(&'a str, [usize; 2])>,
    pub(super) rows: usize,
    /// The highest order that the recordings are long enough for.
    pub(super) longest: usize,
}

fn lag(column: &str, lag: usize) -> Variable {
    Variable::Lag { column: column.into(), lag }
}

/// The lags of an input from its `first`. A dead time may be found a lag or two early.
pub(super) fn window(first: usize, order: usize) -> std::ops::RangeInclusive<usize> {
    first..=if first > 1 { first + order.max(2) } else { order }
}

/// All monomials of `variables` of degree 2, and then each higher one up to `degree`.
fn products(variables: &[Variable], degree: usize) -> Vec<Term> {
    let (mut all, mut latest) =
        (Vec::new(), Vec::from_iter((0..variables.len()).map(|at| vec![at])));
    for _ in 2..=degree {
        let longer = |factors: &Vec<usize>| {
            Vec::from_iter(
                (factors[factors.len() - 1]..variables.len())
                    .map(|at| [&factors[..], &[at]].concat()),
            )
        };
        latest = latest.iter().flat_map(longer).collect();
        all.extend(latest.iter().map(|factors| {
            Term::monomial(&Vec::from_iter(factors.iter().map(|&at| &variables[at])))
        }));
    }
    all
}

fn powers(variables: &[Variable]) -> Vec<Term> {
    variables.iter().flat_map(|x| products(std::slice::from_ref(x), 3)).collect()
}

fn calls(function: Unary, variables: &[Variable]) -> Vec<Term> {
    variables.iter().map(|x| Term::unary(function, Term::Variable(x.clone()))).collect()
}

impl Signals<'_> {
    pub(super) fn orders(&self) -> impl Iterator<Item = usize> {
        let signals = 1 + self.others.len() + self.inputs.len();
        ORDERS.into_iter().filter(move |&order| {
            order == 1 || (order <= self.longest && order * signals * ROWS_A_LAG <= self.rows)
        })
    }

    /// Dry friction and drag.
    fn friction(&self) -> Vec<Term> {
        let [last, before] = [1, 2].map(|back| Term::Variable(lag(self.output, back)));
        let change = Term::binary(Binary::Sub, last, before);
        let speed = Term::unary(Unary::Abs, change.clone());
        vec![Term::unary(Unary::Sign, change.clone()), change.times(&speed)]
    }

    /// The families of one `order`, each with its linear terms. `start` is 0 or 1, for the inputs' first lags.
    fn families(&self, order: usize, start: usize, others: &[&str]) -> Vec<Vec<Term>> {
        let of_outputs = |order: usize| {
            Vec::from_iter(
                [self.output]
                    .iter()
                    .chain(others)
                    .flat_map(|name| (1..=order).map(|back| lag(name, back))),
            )
        };
        let of_inputs = |order: usize| {
            Vec::from_iter(self.inputs.iter().flat_map(|&(name, starts)| {
                window(starts[start], order).map(move |back| lag(name, back))
            }))
        };
        let linear = Vec::from_iter(
            [of_outputs(order), of_inputs(order)].concat().into_iter().map(Term::Variable),
        );
        let [outputs, inputs] =
            [of_outputs(order.min(MOST_NONLINEAR)), of_inputs(order.min(MOST_NONLINEAR))];
        let hammerstein =
            [powers(&inputs), calls(Unary::Abs, &inputs), calls(Unary::Sign, &inputs)].concat();
        let mut restoring = powers(&outputs);
        restoring.extend((order > 1).then(|| self.friction()).into_iter().flatten());
        let mut families = vec![
            Vec::new(),
            powers(&inputs),
            restoring.clone(),
            [hammerstein.clone(), restoring].concat(),
        ];
        families.extend((order == 2 || order == 3).then(|| self.friction()));
        for degree in [2, 3] {
            let variables = |order: usize| [of_outputs(order), of_inputs(order)].concat();
            let is_small =
                |&order: &usize| binomial(variables(order).len() + degree, degree) <= MOST_PRODUCTS;
            let short = ORDERS
                .into_iter()
                .filter(|&short| short <= order.min(MOST_NONLINEAR))
                .rfind(is_small);
            families.extend(short.map(|short| {
                [products(&variables(short), degree), powers(&outputs), powers(&inputs)]
                    .concat()
                    .into_iter()
                    .filter(|term| term.degree() <= Some(degree))
                    .collect()
            }));
            families.extend(
                short.filter(|_| degree == 2).map(|short| {
                    [products(&variables(short), degree), hammerstein.clone()].concat()
                }),
            );
        }

        families.into_iter().map(|family| [linear.clone(), family].concat()).collect()
    }

    /// Adds their terms to `candidates`. The `given` ones join every setting.
    pub(super) fn parts(
        &self,
        candidates: &mut Candidates,
        given: &[usize],
        strategy: Strategy,
    ) -> Vec<Part> {
        let mut sets: Vec<Vec<usize>> = Vec::new();
        for order in self.orders() {
            for (start, others) in [(0, &[][..]), (1, &[]), (0, &self.others), (1, &self.others)] {
                for family in self.families(order, start, others) {
                    let mut positions: Vec<usize> = family
                        .into_iter()
                        .map(|term| candidates.add(term))
                        .chain(given.iter().copied())
                        .collect();
                    positions.sort_unstable();
                    positions.dedup();
                    sets.extend(Some(positions).filter(|positions| !sets.contains(positions)));
                }
            }
        }
        let strategies = |count: usize| match strategy {
            Strategy::Auto if count <= MOST_BACKWARD.min(self.rows / 3) => {
                vec![Strategy::Forward, Strategy::Backward]
            }
            Strategy::Auto => vec![Strategy::Forward],
            given => vec![given],
        };
        sets.iter()
            .flat_map(|set| {
                strategies(set.len())
                    .into_iter()
                    .map(|strategy| Part { positions: set.clone(), strategy })
            })
            .collect()
    }
}
