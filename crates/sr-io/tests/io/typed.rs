//! Parquet and NumPy files give what the same table gives as text. Python's tests read what other programs write.

use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArrayType, DoubleType, Int32Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use sr_io::TableReader;
use sr_io::internal::{open_stream, unpacks_beyond};

use crate::tables::{assert_has, read, refusal};

/// Row groups of 700 rows: `x` counts and lacks every tenth value, `price` is x in cents, and `kind` alternates.
pub fn parquet(groups: i32) -> Vec<u8> {
    let schema = "message t { optional double x; required int32 price (DECIMAL(9,2)); required binary kind (UTF8); }";
    let (schema, mut bytes) = (Arc::new(parse_message_type(schema).unwrap()), Vec::new());
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(&mut bytes, schema, properties.into()).unwrap();
    for first in (0..groups).map(|group| 700 * group) {
        let (mut group, rows) =
            (file.next_row_group().unwrap(), Vec::from_iter(first..first + 700));
        macro_rules! write_column {
            ($kind:ty, $values:expr, $levels:expr) => {
                let mut column = group.next_column().unwrap().unwrap();
                column
                    .typed::<$kind>()
                    .write_batch(&Vec::from_iter($values), $levels, None)
                    .unwrap();
                column.close().unwrap();
            };
        }
        let levels: Vec<i16> = rows.iter().map(|row| i16::from(row % 10 != 0)).collect();
        write_column!(
            DoubleType,
            rows.iter().filter(|&row| row % 10 != 0).map(|&row| f64::from(row)),
            Some(&levels)
        );
        write_column!(Int32Type, rows.iter().copied(), None);
        write_column!(
            ByteArrayType,
            rows.iter().map(|row| ["dry", "wet"][*row as usize % 2].into()),
            None
        );
        group.close().unwrap();
    }
    file.close().unwrap();
    bytes
}

pub fn npy(dtype: &str, shape: &str, is_fortran: bool, values: &[f64]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {dtype}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let start = [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()];
    start.concat().into_iter().chain(values.iter().flat_map(|value| value.to_le_bytes())).collect()
}

#[test]
fn parquet_is_read_whole_or_in_parts() {
    let bytes = parquet(4);
    let table = TableReader::new().na("2").read("t", &bytes[..]).unwrap();
    assert_eq!(format!("{:?}", &table.numbers("x").unwrap()[..4]), "[NaN, 1.0, NaN, 3.0]");
    assert_eq!((table.rows(), table.numbers("price").unwrap()[2799]), (2800, 27.99));
    assert_eq!(table.categories("kind").unwrap().cell(701), Some("wet"));

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &bytes).unwrap();
    assert!(unpacks_beyond(file.path(), 2800 * 24 - 1) && !unpacks_beyond(file.path(), 2800 * 24));
    let (stream, first) = open_stream(&TableReader::new(), file.path(), 1).unwrap();
    let parts = stream.open().unwrap().map(|part| (part.unwrap().read)().unwrap());
    let prices: Vec<f64> = parts.flat_map(|part| part.numbers("price").unwrap().to_vec()).collect();
    assert_eq!(first.rows(), 1000);
    assert!(
        prices.iter().enumerate().all(|(row, &price)| price == row as f64 / 100.0)
            && prices.len() == 2800
    );
    std::fs::write(&file, parquet(3)).unwrap();
    let fault = stream.open().unwrap().find_map(Result::err).unwrap();
    assert_has(&fault.to_string(), "changed while it was being fitted");
    assert_has(&refusal(&bytes[..bytes.len() - 3]), "no readable Parquet");
    assert_eq!(read("PAR1\tx\n1\t2\n").unwrap().numbers("x").unwrap(), [2.0]);
}

#[test]
fn an_array_is_read_in_either_order_or_refused() {
    let values = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let column = |bytes: Vec<u8>, name: &str| read(bytes).unwrap().numbers(name).unwrap().to_vec();
    assert_eq!(column(npy("'<f8'", "(3, 2)", false, &values), "column2"), [2.0, 4.0, 6.0]);
    assert_eq!(column(npy("'<f8'", "(3, 2)", true, &values), "column2"), [4.0, 5.0, 6.0]);
    assert_eq!(
        column(npy("[('x', '<f8'), ('y', '<f8')]", "(3,)", false, &values), "y"),
        [2.0, 4.0, 6.0]
    );
    for (dtype, shape, message) in [
        ("'<f8'", "(1, 2, 3)", "no table"),
        ("'<f8'", "(4000000000, 2)", "cut short"),
        ("'<c16'", "(3,)", "neither real numbers nor text"),
        ("'|O'", "(3,)", "pickled"),
        (&"[".repeat(9000), "(3,)", "damaged"),
    ] {
        assert_has(&refusal(npy(dtype, shape, false, &values)), message);
    }
}
