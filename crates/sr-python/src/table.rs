//! Python's arrays as a table, borrowed where their layout allows.

use std::borrow::Cow;
use std::path::PathBuf;

use numpy::ndarray::{ArrayView1, ArrayView2, Axis};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use sr_engine::internal::{Categories, Column, NO_NUMBER, data_error, with_column};
use sr_engine::{Table, TableReader};

use crate::errors::Result;
use crate::parameters::{Parameters, Value};
use crate::running::detached;

/// Rows that are turned into columns at a time, so that each is read from memory once.
const BLOCK_VALUES: usize = 4096;

/// A table that the engine has read from a file.
#[pyclass(frozen, module = "sr_engine._native")]
pub struct FileTable(Table<'static>);

pub fn reader(parameters: &Parameters<'_>) -> Result<TableReader> {
    let mut reader = TableReader::new();
    reader = parameters.apply(reader, "delimiter", Value::character, TableReader::delimiter)?;
    reader = parameters.apply(reader, "decimal", Value::character, TableReader::decimal)?;
    reader =
        parameters.apply(reader, "sheet", Value::spelling, |reader, name| reader.sheet(&name))?;
    reader = parameters
        .apply(reader, "encoding", Value::text, |reader, label| reader.encoding(&label))?;
    reader = reader.pad_rows(parameters.is_set("pad_rows")?);
    if let Some(na) = parameters.get("na") {
        let is_one = na.is_text() || na.number().is_ok();
        for spelling in
            if is_one { vec![na] } else { na.list("text, a number, or a list of those")? }
        {
            reader = reader.na(&if spelling.is_text() {
                spelling.text()?
            } else {
                spelling.number()?.to_string()
            });
        }
    }
    let Some(header) = parameters.get("header") else { return Ok(reader) };
    match header.spelling()?.as_str() {
        "none" => Ok(reader.no_header()),
        line => Ok(reader.header(line.parse().map_err(|_| header.refuse("a line or 'none'"))?)),
    }
}

#[pymethods]
impl FileTable {
    #[new]
    fn read(path: PathBuf, parameters: Parameters<'_>) -> Result<Self> {
        let reader = reader(&parameters)?;
        detached(parameters.py, || reader.open(path)).map(Self)
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn numbers<'py>(&self, py: Python<'py>, name: &str) -> Result<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_slice(py, self.0.numbers(name)?))
    }
}

/// Some columns, as `_tables.py` hands them over.
enum Block<'py> {
    Numbers(String, PyReadonlyArray1<'py, f64>),
    Matrix(Vec<String>, PyReadonlyArray2<'py, f64>),
    /// Each code is the place of a level, or negative for a missing cell. The flag says that the
    /// levels are mere text, and not declared categories.
    Categories(String, PyReadonlyArray1<'py, i64>, Vec<String>, bool),
    /// The same for cells of several types, with the code of the first that is of no use, and its problem.
    Unusable(String, PyReadonlyArray1<'py, i64>, Vec<String>, i64, String),
    /// It comes first.
    File(Bound<'py, FileTable>),
}

impl<'py> Block<'py> {
    fn new(block: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(file) = block.cast::<FileTable>() {
            return Ok(Self::File(file.clone()));
        }
        let (names, values) = (block.get_item(0)?, block.get_item(1)?);
        Ok(match block.len()? {
            5 => {
                let (name, codes, levels, odd, problem) = block.extract()?;
                Self::Unusable(name, codes, levels, odd, problem)
            }
            4 => {
                let (name, codes, levels, is_text) = block.extract()?;
                Self::Categories(name, codes, levels, is_text)
            }
            _ if names.is_instance_of::<pyo3::types::PyString>() => {
                Self::Numbers(names.extract()?, values.extract()?)
            }
            _ => Self::Matrix(names.extract()?, values.extract()?),
        })
    }
}

/// Holds Python's arrays for as long as a table borrows them.
pub struct Columns<'py>(Vec<Block<'py>>);

impl<'py> FromPyObject<'_, 'py> for Columns<'py> {
    type Error = PyErr;

    fn extract(blocks: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        blocks.try_iter()?.map(|block| Block::new(&block?)).collect::<PyResult<_>>().map(Self)
    }
}

fn columns_of(matrix: ArrayView2<'_, f64>) -> Vec<Cow<'_, [f64]>> {
    let borrowed = |index| matrix.index_axis_move(Axis(1), index).to_slice().map(Cow::Borrowed);
    if let Some(columns) = (0..matrix.ncols()).map(borrowed).collect() {
        return columns;
    }
    let mut columns: Vec<Vec<f64>> =
        (0..matrix.ncols()).map(|_| Vec::with_capacity(matrix.nrows())).collect();
    for block in matrix.axis_chunks_iter(Axis(0), (BLOCK_VALUES / matrix.ncols()).max(16)) {
        let (rows, width) = (block.as_standard_layout(), block.ncols());
        let rows = rows.as_slice().expect("that layout is contiguous");
        for (index, column) in columns.iter_mut().enumerate() {
            column.extend(rows.chunks_exact(width).map(|row| row[index]));
        }
    }
    columns.into_iter().map(Cow::Owned).collect()
}

/// One stray cell makes pandas read a column of numbers as text, which must not become categories.
fn of_codes(
    codes: ArrayView1<'_, i64>,
    levels: &[String],
    is_text: bool,
) -> Result<Column<'static>> {
    if codes.iter().any(|&code| code >= levels.len() as i64) {
        return Err(data_error("a category's code has no level").into());
    }
    let level_of = |&code: &i64| usize::try_from(code).ok().filter(|&at| !levels[at].is_empty());
    let cells = Categories::new(codes.iter().map(|code| Some(&levels[level_of(code)?])));
    let are_numbers: Vec<bool> =
        levels.iter().map(|level| level.trim().parse::<f64>().is_ok_and(f64::is_finite)).collect();
    let present =
        || codes.iter().enumerate().filter_map(|(row, code)| Some((row, level_of(code)?)));
    let is_number = |&(_, level): &(usize, usize)| are_numbers[level];
    if !is_text || 2 * present().filter(is_number).count() <= present().count() {
        return Ok(Column::Text(cells));
    }
    let (row, problem) = match present().find(|cell| !is_number(cell)) {
        Some((row, _)) => (row, NO_NUMBER),
        None => (present().next().map_or(0, |(row, _)| row), "is a number held as text"),
    };
    let problem = format!("{problem}; convert the column, or declare it categorical");
    Ok(Column::Mistyped { cells, row, problem })
}

impl Columns<'_> {
    pub fn table(&self) -> Result<Cow<'_, Table<'_>>> {
        let mut table = Table::new();
        for block in &self.0 {
            table = match block {
                Block::File(file) if self.0.len() == 1 => return Ok(Cow::Borrowed(&file.get().0)),
                Block::File(file) => file.get().0.clone(),
                Block::Numbers(name, values) => {
                    let column = columns_of(values.as_array().insert_axis(Axis(1))).remove(0);
                    table.with_numbers(name, column)?
                }
                Block::Matrix(names, values) => {
                    (names.iter().zip(columns_of(values.as_array())))
                        .try_fold(table, |table, (name, column)| table.with_numbers(name, column))?
                }
                Block::Unusable(name, codes, levels, odd, problem) => {
                    let codes = codes.as_array();
                    let cells = Categories::new(
                        codes.iter().map(|&code| levels.get(usize::try_from(code).ok()?)),
                    );
                    let row = codes.iter().position(|code| code == odd).unwrap_or(0);
                    with_column(
                        table,
                        name,
                        Column::Mistyped { cells, row, problem: problem.clone() },
                    )?
                }
                Block::Categories(name, codes, levels, is_text) => {
                    with_column(table, name, of_codes(codes.as_array(), levels, *is_text)?)?
                }
            };
        }
        Ok(Cow::Owned(table))
    }
}
