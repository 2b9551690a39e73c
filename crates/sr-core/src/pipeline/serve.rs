//! The tasks that other processes send.

use sr_model::Result;

use crate::backend::Devices;
use crate::problem::Problem;
use crate::reduce::serve_islands;
use crate::run::{TaskKind, answer_task, task_kind};
use crate::search::RangeTask;
use crate::select::serve_selection;

/// Does a task that another process has sent, and returns the answer.
pub fn serve(bytes: &[u8], devices: Devices<'_>) -> Result<Vec<u8>> {
    match task_kind(bytes)? {
        TaskKind::Range => answer_task(bytes, |range: RangeTask<Problem>, monitor| {
            range.serve(devices.backend, monitor)
        }),
        TaskKind::Selection => serve_selection(bytes, devices),
        TaskKind::Islands => serve_islands(bytes, devices),
    }
}
