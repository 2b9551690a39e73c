//! The laws that a search reports.

mod ranking;

use self::ranking::Ranking;
use crate::data::{Data, handicap};
use crate::fit::{Fitter, Loss, Sample};
use crate::form::{Factor, Role, Sum};
use crate::law::Law;
use crate::search::{Entry, Hall, polished};

/// A law whose score is no more nats above the best fits about as well: the odds are 1 to 10.
pub const RIVAL_NATS: f64 = 2.3;
const MOST_RIVALS: usize = 2;
/// A longer front is thinned to its corners.
const MOST_LAWS: usize = 14;
/// Outliers that save so many nats are worth a search without them.
const CLEAR_OUTLIERS: f64 = 5.0;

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
    let freer = scrutinised(polished(form, data, sample, fitter, 60).0?, data);
    let has_room = 2 * freer.unknowns as usize <= sample.count;
    (has_room && freer.fault == entry.fault).then_some(freer.form)
}

/// Those of `entries` that the report shows: the best, the front around it, and its rivals.
fn shown(entries: &[Entry], ranking: &Ranking<'_>) -> Vec<Entry> {
    let (exact_rss, mut least) = (ranking.sample.exact_rss, f64::INFINITY);
    let mut entries: Vec<&Entry> = entries.iter().collect();
    entries.sort_by(|a, b| by_place(a, b));
    // Nothing improves on the first exact law.
    let first_exact = entries.iter().position(|entry| entry.rss <= exact_rss);
    entries.truncate(first_exact.map_or(usize::MAX, |at| at + 1));
    let mut entries: Vec<(&Entry, f64)> =
        entries.into_iter().map(|entry| (entry, ranking.score(entry))).collect();
    let Some(&(best, best_score)) = entries.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else {
        return Vec::new();
    };
    let belongs = |entry: &&Entry| {
        let leads = entry.rss < least;
        least = least.min(entry.rss);
        leads || std::ptr::eq(*entry, best)
    };
    let mut front: Vec<Entry> =
        entries.iter().map(|&(entry, _)| entry).filter(belongs).cloned().collect();
    // Beyond the best there is only more of the noise, unless a pattern or further rows tell otherwise.
    if !ranking.has_misfit {
        let up_to_best = front.partition_point(|entry| entry.complexity <= best.complexity);
        front.truncate(up_to_best + if ranking.rows > ranking.sample.count { 6 } else { 2 });
    }
    thin(&mut front, best.complexity);
    // One with the very same RSS is the same law in other words.
    let differs =
        |entry: &Entry| front.iter().all(|other| (entry.rss / other.rss - 1.0).abs() > 1e-4);
    entries.retain(|&(entry, score)| {
        entry.rss > exact_rss
            && entry.unknowns <= best.unknowns
            && score < best_score + RIVAL_NATS
            && differs(entry)
    });
    entries.sort_by(|a, b| a.1.total_cmp(&b.1));
    front.extend(entries.into_iter().take(MOST_RIVALS).map(|(entry, _)| entry.clone()));
    front
}

/// `entry` with any worse fault that a closer look shows.
fn scrutinised(entry: Entry, data: &Data) -> Entry {
    match data.narrow_fault(&entry.form) {
        fault if handicap(fault) > handicap(entry.fault) => {
            Entry::new(entry.form, entry.rss / handicap(entry.fault), fault)
        }
        _ => entry,
    }
}

/// The rows that may have led the search astray: the outliers of the best law that has clear ones, if the best of
/// all has any or rests on single rows. Forms that bend to them crowd the true law out of the hall.
pub(crate) fn stray_rows(data: &Data, hall: &Hall, rows: usize) -> Option<Vec<usize>> {
    let ranking = Ranking::new(data, hall, rows);
    if data.has_slopes() || rows > ranking.sample.count {
        return None;
    }
    let mut entries = Vec::from_iter(
        hall.fronts[ranking.loss].entries.iter().map(|entry| (ranking.score(entry), entry)),
    );
    entries.sort_by(|a, b| a.0.total_cmp(&b.0));
    let best = entries.first()?.1;
    let of_best = data.strays(&best.form, ranking.sample);
    (of_best.has_lone_row || of_best.relief > 0.0 || data.narrow_fault(&best.form).is_some())
        .then_some(())?;
    let simpler = entries.iter().filter(|(_, entry)| entry.complexity <= best.complexity);
    let mut strays = simpler.map(|(_, entry)| data.strays(&entry.form, ranking.sample));
    strays.find(|strays| strays.relief > CLEAR_OUTLIERS).map(|strays| strays.rows)
}

impl Front {
    /// Under the likelier errors, with descriptions for a table of so many `rows`. The `guests` compete with the hall.
    pub(crate) fn new(data: &Data, hall: &Hall, guests: &[Sum], rows: usize) -> Self {
        let (ranking, mut fitter) = (Ranking::new(data, hall, rows), Fitter::default());
        let Ranking { loss, sample, effective_rows, .. } = ranking;
        let mut refitted = |form| {
            polished(form, data, sample, &mut fitter, 60).0.map(|entry| scrutinised(entry, data))
        };
        let known = hall.fronts[loss].entries.iter().map(|entry| scrutinised(entry.clone(), data));
        let entries = Vec::from_iter(known.chain(guests.iter().cloned().filter_map(&mut refitted)));
        let mut front = Vec::from_iter(
            shown(&entries, &ranking).into_iter().filter_map(|entry| refitted(entry.form)),
        );
        front.sort_by(by_place);
        front.dedup_by(|longer, kept| (longer.rss / kept.rss - 1.0).abs() < 1e-6);
        let law = |entry: &Entry| {
            let freer = released(entry, data, sample, &mut fitter);
            let mut law = Law::new(
                freer.as_ref().unwrap_or(&entry.form),
                entry.fault,
                ranking.length(entry),
                data,
            )?;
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
