//! A rotation in the form that turns vectors.

use super::{Vector, round};

/// A rotation matrix with 62 fraction bits. Making one costs more than using it, so keep it to turn many
/// vectors.
#[derive(Clone, Copy)]
pub(crate) struct Matrix(pub(super) [[i64; 3]; 3]);

impl Matrix {
    /// The vector turned, or `None` on overflow.
    #[inline]
    pub(crate) fn rotate(&self, vector: Vector) -> Option<Vector> {
        let row = |row: usize| round::dot(self.0[row].map(i128::from), vector.to_bits(), 62);
        Some(Vector::from_bits([row(0)?, row(1)?, row(2)?]))
    }

    /// The matrix of the inverse rotation.
    #[inline]
    pub(crate) fn transposed(&self) -> Self {
        Self([0, 1, 2].map(|column| self.0.map(|row| row[column])))
    }

    /// The nearest `f64` matrix.
    pub(crate) fn to_f64(self) -> glam::DMat3 {
        let entry = |bits: i64| bits as f64 / (1_u64 << 62) as f64;
        glam::DMat3::from_cols_array_2d(&self.transposed().0.map(|column| column.map(entry)))
    }
}
