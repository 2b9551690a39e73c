//! The value of `--param`.

use std::str::FromStr;

use sr_engine::Library;

#[derive(Clone)]
pub struct ParameterRange {
    name: String,
    low: f64,
    high: f64,
    logarithmic: bool,
}

/// The two sides of `LO..HI`.
pub fn ends(range: &str) -> Option<(&str, &str)> {
    // In 0...5 the second bound could be 5 or a half.
    let (low, high) = range.split_once("..").filter(|_| !range.contains("..."))?;
    Some((low.trim(), high.trim()))
}

impl FromStr for ParameterRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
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
        Ok(Self { name: name.trim().to_owned(), low, high, logarithmic })
    }
}

impl ParameterRange {
    pub fn added_to(&self, library: Library) -> Library {
        let add = if self.logarithmic { Library::log_param } else { Library::param };
        add(library, &self.name, self.low..=self.high)
    }
}
