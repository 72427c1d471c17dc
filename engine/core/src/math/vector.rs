//! Relative offsets and directions.

use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign};

use super::fixed::assign;
use super::{Fixed, Square, direction, round};

/// An offset or a direction. A place is a [`Position`](super::Position).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Vector {
    /// East.
    pub x: Fixed,
    /// North.
    pub y: Fixed,
    /// Up.
    pub z: Fixed,
}

impl Vector {
    /// No offset.
    pub const ZERO: Self = Self { x: Fixed::ZERO, y: Fixed::ZERO, z: Fixed::ZERO };
    /// One unit east.
    pub const X: Self = Self { x: Fixed::ONE, ..Self::ZERO };
    /// One unit north.
    pub const Y: Self = Self { y: Fixed::ONE, ..Self::ZERO };
    /// One unit up.
    pub const Z: Self = Self { z: Fixed::ONE, ..Self::ZERO };

    /// A vector from whole or [`Fixed`] numbers.
    #[inline]
    pub fn new(x: impl Into<Fixed>, y: impl Into<Fixed>, z: impl Into<Fixed>) -> Self {
        Self { x: x.into(), y: y.into(), z: z.into() }
    }

    #[inline]
    pub(super) fn from_bits([x, y, z]: [i128; 3]) -> Self {
        let fixed = Fixed::from_bits_unchecked;
        Self::new(fixed(x), fixed(y), fixed(z))
    }

    #[inline]
    pub(crate) fn to_bits(self) -> [i128; 3] {
        [self.x.to_bits(), self.y.to_bits(), self.z.to_bits()]
    }

    #[inline]
    fn zip(self, other: Self, f: impl Fn(Fixed, Fixed) -> Option<Fixed>) -> Option<Self> {
        Some(Self::new(f(self.x, other.x)?, f(self.y, other.y)?, f(self.z, other.z)?))
    }

    /// The sum, or `None` on overflow.
    #[inline]
    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.zip(other, Fixed::checked_add)
    }

    /// The difference, or `None` on overflow.
    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.zip(other, Fixed::checked_sub)
    }

    /// The vector scaled, or `None` on overflow.
    #[inline]
    pub fn checked_mul(self, factor: Fixed) -> Option<Self> {
        self.zip(Self::new(factor, factor, factor), Fixed::checked_mul)
    }

    /// The vector divided, or `None` on overflow or division by zero.
    #[inline]
    pub fn checked_div(self, divisor: Fixed) -> Option<Self> {
        self.zip(Self::new(divisor, divisor, divisor), Fixed::checked_div)
    }

    /// The dot product, rounded once, or `None` on overflow.
    #[inline]
    pub fn dot(self, other: Self) -> Option<Fixed> {
        round::dot(self.to_bits(), other.to_bits(), 32).map(Fixed::from_bits_unchecked)
    }

    /// The right-handed cross product, each axis rounded once, or `None` on overflow.
    #[inline]
    pub fn cross(self, other: Self) -> Option<Self> {
        let (a, b) = (self.to_bits(), other.to_bits());
        let axis = |i: usize, j: usize| round::dot([a[i], -a[j]], [b[j], b[i]], 32);
        Some(Self::from_bits([axis(1, 2)?, axis(2, 0)?, axis(0, 1)?]))
    }

    /// The length, or `None` if it is beyond [`Fixed::MAX`].
    #[inline]
    pub fn length(self) -> Option<Fixed> {
        self.length_squared().root().to_fixed()
    }

    /// The [length](Self::length), or [`Fixed::MAX`] if it is beyond that.
    #[inline]
    pub fn magnitude(self) -> Fixed {
        self.length().unwrap_or(Fixed::MAX)
    }

    #[inline]
    pub(crate) fn length_squared(self) -> Square {
        Square::sum(self.to_bits().map(i128::unsigned_abs))
    }

    /// The same direction at another length; a negative one reverses it. `None` for a zero vector.
    #[inline]
    pub fn with_length(self, length: Fixed) -> Option<Self> {
        direction::scale_to(self.to_bits(), length.to_bits()).map(Self::from_bits)
    }

    /// The same direction at length one. `None` for a zero vector.
    #[inline]
    pub fn normalize(self) -> Option<Self> {
        self.with_length(Fixed::ONE)
    }

    /// The same direction at length one, or a zero vector for a zero vector.
    #[inline]
    pub fn normalize_or_zero(self) -> Self {
        self.normalize().unwrap_or_default()
    }

    /// This vector if it is no longer than `limit`, or else the same direction at that length. A negative limit
    /// counts as zero.
    #[inline]
    pub fn clamp_length_max(self, limit: impl Into<Fixed>) -> Self {
        let limit = limit.into().max(Fixed::ZERO);
        if self.length_squared() <= Square::of(limit) {
            return self;
        }
        self.with_length(limit).unwrap_or_default()
    }

    /// [`Fixed::lerp`] on each axis.
    #[inline]
    pub fn lerp(self, to: Self, t: Fixed) -> Option<Self> {
        self.zip(to, |from, to| from.lerp(to, t))
    }
}

impl Add for Vector {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y, self.z + other.z)
    }
}

impl Sub for Vector {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y, self.z - other.z)
    }
}

impl Mul<Fixed> for Vector {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn mul(self, factor: Fixed) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

impl Div<Fixed> for Vector {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn div(self, divisor: Fixed) -> Self {
        Self::new(self.x / divisor, self.y / divisor, self.z / divisor)
    }
}

impl Neg for Vector {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::new(-self.x, -self.y, -self.z)
    }
}

assign!(Vector, Vector: AddAssign add_assign +, SubAssign sub_assign -);
assign!(Vector, Fixed: MulAssign mul_assign *, DivAssign div_assign /);
