//! The values that a page shows, as text that is stored only for the frames in which it changes.

use std::collections::HashMap;

use serde::{Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

/// The most bytes of one value.
const LONGEST: usize = 4000;
/// About what a change takes beside its text.
const CHANGE_BYTES: usize = 10;

/// What some tracks belong to, as its group and its key there, such as `("entity", "sloop")`.
pub(super) type Owner = (&'static str, String);

/// The history of one value: each tick on which it changed, with its text. `None` is no value.
type Track = Vec<(u64, Option<Box<str>>)>;

/// All the state that a page shows of one run. A value stays until it is set again.
#[derive(Default)]
pub(super) struct Tracks {
    /// Each owner's tracks, by the name of the part.
    owners: HashMap<Owner, Vec<(&'static str, Track)>>,
    tick: u64,
    bytes: usize,
}

/// Cuts a long value. A digest of the rest follows, so that two values that differ still do.
pub(super) fn shortened(mut text: String) -> String {
    if text.len() > LONGEST {
        let rest = text.split_off(text.floor_char_boundary(LONGEST));
        text += &format!("… ({} more bytes, digest x{:x})", rest.len(), xxh3_64(rest.as_bytes()));
    }
    text
}

fn weight(value: Option<&str>) -> usize {
    value.map_or(0, str::len) + CHANGE_BYTES
}

/// Gives `track` a value from `tick` on, and returns how many bytes that adds.
fn record(track: &mut Track, tick: u64, value: Option<Box<str>>) -> usize {
    track.pop_if(|(latest, _)| *latest == tick);
    if *track.last().map_or(&None, |(_, old)| old) == value {
        return 0;
    }
    let bytes = weight(value.as_deref());
    track.push((tick, value));
    bytes
}

impl Tracks {
    /// Starts the frame of `tick`.
    pub(super) fn begin(&mut self, tick: u64) {
        self.tick = tick;
    }

    /// Sets a value, or ends it with `None`.
    pub(super) fn set(&mut self, owner: &Owner, part: &'static str, text: Option<String>) {
        if text.is_some() && !self.owners.contains_key(owner) {
            self.owners.insert(owner.clone(), Vec::new());
        }
        let Some(parts) = self.owners.get_mut(owner) else { return };
        let known = parts.iter().position(|(name, _)| *name == part);
        if known.is_none() && text.is_none() {
            return;
        }
        let index = known.unwrap_or_else(|| {
            parts.push((part, Track::new()));
            parts.len() - 1
        });
        self.bytes += record(&mut parts[index].1, self.tick, text.map(Box::from));
    }

    /// Ends every value of `owner`.
    pub(super) fn remove(&mut self, owner: &Owner) {
        for (_, track) in self.owners.get_mut(owner).into_iter().flatten() {
            self.bytes += record(track, self.tick, None);
        }
    }

    fn all(&self) -> impl Iterator<Item = (&'static str, &'static str, &str, &Track)> {
        let owners = self.owners.iter();
        owners.flat_map(|((group, key), parts)| {
            parts.iter().map(|(part, it)| (*group, *part, &**key, it))
        })
    }

    /// What the latest frame has changed, or with `is_whole` all that it holds.
    #[cfg(feature = "server")]
    pub(super) fn latest(&self, is_whole: bool) -> Vec<(&str, &str, &str, Option<&str>)> {
        let latest = self.all().filter_map(|(group, part, key, track)| {
            let (tick, value) = track.last()?;
            let is_wanted = if is_whole { value.is_some() } else { *tick == self.tick };
            is_wanted.then_some((group, key, part, value.as_deref()))
        });
        let mut latest = Vec::from_iter(latest);
        latest.sort_unstable();
        latest
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Drops all frames but `frames`, which must end with the latest one. Each change moves to the first kept
    /// frame that shows it.
    pub(super) fn keep_only(&mut self, frames: &[u64]) {
        self.owners.retain(|_, parts| {
            parts.retain_mut(|(_, track)| {
                for (tick, value) in std::mem::take(track) {
                    let frame = frames.get(frames.partition_point(|frame| *frame < tick));
                    record(track, frame.copied().unwrap_or(tick), value);
                }
                !track.is_empty()
            });
            !parts.is_empty()
        });
        self.bytes =
            self.all().flat_map(|(.., track)| track).map(|(_, it)| weight(it.as_deref())).sum();
    }
}

/// Writes each track as its key, ticks and values. Similar tracks are adjacent, which compresses best.
impl Serialize for Tracks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tracks = Vec::from_iter(self.all().filter(|(.., track)| !track.is_empty()));
        tracks.sort_unstable_by_key(|(group, part, key, _)| (*group, *part, *key));
        serializer.collect_seq(tracks.into_iter().map(|(group, part, key, track)| {
            let (ticks, values): (Vec<u64>, Vec<_>) =
                track.iter().map(|(tick, it)| (*tick, it)).unzip();
            (group, key, part, ticks, values)
        }))
    }
}
