//! An exact number as its bits and its scale, which is how columns hold it.

use crate::format::decimal;

/// What one step of a [`RawNumber`] is worth. Saves store the discriminants, so they must not change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scale {
    /// 2⁻³².
    Fixed = 0,
    /// 2⁻⁶⁴.
    Speed = 1,
    /// 2⁻⁶².
    Part = 2,
    /// 2⁻⁶⁴ of 360.
    Angle = 3,
}

impl Scale {
    #[inline]
    pub(crate) fn numbered(number: u8) -> Option<Self> {
        [Self::Fixed, Self::Speed, Self::Part, Self::Angle].get(usize::from(number)).copied()
    }
}

/// An exact number as its bits. It goes to and from columns through serde, as bytes.
#[derive(Clone, Copy)]
pub(crate) struct RawNumber {
    pub(crate) scale: Scale,
    pub(crate) bits: i128,
}

impl RawNumber {
    #[inline]
    pub(crate) fn to_bytes(self) -> [u8; 17] {
        let mut bytes = [self.scale as u8; 17];
        bytes[..16].copy_from_slice(&self.bits.to_le_bytes());
        bytes
    }

    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (bits, &[scale]) = bytes.split_first_chunk()? else { return None };
        Some(Self { scale: Scale::numbered(scale)?, bits: i128::from_le_bytes(*bits) })
    }

    pub(crate) fn text(self) -> String {
        match self.scale {
            Scale::Fixed => decimal::format(self.bits.into(), 32),
            Scale::Speed => decimal::format(self.bits.into(), 64),
            Scale::Part => decimal::format(self.bits.into(), 62),
            Scale::Angle => decimal::format_scaled((self.bits as u64).into(), 64, 360),
        }
    }
}
