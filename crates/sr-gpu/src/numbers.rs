//! Numbers as the kernels store them.

use sr_core::Precision;
use sr_shaders::Real;

/// What the host must know of a kernel's arithmetic.
pub(crate) trait Arithmetic: Copy {
    fn bytes(self) -> usize;
    fn precision(self) -> Precision;
    fn decode(self, bytes: &[u8]) -> impl Iterator<Item = f64>;
}

impl Arithmetic for Real {
    fn bytes(self) -> usize {
        if self == Self::F32 { 4 } else { 8 }
    }

    fn precision(self) -> Precision {
        match self {
            Self::F32 => Precision::F32,
            Self::Df64 => Precision::Df64,
            Self::F64 => Precision::F64,
        }
    }

    fn decode(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.bytes()).map(move |bytes| match self {
            Self::F32 => f64::from(bytemuck::pod_read_unaligned::<f32>(bytes)),
            Self::Df64 => {
                bytemuck::pod_read_unaligned::<[f32; 2]>(bytes).into_iter().map(f64::from).sum()
            }
            Self::F64 => bytemuck::pod_read_unaligned(bytes),
        })
    }
}

/// The contents of a buffer, laid out as WGSL lays out `real` and `u32`.
pub(crate) struct Encoder {
    real: Real,
    words: Vec<u32>,
}

impl Encoder {
    pub(crate) fn new(real: Real) -> Self {
        Self { real, words: Vec::new() }
    }

    pub(crate) fn reals(&mut self, values: impl IntoIterator<Item = f64>) -> &mut Self {
        self.align();
        let values = values.into_iter();
        let pair =
            |value: f64| [value as f32, (value - f64::from(value as f32)) as f32].map(f32::to_bits);
        match self.real {
            Real::F32 => self.words.extend(values.map(|value| (value as f32).to_bits())),
            Real::Df64 => self.words.extend(values.flat_map(pair)),
            Real::F64 => self.words.extend(values.flat_map(bytemuck::cast::<f64, [u32; 2]>)),
        }
        self
    }

    pub(crate) fn words(&mut self, values: impl IntoIterator<Item = usize>) -> &mut Self {
        self.words.extend(values.into_iter().map(|value| value as u32));
        self
    }

    pub(crate) fn finish(&mut self) -> &[u8] {
        self.align();
        bytemuck::cast_slice(&self.words)
    }

    fn align(&mut self) {
        self.words.resize(self.words.len().next_multiple_of(self.real.bytes() / 4), 0);
    }
}

/// The 32-bit words of a readback.
pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.chunks_exact(4).map(bytemuck::pod_read_unaligned)
}

/// The number of entries in the lower triangle of a matrix of this side.
pub(crate) fn triangle(side: usize) -> usize {
    side * (side + 1) / 2
}

/// The row and column of an index into a lower triangle.
pub(crate) fn unpacked(index: usize) -> (usize, usize) {
    let row = ((8 * index + 1).isqrt() - 1) / 2;
    (row, index - triangle(row))
}
