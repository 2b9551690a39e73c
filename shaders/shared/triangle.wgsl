// Symmetric matrices are stored as their lower triangle, row after row.

// Needs row >= column.
fn packed(row: u32, column: u32) -> u32 { return row * (row + 1u) / 2u + column; }

fn packed_either(a: u32, b: u32) -> u32 { return packed(max(a, b), min(a, b)); }

// The row and column of a packed index.
fn unpacked(index: u32) -> vec2<u32> {
    var row = u32((sqrt(8.0 * f32(index) + 1.0) - 1.0) * 0.5);
    row += u32(packed(row + 1u, 0u) <= index);
    row -= u32(packed(row, 0u) > index);
    return vec2(row, index - packed(row, 0u));
}
