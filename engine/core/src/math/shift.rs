//! The difference of two positions.

use ethnum::I256;

use super::{Distance, Fixed, Position, Square, Vector};

/// The exact difference of two positions. It can span the whole range, which a [`Vector`] cannot.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shift([Axis; 3]);

/// One axis of a [`Shift`]: a 129-bit difference, kept as the wrapped result and the overflow flag of the
/// subtraction so that the usual short shift costs nothing more.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Axis {
    wrapped: i128,
    overflowed: bool,
}

impl Axis {
    #[inline]
    fn between(from: Fixed, to: Fixed) -> Self {
        let (wrapped, overflowed) = to.to_bits().overflowing_sub(from.to_bits());
        Self { wrapped, overflowed }
    }

    #[inline]
    fn is_negative(self) -> bool {
        (self.wrapped < 0) != self.overflowed
    }

    #[inline]
    fn magnitude(self) -> u128 {
        if self.is_negative() { self.wrapped.wrapping_neg() as u128 } else { self.wrapped as u128 }
    }

    #[inline]
    fn to_fixed(self) -> Option<Fixed> {
        if self.overflowed { None } else { Fixed::from_bits(self.wrapped) }
    }

    #[inline]
    fn to_f32(self) -> f32 {
        match i64::try_from(self.wrapped) {
            Ok(steps) if !self.overflowed => steps as f32 / (1u64 << 32) as f32,
            _ => self.to_f32_wide(),
        }
    }

    #[cold]
    #[inline(never)]
    fn to_f32_wide(self) -> f32 {
        // The longest shifts would round to infinity, so halve first. The lost bit is kept as the
        // lowest one, where it still breaks a tie.
        let steps = self.magnitude();
        let size = ((steps >> 1) | (steps & 1)) as f32 / (1u64 << 31) as f32;
        if self.is_negative() { -size } else { size }
    }

    #[inline]
    fn to_f64(self) -> f64 {
        match i64::try_from(self.wrapped) {
            Ok(steps) if !self.overflowed => steps as f64 / (1u64 << 32) as f64,
            _ => self.to_f64_wide(),
        }
    }

    #[cold]
    #[inline(never)]
    fn to_f64_wide(self) -> f64 {
        let size = self.magnitude() as f64 / (1u64 << 32) as f64;
        if self.is_negative() { -size } else { size }
    }
}

impl Shift {
    /// No difference.
    pub const ZERO: Self = Self([Axis { wrapped: 0, overflowed: false }; 3]);

    #[inline]
    pub(super) fn between(from: Position, to: Position) -> Self {
        Self([
            Axis::between(from.x, to.x),
            Axis::between(from.y, to.y),
            Axis::between(from.z, to.z),
        ])
    }

    /// From steps on each axis. `None` if no two positions are that far apart.
    pub(crate) fn from_bits(bits: [I256; 3]) -> Option<Self> {
        let axis = |bits: I256| {
            let wrapped = bits.as_i128();
            (bits.unsigned_abs() < u128::MAX)
                .then_some(Axis { wrapped, overflowed: bits != wrapped })
        };
        Some(Self([axis(bits[0])?, axis(bits[1])?, axis(bits[2])?]))
    }

    #[inline]
    pub(crate) fn to_bits(self) -> [I256; 3] {
        self.0.map(|axis| I256::from_words(-i128::from(axis.is_negative()), axis.wrapped))
    }

    /// The same offset as a vector, or `None` if an axis is beyond [`Fixed::MAX`].
    #[inline]
    pub fn to_vector(self) -> Option<Vector> {
        let [x, y, z] = self.0;
        Some(Vector::new(x.to_fixed()?, y.to_fixed()?, z.to_fixed()?))
    }

    /// The nearest `f32` on each axis.
    #[inline]
    pub fn to_f32(self) -> glam::Vec3 {
        let [x, y, z] = self.0;
        glam::Vec3::new(x.to_f32(), y.to_f32(), z.to_f32())
    }

    /// The nearest `f64` on each axis.
    #[inline]
    pub fn to_f64(self) -> glam::DVec3 {
        glam::DVec3::from(self.0.map(Axis::to_f64))
    }

    /// The straight-line length.
    #[inline]
    pub fn length(self) -> Distance {
        self.length_squared().root()
    }

    #[inline]
    pub(crate) fn length_squared(self) -> Square {
        let [x, y, z] = self.0;
        Square::sum([x.magnitude(), y.magnitude(), z.magnitude()])
    }
}
