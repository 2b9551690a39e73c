//! Rows that arrive in parts.

use std::fmt;
use std::sync::{Mutex, PoisonError};

use crate::{Result, Table};

/// Some rows, which any thread can turn into a table.
pub struct Part {
    /// Does the costly work of reading.
    pub read: Box<dyn FnOnce() -> Result<Table<'static>> + Send>,
    /// Its share of the stream, or 0 if that is unknown.
    pub share: f64,
}

/// The parts of one pass.
pub type Parts<'a> = Box<dyn Iterator<Item = Result<Part>> + Send + 'a>;

/// A table that need not fit in memory, as a run of smaller ones with the same columns.
pub struct RowStream<'a> {
    /// `None` once it cannot be read again.
    open: Box<dyn Fn() -> Option<Parts<'a>> + Send + Sync + 'a>,
}

fn parts<'a>(tables: impl Iterator<Item = Result<Table<'static>>> + Send + 'a) -> Parts<'a> {
    let mut rows = 0;
    Box::new(tables.map(move |table| {
        let mut table = table?;
        table.earlier_rows = rows;
        rows += table.rows();
        Ok(Part { read: Box::new(|| Ok(table)), share: 0.0 })
    }))
}

impl<'a> RowStream<'a> {
    /// Each call of `open` must yield the same rows. A fit calls it once, again if levels of a
    /// category appear late, and again to refine coefficients.
    pub fn new<I>(open: impl Fn() -> I + Send + Sync + 'a) -> Self
    where
        I: IntoIterator<Item = Result<Table<'static>>, IntoIter: Send + 'a>,
    {
        stream_of_parts(move || Some(parts(open().into_iter())))
    }

    /// Rows that can be read only once. The first table must then hold every level of a category,
    /// and a warning says if the coefficients would have gained by refinement.
    pub fn once<I>(tables: I) -> Self
    where
        I: IntoIterator<Item = Result<Table<'static>>, IntoIter: Send + 'a>,
    {
        let unread = Mutex::new(Some(parts(tables.into_iter())));
        stream_of_parts(move || unread.lock().unwrap_or_else(PoisonError::into_inner).take())
    }

    #[doc(hidden)]
    pub fn open(&self) -> Option<Parts<'a>> {
        (self.open)()
    }
}

/// A stream from what begins each pass, or gives `None` if there can be no more.
pub fn stream_of_parts<'a>(
    open: impl Fn() -> Option<Parts<'a>> + Send + Sync + 'a,
) -> RowStream<'a> {
    RowStream { open: Box::new(open) }
}

impl fmt::Debug for RowStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowStream").finish_non_exhaustive()
    }
}
