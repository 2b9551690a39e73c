//! Lags as the command line writes them.

use std::ops::RangeInclusive;

const EXPECTED: &str = "expected 3 (for 1 to 3), 0..3, 1,2,24 or none";

/// Ranges stay unexpanded, so that an absurd one costs nothing.
#[derive(Clone)]
pub struct Lags(Vec<RangeInclusive<usize>>);

impl Lags {
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }
}

/// A lone 0 is the present sample.
pub fn of_inputs(text: &str) -> Result<Lags, String> {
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
pub fn of_outputs(text: &str) -> Result<Lags, String> {
    of_inputs(if text.trim() == "0" { "none" } else { text })
}

pub fn of_column(text: &str) -> Result<(String, Lags), String> {
    let (column, lags) = text.rsplit_once('=').ok_or("expected COL=LAGS, such as u=0..3")?;
    Ok((column.to_owned(), of_inputs(lags)?))
}
