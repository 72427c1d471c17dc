//! The difference between a trajectory and the world, and its bytes.

use super::Triple;
use super::motion::Rules;
use crate::Error;
use crate::format::binary::{Reader, Writer};
use crate::math::Angle;

/// The bits of the first byte, which says what follows.
const RULES: u8 = 1;
const VELOCITY: u8 = 1 << 1;
const IS_STEADY: u8 = 1 << 2;
const ACCELERATION: u8 = 1 << 3;
const POSITION: u8 = 1 << 4;
const ROTATION: u8 = 1 << 5;
const SPIN_ANGLE: u8 = 1 << 6;
const CALLER_FLAG: u8 = 1 << 7;

/// What has to be added to a [`Trajectory`](super::Trajectory). The default adds nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Correction {
    /// These replace the old ones.
    pub(super) rules: Option<Rules>,
    pub(super) velocity: Triple,
    /// Whether the change of velocity is also one of the acceleration. Otherwise it ends the acceleration.
    pub(super) is_steady: bool,
    pub(super) acceleration: Triple,
    pub(super) position: Triple,
    pub(super) rotation: [i64; 4],
    pub(super) spin_angle: Angle,
}

/// Leaves out the low bits that are zero on every axis, as most are in a velocity.
fn write_triple(triple: Triple, out: &mut Writer) {
    let zeros = (triple[0] | triple[1] | triple[2]).trailing_zeros();
    out.raw(&[zeros as u8]);
    for axis in triple {
        out.signed(axis >> zeros);
    }
}

fn read_triple(from: &mut Reader) -> Result<Triple, Error> {
    let [zeros] = from.raw()?;
    let triple = [from.signed()?, from.signed()?, from.signed()?];
    Ok(triple.map(|axis| axis.wrapping_shl(zeros.into())))
}

impl Correction {
    /// Whether it changes the velocity.
    pub(crate) fn steers(&self) -> bool {
        self.velocity != [0; 3]
    }

    /// Writes what is not zero. The first byte has room for one `flag` of the caller's.
    pub(crate) fn write(&self, flag: bool, out: &mut Writer) {
        let triples = [
            (VELOCITY, self.velocity),
            (ACCELERATION, self.acceleration),
            (POSITION, self.position),
        ];
        let first = out.bytes.len();
        let mut parts = if flag { CALLER_FLAG } else { 0 };
        out.raw(&[0]);
        if self.is_steady {
            parts |= IS_STEADY;
        }
        if let Some(rules) = &self.rules {
            parts |= RULES;
            let bytes = postcard::to_extend(rules, std::mem::take(&mut out.bytes));
            out.bytes = bytes.expect("postcard can write the engine's own components");
        }
        for (part, triple) in triples.into_iter().filter(|(_, triple)| *triple != [0; 3]) {
            parts |= part;
            write_triple(triple, out);
        }
        if self.rotation != [0; 4] {
            parts |= ROTATION;
            for part in self.rotation {
                out.signed(part.into());
            }
        }
        if self.spin_angle != Angle::ZERO {
            parts |= SPIN_ANGLE;
            out.signed(self.spin_angle.to_bits().cast_signed().into());
        }
        out.bytes[first] = parts;
    }

    /// Returns the caller's flag too.
    pub(crate) fn read(from: &mut Reader) -> Result<(Self, bool), Error> {
        let [parts] = from.raw()?;
        let has = |part: u8| parts & part != 0;
        let mut read = Self { is_steady: has(IS_STEADY), ..Self::default() };
        if has(RULES) {
            let (rules, rest) =
                postcard::take_from_bytes(from.take(from.remaining())?).map_err(Error::input)?;
            read.rules = Some(Rules::checked(rules)?);
            *from = Reader::new(rest);
        }
        let triples = [
            (VELOCITY, &mut read.velocity),
            (ACCELERATION, &mut read.acceleration),
            (POSITION, &mut read.position),
        ];
        for (_, triple) in triples.into_iter().filter(|(part, _)| has(*part)) {
            *triple = read_triple(from)?;
        }
        if has(ROTATION) {
            for part in &mut read.rotation {
                *part = from.signed()? as i64;
            }
        }
        if has(SPIN_ANGLE) {
            read.spin_angle = Angle::from_bits(from.signed()? as u64);
        }
        Ok((read, has(CALLER_FLAG)))
    }
}
