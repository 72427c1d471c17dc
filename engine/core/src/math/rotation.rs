//! Orientations.

use std::ops::Mul;

use super::{Angle, Matrix, Vector, direction, round};

/// A unit quaternion with 62 fraction bits. It stays a unit however many are multiplied.
///
/// Equality compares bits, so a quaternion and its negative differ although they turn alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Rotation([i64; 4]);

const ONE: i64 = 1 << 62;
/// The squared length of a unit, with 124 fraction bits.
const UNIT: i128 = 1 << 124;
/// How far rounding may move the squared length before the quaternion is renormalised: about 2e-18.
const DRIFT: u128 = 8 << 62;
/// How far the squared length of a typed quaternion may be off: about 4e-6.
const SLOPPY: u128 = 1 << 106;

#[inline]
fn product(a: i64, b: i64) -> i128 {
    i128::from(a) * i128::from(b)
}

/// The squared length less one, for parts that are about 1 at most.
#[inline]
fn excess(parts: [i64; 4]) -> i128 {
    parts.iter().map(|&part| product(part, part)).sum::<i128>() - UNIT
}

impl Rotation {
    /// No rotation.
    pub const IDENTITY: Self = Self([0, 0, 0, ONE]);

    /// A turn about `axis`, anticlockwise seen from its tip. `None` for a zero axis.
    pub fn from_axis_angle(axis: Vector, angle: Angle) -> Option<Self> {
        let (sin, cos) = half_sin_cos(angle);
        let [x, y, z] = direction::scale_to(axis.to_bits(), sin.into())?;
        Some(Self([x as i64, y as i64, z as i64, cos]))
    }

    /// [`from_axis_angle`](Self::from_axis_angle) for an axis with 62 fraction bits. It gives the same
    /// bits, and is far quicker if the axis has length one.
    #[inline]
    pub(crate) fn about_unit_axis(axis: [i64; 3], angle: Angle) -> Option<Self> {
        let (sin, cos) = half_sin_cos(angle);
        let general =
            || Some(direction::scale_to(axis.map(i128::from), sin.into())?.map(|it| it as i64));
        let [x, y, z] = direction::scale_unit_to(axis, sin).or_else(general)?;
        Some(Self([x, y, z, cos]))
    }

    /// A turn about the vertical, anticlockwise seen from above.
    pub fn about_z(angle: Angle) -> Self {
        let (sin, cos) = half_sin_cos(angle);
        Self([0, 0, sin, cos])
    }

    /// From x, y, z and w. The bits of a rotation are kept as they are, those of a near unit are
    /// normalised, and any others give `None`.
    pub(crate) fn from_bits(parts: [i64; 4]) -> Option<Self> {
        let bounded = parts.iter().all(|part| part.unsigned_abs() < 5 << 60);
        (bounded && excess(parts).unsigned_abs() <= SLOPPY).then(|| Self::from_near_unit(parts))
    }

    #[inline]
    pub(crate) const fn to_bits(self) -> [i64; 4] {
        self.0
    }

    #[inline]
    fn from_near_unit(parts: [i64; 4]) -> Self {
        if excess(parts).unsigned_abs() <= DRIFT {
            return Self(parts);
        }
        let unit = direction::scale_to(parts.map(i128::from), ONE.into());
        Self(unit.expect("a near unit is not zero").map(|part| part as i64))
    }

    /// The rotation of a quaternion near unit length, such as outside physics gives, normalised in
    /// integers. `None` if it is zero, or has a part that is not finite or is beyond ±2.
    pub fn from_quat(quaternion: glam::Quat) -> Option<Self> {
        let parts = quaternion.to_array();
        parts.iter().all(|part| part.abs() <= 2.0).then_some(())?;
        let unit = direction::scale_to(parts.map(|part| (part * ONE as f32) as i128), ONE.into())?;
        Some(Self(unit.map(|part| part as i64)))
    }

    /// Like [`from_quat`](Self::from_quat), for a quaternion of any length. It is many times quicker, and good to
    /// about 1e-16. `None` if it is zero or not finite.
    #[inline]
    pub fn from_dquat(quaternion: glam::DQuat) -> Option<Self> {
        let unit = glam::DVec4::from(quaternion).try_normalize()?;
        let parts = unit.to_array().map(|part| (part * ONE as f64) as i64);
        // One step of Newton's method takes the length from f64's precision to that of the parts.
        let excess = round::shift_right(excess(parts), 62);
        let correction = |part: i64| round::shift_right(i128::from(part) * excess, 63) as i64;
        Some(Self::from_near_unit(parts.map(|part| part - correction(part))))
    }

    /// The rotation that undoes this one.
    #[inline]
    pub const fn inverse(self) -> Self {
        let [x, y, z, w] = self.0;
        Self([-x, -y, -z, w])
    }

    /// The vector turned, or `None` on overflow. The error is half a step plus about 1e-18 of its
    /// length, and a quarter turn about x, y or z is exact.
    pub fn rotate(self, vector: Vector) -> Option<Vector> {
        self.matrix().rotate(vector)
    }

    pub(crate) fn matrix(self) -> Matrix {
        let [x, y, z, w] = self.0;
        let xx = product(x, x);
        let yy = product(y, y);
        let zz = product(z, z);
        let ww = product(w, w);
        let xy = product(x, y);
        let xz = product(x, z);
        let yz = product(y, z);
        let wx = product(w, x);
        let wy = product(w, y);
        let wz = product(w, z);
        // Each entry is too large by the squared length. That is so near one that subtracting the
        // excess divides by it.
        let excess = excess(self.0);
        let entry = |scaled: i128| {
            let correction = round::shift_right(round::shift_right(scaled, 64) * excess, 60);
            round::shift_right(scaled - correction, 62) as i64
        };
        let row = |a, b, c| [entry(a), entry(b), entry(c)];
        Matrix([
            row(ww + xx - yy - zz, 2 * (xy - wz), 2 * (xz + wy)),
            row(2 * (xy + wz), ww - xx + yy - zz, 2 * (yz - wx)),
            row(2 * (xz - wy), 2 * (yz + wx), ww - xx - yy + zz),
        ])
    }

    /// The nearest `f32` quaternion.
    #[inline]
    pub fn to_quat(self) -> glam::Quat {
        let [x, y, z, w] = self.0;
        let part = |bits: i64| bits as f32 / ONE as f32;
        glam::Quat::from_xyzw(part(x), part(y), part(z), part(w))
    }

    /// The nearest `f64` quaternion.
    #[inline]
    pub fn to_dquat(self) -> glam::DQuat {
        glam::DQuat::from_array(self.0.map(|bits| bits as f64 / ONE as f64))
    }
}

/// Halves the angle the short way round, so that opposite angles give inverse rotations.
fn half_sin_cos(angle: Angle) -> (i64, i64) {
    let half = |angle: Angle| Angle::from_bits(angle.to_bits().div_ceil(2));
    let clockwise = angle.to_bits() > Angle::HALF.to_bits();
    if clockwise { -half(-angle) } else { half(angle) }.sin_cos_q62()
}

impl Default for Rotation {
    fn default() -> Self {
        Self::IDENTITY
    }
}

/// `a * b` turns by `b`, then by `a`.
impl Mul for Rotation {
    type Output = Self;

    #[inline]
    fn mul(self, first: Self) -> Self {
        let [ax, ay, az, aw] = self.0;
        let [bx, by, bz, bw] = first.0;
        let parts = [
            product(aw, bx) + product(ax, bw) + product(ay, bz) - product(az, by),
            product(aw, by) - product(ax, bz) + product(ay, bw) + product(az, bx),
            product(aw, bz) + product(ax, by) - product(ay, bx) + product(az, bw),
            product(aw, bw) - product(ax, bx) - product(ay, by) - product(az, bz),
        ];
        Self::from_near_unit(parts.map(|part| round::shift_right(part, 62) as i64))
    }
}

/// As [`Rotation::rotate`], but it panics on overflow.
impl Mul<Vector> for Rotation {
    type Output = Vector;

    #[track_caller]
    fn mul(self, vector: Vector) -> Vector {
        round::or_overflow(self.rotate(vector), "rotation")
    }
}
