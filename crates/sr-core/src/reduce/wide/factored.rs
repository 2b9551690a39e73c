//! Splitting a library's terms into atoms and halves.

use sr_model::internal::{Binary, Term, Variable, vectorized};

use crate::HashMap;
use crate::backend::{FactoredLibrary, Tap};
use crate::linalg::Matrix;
use crate::rows::{HeldRows, RowBlocks, blocks};

type Halves = Vec<Vec<u32>>;

/// Powers of two within this exponent can be multiplied without leaving the range of a double.
pub(super) const SAFE_EXPONENT: i32 = 900;

/// A factored library, and how its atoms were scaled.
pub(super) struct ScaledLibrary<'a> {
    pub(super) library: FactoredLibrary<'a>,
    /// Each atom's values were divided by two to this power.
    pub(super) exponents: Vec<i32>,
}

impl<'a> ScaledLibrary<'a> {
    /// With `skips_formulas`, a term that is no product stands here as the constant.
    pub(super) fn new(rows: &'a dyn HeldRows, library: &[Term], skips_formulas: bool) -> Self {
        let mut atoms = Atoms::default();
        let (mut all, mut ends) = (Vec::new(), vec![0]);
        for term in library {
            if !(skips_formulas && is_formula(term)) {
                atoms.append(term, &mut all);
            }
            ends.push(all.len());
        }
        let factors: Vec<&[u32]> = ends.windows(2).map(|ends| &all[ends[0]..ends[1]]).collect();
        let (lefts, rights, terms) = halves(&factors, library);
        let mut atoms = atoms.terms;
        let taps = taps(&atoms);

        let magnitudes = magnitudes(rows, &atoms, &taps);
        let mut exponents = vec![0; atoms.len()];
        for ((atom, exponent), magnitude) in atoms.iter_mut().zip(&mut exponents).zip(magnitudes) {
            let bits = magnitude.log2().floor() + 1.0;
            if bits.abs() <= f64::from(SAFE_EXPONENT) {
                *exponent = bits as i32;
            } else {
                // Its terms then seem to be zero, and all such are read.
                *atom = Term::Number(0.0);
            }
        }
        let scales = exponents.iter().map(|&exponent| 2f64.powi(-exponent)).collect();
        let atoms = Box::new(rows.samples(&atoms, scales));
        let spans = rows.spans().iter();
        let times = spans.flat_map(|span| span.table_row..span.table_row + span.len).collect();
        Self { library: FactoredLibrary { atoms, taps, times, lefts, rights, terms }, exponents }
    }
}

/// Variables, the reciprocals that ratios need, and each term that is no product of these.
#[derive(Default)]
struct Atoms<'a> {
    terms: Vec<Term>,
    /// By variable, and by whether it is inverted.
    known: HashMap<(&'a Variable, bool), u32>,
    /// The same by address, which terms share, and which is quicker to hash than a name.
    met: HashMap<(*const Variable, bool), u32>,
    /// Scratch memory.
    factors: Vec<&'a Variable>,
}

impl<'a> Atoms<'a> {
    /// Appends the atoms of `term` to `out`.
    fn append(&mut self, term: &'a Term, out: &mut Vec<u32>) {
        let mut factors = std::mem::take(&mut self.factors);
        factors.clear();
        if term.append_factors(&mut factors) {
            out.extend(factors.iter().map(|factor| self.variable(factor, false)));
        } else if let Some((above, below)) = ratio(term) {
            out.extend([self.variable(above, false), self.variable(below, true)]);
        } else if *term != Term::ONE {
            out.push(self.terms.len() as u32);
            self.terms.push(term.clone());
        }
        self.factors = factors;
    }

    fn variable(&mut self, variable: &'a Variable, inverted: bool) -> u32 {
        if let Some(&atom) = self.met.get(&(variable, inverted)) {
            return atom;
        }
        let atom = *self.known.entry((variable, inverted)).or_insert_with(|| {
            let term = Term::Variable(variable.clone());
            let term = if inverted { Term::binary(Binary::Div, Term::ONE, term) } else { term };
            self.terms.push(term);
            self.terms.len() as u32 - 1
        });
        self.met.insert((variable, inverted), atom);
        atom
    }
}

/// Whether the term is no product of variables and their reciprocals.
pub(super) fn is_formula(term: &Term) -> bool {
    *term != Term::ONE && ratio(term).is_none() && term.degree().is_none()
}

fn ratio(term: &Term) -> Option<(&Variable, &Variable)> {
    let Term::Binary(Binary::Div, above, below) = term else { return None };
    match (&**above, &**below) {
        (Term::Variable(above), Term::Variable(below)) => Some((above, below)),
        _ => None,
    }
}

/// The lefts, the rights and each term's pair. A monomial's factors rise, so with the lefts sorted
/// by their last atom and the rights by their first, the pairs form a staircase.
fn halves(factors: &[&[u32]], terms: &[Term]) -> (Halves, Halves, Vec<[u32; 2]>) {
    // The degree of the bulk of the library: a few written terms of high degree must not set it.
    let mut degrees: Vec<usize> = factors.iter().map(|atoms| atoms.len()).collect();
    let degree = *degrees.select_nth_unstable(factors.len() * 19 / 20).1;
    let split = |(factors, term): (&&[u32], &Term)| match ratio(term) {
        Some(_) => 1,
        None => factors.len().saturating_sub((degree / 2).max(1)),
    };
    let splits: Vec<usize> = factors.iter().zip(terms).map(split).collect();
    let pairs = || factors.iter().zip(&splits).map(|(factors, &split)| factors.split_at(split));
    let (lefts, left_numbers) =
        numbered(pairs().map(|pair| pair.0), |half| half.last().map_or(0, |&atom| atom + 1));
    let (rights, right_numbers) = numbered(pairs().map(|pair| pair.1), |half| half.len() as u32);
    (lefts, rights, left_numbers.into_iter().zip(right_numbers).map(<[u32; 2]>::from).collect())
}

/// The distinct `halves`, by `key` and then by their atoms, and the place of each among those.
fn numbered<'a>(
    halves: impl Iterator<Item = &'a [u32]>,
    key: impl Fn(&[u32]) -> u32,
) -> (Halves, Vec<u32>) {
    let mut arrivals: HashMap<&[u32], usize> = HashMap::default();
    let (mut distinct, mut last) = (Vec::<(&[u32], usize)>::new(), 0);
    let arrival = |half: &'a [u32]| {
        // In library order a half is nearly always the last one again, or the one that followed it.
        let is_it = |&at: &usize| distinct.get(at).is_some_and(|(known, _)| known.iter().eq(half));
        last = [last, last + 1].into_iter().find(is_it).unwrap_or_else(|| {
            *arrivals.entry(half).or_insert_with(|| {
                distinct.push((half, distinct.len()));
                distinct.len() - 1
            })
        });
        last
    };
    let of_each: Vec<usize> = halves.map(arrival).collect();
    distinct.sort_unstable_by_key(|&(half, _)| (key(half), half));
    let mut places = vec![0; distinct.len()];
    for (place, &(_, arrival)) in (0..).zip(&distinct) {
        places[arrival] = place;
    }
    let distinct = distinct.into_iter().map(|(half, _)| half.to_vec()).collect();
    (distinct, of_each.into_iter().map(|arrival| places[arrival]).collect())
}

/// The lags of one column share a series, and every other atom has its own.
fn taps(atoms: &[Term]) -> Vec<Tap> {
    let (mut lagged, mut count) = (HashMap::default(), 0);
    let mut next = || {
        count += 1;
        count - 1
    };
    let tap = |atom| match atom {
        &Term::Variable(Variable::Lag { ref column, lag }) => {
            Tap { series: *lagged.entry(column).or_insert_with(&mut next), lag }
        }
        _ => Tap { series: next(), lag: 0 },
    };
    atoms.iter().map(tap).collect()
}

/// For each atom, the largest magnitude in its series; infinite or NaN if any value is.
fn magnitudes(source: &dyn HeldRows, atoms: &[Term], taps: &[Tap]) -> Vec<f64> {
    let rows = source.samples(atoms, vec![1.0; atoms.len()]);
    // Magnitudes are ordered as their bits are, and NaN's lie above infinity's.
    let (mut largest, mut block) = (vec![0; atoms.len()], Matrix::default());
    for part in blocks(0..rows.rows()) {
        rows.load(part.start, part.len(), &mut block);
        vectorized(
            #[inline(always)]
            || {
                for (atom, tap) in taps.iter().enumerate() {
                    let bits = block.column(atom).iter().map(|value| value.abs().to_bits() as i64);
                    largest[tap.series] = bits.fold(largest[tap.series], i64::max);
                }
            },
        );
    }
    taps.iter().map(|tap| f64::from_bits(largest[tap.series] as u64)).collect()
}
