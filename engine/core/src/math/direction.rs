//! Scales a vector or a quaternion to a given length, with each part exactly rounded.

use ethnum::U256;

use super::round;

/// Scales up to four parts, none `i128::MIN`, to `length`. `None` if they are all zero.
#[inline]
pub(super) fn scale_to<const N: usize>(parts: [i128; N], length: i128) -> Option<[i128; N]> {
    if parts == [0; N] {
        return None;
    }
    let sizes = parts.map(i128::unsigned_abs);
    let target = length.unsigned_abs();
    let scaled = estimate(sizes, target).unwrap_or_else(|| exact(sizes, target));
    // No part is longer than the whole, so each fits.
    Some(std::array::from_fn(|i| {
        if (parts[i] ^ length) < 0 { -(scaled[i] as i128) } else { scaled[i] as i128 }
    }))
}

/// The fast path of [`scale_to`] for a vector of length one, where both it and `length` have 62 fraction
/// bits. `None` if the vector is not that near to one, or a part is too near a half to be sure of.
#[inline]
pub(super) fn scale_unit_to(parts: [i64; 3], length: i64) -> Option<[i64; 3]> {
    const HALF: i128 = 1 << 61;
    /// A bound on the error of `scaled` below, from the bits that it drops and the second-order term.
    const ERROR: i128 = 256;
    let sizes = parts.map(i64::unsigned_abs);
    let norm_squared: u128 = sizes.iter().map(|size| u128::from(*size).pow(2)).sum();
    let excess = norm_squared.wrapping_sub(1 << 124) as i128;
    if excess.unsigned_abs() > 1 << 65 || length.unsigned_abs() > 1 << 62 {
        return None;
    }
    let part = |axis: usize| {
        let product = i128::from(sizes[axis]) * i128::from(length.unsigned_abs());
        // Dividing by √(1 + e) is multiplying by 1 − e/2, for so small an e.
        let scaled = product - (((product >> 64) * excess) >> 61) + HALF;
        let is_sure = (scaled - ERROR) >> 62 == (scaled + ERROR) >> 62;
        let size = (scaled >> 62) as i64;
        is_sure.then_some(if (parts[axis] ^ length) < 0 { -size } else { size })
    };
    Some([part(0)?, part(1)?, part(2)?])
}

/// The fast path: scales the parts in floats. `None` if the numbers are too large, or a part is so near a
/// half that float error could change its rounding.
#[inline]
fn estimate<const N: usize>(sizes: [u128; N], target: u128) -> Option<[u128; N]> {
    if target >> 46 != 0 || sizes.iter().any(|size| size >> 63 != 0) {
        return None;
    }
    let sizes = sizes.map(|size| size as i64 as f64);
    let norm = sizes.iter().map(|size| size * size).sum::<f64>().sqrt();
    let factor = target as i64 as f64 / norm;
    let mut scaled = [0; N];
    for (scaled, size) in scaled.iter_mut().zip(sizes) {
        let guess = size * factor;
        let nearest = (guess + 0.5) as i64;
        // The roundings above come to less than 4 epsilons.
        if (guess - nearest as f64).abs() + guess * (8.0 * f64::EPSILON) >= 0.5 {
            return None;
        }
        *scaled = nearest as u128;
    }
    Some(scaled)
}

#[cold]
fn exact<const N: usize>(sizes: [u128; N], target: u128) -> [u128; N] {
    // Scaled up to 127 bits, the norm is precise enough to put each guess within a step or two.
    let spare = sizes.iter().fold(0, |all, size| all | size).leading_zeros() - 1;
    let sizes = sizes.map(|size| U256::new(size << spare));
    let norm_squared: U256 = sizes.iter().map(|size| size * size).sum();
    let norm = round::sqrt_wide(0, norm_squared);
    sizes.map(|size| {
        let product = size * target;
        let goal = widening_mul(product << 1u32, product << 1u32);
        // Whether `part + ½ ≤ product / √norm_squared`, with both sides doubled and squared.
        let too_low = |part: u128| {
            let odd = U256::new(2 * part + 1);
            widening_mul(odd * odd, norm_squared) <= goal
        };
        let mut part = round::divide_wide(product, norm).as_u128().min(target);
        while too_low(part) {
            part += 1;
        }
        while part > 0 && !too_low(part - 1) {
            part -= 1;
        }
        part
    })
}

/// The high and low halves of a 512-bit product.
fn widening_mul(a: U256, b: U256) -> (U256, U256) {
    let (a_high, a_low) = a.into_words();
    let (b_high, b_low) = b.into_words();
    let low = U256::new(a_low) * b_low;
    let first = U256::new(a_high) * b_low + *low.high();
    let second = U256::new(a_low) * b_high + *first.low();
    let high = U256::new(a_high) * b_high + *first.high() + *second.high();
    (high, U256::from_words(*second.low(), *low.low()))
}
