//! The spellings of numbers and of missing values.

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    pub fn of_mark(mark: char) -> Option<Self> {
        [Self::Point, Self::Comma].into_iter().find(|decimal| decimal.mark() == mark)
    }

    pub fn mark(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub value: f64,
    /// The character between groups of thousands, if there are any.
    pub separator: Option<char>,
}

/// Separators of thousands that are never decimal marks.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];

pub(crate) fn is_missing(cell: &str) -> bool {
    const IN_ANY_CASE: [&str; 6] = ["nan", "-nan", "+nan", "n/a", "#n/a", "null"];
    // "Na" is sodium, so that spelling alone is matched by case.
    matches!(cell, "" | "NA" | "na" | "<NA>")
        || IN_ANY_CASE.iter().any(|spelling| cell.eq_ignore_ascii_case(spelling))
}

/// Dashes stand for a missing number. Among words they may be a level, as `--` is beside `++`.
pub(crate) fn is_dashes(cell: &str) -> bool {
    matches!(cell, "--" | "---" | "–" | "—")
}

/// Whether the cell is missing, where a number belongs.
pub(crate) fn is_gap(cell: &str) -> bool {
    is_missing(cell) || is_dashes(cell)
}

/// Further spellings of a missing value, which the user names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Placeholders {
    spellings: Vec<String>,
    /// Those that are numbers, so that `-999` is also `-999.0`.
    numbers: Vec<f64>,
}

impl Placeholders {
    pub fn add(&mut self, spelling: &str) {
        self.spellings.push(spelling.trim().to_owned());
        self.numbers.extend(value_of(spelling.trim()));
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
    }

    pub fn has(&self, cell: &str) -> bool {
        self.spellings.iter().any(|spelling| spelling == cell)
            || (!self.numbers.is_empty() && value_of(cell).is_some_and(|x| self.has_number(x)))
    }

    pub fn has_number(&self, value: f64) -> bool {
        // A file of single precision holds -999.9 a little off.
        self.numbers.iter().any(|&number| value == number || value == f64::from(number as f32))
    }
}

/// With either mark taken as the decimal one.
fn value_of(cell: &str) -> Option<f64> {
    cell.parse().ok().or_else(|| Some(parse(cell, Decimal::Comma)?.value))
}

/// A cell such as `#DIV/0!`.
pub(crate) fn is_spreadsheet_error(cell: &str) -> bool {
    cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(char::is_lowercase)
}

/// Whether the cell is a number with either decimal mark.
pub(crate) fn is_number(cell: &str) -> bool {
    parse(cell, Decimal::Point).is_some() || parse(cell, Decimal::Comma).is_some()
}

/// Whether the cell is a number with at most some symbols around it: `<0.1`, `12%`, `(5)`.
pub(crate) fn resembles_number(cell: &str) -> bool {
    let core = cell.trim_matches(|c: char| c.is_whitespace() || "<>=≤≥~≈()%$€£*-–".contains(c));
    let is_full_width =
        !core.is_empty() && core.chars().all(|c| matches!(c, '０'..='９' | '．' | '－'));
    is_full_width || is_number(core)
}

/// Whether a plain number could also be a whole one with a thousands point, as `1.234` could.
pub(crate) fn point_may_group(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['+', '-']);
    digits.len() <= "123.456".len() && is_grouped(digits, '.')
}

pub(crate) fn parse(cell: &str, decimal: Decimal) -> Option<Number> {
    if (decimal == Decimal::Point || !cell.contains('.'))
        && let Ok(value) = cell.parse::<f64>()
    {
        return (!value.is_nan()).then_some(Number { value, separator: None });
    }
    let (sign, unsigned) = split_sign(cell);
    let parts = unsigned.split_once(['e', 'E', 'd', 'D']).or_else(|| bare_exponent(unsigned));
    let (mantissa, exponent) = parts.unwrap_or((unsigned, "0"));
    let (exponent_sign, exponent_digits) = split_sign(exponent);
    // Fortran writes a decimal mark or a signed exponent; "3D4" is more likely a label.
    if unsigned.contains(['d', 'D']) && all_digits(mantissa) && exponent_digits == exponent {
        return None;
    }
    let (whole, fraction) = mantissa.split_once(decimal.mark()).unwrap_or((mantissa, ""));
    let separator = whole.chars().find(|c| !c.is_ascii_digit());
    let groups_well = separator.is_none_or(|mark| {
        (mark == decimal.other().mark() || GROUP_MARKS.contains(&mark))
            && is_grouped(whole, mark)
            && mantissa == unsigned
    });
    if !groups_well || !all_digits(fraction) || !all_digits(exponent_digits) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len() + 3);
    plain.push_str(sign);
    plain.extend(whole.chars().filter(char::is_ascii_digit));
    plain.extend([".", fraction, "e", exponent_sign, exponent_digits]);
    Some(Number { value: plain.parse().ok()?, separator })
}

/// Fortran drops the letter before an exponent of three digits, as in `0.1234-100`.
fn bare_exponent(text: &str) -> Option<(&str, &str)> {
    let (mantissa, exponent) = text.split_at_checked(text.len().checked_sub(4)?)?;
    let (whole, fraction) = mantissa.split_once('.')?;
    let is_exponent = matches!(exponent.as_bytes(), [b'+' | b'-', b'1'..=b'3', ..]);
    (is_exponent && whole.len() <= 1 && fraction.len() >= 4).then_some((mantissa, exponent))
}

fn split_sign(text: &str) -> (&'static str, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_grouped(whole: &str, separator: char) -> bool {
    whole.split_once(separator).is_some_and(|(first, rest)| {
        (1..=3).contains(&first.len())
            && all_digits(first)
            && !first.starts_with('0')
            && rest.split(separator).all(|group| group.len() == 3 && all_digits(group))
    })
}
