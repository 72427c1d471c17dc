//! The maths against big integers, and the strategies that other modules' tests share.

mod aim;
mod angle;
mod exponential;
mod period;
mod position;
mod rng;
mod rotation;
mod round;
mod scalar;
mod vector;
mod velocity;

use num_bigint::{BigInt, Sign};
use proptest::prelude::*;

use super::{Angle, Fixed, Period, Position, Rotation, Vector, Velocity};

pub(crate) fn big(number: impl Into<BigInt>) -> BigInt {
    number.into()
}

/// For the 256-bit types, which `BigInt` does not know.
pub(crate) fn wide(number: impl ToString) -> BigInt {
    number.to_string().parse().unwrap()
}

pub(crate) fn two_to(power: u32) -> BigInt {
    big(1) << power
}

pub(crate) fn abs(number: BigInt) -> BigInt {
    number.into_parts().1.into()
}

/// The integer nearest to a fraction, with halves away from zero.
pub(crate) fn nearest(top: BigInt, bottom: BigInt) -> BigInt {
    let sign = top.sign() * bottom.sign();
    let size = (top.magnitude() * 2u8 + bottom.magnitude()) / (bottom.magnitude() * 2u8);
    BigInt::from_biguint(sign, size)
}

fn nearest_root(square: BigInt) -> BigInt {
    ((square * 4u8).sqrt() + 1) / 2
}

fn sum_of_squares(parts: &[BigInt]) -> BigInt {
    parts.iter().map(|part| part * part).sum()
}

/// `None` outside the symmetric range.
fn in_range(bits: BigInt) -> Option<i128> {
    let size = i128::try_from(bits.magnitude()).ok()?;
    Some(if bits.sign() == Sign::Minus { -size } else { size })
}

fn fixed_of(bits: BigInt) -> Option<Fixed> {
    in_range(bits).map(steps)
}

fn vector_of(bits: [BigInt; 3]) -> Option<Vector> {
    let [x, y, z] = bits.map(fixed_of);
    Some(Vector { x: x?, y: y?, z: z? })
}

pub(crate) fn steps(bits: i128) -> Fixed {
    Fixed::from_bits(bits).unwrap()
}

fn exact(number: Fixed) -> BigInt {
    big(number.to_bits())
}

/// Numbers of every length, and those beside a power of two, where the fast paths end.
pub(crate) fn any_size() -> impl Strategy<Value = u128> {
    prop_oneof![
        4 => (any::<u128>(), 0..128u32).prop_map(|(bits, dropped)| bits >> dropped),
        2 => (0..128u32, -2..=2i128).prop_map(|(n, off)| (1u128 << n).wrapping_add_signed(off)),
        1 => 0..4u128,
        1 => (0..4u128).prop_map(|off| u128::MAX - off),
    ]
}

pub(crate) fn any_bits() -> impl Strategy<Value = i128> {
    (any_size(), any::<bool>()).prop_map(|(size, negative)| {
        let size = i128::try_from(size).unwrap_or(size as i128 & i128::MAX);
        if negative { -size } else { size }
    })
}

fn any_count() -> impl Strategy<Value = u64> {
    prop_oneof![
        4 => (any::<u64>(), 0..64u32).prop_map(|(bits, dropped)| (bits >> dropped).max(1)),
        1 => Just(u64::MAX),
    ]
}

pub(crate) fn any_fixed() -> impl Strategy<Value = Fixed> {
    any_bits().prop_map(steps)
}

/// Three unrelated sizes would seldom all be short, or all long.
pub(crate) fn any_vector() -> impl Strategy<Value = Vector> {
    let alike = (any::<[i128; 3]>(), prop_oneof![0..128u32, Just(0)])
        .prop_map(|(bits, dropped)| bits.map(|axis| (axis >> dropped).max(-i128::MAX)));
    prop_oneof![[any_bits(), any_bits(), any_bits()], alike].prop_map(Vector::from_bits)
}

pub(crate) fn any_position() -> impl Strategy<Value = Position> {
    any_vector().prop_map(|Vector { x, y, z }| Position { x, y, z })
}

pub(crate) fn any_velocity() -> impl Strategy<Value = Velocity> {
    any_vector().prop_map(|vector| Velocity::from_bits_unchecked(vector.to_bits()))
}

pub(crate) fn any_period() -> impl Strategy<Value = Period> {
    (any_count(), any_count()).prop_map(|(top, bottom)| Period::from_ratio(top, bottom).unwrap())
}

/// Any angle, and those near the end of an octant.
pub(crate) fn any_angle() -> impl Strategy<Value = Angle> {
    let near = (0..8u64, any::<i64>(), 0..64u32)
        .prop_map(|(octant, off, dropped)| (octant << 61).wrapping_add_signed(off >> dropped));
    prop_oneof![any::<u64>(), near].prop_map(Angle::from_bits)
}

pub(crate) fn any_rotation() -> impl Strategy<Value = Rotation> {
    (any_vector(), any_angle())
        .prop_map(|(axis, angle)| Rotation::from_axis_angle(axis, angle).unwrap_or_default())
}
