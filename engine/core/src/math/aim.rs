//! Angles between directions, and the rotations that point one way or turn by part.

use ethnum::I256;

use super::{Angle, Fixed, Rotation, Vector, Velocity, direction, round};

/// A direction with 62 fraction bits.
type Unit = [i128; 3];

/// `None` for a zero vector.
fn unit(vector: Vector) -> Option<Unit> {
    direction::scale_to(vector.to_bits(), 1 << 62)
}

/// The exact cross product, with 124 fraction bits.
fn cross(a: Unit, b: Unit) -> Vector {
    Vector::from_bits([(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i]))
}

/// The length of a vector that is known to be in range.
fn length(vector: Vector) -> Fixed {
    vector.length().expect("a product of units is no longer than one")
}

/// The arctangent keeps its precision near 0° and 180°, where the arccosine loses half.
fn angle_between(a: Unit, b: Unit) -> Angle {
    let dot = Fixed::from_bits_unchecked((0..3).map(|axis| a[axis] * b[axis]).sum());
    Angle::atan2(length(cross(a, b)), dot)
}

/// The axis square to `direction` that is nearest to vertical, or x for a vertical direction.
fn upright_axis(direction: Unit) -> Vector {
    let level = unit(Vector::from_bits([-direction[1], direction[0], 0]));
    level.map_or(Vector::X, |level| cross(direction, level))
}

/// A turn about `axis`, or none if that is zero.
fn turn(axis: Vector, angle: Angle) -> Rotation {
    Rotation::from_axis_angle(axis, angle).unwrap_or_default()
}

fn arc(from: Unit, to: Unit) -> Rotation {
    let axis = Some(cross(from, to)).filter(|axis| *axis != Vector::ZERO);
    turn(axis.unwrap_or_else(|| upright_axis(from)), angle_between(from, to))
}

impl Vector {
    /// The angle to another direction, from 0° to 180°. Zero if either is a zero vector.
    pub fn angle_between(self, other: Self) -> Angle {
        unit(self).zip(unit(other)).map_or(Angle::ZERO, |(a, b)| angle_between(a, b))
    }

    /// How far this vector goes along `direction`, which may have any length. Zero for a zero direction.
    ///
    /// # Panics
    /// On overflow.
    #[track_caller]
    pub fn along(self, direction: Self) -> Fixed {
        let Some(direction) = unit(direction) else { return Fixed::ZERO };
        let length = round::dot(self.to_bits(), direction, 62);
        Fixed::from_bits_unchecked(round::or_overflow(length, "a projection"))
    }

    /// The part of this vector that is [along](Self::along) `direction`.
    #[track_caller]
    pub fn project_onto(self, direction: Self) -> Self {
        direction.with_length(self.along(direction)).unwrap_or_default()
    }
}

impl Velocity {
    /// The velocity with this `speed` that soonest meets a target, which is at `offset` and keeps the velocity
    /// `target`. `None` if there is none, or if the offset is zero.
    ///
    /// For a shot from a moving gun, give the target's velocity less the gun's, and add the gun's to the result.
    pub fn intercept(offset: Vector, target: Self, speed: Fixed) -> Option<Self> {
        // The shot matches the target's motion across the line of sight, and closes with the speed that is left.
        let target = target.to_vector();
        let across = target - target.project_onto(offset);
        let [x, y, z] = across.to_bits().map(I256::new);
        let left = I256::new(speed.to_bits().max(0)).pow(2) - x * x - y * y - z * z;
        let closing = round::sqrt_wide(0, left.try_into().ok()?);
        let closing = Fixed::from_bits(closing.try_into().ok()?)?;
        if closing <= target.along(offset) {
            return None;
        }
        Self::from_vector(offset.with_length(closing)?.checked_add(across)?)
    }
}

impl Rotation {
    /// The turn that an angular velocity of `rate` radians a second makes in `period`. `None` on overflow.
    pub(crate) fn at_rate(rate: Vector, period: super::Period) -> Option<Self> {
        // The spare bits keep the length from being rounded.
        let speed = rate.checked_mul(Fixed::from_int(1 << 30))?.length()?;
        let radians = speed.mul_ratio(period.numerator().into(), period.denominator().into())?;
        Some(turn(rate, Angle::from_radian_bits(radians.to_bits().unsigned_abs(), 62)))
    }

    /// The shortest turn that takes the direction `from` to the direction `to`. They may have any length.
    ///
    /// It is the identity if either is a zero vector. Between opposites it is a half turn about the axis
    /// nearest to vertical, so that what is level stays upright.
    pub fn from_arc(from: Vector, to: Vector) -> Self {
        unit(from).zip(unit(to)).map_or(Self::IDENTITY, |(from, to)| arc(from, to))
    }

    /// The rotation that points x along `forward`, with z as near to `up` as it can be.
    ///
    /// If `up` is a zero vector or is parallel to `forward`, this is the shortest turn of x to `forward`. If
    /// `forward` is a zero vector, it is the identity.
    pub fn looking_to(forward: Vector, up: Vector) -> Self {
        let Some(forward) = unit(forward) else { return Self::IDENTITY };
        let pointed = arc([1 << 62, 0, 0], forward);
        let left = unit(up).and_then(|up| unit(cross(up, forward)));
        let Some(left) = left else { return pointed };
        let left = pointed.inverse() * Vector::from_bits(left);
        pointed * turn(Vector::X, Angle::atan2(left.z, left.y))
    }

    /// The angle of the shortest turn to `other`, from 0° to 180°.
    pub fn angle_between(self, other: Self) -> Angle {
        self.turn_to(other).1
    }

    /// The rotation that is `t` of the way to `to`, at a steady rate along the shortest turn. A `t` outside 0 to
    /// 1 goes on about the same axis.
    pub fn slerp(self, to: Self, t: Fixed) -> Self {
        if t == Fixed::ONE {
            return to;
        }
        let (axis, angle) = self.turn_to(to);
        let part = round::shift_right_wide(I256::from(angle.to_bits()) * t.to_bits(), 32);
        self * turn(axis, Angle::from_bits(part.as_u64()))
    }

    /// This rotation turned towards `to` by at most `limit`. It is exactly `to` once that is in reach.
    pub fn rotate_towards(self, to: Self, limit: Angle) -> Self {
        let (axis, angle) = self.turn_to(to);
        if angle.to_bits() <= limit.to_bits() { to } else { self * turn(axis, limit) }
    }

    /// The axis, in this rotation's own axes, and the angle of the shortest turn to `other`.
    fn turn_to(self, other: Self) -> (Vector, Angle) {
        // The spare bits keep the length from being rounded.
        let [x, y, z, w] = (self.inverse() * other).to_bits().map(|part| i128::from(part) << 32);
        let axis = Vector::from_bits([x, y, z]);
        let half = Angle::atan2(length(axis), Fixed::from_bits_unchecked(w.abs()));
        (if w < 0 { -axis } else { axis }, half + half)
    }
}
