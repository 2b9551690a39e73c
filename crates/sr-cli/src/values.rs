//! The values of options, as the command line writes them.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use sr_engine::internal::ParameterBounds;

pub fn level(text: &str) -> Result<f64, &'static str> {
    let level = text.parse().ok().filter(|&level| level > 0.0 && level < 1.0);
    level.ok_or("expected a share between 0 and 1, such as 0.95")
}

pub fn one_of<T>(values: &[T]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Copy + Into<&'static str> + FromStr<Err = sr_engine::Error> + Send + Sync + 'static,
{
    PossibleValuesParser::new(values.iter().map(|&value| value.into())).try_map(|name| name.parse())
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => Err("expected a number of seconds, 0 or more".to_owned()),
    }
}

/// The two sides of `LO..HI`.
pub fn ends(range: &str) -> Option<(&str, &str)> {
    // In 0...5 the second bound could be 5 or a half.
    let (low, high) = range.split_once("..").filter(|_| !range.contains("..."))?;
    Some((low.trim(), high.trim()))
}

pub fn parameter(text: &str) -> Result<ParameterBounds, &'static str> {
    const FORM: &str = "expected NAME=LO..HI or NAME=LO..HI:log, as in E=1000..20000";
    let (name, rest) = text.split_once('=').ok_or(FORM)?;
    let (range, logarithmic) = match rest.split_once(':') {
        Some((range, scale)) if scale.trim() == "log" => (range, true),
        Some(_) => return Err(FORM),
        None => (rest, false),
    };
    let (low, high) = ends(range).ok_or(FORM)?;
    let number = |text: &str| text.parse().map_err(|_| FORM);
    let (low, high) = (number(low)?, number(high)?);
    Ok(ParameterBounds { name: name.trim().into(), low, high, logarithmic })
}

/// Ranges stay unexpanded, so that an absurd one costs nothing.
#[derive(Clone)]
pub struct Lags(Vec<RangeInclusive<usize>>);

impl Lags {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }
}

/// A lone 0 is the present sample.
pub fn input_lags(text: &str) -> Result<Lags, String> {
    const EXPECTED: &str = "expected 3 (for 1 to 3), 0..3, 1,2,24 or none";
    let number = |text: &str| text.trim().parse::<usize>().map_err(|_| EXPECTED.to_owned());
    let range = |item: &str| {
        let (first, last) = item.split_once("..").unwrap_or((item, item));
        match number(first)?..=number(last)? {
            range if range.is_empty() => Err("a range must not fall".to_owned()),
            range => Ok(range),
        }
    };
    match number(text) {
        Ok(last) => Ok(Lags(vec![last.min(1)..=last])),
        Err(_) if text == "none" => Ok(Lags(Vec::new())),
        Err(_) => text.split(',').map(range).collect::<Result<_, _>>().map(Lags),
    }
}

/// A lone 0 is no lags, since an output cannot explain itself.
pub fn output_lags(text: &str) -> Result<Lags, String> {
    input_lags(if text.trim() == "0" { "none" } else { text })
}

pub fn column_lags(text: &str) -> Result<(String, Lags), String> {
    let (column, lags) = text.rsplit_once('=').ok_or("expected COL=LAGS, such as u=0..3")?;
    Ok((column.to_owned(), input_lags(lags)?))
}

#[derive(Clone)]
pub enum UnitSource {
    /// The file's row of units.
    File,
    /// A column, and its unit.
    Given(String, String),
}

pub fn column_unit(text: &str) -> Result<UnitSource, &'static str> {
    match text.rsplit_once('=') {
        Some((column, unit)) => Ok(UnitSource::Given(column.to_owned(), unit.to_owned())),
        None if text == "file" => Ok(UnitSource::File),
        None => Err("expected COL=UNIT, as in v=m/s, or \"file\""),
    }
}
