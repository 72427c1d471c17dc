//! The values that a page shows, as text that is stored only for the frames in which it changes.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

/// The most bytes of one value.
const LONGEST: usize = 4000;

/// Identifies a track by group, owner and part, such as `("entity", "#3", "position")`.
type Key = (&'static str, String, &'static str);

/// The history of one value, as the ticks on which it changed.
#[derive(Default)]
struct Track {
    /// Each tick with the new value. `None` means that there is no value from that tick on.
    changes: Vec<(u64, Option<Box<str>>)>,
    /// The tick of the latest frame in which the value was set.
    set_in: u64,
}

/// All the state that a page shows of one run, as text values that are stored only when they change.
#[derive(Default)]
pub(super) struct Tracks {
    tracks: HashMap<Key, Track>,
    /// The keys whose values end unless they are set again in each frame.
    live: Vec<Key>,
    tick: u64,
    bytes: usize,
}

pub(super) fn shortened(mut text: String) -> String {
    if text.len() > LONGEST {
        text.truncate(text.floor_char_boundary(LONGEST));
        text.push('…');
    }
    text
}

fn weight(value: &Option<Box<str>>) -> usize {
    value.as_ref().map_or(0, |text| text.len()) + 10
}

impl Tracks {
    pub(super) fn begin(&mut self, tick: u64) {
        self.tick = tick;
    }

    /// Sets a value that stays until it is set again or unset. Returns whether the key had no value.
    pub(super) fn set_for_good(&mut self, key: Key, text: String) -> bool {
        let track = self.tracks.entry(key).or_default();
        let old = track.changes.last().and_then(|(_, value)| value.as_deref());
        let is_new = old.is_none();
        if old != Some(&text) {
            self.bytes += text.len() + 10;
            track.changes.push((self.tick, Some(text.into())));
        }
        track.set_in = self.tick;
        is_new
    }

    /// Sets a value for this frame.
    pub(super) fn set(
        &mut self,
        group: &'static str,
        owner: &str,
        part: &'static str,
        text: String,
    ) {
        if self.set_for_good((group, owner.to_owned(), part), text) {
            self.live.push((group, owner.to_owned(), part));
        }
    }

    /// Ends a value from [`Self::set_for_good`].
    pub(super) fn unset(&mut self, key: &Key) {
        if let Some(track) = self.tracks.get_mut(key) {
            track.changes.push((self.tick, None));
        }
    }

    pub(super) fn end(&mut self) {
        self.live.retain(|key| {
            match self.tracks.get_mut(key).filter(|track| track.set_in != self.tick) {
                Some(track) => {
                    track.changes.push((self.tick, None));
                    false
                }
                None => true,
            }
        });
    }

    /// What the latest frame has changed, or with `is_whole` all that it holds.
    #[cfg(feature = "server")]
    pub(super) fn latest(&self, is_whole: bool) -> Vec<(&str, &str, &str, Option<&str>)> {
        let latest = self.tracks.iter().filter_map(|((group, owner, part), track)| {
            let (tick, value) = track.changes.last()?;
            let is_wanted = if is_whole { value.is_some() } else { *tick == self.tick };
            is_wanted.then_some((*group, owner.as_str(), *part, value.as_deref()))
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
        self.tracks.retain(|_, track| {
            let mut kept = Vec::<(u64, Option<Box<str>>)>::new();
            for (tick, value) in track.changes.drain(..) {
                let frame = frames
                    .get(frames.partition_point(|frame| *frame < tick))
                    .copied()
                    .unwrap_or(tick);
                kept.pop_if(|(earlier, _)| *earlier == frame);
                let is_change = kept.last().map_or(&None, |(_, old)| old) != &value;
                if is_change {
                    kept.push((frame, value));
                }
            }
            track.changes = kept;
            !track.changes.is_empty()
        });
        self.bytes = self
            .tracks
            .values()
            .flat_map(|track| &track.changes)
            .map(|(_, value)| weight(value))
            .sum();
    }
}

/// Writes each track as its key, ticks and values. Similar tracks are adjacent, which compresses best.
impl Serialize for Tracks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tracks = Vec::from_iter(&self.tracks);
        tracks.sort_unstable_by_key(|((group, owner, part), _)| (*group, *part, owner));
        serializer.collect_seq(tracks.into_iter().map(|((group, owner, part), track)| {
            let (ticks, values): (Vec<u64>, Vec<_>) =
                track.changes.iter().map(|(tick, value)| (*tick, value)).unzip();
            (group, owner, part, ticks, values)
        }))
    }
}
