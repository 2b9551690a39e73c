//! What is asked of a device, with the operands.

mod devices;
mod factored_library;
mod predict;
mod range_task;
mod tiles;
mod traits;

pub use self::devices::Devices;
pub use self::factored_library::{
    Accuracy, Correlations, FactoredLibrary, Pass, Power, Series, Tap, Tiling,
};
pub use self::predict::{predict_on, predict_one_step_on};
pub use self::tiles::{
    Cut, Normal, PANEL_ROWS, Panel, Tile, Tiles, Triangle, add_rows, product_error,
};
pub use self::traits::{
    Backend, Correlator, FormFitter, ForwardStep, Host, Member, Optimiser, Scanned, Scanner, Screen,
};
pub use crate::rows::PART_WORK;
pub use crate::search::{Batch, Survivor, score_batch};
