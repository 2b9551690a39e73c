//! Selection in a library that is too wide to store, or to form the Gram matrix of.
//!
//! A backend multiplies the whole library by one vector at a time. That bounds what each candidate
//! could gain, the judge reads the rows of the few that might be best, and the strategy then runs
//! on a narrow problem of those.

mod base;
mod bounds;
mod census;
mod factored;
mod formulas;
mod lookalikes;
mod moves;
mod passes;
mod reader;
mod screening;

use sr_model::Result;
use sr_model::internal::setting_error;

use self::bounds::Bounds;
use self::census::Census;
use self::factored::Factored;
use self::formulas::Formulas;
use self::moves::Moves;
use self::passes::Passes;
use self::reader::Reader;
use self::screening::{Screening, gathered_per_step};
use crate::backend::Devices;
use crate::data::Dataset;
use crate::problem::{MAX_STORED, Problem};
use crate::settings::{Settings, Strategy};
use crate::strategy::Outcome;

/// A library of more candidates is wide whatever its rows. It is also the most that are gathered.
const WIDEST_NARROW: usize = 2048;
/// One of no more is narrow whatever its rows.
const NARROWEST_WIDE: usize = 256;
/// The multiplications that a factor of the whole library may cost. `auto` pays more for it, since
/// it proves nothing beyond one term without.
const GREEDY_FACTOR_WORK: f64 = 1e9;
const AUTO_FACTOR_WORK: f64 = 1e11;

/// Whether this fit is made by passes. The answer depends on no device.
pub(crate) fn is_wide(data: &Dataset<'_>, settings: &Settings) -> Result<bool> {
    let most_work = match settings.strategy {
        Strategy::Forward | Strategy::Frols | Strategy::Aols => GREEDY_FACTOR_WORK,
        Strategy::Auto => AUTO_FACTOR_WORK,
        _ => return Ok(false),
    };
    let (rows, count) = (data.rows, data.terms.len());
    if gathered_per_step(settings) * settings.max_terms > WIDEST_NARROW {
        let message = format!(
            "with more than {MAX_STORED} candidates, top times max-terms may be at most {WIDEST_NARROW}"
        );
        return if count > MAX_STORED { Err(setting_error("top", message)) } else { Ok(false) };
    }
    let work = rows as f64 * count as f64 * rows.min(count) as f64;
    // Passes heed only some of the rules, so a factor is worth more where there are any.
    let is_costly = work > most_work && !data.knowledge.tests_subsets();
    Ok(count > WIDEST_NARROW || (count > NARROWEST_WIDE && is_costly))
}

/// The problem of the candidates that passes could not discard, and what the strategy found in it.
pub(crate) fn select(
    data: &Dataset<'_>,
    settings: &Settings,
    Devices { host, backend, monitor }: Devices<'_>,
) -> Result<(Problem, Outcome)> {
    let reader = Reader { data, settings, host, monitor };
    let formulas = Formulas::new(data, backend)?;
    let factored = monitor.on_cpu("moments", || Factored::new(data, formulas.is_some()));
    let rows = data.rows as f64;
    monitor.expect("moments", None, 2.0 * rows, rows * settings.max_terms as f64);
    let correlator = backend.correlator(&factored.products, monitor)?;
    let passes = Passes::new(reader, &factored, correlator, formulas)?;
    let Census { free, warnings } = Census::take(reader, &passes)?;
    if !data.knowledge.forced.is_empty() {
        reader.problem(&[])?.check_forced(data)?;
    }
    let moves = Moves::new(reader, Bounds::new(reader, passes), free);
    let (problem, outcome) = Screening::run(moves, backend)?;
    Ok((Problem { warnings: [&data.warnings[..], &warnings].concat(), ..problem }, outcome))
}
