//! Random streams.

use std::ops::RangeInclusive;

use super::{Angle, Fixed, Square, Vector, round};

/// A stream of random numbers that is the same on every machine. It is not for secrets.
///
/// The generator is xoroshiro128++, by Blackman and Vigna.
#[derive(Clone, Debug)]
pub struct Rng {
    pub(super) state: [u64; 2],
}

/// One output of SplitMix64.
#[inline]
fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

impl Rng {
    /// The stream with this key. Keys that differ in a single bit give unrelated streams.
    ///
    /// Use it in content generators, which derive the key from a location. A system uses `Clock::random`.
    #[inline]
    pub fn from_key(key: u128) -> Self {
        let low = mix(key as u64);
        let high = mix((key >> 64) as u64 ^ low);
        let state = [mix(low.wrapping_add(high)), high];
        // The generator never leaves the all-zero state.
        Self { state: if state == [0, 0] { [1, 0] } else { state } }
    }

    /// 64 random bits.
    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        let [a, b] = self.state;
        let both = a ^ b;
        self.state = [a.rotate_left(49) ^ both ^ (both << 21), both.rotate_left(28)];
        a.wrapping_add(b).rotate_left(17).wrapping_add(a)
    }

    /// A number less than `bound`, each equally likely. A bound of 0 gives 0.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        // Lemire's method: reject the few draws that would favour some results.
        loop {
            let product = u128::from(self.next_u64()) * u128::from(bound);
            let low = product as u64;
            if low >= bound || low >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// A number in `range`, each equally likely. An empty range gives its start.
    #[inline]
    pub fn range(&mut self, range: RangeInclusive<i64>) -> i64 {
        let (start, end) = range.into_inner();
        let offset = match start.abs_diff(end.max(start)).checked_add(1) {
            Some(count) => self.below(count),
            None => self.next_u64(),
        };
        start.wrapping_add_unsigned(offset)
    }

    /// A number that is at least 0 and less than 1.
    #[inline]
    pub fn unit(&mut self) -> Fixed {
        Fixed::from_bits_unchecked((self.next_u64() >> 32).into())
    }

    /// True `numerator` times in `denominator`. Never true for a denominator of 0.
    #[inline]
    pub fn chance(&mut self, numerator: u64, denominator: u64) -> bool {
        self.below(denominator) < numerator.min(denominator)
    }

    /// Any angle, each equally likely.
    #[inline]
    pub fn angle(&mut self) -> Angle {
        Angle::from_bits(self.next_u64())
    }

    /// An offset no longer than `radius`, spread evenly through the ball.
    pub fn in_ball(&mut self, radius: Fixed) -> Vector {
        self.within(radius, 3)
    }

    /// A level offset no longer than `radius`, spread evenly over the disc.
    pub fn in_disc(&mut self, radius: Fixed) -> Vector {
        self.within(radius, 2)
    }

    /// One of `items`, each equally likely. `None` if there are none.
    #[inline]
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        items.get(self.below(items.len() as u64) as usize)
    }

    /// Draws from the enclosing cube or square until a point is inside, as over half are.
    fn within(&mut self, radius: Fixed, axes: usize) -> Vector {
        let limit = Square::of(radius);
        loop {
            let mut bits = [0; 3];
            for axis in &mut bits[..axes] {
                // Odd numbers lie evenly about zero.
                let fraction = self.next_u64() as i64 | 1;
                *axis = round::dot([radius.to_bits()], [fraction.into()], 63)
                    .expect("a part is no longer than the whole");
            }
            let point = Vector::from_bits(bits);
            if point.length_squared() <= limit {
                return point;
            }
        }
    }
}
