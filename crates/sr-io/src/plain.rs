//! The quick way through lines that hold nothing but numbers.

use sr_model::internal::Spellings;

/// What a column may hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cell {
    Number,
    /// A number without a point, where the meaning of one is in doubt.
    Whole,
    /// A number that is not kept.
    Index,
    Vacant,
}

/// The columns that are kept and how they were spelled, or `None` if any line needs more thought.
/// Spellings are noted only if a column `may_hold_codes`.
pub(crate) fn read(
    mut bytes: &[u8],
    delimiter: u8,
    cells: &[Cell],
    may_hold_codes: bool,
) -> Option<(Vec<Vec<f64>>, Vec<Spellings>)> {
    let kept = cells.iter().filter(|cell| matches!(cell, Cell::Number | Cell::Whole)).count();
    let first_line = bytes.iter().position(|&byte| byte == b'\n')? + 1;
    let expected = (bytes.len() / first_line).min(bytes.len() / (2 * cells.len())) * 9 / 8;
    let mut columns: Vec<Vec<f64>> = (0..kept).map(|_| Vec::with_capacity(expected)).collect();
    let mut spellings = vec![Spellings::default(); kept];
    while !bytes.is_empty() {
        let mut unfilled = columns.iter_mut().enumerate();
        for (position, &cell) in cells.iter().enumerate() {
            if position > 0 {
                bytes = bytes.strip_prefix(&[delimiter])?;
            }
            if cell == Cell::Vacant {
                continue;
            }
            let (value, length) = fast_float2::parse_partial::<f64, _>(bytes).ok()?;
            if !value.is_finite() || (cell == Cell::Whole && bytes[..length].contains(&b'.')) {
                return None;
            }
            if cell != Cell::Index {
                let (kept, column) = unfilled.next()?;
                column.push(value);
                if may_hold_codes {
                    spellings[kept].add(value, &bytes[..length]);
                }
            }
            bytes = &bytes[length..];
        }
        bytes = match bytes {
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
            [] => bytes,
            _ => return None,
        };
    }
    Some((columns, spellings))
}
