//! How large a file may become when it is read whole.

const LEAST_ROOM_MIB: u64 = 128;
/// Measurements seldom pack to under a twentieth.
const MOST_EXPANSION: u64 = 100;

/// The bytes that a file of so many `packed` bytes may unpack to.
pub(crate) fn room(packed: u64) -> u64 {
    packed.saturating_mul(MOST_EXPANSION).max(LEAST_ROOM_MIB << 20)
}

/// Whether so many `rows` of so many `columns` fit in that room as numbers.
pub(crate) fn has_room_for_cells(packed: u64, rows: u64, columns: usize) -> bool {
    rows.saturating_mul(8 * columns as u64) <= room(packed)
}

/// Why a file without room is refused.
pub(crate) fn too_large() -> String {
    format!(
        "the contents take over {LEAST_ROOM_MIB} MiB and over {MOST_EXPANSION} times the file's size, \
         which is the limit; save the table as plain CSV"
    )
}
