//! The laws that a search reports.

use crate::data::Data;
use crate::fit::{Fitter, Loss, Sample};
use crate::form::{Factor, Role, Sum};
use crate::law::Law;
use crate::search::{Entry, Hall, description_length, polished};

/// A law whose score is no more nats above the best fits about as well: the odds are 1 to 10.
pub const RIVAL_NATS: f64 = 2.3;
const MOST_RIVALS: usize = 2;
/// A longer front is thinned to its corners.
const MOST_LAWS: usize = 14;
/// More rows do not average misfit out, as they do noise. A residual that is all misfit is worth at
/// most so many, so that an approximation stays short.
const ROWS_OF_MISFIT: f64 = 120.0;
/// A constant's complexity pays for the digits that matter where this share of the squares is left.
const USUAL_RESIDUAL: f64 = 1e-4;

/// The best law of each complexity, and those of other forms that fit about as well as the best.
pub struct Front {
    /// By rising complexity, and then by rising error.
    pub laws: Vec<Law>,
    /// For relative errors, the size of the target below which they no longer shrink.
    pub floor: Option<f64>,
    /// The independent rows that the table is worth.
    pub effective_rows: f64,
}

fn by_place(a: &Entry, b: &Entry) -> std::cmp::Ordering {
    a.complexity.cmp(&b.complexity).then(a.rss.total_cmp(&b.rss))
}

/// Drops the entries that stand out least from the line between their neighbours, but not the `best`.
fn thin(front: &mut Vec<Entry>, best: u32) {
    while front.len() > MOST_LAWS {
        let area = |at: usize| {
            let [(a, p), (b, q), (c, r)] = [at - 1, at, at + 1]
                .map(|at| (f64::from(front[at].complexity), front[at].rss.ln()));
            (b - a) * (r - p) - (c - a) * (q - p)
        };
        let inner = (1..front.len() - 1).filter(|&at| front[at].complexity != best);
        let Some(flattest) = inner.min_by(|&a, &b| area(a).total_cmp(&area(b))) else { return };
        front.remove(flattest);
    }
}

/// The nats of the further digits that the constants of a close fit need. Without them, a long form
/// can memorise a short table.
fn further_digits(entry: &Entry, sample: &Sample) -> f64 {
    let residual = entry.rss.max(sample.exact_rss) / sample.total;
    f64::from(entry.unknowns) * (USUAL_RESIDUAL / residual).ln().max(0.0) / 2.0
}

/// `entry` with its rarer exponents fitted. The search fixes them to be brief, and only a snap may claim that
/// the data pin them down.
fn released(entry: &Entry, data: &Data, sample: &Sample, fitter: &mut Fitter<f64>) -> Option<Sum> {
    let is_rare = |factor: &Factor| {
        factor.exponent.is_fixed()
            && ![0.5, 1.0, 2.0].contains(&factor.exponent.value.abs())
            && !(factor.exponent.is_whole() && factor.as_column().is_some())
    };
    (entry.rss > sample.exact_rss && entry.form.factors().any(is_rare)).then_some(())?;
    let mut form = entry.form.clone();
    form.visit_mut(&mut |sum| {
        let factors = sum.0.iter_mut().flat_map(|product| &mut product.factors);
        factors
            .filter(|factor| is_rare(factor))
            .for_each(|factor| factor.exponent.role = Role::Free);
    });
    let freer = polished(form, data, sample, fitter, 60).0?;
    let has_room = 2 * freer.unknowns as usize <= sample.count;
    (has_room && freer.fault == entry.fault).then_some(freer.form)
}

impl Front {
    /// Under the likelier errors, with descriptions for a table of so many `rows`.
    pub(crate) fn new(data: &Data, hall: &Hall, rows: usize) -> Self {
        let leader = hall.leader(data);
        let loss = leader.map_or(0, |leader| leader.loss);
        // The error of a derivative is known, and a stopping rule allows for it.
        let misfit = leader
            .filter(|leader| !leader.is_exact() && data.error == 0.0)
            .and_then(|leader| data.misfit(&leader.entry.form, loss));
        let effective_rows = (1.0 / rows as f64 + misfit.unwrap_or(0.0) / ROWS_OF_MISFIT).recip();
        let (sample, mut fitter) =
            (&data.samples[data.sample_at(usize::MAX, loss)], Fitter::default());
        let length = |entry: &Entry| {
            // A sample of a larger table says nothing of the table's outliers.
            let relief = (rows <= sample.count && data.error == 0.0)
                .then(|| data.stray_relief(&entry.form, sample));
            // Most corners of the ranges lie far from any trajectory.
            let overreach = if data.error == 0.0 { data.overreach(&entry.form) } else { 0.0 };
            description_length(entry, rows, data.features)
                + further_digits(entry, sample)
                + overreach
                - relief.unwrap_or(0.0) * effective_rows / rows as f64
        };
        let score = |entry: &Entry| {
            effective_rows / 2.0 * entry.rss.max(sample.exact_rss).ln() + length(entry)
        };

        let (mut entries, mut least) = (hall.fronts[loss].entries.clone(), f64::INFINITY);
        entries.sort_by(by_place);
        let leads = |entry: &Entry| {
            let leads = entry.rss < least && least > sample.exact_rss;
            least = least.min(entry.rss);
            leads
        };
        let (mut front, mut rivals): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(leads);
        if let Some(best) = front.iter().min_by(|a, b| score(a).total_cmp(&score(b))).cloned() {
            // Beyond the best there is only more of the noise, unless a pattern or further rows tell otherwise.
            if misfit.is_none() {
                front.truncate(
                    front.partition_point(|entry| entry.complexity <= best.complexity)
                        + if rows > sample.count { 6 } else { 2 },
                );
            }
            rivals.extend(
                front.iter().filter(|entry| score(entry) < score(&best) + RIVAL_NATS).cloned(),
            );
            thin(&mut front, best.complexity);
            // One with the very same RSS is the same law in other words.
            let differs = |entry: &Entry| {
                front.iter().all(|other| (entry.rss / other.rss - 1.0).abs() > 1e-4)
            };
            rivals.retain(|entry| {
                entry.rss > sample.exact_rss
                    && entry.unknowns <= best.unknowns
                    && score(entry) < score(&best) + RIVAL_NATS
                    && differs(entry)
            });
            rivals.sort_by(|a, b| score(a).total_cmp(&score(b)));
            front.extend(rivals.into_iter().take(MOST_RIVALS));
        }
        let mut front: Vec<Entry> = front
            .into_iter()
            .filter_map(|entry| polished(entry.form, data, sample, &mut fitter, 60).0)
            .collect();
        front.sort_by(by_place);
        front.dedup_by(|longer, kept| (longer.rss / kept.rss - 1.0).abs() < 1e-6);
        let law = |entry: &Entry| {
            let freer = released(entry, data, sample, &mut fitter);
            let mut law =
                Law::new(freer.as_ref().unwrap_or(&entry.form), entry.fault, length(entry), data)?;
            law.complexity = entry.complexity;
            Some(law)
        };
        let laws = front.iter().filter_map(law).collect();
        Self {
            laws,
            floor: (sample.loss == Loss::Relative).then_some(data.floor * data.target_size),
            effective_rows,
        }
    }
}
