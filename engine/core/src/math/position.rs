//! Absolute places.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use super::fixed::assign;
use super::{Distance, Fixed, Shift, Square, Vector, round};

/// A place, with the same precision everywhere. Tools recognise this type inside any component.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// East.
    pub x: Fixed,
    /// North.
    pub y: Fixed,
    /// Up.
    pub z: Fixed,
}

impl Position {
    /// The centre of the world.
    pub const ZERO: Self = Self { x: Fixed::ZERO, y: Fixed::ZERO, z: Fixed::ZERO };

    /// A position from whole or [`Fixed`] numbers.
    #[inline]
    pub fn new(x: impl Into<Fixed>, y: impl Into<Fixed>, z: impl Into<Fixed>) -> Self {
        Self { x: x.into(), y: y.into(), z: z.into() }
    }

    /// Its x, y and z in steps of 2⁻³².
    #[inline]
    pub fn to_bits(self) -> [i128; 3] {
        [self.x.to_bits(), self.y.to_bits(), self.z.to_bits()]
    }

    /// The position moved, or `None` if that leaves the range.
    #[inline]
    pub fn checked_add(self, offset: Vector) -> Option<Self> {
        Some(Self {
            x: self.x.checked_add(offset.x)?,
            y: self.y.checked_add(offset.y)?,
            z: self.z.checked_add(offset.z)?,
        })
    }

    /// The position moved, with each axis stopping at the edge of the range.
    #[inline]
    pub fn saturating_add(self, offset: Vector) -> Self {
        let axis = |start: Fixed, step: Fixed| {
            let edge = if step < Fixed::ZERO { Fixed::MIN } else { Fixed::MAX };
            start.checked_add(step).unwrap_or(edge)
        };
        Self::new(axis(self.x, offset.x), axis(self.y, offset.y), axis(self.z, offset.z))
    }

    /// The offset from here to `other`.
    ///
    /// # Panics
    /// If they are over 3.9e28 apart along an axis. Their difference, a [`Shift`], never overflows.
    #[inline]
    #[track_caller]
    pub fn vector_to(self, other: Self) -> Vector {
        round::or_overflow((other - self).to_vector(), "the offset between two positions")
    }

    /// The straight-line distance. To compare it with a radius, [`is_within`](Self::is_within) is
    /// exact and faster.
    #[inline]
    pub fn distance(self, other: Self) -> Distance {
        (self - other).length()
    }

    /// Whether `other` is at most `radius` away. Nothing is within a negative radius.
    #[inline]
    pub fn is_within(self, other: Self, radius: impl Into<Fixed>) -> bool {
        let radius = radius.into();
        radius >= Fixed::ZERO && (self - other).length_squared() <= Square::of(radius)
    }

    /// [`Fixed::lerp`] on each axis.
    #[inline]
    pub fn lerp(self, to: Self, t: Fixed) -> Option<Self> {
        Some(Self::new(self.x.lerp(to.x, t)?, self.y.lerp(to.y, t)?, self.z.lerp(to.z, t)?))
    }

    /// The point `numerator / denominator` of the way to `to`, for a fraction from 0 to 1.
    #[inline]
    pub fn interpolate(self, to: Self, numerator: i128, denominator: i128) -> Self {
        assert!(
            denominator > 0 && (0..=denominator).contains(&numerator),
            "cannot interpolate by {numerator}/{denominator}"
        );
        let (n, d) = (numerator as u128, denominator as u128);
        Self::new(
            between(self.x, to.x, n, d),
            between(self.y, to.y, n, d),
            between(self.z, to.z, n, d),
        )
    }
}

#[inline]
fn between(from: Fixed, to: Fixed, numerator: u128, denominator: u128) -> Fixed {
    let from = from.to_bits();
    let to = to.to_bits();
    let part = round::mul_div_unsigned(from.abs_diff(to), numerator, denominator)
        .expect("a part is no longer than the whole");
    // The result lies between the ends, so it does not wrap.
    Fixed::from_bits_unchecked(if to < from {
        from.wrapping_sub_unsigned(part)
    } else {
        from.wrapping_add_unsigned(part)
    })
}

impl Add<Vector> for Position {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, offset: Vector) -> Self {
        round::or_overflow(self.checked_add(offset), "moving a position")
    }
}

impl Sub<Vector> for Position {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, offset: Vector) -> Self {
        self + -offset
    }
}

impl Sub for Position {
    type Output = Shift;

    #[inline]
    fn sub(self, from: Self) -> Shift {
        Shift::between(from, self)
    }
}

assign!(Position, Vector: AddAssign add_assign +, SubAssign sub_assign -);
