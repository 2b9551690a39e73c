//! Tables and model files for `sr`.
//!
//! ```
//! let text = "T;rate\n300;0,5\n310;0,75\n";
//! let table = sr_io::TableReader::new().read("rates.csv", text.as_bytes())?;
//! assert_eq!(table.numbers("rate")?, [0.5, 0.75]);
//! # Ok::<(), sr_model::Error>(())
//! ```

mod archive;
mod body;
mod cells;
mod columns;
mod dates;
mod decode;
mod delimiter;
mod form;
mod gzip;
mod header;
mod labels;
mod limits;
mod log;
mod model_file;
mod names;
mod npy;
mod number;
mod parquet;
mod plain;
mod preamble;
mod quoting;
mod reader;
mod records;
mod reread;
mod sheet;
mod stream;
mod typed;
mod units;
mod workbook;

pub use form::read_table;
pub use model_file::{load_model, load_system, save_model, save_system};
pub use reader::TableReader;

/// For the other crates of the workspace. It may change in any release.
#[doc(hidden)]
pub mod internal {

    pub use crate::labels::LABEL_GUESSES;
    pub use crate::model_file::{load_saved, read_saved, replace_in_cache, save_text};
    pub use crate::stream::{PART_BYTES, open_stream, unpacks_beyond};
}
