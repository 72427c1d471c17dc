//! Angles, and trigonometry in integers.

use std::ops::{Add, AddAssign, Neg, Sub, SubAssign};

use ethnum::U256;

use super::fixed::assign;
use super::{Fixed, round};

/// A fraction of a turn in 64 bits, anticlockwise. Sums wrap exactly, so they never drift.
///
/// As text it is in degrees.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Angle(u64);

const EIGHTH: u64 = 1 << 61;
/// π/4 and 2/π, with 64 fraction bits.
const PI_OVER_4: u64 = 0xc90f_daa2_2168_c235;
const TWO_OVER_PI: u64 = 0xa2f9_836e_4e44_152a;
/// 1/2π with 224 fraction bits, which is enough to reduce the largest [`Fixed`] to a turn.
const TURNS_PER_RADIAN: U256 =
    U256::from_words(0x28be_60db_9391_054a_7f09_d5f4, 0x7d4d_3770_36d8_a566_4f10_e410_7f94_58eb);

/// Taylor coefficients after the first, with 64 fraction bits. Each series is cut where its terms
/// fall below 2^-66 on the range that it is used for.
const SINE: [u64; 9] = inverse_factorials(3);
const COSINE: [u64; 10] = inverse_factorials(2);
const ARCTANGENT: [u64; 24] = {
    let mut terms = [0; 24];
    let mut i = 0;
    while i < terms.len() {
        terms[i] = inverse(2 * i as u128 + 3);
        i += 1;
    }
    terms
};

const fn inverse(n: u128) -> u64 {
    (((1 << 64) + n / 2) / n) as u64
}

/// 1/n!, 1/(n + 2)! and so on, for an `n` of 2 or 3.
const fn inverse_factorials<const N: usize>(mut n: u128) -> [u64; N] {
    let mut terms = [0; N];
    let mut factorial = n * (n - 1);
    let mut i = 0;
    while i < N {
        terms[i] = inverse(factorial);
        factorial *= (n + 1) * (n + 2);
        n += 2;
        i += 1;
    }
    terms
}

/// `a × b / 2^bits`, rounded.
#[inline]
fn mul(a: u64, b: u64, bits: u32) -> u64 {
    ((u128::from(a) * u128::from(b) + (1 << (bits - 1))) >> bits) as u64
}

/// `t₀x² − t₁x⁴ + t₂x⁶ − …`, all with 64 fraction bits.
#[inline]
fn series(terms: &[u64], x: u64) -> u64 {
    let square = mul(x, x, 64);
    terms.iter().rev().fold(0, |tail, term| mul(term - tail, square, 64))
}

/// Sine and cosine with 62 fraction bits, up to an eighth of a turn.
#[inline]
fn octant_sin_cos(turns: u64) -> (i64, i64) {
    let radians = mul(turns, PI_OVER_4, 61);
    let sin = ((radians - mul(radians, series(&SINE, radians), 64) + 2) >> 2) as i64;
    let cos = (1 << 62) - ((series(&COSINE, radians) + 2) >> 2) as i64;
    // Two octants meet here, and must agree.
    if turns == EIGHTH { (sin, sin) } else { (sin, cos) }
}

/// The angle whose tangent is `rise / run`, for `rise ≤ run` and `run > 0`.
fn octant_atan(rise: u128, run: u128) -> u64 {
    let small_atan = |rise: u128, run: u128| {
        let tangent = round::divide(rise << 64, run) as u64;
        mul(tangent - mul(tangent, series(&ARCTANGENT, tangent), 64), TWO_OVER_PI, 66)
    };
    let excess = 64u32.saturating_sub(run.leading_zeros());
    let rise = rise >> excess;
    let run = run >> excess;
    // Past tan 22.5° ≈ 29/70 the series is slow, so measure back from the diagonal.
    if rise * 70 > run * 29 {
        EIGHTH - small_atan(run - rise, run + rise)
    } else {
        small_atan(rise, run)
    }
}

impl Angle {
    /// No turn.
    pub const ZERO: Self = Self(0);
    /// 90°.
    pub const QUARTER: Self = Self(1 << 62);
    /// 180°.
    pub const HALF: Self = Self(1 << 63);

    /// The angle of `bits / 2⁶⁴` turns.
    #[inline]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    /// The fraction of a turn, times 2⁶⁴.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The nearest angle to any number of degrees.
    pub fn from_degrees(degrees: Fixed) -> Self {
        let within_turn = degrees.to_bits().unsigned_abs() % (360 << 32);
        let angle = Self(round::divide(within_turn << 32, 360) as u64);
        if degrees < Fixed::ZERO { -angle } else { angle }
    }

    /// Degrees, at least 0 and less than 360.
    pub fn to_degrees(self) -> Fixed {
        // Rounded as a signed angle, so that opposite angles add up to 360 exactly.
        let bits = round::shift_right(i128::from(self.0 as i64) * 360, 32);
        Fixed::from_bits_unchecked(if bits < 0 { bits + (360 << 32) } else { bits })
    }

    /// The nearest angle to any number of radians.
    pub fn from_radians(radians: Fixed) -> Self {
        let angle = Self::from_radian_bits(radians.to_bits().unsigned_abs(), 32);
        if radians < Fixed::ZERO { -angle } else { angle }
    }

    /// From radians that have at least 32 fraction bits.
    pub(super) fn from_radian_bits(radians: u128, fraction_bits: u32) -> Self {
        // The product has 256 fraction bits, so wrapping drops just the whole turns.
        let turns = (TURNS_PER_RADIAN >> (fraction_bits - 32)).wrapping_mul(radians.into());
        Self((turns.high().wrapping_add(1 << 63) >> 64) as u64)
    }

    /// Radians, from 0 to 2π.
    pub fn to_radians(self) -> Fixed {
        Fixed::from_bits_unchecked(mul(self.0, PI_OVER_4, 93).into())
    }

    /// The nearest angle to a fraction of a turn. `None` if the denominator is zero.
    pub fn from_turns(numerator: i64, denominator: u64) -> Option<Self> {
        let within_turn = numerator.unsigned_abs().checked_rem(denominator)?;
        let angle = Self(round::divide(u128::from(within_turn) << 64, denominator.into()) as u64);
        Some(if numerator < 0 { -angle } else { angle })
    }

    /// The sine.
    #[inline]
    pub fn sin(self) -> Fixed {
        Fixed::from_bits_unchecked(round::shift_right(self.sin_cos_q62().0.into(), 30))
    }

    /// The cosine.
    #[inline]
    pub fn cos(self) -> Fixed {
        (self + Self::QUARTER).sin()
    }

    /// Sine and cosine with 62 fraction bits, each within one step (2.2e-19).
    #[inline]
    pub fn sin_cos_q62(self) -> (i64, i64) {
        let within_quarter = self.0 % Self::QUARTER.0;
        let (sin, cos) = if within_quarter <= EIGHTH {
            octant_sin_cos(within_quarter)
        } else {
            let (cos, sin) = octant_sin_cos(Self::QUARTER.0 - within_quarter);
            (sin, cos)
        };
        match self.0 >> 62 {
            0 => (sin, cos),
            1 => (cos, -sin),
            2 => (-sin, -cos),
            _ => (-cos, sin),
        }
    }

    /// The angle from 0° to 180° that has this cosine.
    ///
    /// A cosine beyond ±1 counts as ±1, as rounding can take a dot product of unit vectors there.
    pub fn acos(cosine: Fixed) -> Self {
        let cosine = cosine.clamp(-Fixed::ONE, Fixed::ONE).to_bits();
        let sine = round::sqrt(((1 << 64) - cosine * cosine).unsigned_abs() << 60) as i128;
        Self::atan2(Fixed::from_bits_unchecked(sine), Fixed::from_bits_unchecked(cosine << 30))
    }

    /// The angle from −90° to 90° that has this sine. A sine beyond ±1 counts as ±1.
    pub fn asin(sine: Fixed) -> Self {
        Self::QUARTER - Self::acos(sine)
    }

    /// The direction of the point (`x`, `y`), anticlockwise from east. Zero for (0, 0).
    pub fn atan2(y: Fixed, x: Fixed) -> Self {
        let rise = y.to_bits().unsigned_abs();
        let run = x.to_bits().unsigned_abs();
        let acute = match (rise, run) {
            (0, _) => Self::ZERO,
            _ if rise <= run => Self(octant_atan(rise, run)),
            _ => Self::QUARTER - Self(octant_atan(run, rise)),
        };
        let upper = if x < Fixed::ZERO { Self::HALF - acute } else { acute };
        if y < Fixed::ZERO { -upper } else { upper }
    }
}

impl Add for Angle {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Angle {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Neg for Angle {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self(self.0.wrapping_neg())
    }
}

assign!(Angle, Angle: AddAssign add_assign +, SubAssign sub_assign -);
