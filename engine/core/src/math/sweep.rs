//! When a moving point first touches a sphere.

use ethnum::{AsU256, I256, U256};

use super::round;

/// The time of [`first_touch`] at the end of the path.
pub(crate) const WHOLE_PATH: i128 = 1 << TIME_BITS;
const TIME_BITS: u32 = 126;

/// With lengths of this many bits, a dot product fits in 128.
const LENGTH_BITS: u32 = 61;

/// The time, from 0 to [`WHOLE_PATH`], at which a point that goes from `start` along `path` first comes within
/// `reach` of zero. Lengths are in steps.
///
/// Whether it touches is exact while all lengths are under 2⁶¹ steps. Longer ones lose their lowest bits. A long
/// path takes none from `start` and `reach`, so a ray of any length finds what is near its start.
pub(crate) fn first_touch(start: [I256; 3], path: [I256; 3], reach: I256) -> Option<i128> {
    let dropped = excess_bits(start.into_iter().chain([reach]));
    let dropped_from_path = excess_bits(path).max(dropped);
    let start = start.map(|length| narrow(length, dropped));
    let path = path.map(|length| narrow(length, dropped_from_path));
    let dot = |a: [i128; 3], b: [i128; 3]| (0..3).map(|axis| a[axis] * b[axis]).sum::<i128>();

    // The squared distance less the squared reach is `a t² − 2 b t + c`. The path ends at t = 2^`span`.
    let span = dropped_from_path - dropped;
    let a = dot(path, path);
    let b = -dot(start, path);
    let c = dot(start, start) - narrow(reach, dropped).pow(2);
    if c <= 0 {
        return Some(0);
    }
    let stops_short = span == 0 && b > a && a - 2 * b + c > 0;
    if b <= 0 || stops_short {
        return None;
    }
    let discriminant = U256::try_from(I256::new(b) * b - I256::new(a) * c).ok()?;
    let entry = b.as_u256().saturating_sub(round::sqrt_wide(0, discriminant));
    let time = round::divide_wide(entry << (TIME_BITS - span), a.as_u256());
    let whole = WHOLE_PATH.as_u256();
    (span == 0 || time <= whole).then(|| time.min(whole).as_i128())
}

/// How many bits the longest of `lengths` has beyond [`LENGTH_BITS`].
fn excess_bits(lengths: impl IntoIterator<Item = I256>) -> u32 {
    let all_bits = lengths.into_iter().fold(I256::ZERO, |bits, length| bits | length.abs());
    (256 - all_bits.leading_zeros()).saturating_sub(LENGTH_BITS)
}

fn narrow(length: I256, dropped: u32) -> i128 {
    if dropped == 0 { length.as_i128() } else { round::shift_right_wide(length, dropped).as_i128() }
}
