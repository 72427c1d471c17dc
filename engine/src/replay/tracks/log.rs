//! The samples of a track file, as read.

use foldhash::HashMap;

use crate::Error;
use crate::error::shorten;
use crate::math::{Fixed, Position};
use crate::sim::{Name, Notice};

const MAX_SAMPLES: usize = 10_000_000;
const MAX_TRACKS: usize = 1_000_000;

/// Where a sample is.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Flat(Position),
    /// Degrees with 64 fraction bits, and metres.
    Globe {
        latitude: i128,
        longitude: i128,
        elevation: Fixed,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// Billionths of the log's unit of time.
    pub(super) time: i128,
    pub(super) place: Place,
    pub(super) line: u32,
    /// Its place in the file, since one line may hold many.
    pub(super) ordinal: u32,
}

/// What a log's times count.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Timing {
    /// Seconds from any moment.
    #[default]
    Seconds,
    /// Ticks from tick 0.
    Ticks,
    /// There are none.
    Untimed,
}

#[derive(Default)]
pub(super) struct Log {
    pub(super) timing: Timing,
    /// In order of first appearance.
    pub(super) tracks: Vec<(String, Vec<Sample>)>,
    pub(super) notices: Vec<Notice>,
    by_name: HashMap<String, usize>,
    samples: usize,
    skipped: u64,
    first_skipped: Vec<(u32, String)>,
}

impl Log {
    pub(super) fn has_track(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        time: i128,
        place: Place,
        line: u32,
    ) -> Result<(), Error> {
        let too_many = |limit, what| {
            let cause = format!("a file holds at most {limit} {what}");
            Err(Error::input(cause).at(Some(line.into()), None))
        };
        if self.samples == MAX_SAMPLES {
            return too_many(MAX_SAMPLES, "samples");
        }
        let index = match self.by_name.get(name) {
            Some(index) => *index,
            None if self.tracks.len() == MAX_TRACKS => return too_many(MAX_TRACKS, "tracks"),
            None if !Name::is_valid(name) => {
                self.skip(line, format!("{:?} cannot be a name", shorten(name)));
                return Ok(());
            }
            None => {
                self.by_name.insert(name.to_owned(), self.tracks.len());
                self.tracks.push((name.to_owned(), Vec::new()));
                self.tracks.len() - 1
            }
        };
        self.tracks[index].1.push(Sample { time, place, line, ordinal: self.samples as u32 });
        self.samples += 1;
        Ok(())
    }

    /// Counts a row that cannot be used.
    pub(super) fn skip(&mut self, line: u32, cause: String) {
        self.skipped += 1;
        if self.first_skipped.len() < 3 {
            self.first_skipped.push((line, cause));
        }
    }

    /// Reports the rows that were skipped, and fails if no other is left.
    pub(super) fn close(mut self) -> Result<Self, Error> {
        if self.samples == 0 {
            return Err(match self.first_skipped.first() {
                None => Error::input("the file holds no samples"),
                Some((line, cause)) => Error::input(format_args!("no sample is usable: {cause}"))
                    .at(Some((*line).into()), None),
            });
        }
        if self.skipped > 0 {
            let (skipped, all) = (self.skipped, self.skipped + self.samples as u64);
            let causes = self.first_skipped.iter().map(|(line, why)| format!("line {line}: {why}"));
            let mut causes = causes.collect::<Vec<_>>().join("; ");
            if skipped > self.first_skipped.len() as u64 {
                causes.push_str("; …");
            }
            let text = format!("skipped {skipped} of {all} samples as unusable ({causes})");
            self.notices.push(Notice::Warning(text));
        }
        Ok(self)
    }
}
