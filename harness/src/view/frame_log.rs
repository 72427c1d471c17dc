//! Which ticks of a run a page has, within its limits.

use std::collections::BTreeSet;

use farwater::Error;
use farwater::sim::Simulation;
use serde::Serialize;
use serde_json::json;

use super::events::{EventLog, Happening};
use super::{Drawing, Stale, TerrainLimits, page};

/// The most evenly spaced frames.
const MOST_FRAMES: u64 = 2000;
/// The most further frames, for the ticks of rare events.
const MOST_EVENT_FRAMES: usize = 1000;
/// The most text that is held, and that a browser has to parse.
const MOST_TEXT_BYTES: usize = 200_000_000;

/// One run of a page, which has two with `--against`.
struct Run {
    name: String,
    drawing: Drawing,
    stale: Stale,
    /// The latest tick that has been seen, and the latest that has been drawn.
    seen: Option<u64>,
    drawn: Option<u64>,
}

/// Where a page opens, if the user has said.
#[derive(Serialize)]
pub(crate) struct Opening {
    pub(crate) tick: Option<u64>,
    pub(crate) entity: Option<String>,
}

/// Collects the frames of one or two runs for a page, and drops some to stay within the size limit.
pub(crate) struct FrameLog {
    runs: Vec<Run>,
    events: EventLog,
    /// The ticks whose states are kept.
    frames: Vec<u64>,
    first: u64,
    /// The number of ticks from one evenly spaced frame to the next.
    stride: u64,
    /// The ticks between those that are frames for their events.
    event_frames: BTreeSet<u64>,
    max_bytes: usize,
    /// Once the tracks hold this many bytes, the page is written to check its compressed size.
    check_size_at: usize,
    tick_seconds: f64,
    opening: Opening,
    difference: Option<(u64, Vec<String>)>,
    notes: Vec<String>,
}

/// A finished HTML page, with its frame count and the notes that it shows.
pub(crate) struct Page {
    pub(crate) html: String,
    pub(crate) frames: usize,
    pub(crate) notes: Vec<String>,
}

impl FrameLog {
    pub(crate) fn new(
        names: &[String],
        first: u64,
        last: Option<u64>,
        opening: Opening,
        max_bytes: usize,
    ) -> Self {
        // Voxels cannot be thinned. Their text compresses to about a fifth, so this leaves them half of the page.
        let limits =
            TerrainLimits { voxel_bytes: 2 * max_bytes / names.len(), keeps_unloaded: true };
        let run = |name: &String| {
            let mut drawing = Drawing::new(limits);
            drawing.entities.pinned.clone_from(&opening.entity);
            Run { name: name.clone(), drawing, stale: Stale::default(), seen: None, drawn: None }
        };
        Self {
            runs: names.iter().map(run).collect(),
            events: EventLog::default(),
            frames: Vec::new(),
            first,
            stride: last.unwrap_or(0).saturating_sub(first).div_ceil(MOST_FRAMES).max(1),
            event_frames: BTreeSet::new(),
            max_bytes,
            check_size_at: 4 * max_bytes,
            tick_seconds: 0.0,
            opening,
            difference: None,
            notes: Vec::new(),
        }
    }

    pub(crate) fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub(crate) fn has_difference(&self) -> bool {
        self.difference.is_some()
    }

    /// Records where the two runs first differ. The page opens on this tick, which is always a frame.
    pub(crate) fn differ(&mut self, tick: u64, lines: Vec<String>) {
        self.difference = Some((tick, lines));
    }

    fn is_frame(&self, tick: u64) -> bool {
        (tick - self.first).is_multiple_of(self.stride)
            || self.event_frames.contains(&tick)
            || self.opening.tick == Some(tick)
            || self.difference.as_ref().is_some_and(|it| it.0 == tick)
    }

    /// Records the latest tick of each run. A run that has ended keeps its last state.
    pub(crate) fn capture(
        &mut self,
        simulations: &[&Simulation],
        is_last: bool,
    ) -> Result<(), Error> {
        let tick =
            simulations.iter().map(|simulation| simulation.tick()).fold(self.first, u64::max);
        let mut happenings = Vec::new();
        for (run, simulation) in self.runs.iter_mut().zip(simulations) {
            self.tick_seconds = simulation.clock().tick_length().as_secs_f64();
            if run.seen.replace(simulation.tick()) == Some(simulation.tick()) {
                happenings.push(Vec::new());
            } else {
                run.stale.add_tick(simulation.world());
                happenings.push(Happening::all_of(simulation)?);
            }
        }
        let has_rare_event = self.events.add_tick(&happenings);
        if has_rare_event && !self.is_frame(tick) && self.event_frames.len() < MOST_EVENT_FRAMES {
            self.event_frames.insert(tick);
        }
        if !is_last && !self.is_frame(tick) {
            return Ok(());
        }
        for (run, simulation) in self.runs.iter_mut().zip(simulations) {
            if std::mem::replace(&mut run.drawn, run.seen) != run.seen {
                run.drawing.add_frame(simulation, std::mem::take(&mut run.stale), tick)?;
            }
        }
        if self.frames.last() != Some(&tick) {
            self.frames.push(tick);
        }
        self.keep_within_limits(tick, is_last)
    }

    fn keep_within_limits(&mut self, tick: u64, is_last: bool) -> Result<(), Error> {
        let bytes: usize = self.runs.iter().map(|run| run.drawing.tracks.bytes()).sum();
        if (tick - self.first) / self.stride > MOST_FRAMES {
            self.double_stride();
        } else if bytes > MOST_TEXT_BYTES {
            self.thin();
        } else if !is_last && bytes > self.check_size_at {
            let size = self.write()?.html.len();
            self.check_size_at =
                (bytes as f64 * 1.25 * self.max_bytes as f64 / size as f64) as usize;
            if size > self.max_bytes {
                self.thin();
            }
        }
        Ok(())
    }

    fn double_stride(&mut self) {
        self.stride = self.stride.saturating_mul(2);
        let last = self.frames.last().copied();
        let frames = self.frames.iter().copied();
        self.frames = frames.filter(|tick| self.is_frame(*tick) || Some(*tick) == last).collect();
        self.runs.iter_mut().for_each(|run| run.drawing.tracks.keep_only(&self.frames));
    }

    /// Drops every other frame, and says whether there was one to drop.
    fn thin(&mut self) -> bool {
        // The ends, the opening and the first difference always stay.
        if self.frames.len() <= 4 {
            return false;
        }
        self.event_frames = self.event_frames.iter().copied().skip(1).step_by(2).collect();
        self.double_stride();
        true
    }

    fn all_notes(&self) -> Vec<String> {
        let thinned = (self.stride > 1).then(|| {
            format!(
                "Thinned to one tick in {}, and those of rare events, to fit {MOST_FRAMES} frames and {} MB. \
                 `--from` and `--to` give a stretch in full.",
                self.stride,
                self.max_bytes / 1_000_000
            )
        });
        let agreed = self.runs.len() > 1 && self.difference.is_none();
        let agreed = agreed
            .then(|| "The two runs are the same on every tick here that both have.".to_owned());
        let own = self.runs.iter().flat_map(|run| run.drawing.notes.iter());
        let mut notes: Vec<String> = Vec::new();
        for note in self
            .notes
            .iter()
            .cloned()
            .chain(agreed)
            .chain(thinned)
            .chain(own)
            .chain(self.events.note())
        {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        notes
    }

    fn write(&self) -> Result<Page, Error> {
        let notes = self.all_notes();
        let difference =
            self.difference.as_ref().map(|(tick, lines)| json!({"tick": tick, "lines": lines}));
        let head = json!({
            "frames": self.frames,
            "tickSeconds": self.tick_seconds,
            "opening": self.opening,
            "difference": difference,
            "notes": notes,
        });
        let runs =
            Vec::from_iter(self.runs.iter().map(|run| (&run.name, &run.drawing.tracks, run.seen)));
        Ok(Page {
            html: page::write(&(head, runs, self.events.written()))?,
            frames: self.frames.len(),
            notes,
        })
    }

    pub(crate) fn into_page(mut self) -> Result<Page, Error> {
        loop {
            let page = self.write()?;
            if page.html.len() <= self.max_bytes {
                return Ok(page);
            } else if !self.thin() {
                let size = page.html.len() as f64 / 1e6;
                return Err(Error::input(format_args!(
                    "even its ends take {size:.1} MB; raise `--max-mb`"
                )));
            }
        }
    }
}
