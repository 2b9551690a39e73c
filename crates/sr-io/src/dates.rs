//! Recognising text that spells dates or times.

const MONTHS: &str =
    "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
/// So few levels such as `0/90/0` or `1:2:1` are more likely a design than times.
const MOST_DESIGNED: usize = 12;

/// Whether most of `levels` are dates or times.
pub(crate) fn holds_dates(levels: &[String]) -> bool {
    let dates = levels.iter().filter(|level| is_date(level, levels.len() > MOST_DESIGNED));
    2 * dates.count() > levels.len()
}

fn is_date(cell: &str, is_one_of_many: bool) -> bool {
    let runs = |keep: fn(char) -> bool| cell.split(move |c| !keep(c)).filter(|run| !run.is_empty());
    let begins = |word: &str, names: &str| {
        word.len() >= 3 && names.split(' ').any(|name| name.starts_with(&word.to_lowercase()))
    };
    let (numbers, words) = (runs(|c| c.is_ascii_digit()), runs(char::is_alphabetic));
    let count = numbers.clone().count();
    let is_year = |number: &str| number.len() == 4 && ("1900".."2100").contains(&number);
    let has_month = words.clone().any(|word| begins(word, MONTHS));
    // Zones, quarters, weeks and halves of the day are short, and follow a number.
    let is_filler = |word: &str| word.len() <= 4 && !cell.starts_with(word);
    let fits = |word: &str| begins(word, MONTHS) || begins(word, WEEKDAYS) || is_filler(word);
    words.clone().all(fits)
        && ((has_month && count >= 1)
            || (count >= 2 && numbers.clone().any(is_year))
            || (is_one_of_many && (count >= 3 || (count == 2 && cell.contains(':')))))
}
