//! Integer arithmetic that rounds once: to nearest, halves away from zero.
//!
//! Floats appear only as first guesses that integers then correct, so they cannot change a result.

use ethnum::{I256, U256};

/// Joins a sign to a magnitude, within the symmetric range `±i128::MAX`.
#[inline]
pub(super) fn signed(negative: bool, magnitude: u128) -> Option<i128> {
    let value = i128::try_from(magnitude).ok()?;
    Some(if negative { -value } else { value })
}

/// Narrows to the symmetric range `±i128::MAX`.
pub(super) fn narrow(value: I256) -> Option<i128> {
    i128::try_from(value).ok().filter(|&bits| bits != i128::MIN)
}

#[inline]
pub(super) fn fits_i64(value: i128) -> bool {
    value == value as i64 as i128
}

/// `value / 2^bits`, for `bits` from 1 to 126.
#[inline]
pub(super) fn shift_right(value: i128, bits: u32) -> i128 {
    let magnitude = ((value.unsigned_abs() + (1 << (bits - 1))) >> bits) as i128;
    if value < 0 { -magnitude } else { magnitude }
}

/// [`shift_right`] for 256 bits.
pub(super) fn shift_right_wide(value: I256, bits: u32) -> I256 {
    let magnitude = ((value.unsigned_abs() + (U256::ONE << (bits - 1))) >> bits).as_i256();
    if value < 0 { -magnitude } else { magnitude }
}

/// A value below 2^126 as a float. The built-in 128-bit cast is a slow library call.
#[inline]
fn estimate(value: u128) -> f64 {
    let high = (value >> 63) as i64;
    let low = value as i64 & i64::MAX;
    high as f64 * (1u64 << 63) as f64 + low as f64
}

/// `dividend / divisor`, for a divisor above zero.
#[inline]
pub(super) fn divide(dividend: u128, divisor: u128) -> u128 {
    if dividend >> 125 == 0 && divisor >> 63 == 0 {
        let dividend = dividend + divisor / 2;
        let divisor = divisor as i64;
        let guess = estimate(dividend) / divisor as f64;
        // Four roundings of 2^-53 each leave a quotient below 2^50 within one of the truth.
        if guess < (1u64 << 50) as f64 {
            let quotient = guess as i64;
            let rest = dividend as i128 - i128::from(quotient) * i128::from(divisor);
            return (quotient + i64::from(rest >= i128::from(divisor)) - i64::from(rest < 0))
                as u128;
        }
    }
    let quotient = dividend / divisor;
    let rest = dividend - quotient * divisor;
    quotient + u128::from(rest >= divisor - rest)
}

/// [`divide`] for 256 bits.
#[cold]
pub(super) fn divide_wide(dividend: U256, divisor: U256) -> U256 {
    let (quotient, rest) = dividend.div_rem(divisor);
    quotient + u128::from(rest >= divisor - rest)
}

/// `a × b / divisor` for magnitudes, with a divisor above zero.
#[inline]
pub(super) fn mul_div_unsigned(a: u128, b: u128, divisor: u128) -> Option<u128> {
    match a.checked_mul(b) {
        Some(product) => Some(divide(product, divisor)),
        None => mul_div_wide(a, b, divisor),
    }
}

#[cold]
fn mul_div_wide(a: u128, b: u128, divisor: u128) -> Option<u128> {
    u128::try_from(divide_wide(U256::new(a) * b, divisor.into())).ok()
}

/// `a × b / divisor`, or `None` if the divisor is zero or the result is out of range.
#[inline]
pub(super) fn mul_div(a: i128, b: i128, divisor: i128) -> Option<i128> {
    if divisor == 0 {
        return None;
    }
    let magnitude = mul_div_unsigned(a.unsigned_abs(), b.unsigned_abs(), divisor.unsigned_abs())?;
    signed((a ^ b ^ divisor) < 0, magnitude)
}

/// The sum of up to three products `a[i] × b[i]`, divided by `2^bits`.
#[inline]
pub(super) fn dot<const N: usize>(a: [i128; N], b: [i128; N], bits: u32) -> Option<i128> {
    let mut sum = 0i128;
    for i in 0..N {
        let product = i128::from(a[i] as i64) * i128::from(b[i] as i64);
        match sum.checked_add(product) {
            Some(next) if fits_i64(a[i]) && fits_i64(b[i]) => sum = next,
            _ => return dot_wide(&a, &b, bits),
        }
    }
    Some(shift_right(sum, bits))
}

#[cold]
fn dot_wide(a: &[i128], b: &[i128], bits: u32) -> Option<i128> {
    // Two products always fit. If a third does not, the result is far out of range.
    let mut products = a.iter().zip(b).map(|(&a, &b)| I256::new(a) * b);
    let sum = products.try_fold(I256::ZERO, I256::checked_add)?;
    narrow(shift_right_wide(sum, bits))
}

/// The integer nearest to the square root.
#[inline]
pub(super) fn sqrt(value: u128) -> u128 {
    if value >> 124 != 0 {
        return sqrt_wide(0, value.into()).as_u128();
    }
    let guess = estimate(value).sqrt();
    let mut root = (guess + 0.5) as i64;
    let excess = |root: i64| value as i128 - i128::from(root) * i128::from(root);
    if value >> 100 != 0 {
        // The root has more bits than a float; one Newton step supplies the rest.
        root += ((excess(root) >> 16) as i64 as f64 * 32768.0 / guess) as i64;
    }
    while excess(root) > i128::from(root) {
        root += 1;
    }
    while root > 0 && excess(root) <= -i128::from(root) {
        root -= 1;
    }
    root as u128
}

/// The integer nearest to the square root of `carry × 2^256 + low`, for a carry below 4.
#[cold]
pub(super) fn sqrt_wide(carry: u8, low: U256) -> U256 {
    let quarter = (U256::from(carry) << 254u32) | (low >> 2u32);
    let mut root = floor_sqrt(quarter) << 1u32;
    // The true excess is small, so it survives wrapping.
    while low.wrapping_sub(root.wrapping_mul(root)).as_i256() > root.as_i256() {
        root += 1;
    }
    root
}

fn floor_sqrt(value: U256) -> U256 {
    let dropped = (128 - value.high().leading_zeros()).div_ceil(2);
    let top = U256::new((value >> (2 * dropped)).as_u128().isqrt());
    if dropped == 0 {
        return top;
    }
    // Newton's method falls steadily from any start above the root.
    let mut root = (top + 1) << dropped;
    loop {
        let next = (root + value / root) >> 1u32;
        if next >= root {
            return root;
        }
        root = next;
    }
}

/// Unwraps the result of an operator.
#[inline]
#[track_caller]
pub(super) fn or_overflow<T>(result: Option<T>, operation: &str) -> T {
    match result {
        Some(value) => value,
        None => overflow(operation),
    }
}

#[cold]
#[track_caller]
fn overflow(operation: &str) -> ! {
    panic!("overflow in {operation}: the result is beyond ±3.9e28")
}
