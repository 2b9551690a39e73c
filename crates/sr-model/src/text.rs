//! Text, lists and figures, as they appear in messages.

/// Text with control and direction characters escaped, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Text in quotes, cut short if it is long.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("\"{}…\"", printable(&text[..end])),
        None => format!("\"{}\"", printable(text)),
    }
}

/// The first items with commas between them, and a count of the rest.
pub fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const MOST: usize = 40;
    let rest = items.len().saturating_sub(MOST);
    let shown = items.take(MOST).collect::<Vec<_>>().join(", ");
    if rest == 0 { shown } else { format!("{shown} and {rest} more") }
}

/// A count with its noun: "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The one of `known` that is most like `wrong`, after that likeness from 0 to 1.
pub fn nearest<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> Option<(f64, &'a str)> {
    let wrong = wrong.to_lowercase();
    known
        .map(|name| (strsim::normalized_damerau_levenshtein(&wrong, &name.to_lowercase()), name))
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
}

/// "; did you mean …?" when one of `known` is close to `wrong`.
pub fn suggestion<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    nearest(wrong, known)
        .filter(|(likeness, _)| *likeness >= 0.6)
        .map(|(_, name)| format!("; did you mean {}?", quoted(name)))
}

/// A number with this many significant digits.
pub fn significant(value: f64, digits: usize) -> String {
    let exponent = value.abs().log10().floor();
    if value == 0.0 || !value.is_finite() {
        value.to_string()
    } else if (-3.0..digits as f64).contains(&exponent) {
        format!("{value:.*}", (digits as f64 - 1.0 - exponent) as usize)
    } else {
        format!("{value:.*e}", digits - 1)
    }
}

/// A count that may be huge.
pub fn count(value: f64) -> String {
    if value < 1e6 { format!("{value:.0}") } else { format!("{value:.2e}") }
}

/// Seconds in the unit that suits them.
pub fn duration(seconds: f64) -> String {
    const UNITS: [(f64, &str); 6] = [
        (31_557_600.0, "years"),
        (86_400.0, "days"),
        (3600.0, "h"),
        (60.0, "min"),
        (1.0, "s"),
        (1e-3, "ms"),
    ];
    let (length, unit) =
        UNITS.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1e-6, "µs"));
    format!("{} {unit}", significant(seconds / length, 3))
}
