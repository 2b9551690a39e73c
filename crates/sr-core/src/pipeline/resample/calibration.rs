//! Rows that are kept from a fit, so that its errors on them make a conformal band.

use fastrand::Rng;
use sr_model::internal::{counted, setting_error};
use sr_model::{Result, Table};

use super::partition::groups;
use crate::rows::Roles;
use crate::settings::{Settings, Split};

/// For each row of `table`, whether it is kept for calibration; or nothing, if none is asked for.
/// Of a dynamic system those are always the last, so that no recording is torn apart.
pub fn held_out(
    table: &Table<'_>,
    roles: &Roles,
    settings: &Settings,
    is_dynamic: bool,
) -> Result<Vec<bool>> {
    let (rows, share) = (table.rows(), settings.calibration);
    if share == 0.0 {
        return Ok(Vec::new());
    }
    let count = (share * rows as f64).round() as usize;
    if count == 0 || count == rows {
        let message = format!(
            "{share} of {} leaves none to calibrate on, or none to fit",
            counted(rows, "row")
        );
        return Err(setting_error("calibration", message));
    }
    let (mut held, mut random) = (vec![false; rows], Rng::with_seed(settings.seed));
    match &roles.split_by {
        Some(column) if !is_dynamic => {
            let mut groups = groups(table, &table.find("split-by", column)?, 0..rows, |_| Ok(()))?;
            random.shuffle(&mut groups);
            let mut taken = 0;
            for group in &groups[1..] {
                if taken < count {
                    group.iter().for_each(|&row| held[row as usize] = true);
                    taken += group.len();
                }
            }
        }
        _ => {
            held[rows - count..].fill(true);
            if !is_dynamic && settings.split != Split::Contiguous {
                random.shuffle(&mut held);
            }
        }
    }
    Ok(held)
}
