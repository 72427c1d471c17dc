//! The shown components of one entity as bytes, and the difference between two such sets.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::Error;
use crate::format::binary::{Reader, Writer};

/// What an entry of a patch does to its slot. It is in the two lowest bits of the entry's first number.
const REMOVE: u32 = 0;
const SET: u32 = 1;
/// Keeps some bytes at each end of the old value, and replaces those between.
const SPLICE: u32 = 2;

/// Packed values by slot, in order. Clones share them.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Components(Arc<[(u16, Arc<[u8]>)]>);

impl FromIterator<(u16, Arc<[u8]>)> for Components {
    fn from_iter<I: IntoIterator<Item = (u16, Arc<[u8]>)>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

fn common_length<'a>(a: impl Iterator<Item = &'a u8>, b: impl Iterator<Item = &'a u8>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

impl Components {
    pub(super) fn iter(&self) -> impl Iterator<Item = (u16, &[u8])> {
        self.0.iter().map(|(slot, bytes)| (*slot, &**bytes))
    }

    pub(super) fn get(&self, slot: u16) -> Option<&[u8]> {
        self.iter().find(|(own, _)| *own == slot).map(|(_, bytes)| bytes)
    }

    /// Those whose slots are wanted.
    pub(super) fn only(&self, is_wanted: impl Fn(u16) -> bool) -> Self {
        self.0.iter().filter(|(slot, _)| is_wanted(*slot)).cloned().collect()
    }

    /// Each slot that differs from `old`, with its old bytes and its new ones.
    pub(super) fn changes_from<'a>(
        &'a self,
        old: &'a Self,
    ) -> impl Iterator<Item = (u16, Option<&'a [u8]>, Option<&'a [u8]>)> {
        let removed = old.iter().filter(|(slot, _)| self.get(*slot).is_none());
        let removed = removed.map(|(slot, bytes)| (slot, Some(bytes), None));
        let present = self.iter().map(|(slot, bytes)| (slot, old.get(slot), Some(bytes)));
        removed.chain(present.filter(|(_, old, new)| old != new))
    }

    /// Writes what takes `old` to these.
    pub(super) fn write_patch(&self, old: &Self, out: &mut Writer) {
        out.count(self.changes_from(old).count());
        for (slot, old, new) in self.changes_from(old) {
            let entry = |action: u32| u32::from(slot) << 2 | action;
            let Some(new) = new else {
                out.number(entry(REMOVE));
                continue;
            };
            let old = old.unwrap_or_default();
            let front = common_length(old.iter(), new.iter());
            let back = common_length(old[front..].iter().rev(), new[front..].iter().rev());
            // The two lengths take a byte each.
            if front + back > 2 {
                out.number(entry(SPLICE))
                    .count(front)
                    .count(back)
                    .sized(&new[front..new.len() - back]);
            } else {
                out.number(entry(SET)).sized(new);
            }
        }
    }

    /// These after a patch, in a stream that has this many `slots`.
    pub(super) fn patched(&self, patch: &mut Reader, slots: usize) -> Result<Self, Error> {
        let misfit = || Error::input("a patch does not fit its components");
        let mut values = BTreeMap::from_iter(self.0.iter().cloned());
        let count: usize = patch.number()?;
        if count > slots {
            return Err(misfit());
        }
        for _ in 0..count {
            let entry: u32 = patch.number()?;
            let slot = u16::try_from(entry >> 2).ok().filter(|slot| usize::from(*slot) < slots);
            let slot = slot.ok_or_else(misfit)?;
            let new = match entry & 3 {
                REMOVE => {
                    values.remove(&slot);
                    continue;
                }
                SET => patch.sized()?.into(),
                SPLICE => {
                    let old = self.get(slot).ok_or_else(misfit)?;
                    let (front, rest) = old.split_at_checked(patch.number()?).ok_or_else(misfit)?;
                    let back = rest.len().checked_sub(patch.number()?).ok_or_else(misfit)?;
                    [front, patch.sized()?, &rest[back..]].concat().into()
                }
                _ => return Err(misfit()),
            };
            values.insert(slot, new);
        }
        Ok(values.into_iter().collect())
    }
}
