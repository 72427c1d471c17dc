//! The samples of a track file, as read.

use foldhash::HashMap;

use super::place::Place;
use super::repair;
use crate::Error;
use crate::error::shorten;
use crate::math::Fixed;
use crate::sim::{Name, Notice};

const MAX_SAMPLES: u32 = 10_000_000;
const MAX_TRACKS: usize = 1_000_000;
/// A leg that is faster, in metres a second, is probably a wrong sample.
pub(super) const BELIEVABLE_SPEED: i64 = 1000;

/// What one row or point of a file says.
pub(super) struct Row<'a> {
    pub(super) name: &'a str,
    /// Billionths of the log's unit of time.
    pub(super) time: Option<i128>,
    pub(super) place: Place,
    pub(super) elevation: &'a str,
    pub(super) line: u32,
}

/// One accepted position of a track, with its time and where in the file it came from.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    /// Billionths of the log's unit of time. It is 0 in a track that is not timed.
    pub(super) time: i128,
    pub(super) place: Place,
    pub(super) elevation: Option<Fixed>,
    pub(super) line: u32,
    /// Its index among the file's samples, since one line may hold many.
    pub(super) ordinal: u32,
}

/// The samples of one entity. In a closed log it has at least one, and they are in order of time.
pub(super) struct Track {
    pub(super) name: String,
    pub(super) samples: Vec<Sample>,
    pub(super) is_timed: bool,
}

/// What a log's times count.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Timing {
    /// Seconds from any moment.
    #[default]
    Seconds,
    /// Seconds from a midnight. They start again at the next.
    TimesOfDay,
    /// Ticks from tick 0.
    Ticks,
}

/// Counts rows that have a fault, and remembers the causes of the first few.
#[derive(Default)]
struct Faults {
    count: u64,
    first: Vec<(u32, String)>,
}

impl Faults {
    fn add(&mut self, line: u32, cause: impl FnOnce() -> String) {
        self.count += 1;
        if self.first.len() < 3 {
            self.first.push((line, cause()));
        }
    }

    fn causes(&self) -> String {
        let causes = self.first.iter().map(|(line, cause)| format!("line {line}: {cause}"));
        let more = (self.count > self.first.len() as u64).then(|| "…".to_owned());
        Vec::from_iter(causes.chain(more)).join("; ")
    }
}

/// The tracks of one file in the file's own units, with the warnings from reading it. The CSV and GPX
/// readers fill it, and then `close` it.
#[derive(Default)]
pub(super) struct Log {
    pub(super) timing: Timing,
    /// Whether its elevations are written in feet.
    pub(super) has_feet: bool,
    /// In order of first appearance.
    pub(super) tracks: Vec<Track>,
    pub(super) notices: Vec<Notice>,
    /// Set if the file can be read in two ways, to the error that says so. The log holds the likelier
    /// reading.
    pub(super) ambiguity: Option<Error>,
    /// The times of the samples that were dropped because the receiver had no fix.
    pub(super) times_without_fix: Vec<i128>,
    /// Whether a track without any times is kept, as the scenario gives a `speed`.
    keeps_untimed: bool,
    by_name: HashMap<String, usize>,
    added: u32,
    skipped: Faults,
    unknown_elevations: Faults,
}

impl Log {
    pub(super) fn new(keeps_untimed: bool) -> Self {
        Self { keeps_untimed, ..Self::default() }
    }

    pub(super) fn has_track(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn add(&mut self, row: Row) -> Result<(), Error> {
        let Row { name, time, place, elevation, line } = row;
        let too_many = |limit: usize, what: &str| {
            let cause = format!("a file holds at most {limit} {what}");
            Err(Error::input(cause).at(Some(line.into()), None))
        };
        if self.added == MAX_SAMPLES {
            return too_many(MAX_SAMPLES as usize, "samples");
        } else if time.is_none() && !self.keeps_untimed {
            let cause = "it has no time; a track without times needs a `speed` in metres a second";
            self.skipped.add(line, || cause.to_owned());
            return Ok(());
        }
        let index = match self.by_name.get(name) {
            Some(index) => *index,
            None if self.tracks.len() == MAX_TRACKS => return too_many(MAX_TRACKS, "tracks"),
            None if !Name::is_valid(name) => {
                self.skipped.add(line, || format!("{:?} cannot be a name", shorten(name)));
                return Ok(());
            }
            None => {
                self.by_name.insert(name.to_owned(), self.tracks.len());
                let name = name.to_owned();
                self.tracks.push(Track { name, samples: Vec::new(), is_timed: false });
                self.tracks.len() - 1
            }
        };
        let sample = Sample {
            time: time.unwrap_or(0),
            place,
            elevation: self.read_elevation(elevation, line),
            line,
            ordinal: self.added,
        };
        self.added += 1;
        let track = &mut self.tracks[index];
        // In a track that has any times, a sample needs one.
        let no_time = || "it has no time, and others of its track do".to_owned();
        if time.is_some() && !std::mem::replace(&mut track.is_timed, true) {
            for untimed in track.samples.drain(..) {
                self.skipped.add(untimed.line, no_time);
            }
        }
        if time.is_some() == track.is_timed {
            track.samples.push(sample);
        } else {
            self.skipped.add(line, no_time);
        }
        Ok(())
    }

    fn read_elevation(&mut self, text: &str, line: u32) -> Option<Fixed> {
        if text.is_empty() {
            return None;
        }
        let elevation = text.trim_end_matches([' ', 'm', 'M']).parse::<Fixed>().ok();
        if elevation.is_none() {
            self.unknown_elevations.add(line, || format!("{:?}", shorten(text)));
        }
        if self.has_feet { elevation?.mul_ratio(3048, 10_000) } else { elevation }
    }

    /// Counts a row that cannot be used.
    pub(super) fn skip(&mut self, line: u32, cause: String) {
        self.skipped.add(line, || cause);
    }

    /// Sorts the samples, drops those without a fix, and reports all that were skipped. It fails
    /// if no sample is left.
    pub(super) fn close(mut self) -> Result<Self, Error> {
        if self.timing == Timing::TimesOfDay {
            repair::count_days(&mut self.tracks);
        }
        for track in &mut self.tracks {
            track.samples.sort_unstable_by_key(|sample| (sample.time, sample.ordinal));
            for (sample, cause) in repair::drop_samples_without_fix(track) {
                if track.is_timed {
                    self.times_without_fix.push(sample.time);
                }
                self.skipped.add(sample.line, || cause.to_owned());
            }
        }
        self.tracks.retain(|track| !track.samples.is_empty());
        let kept: u64 = self.tracks.iter().map(|track| track.samples.len() as u64).sum();
        if kept == 0 {
            return Err(match self.skipped.first.first() {
                None => Error::input("the file holds no samples"),
                Some((line, cause)) => Error::input(format_args!("no sample is usable: {cause}"))
                    .at(Some((*line).into()), None),
            });
        }
        if let count @ 1.. = self.skipped.count {
            let causes = self.skipped.causes();
            let text =
                format!("skipped {count} of {} samples as unusable ({causes})", count + kept);
            self.notices.push(Notice::Warning(text));
        }
        if let count @ 1.. = self.unknown_elevations.count {
            let causes = self.unknown_elevations.causes();
            self.notices.push(Notice::Warning(format!(
                "{count} elevations are not numbers, and follow from their neighbours ({causes})"
            )));
        }
        Ok(self)
    }
}
