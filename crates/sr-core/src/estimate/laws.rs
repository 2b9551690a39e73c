//! The models of a discovery's laws: fitted to all rows, snapped, and held to the rules.

use std::sync::Arc;

use sr_forms::internal::{Expression, Front, Law, handicap};
use sr_model::internal::{Discovered, ParameterBounds, Term, Uncertainty, data_error, quoted};
use sr_model::{Criterion, Model, Parameter, Result};

use super::gauss_newton::Descent;
use super::result::SearchResult;
use super::scoring::{Scoring, r_squared};
use crate::library::{Admission, Buckingham};
use crate::run::Tally;
use crate::select::Job;
use crate::settings::Rule;

/// The snaps that may fail in turn before a law is left as it is.
const MOST_FAILED_SNAPS: usize = 4;
/// On more rows only the laws that could be chosen are snapped, since each snap takes some passes.
const MOST_ROWS_TO_SNAP_ALL: usize = 20_000;

/// Short names for constants, of which none is a column's.
pub(crate) fn constant_names(job: Job<'_>) -> Result<Vec<Arc<str>>> {
    let table = job.held()?.table();
    let letters = || "abcdfghkmnpqrsuvw".chars();
    let names = (0..).flat_map(|round| {
        letters().map(
            move |letter| if round == 0 { letter.to_string() } else { format!("{letter}{round}") },
        )
    });
    Ok(names.filter(|name| table.position(name).is_none()).take(256).map(Arc::from).collect())
}

/// A law, and its fit.
struct Fitted {
    law: Law,
    descent: Descent,
}

struct LawEstimator<'a> {
    job: Job<'a>,
    columns: &'a [Term],
    /// If the columns are its groups, its scale multiplies every law.
    groups: Option<&'a Buckingham>,
    names: Vec<Arc<str>>,
    floor: Option<f64>,
    /// The norm of an error of 100%.
    whole: f64,
    /// The independent rows that the table is worth.
    effective_rows: f64,
}

impl LawEstimator<'_> {
    fn scoring(&self) -> Scoring<'_> {
        Scoring::new(self.job, 0)
    }

    fn start(&self, terms: Vec<Term>, coefficients: Vec<f64>, parameters: Vec<Parameter>) -> Model {
        let mut uncertainty = Uncertainty::default();
        uncertainty.relative_floor = self.floor;
        Model {
            coefficients,
            ..self.scoring().model(terms, parameters, uncertainty, self.job.rows.info().count, 0.0)
        }
    }

    /// Whether these `terms` keep the rules that need no fit. The search has kept the complexity.
    fn are_admissible(&self, terms: &[Term]) -> bool {
        let Job { candidates, settings, .. } = self.job;
        let mut rules = candidates.rules.clone();
        rules.rules.retain(|rule| !matches!(rule, Rule::MaxComplexity(_)));
        let all: Vec<u32> = (0..terms.len() as u32).collect();
        (settings.min_terms..=settings.max_terms).contains(&terms.len())
            && candidates.units.as_ref().is_none_or(|units| units.allows_law(terms))
            && settings.intercept.allows(terms.contains(&Term::ONE))
            && Admission::new(&rules, &terms.iter().collect::<Vec<_>>(), |_| false).allows(&all)
    }

    fn expression(&self, law: &Law) -> Expression {
        let mut expression = law.expression(self.columns, &self.names);
        if let Some(groups) = self.groups {
            expression.terms.iter_mut().for_each(|term| *term = groups.scaled(term));
        }
        expression
    }

    /// `law`, with more constants if the units call for them.
    fn with_units(&self, law: Law) -> Law {
        let is_sound = self
            .job
            .candidates
            .units
            .as_ref()
            .is_none_or(|units| units.allows_law(&self.expression(&law).terms));
        if is_sound { law } else { law.loosened() }
    }

    /// `law` on all rows, unless it breaks a rule or is not finite on some.
    fn fit(&self, mut law: Law) -> Result<Option<Fitted>> {
        let Expression { terms, coefficients, fixed, parameters } = self.expression(&law);
        if !self.are_admissible(&terms) {
            return Ok(None);
        }
        let limits: Vec<_> = terms.iter().map(|term| self.job.candidates.limits(term)).collect();
        let bounds = |at: usize| match limits[at].bounds {
            [low, high] if fixed[at] => [coefficients[at].clamp(low, high); 2],
            bounds => bounds,
        };
        let bounds = (0..terms.len()).map(bounds).collect();
        let parameter = |(name, value)| Parameter {
            bounds: ParameterBounds::unbounded(name),
            value,
            std_error: f64::NAN,
        };
        let start =
            self.start(terms, coefficients, parameters.into_iter().map(parameter).collect());
        let Some(descent) = Descent::new(self.job, start, bounds)? else { return Ok(None) };
        let (values, size): (Vec<f64>, _) = (descent.values().collect(), limits.len());
        law.update(&values[..size], &values[size..]);
        let keeps_signs =
            limits.iter().zip(&values).all(|(limits, &value)| limits.has_sign_of(value));
        let has_shape = || {
            self.job
                .candidates
                .rules
                .probes
                .as_ref()
                .is_none_or(|probes| probes.admit(&descent.model))
        };
        Ok((keeps_signs && has_shape()).then_some(Fitted { law, descent }))
    }

    /// The nats by which `descent` is less likely than `other`.
    fn loss(&self, descent: &Descent, other: &Descent) -> f64 {
        let ratio =
            if descent.is_exact(self.whole) { 1.0 } else { descent.residual / other.residual };
        self.job.rows.info().count as f64 * ratio.ln()
    }

    /// Puts simple numbers in the place of fitted ones, for as long as the data allow.
    fn snapped(&self, mut fitted: Fitted) -> Result<Fitted> {
        'snaps: while !self.job.devices.monitor.is_stopped() {
            // The known error of a derivative is no noise, and more rows do not average it out.
            let (rows, known) = (
                self.job.rows.info().count as f64,
                self.job.rows.info().known_error.sqrt() * self.whole,
            );
            let is_systematic =
                known > 0.0 && known < 1e-4 * self.whole && fitted.descent.residual < 2.0 * known;
            let widening =
                if is_systematic { rows.sqrt() * known / fitted.descent.residual } else { 1.0 };
            let errors: Vec<f64> =
                fitted.descent.errors().1.iter().map(|error| error * widening).collect();
            for snap in fitted.law.snaps(&errors).into_iter().take(MOST_FAILED_SNAPS) {
                let holds = |next: &Fitted| {
                    self.loss(&next.descent, &fitted.descent) < snap.allowance
                        || (is_systematic && next.descent.residual < 2.0 * known)
                };
                if let Some(next) = self.fit(snap.law)?.filter(holds) {
                    fitted = next;
                    continue 'snaps;
                }
            }
            break;
        }
        // A scale in a logarithm that is no simple number reads better as an offset.
        let plain =
            fitted.law.with_plain_logarithms().map(|law| self.fit(law)).transpose()?.flatten();
        let size = |fitted: &Fitted| fitted.descent.values().count();
        Ok(plain
            .filter(|plain| {
                size(plain) <= size(&fitted) && self.loss(&plain.descent, &fitted.descent) < 1e-3
            })
            .unwrap_or(fitted))
    }

    /// The criterion's value. Under `ebic` a law pays for the length of its description.
    fn score(&self, Fitted { law, descent }: &Fitted) -> f64 {
        let (scoring, fine) = (self.scoring(), handicap(law.fault).ln());
        let log_variance =
            2.0 * descent.residual.max(f64::MIN_POSITIVE).ln() - (descent.model.rows as f64).ln();
        // Noise is no smaller than its error bars, so a fit within them gains only its χ².
        let is_within_bars = scoring.info.is_absolute && log_variance < 0.0;
        let log_variance = if is_within_bars { log_variance.exp_m1() } else { log_variance };
        match scoring.criterion {
            Criterion::Ebic | Criterion::Cv => {
                self.effective_rows * (log_variance + fine) + 2.0 * law.length
            }
            _ => descent.finished(scoring).score + descent.model.rows as f64 * fine,
        }
    }
}

/// The models of the laws of `front`, which are written over these `columns`, and multiplied by the scale of any `groups`.
pub(crate) fn estimate_laws(
    job: Job<'_>,
    front: Front,
    columns: &[Term],
    groups: Option<&Buckingham>,
    tally: Tally,
) -> Result<SearchResult> {
    let (info, names) = (job.rows.info(), constant_names(job)?);
    let mut estimator = LawEstimator {
        job,
        columns,
        groups,
        names,
        floor: front.floor,
        effective_rows: front.effective_rows,
        whole: (info.count as f64).sqrt(),
    };
    let target = job.held()?.matrix(&[]);
    if front.floor.is_none() {
        estimator.whole = sr_model::internal::norm(target.column(0));
    }
    let constant = estimator.start(vec![Term::ONE], vec![target[(0, 0)]], Vec::new());
    let unstopped = Job {
        devices: crate::backend::Devices { monitor: &Default::default(), ..job.devices },
        ..job
    };
    let spread =
        Descent::new(unstopped, constant, Vec::new())?.map_or(0.0, |constant| constant.residual);

    let mut all = Vec::new();
    for law in front.laws {
        all.extend(
            estimator
                .fit(estimator.with_units(law))?
                .map(|fitted| (estimator.score(&fitted), fitted)),
        );
    }
    let least = all.iter().map(|(score, _)| *score).fold(f64::INFINITY, f64::min);
    let (mut models, mut exact) = (Vec::new(), Vec::new());
    for (score, fitted) in all {
        let is_worth_snapping = info.count <= MOST_ROWS_TO_SNAP_ALL
            || score < least + 20.0
            || fitted.descent.is_exact(estimator.whole);
        let Fitted { law, descent } = if is_worth_snapping && !job.settings.pools_groups {
            estimator.snapped(fitted)?
        } else {
            fitted
        };
        // Snapping may have made it a simpler law in other words.
        let rss = descent.residual * descent.residual;
        if models.iter().any(|simpler: &Model| (simpler.rss / rss - 1.0).abs() < 1e-7) {
            continue;
        }
        let descent = descent.rounded(job, estimator.whole)?;
        let discovered = Some(Discovered { complexity: law.complexity, fault: law.fault });
        let r2 =
            r_squared(descent.residual / estimator.whole, spread / estimator.whole, info.count);
        models.push(Model { score, r2, discovered, ..descent.finished(estimator.scoring()) });
        exact.push(descent.is_exact(estimator.whole));
    }
    if models.is_empty() {
        let (target, rules) =
            (quoted(&info.target), job.candidates.rules.descriptions().join("; "));
        let (least, most) = (job.settings.min_terms, job.settings.max_terms);
        let rules = if rules.is_empty() { rules } else { format!(" and keeps the rules: {rules}") };
        return Err(data_error(format!(
            "found no law of {target} that has {least} to {most} terms{rules}"
        )));
    }
    Ok(SearchResult {
        models,
        exact,
        candidates: job.candidates.terms.len(),
        warnings: Vec::new(),
        tally,
        interrupted: job.devices.monitor.is_stopped(),
        conclusive: false,
        linearised: Vec::new(),
        gaps: Vec::new(),
    })
}
