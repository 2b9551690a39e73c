//! An estimator's parameters as one of the engine's builders.

use std::cell::RefCell;
use std::time::Duration;

use pyo3::types::PyAnyMethods;
use sr_engine::internal::{AUTO_MAX_TERMS, NARX_MAX_TERMS};
use sr_engine::{Engine, Library, Narx, NoiseModel, Ode, Regression};

use crate::errors::Result;
use crate::parameters::{Parameters, Value};
use crate::rules::{open_range, rules};

fn library(parameters: &Parameters<'_>) -> Result<Library> {
    const FORM: &str = "(low, high) or (low, high, 'log')";
    let mut library = Library::new()
        .ratios(parameters.is_set("ratios")?)
        .discover(parameters.is_set("discover")?)
        .dimensionless(parameters.is_set("dimensionless")?);
    library = parameters.apply(library, "formula", Value::text, Library::formula)?;
    library = with_units(library, parameters)?;
    library = parameters.apply(library, "degree", Value::whole, Library::degree)?;
    library = parameters.apply(library, "interactions", Value::whole, Library::interactions)?;
    library = parameters.apply(library, "functions", Value::names, Library::functions)?;
    library = parameters.apply(library, "expand", Value::whole, Library::expand)?;
    library = parameters.apply(library, "screen", Value::choice, Library::screen)?;
    for (name, range) in parameters.pairs("param", "a dict such as {'E': (1000, 20000)}")? {
        let (add, low, high): (fn(_, &str, _) -> _, _, _) = match &range.list(FORM)?[..] {
            [low, high] => (Library::param, low.number()?, high.number()?),
            [low, high, scale] if scale.text().is_ok_and(|text| text == "log") => {
                (Library::log_param, low.number()?, high.number()?)
            }
            _ => return Err(range.refuse(FORM)),
        };
        library = add(library, &name.text()?, low..=high);
    }
    let add_terms = |library, terms: Vec<String>| terms.into_iter().fold(library, Library::term);
    parameters.apply(library, "term", Value::names, add_terms)
}

fn with_units(mut library: Library, parameters: &Parameters<'_>) -> Result<Library> {
    const FORM: &str = "a dict such as {'v': 'm/s'}, or 'file'";
    if parameters.get("unit").is_some_and(|unit| unit.text().is_ok_and(|text| text == "file")) {
        return Ok(library.file_units(true));
    }
    for (column, unit) in parameters.pairs("unit", FORM)? {
        library = library.unit(column.text()?, unit.spelling()?);
    }
    Ok(library)
}

/// joblib and Dask tell their workers by this variable how many threads each may use.
fn threads_allowed() -> Option<usize> {
    let variable = std::env::var("OMP_NUM_THREADS").ok()?;
    variable.split(',').next()?.trim().parse().ok().filter(|count| (1..=1024).contains(count))
}

/// Each of Python's threads keeps a pool, so that the next fit need not start one, and so that
/// threads which may use one core each do not queue for the same.
fn with_threads(threads: usize) -> Engine {
    thread_local!(static LAST: RefCell<Option<(usize, Engine)>> = const { RefCell::new(None) });
    LAST.with_borrow_mut(|last| {
        last.take_if(|(count, _)| *count != threads);
        last.get_or_insert_with(|| (threads, Engine::new().threads(threads))).1.clone()
    })
}

pub fn engine(parameters: &Parameters<'_>) -> Result<Engine> {
    let threads = parameters.get("threads").map(|value| value.whole()).transpose()?;
    let mut engine = threads.or_else(threads_allowed).map_or_else(Engine::new, with_threads);
    engine = parameters.apply(engine, "device", Value::choice, Engine::device)?;
    engine = parameters.apply(engine, "precision", Value::choice, Engine::precision)?;
    Ok(engine.explain(parameters.is_set("explain")?).learn(parameters.is_set("learn")?))
}

fn seconds(value: &Value<'_>) -> Result<Duration> {
    match value.number()? {
        seconds @ 0.0.. => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        _ => Err(value.refuse("a number of seconds, 0 or more")),
    }
}

/// `builder`, with each listed parameter read in its way and given to its setter.
macro_rules! with_parameters {
    ($builder:expr, $parameters:expr, $($name:literal: $read:expr => $set:ident),+ $(,)?) => {{
        let builder = $builder;
        $(let builder = $parameters.apply(builder, $name, $read, |builder, value| builder.$set(value))?;)+
        builder
    }};
}

/// The parameters that every estimator has. The builders share their setters' names, and no trait.
macro_rules! configured {
    ($builder:expr, $parameters:expr, $default_max_terms:expr) => {{
        let least = $parameters.get("min_terms").map_or(Ok(1), |value| value.whole::<usize>())?;
        let builder = $builder
            .library(library($parameters)?)
            .rules(rules($parameters)?)
            .min_terms(least)
            .max_terms(least.max($default_max_terms));
        with_parameters! {
            builder, $parameters,
            "ignore": Value::names => ignore,
            "categorical": Value::names => categorical,
            "weights": Value::text => weights,
            "sigma": Value::expression => sigma,
            "where": Value::names => r#where,
            "per": Value::text => per,
            "shared": Value::names => shared,
            "loss": Value::choice => loss,
            "missing": Value::choice => missing,
            "intercept": Value::choice => intercept,
            "strategy": Value::choice => strategy,
            "prove": Value::choice => prove,
            "criterion": Value::choice => criterion,
            "max_terms": Value::whole => max_terms,
            "top": Value::whole => top,
            "ridge": Value::number => ridge,
            "aols_picks": Value::whole => aols_picks,
            "aols_threshold": Value::number => aols_threshold,
            "errors": Value::choice => errors,
            "effort": Value::number => effort,
            "pick": Value::whole => pick,
            "seed": Value::whole => seed,
            "time_limit": seconds => time_limit,
            "folds": Value::whole => folds,
            "split": Value::choice => split,
            "split_by": Value::text => split_by,
            "bootstrap": Value::whole => bootstrap,
            "calibration": Value::number => calibration,
        }
    }};
}

pub fn regression(parameters: &Parameters<'_>, target: &str) -> Result<Regression> {
    let regression = configured!(Regression::new(target), parameters, 8);
    Ok(with_parameters!(regression, parameters, "features": Value::names => features))
}

pub fn narx(parameters: &Parameters<'_>, targets: Vec<String>) -> Result<Narx> {
    let is_auto = parameters.is_set("auto")?;
    let most_terms = if is_auto { AUTO_MAX_TERMS } else { NARX_MAX_TERMS };
    let narx = Narx::new(targets).auto(is_auto).refine(parameters.is_set("refine")?);
    let mut narx = with_parameters! {
        configured!(narx, parameters, most_terms), parameters,
        "time": Value::text => time,
        "validate": Value::number => validate,
        "inputs": Value::names => inputs,
        "ylag": Value::output_lags => ylag,
        "xlag": Value::input_lags => xlag,
        "run": Value::text => run,
    };
    for (column, lags) in parameters.pairs("lag", "a dict such as {'u': range(4)}")? {
        narx = narx.lag(column.text()?, lags.input_lags()?);
    }
    match parameters.get("limits") {
        Some(limits) if limits.object.hasattr("items")? => {
            for (output, ends) in limits.pairs("a dict such as {'y': (0, 10)}")? {
                narx = narx.limits_of(output.text()?, open_range(&ends)?);
            }
        }
        Some(ends) => narx = narx.limits(open_range(&ends)?),
        None => {}
    }
    if parameters.is_set("els")? {
        narx = narx.els(with_parameters! {
            NoiseModel::new(), parameters,
            "elag": Value::output_lags => elag,
            "els_degree": Value::whole => degree,
            "els_iterations": Value::whole => iterations,
        });
    }
    Ok(narx)
}

pub fn ode(parameters: &Parameters<'_>, time: &str) -> Result<Ode> {
    let mut ode = Ode::new(time);
    for (input, delay) in parameters.pairs("delay", "a dict such as {'u': 15} or {'u': (0, 60)}")? {
        ode = ode.delay(
            input.text()?,
            delay.number().map(|time| time..=time).or_else(|_| open_range(&delay))?,
        );
    }
    Ok(with_parameters! {
        configured!(ode, parameters, 8), parameters,
        "order": Value::whole => order,
        "features": Value::names => features,
        "inputs": Value::names => inputs,
        "hold": Value::names => hold,
        "derivative": Value::choice => derivative,
        "run": Value::text => run,
    })
}
