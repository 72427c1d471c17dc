//! A run as one page that works offline. `viewer/src/data.js` reads what is written here.

mod entities;
mod events;
mod ground;
#[cfg(feature = "server")]
mod live;
mod page;
#[cfg(feature = "sailing")]
mod sailing;
mod shapes;
#[cfg(feature = "terrain")]
mod terrain;
mod tracks;

use farwater::Error;
use farwater::sim::Simulation;
use serde_json::json;

use self::entities::ShownEntities;
use self::events::EventLog;
use self::ground::Ground;
#[cfg(feature = "server")]
pub(crate) use self::live::Live;
use self::tracks::Tracks;

const MOST_FRAMES: usize = 2000;
/// The most text that is held, and that a browser has to parse.
const MOST_TEXT_BYTES: usize = 200_000_000;

/// The data that a page shows of one run. A page has two runs with `--against`.
#[derive(Default)]
struct Run {
    name: String,
    tracks: Tracks,
    entities: ShownEntities,
    ground: Ground,
    events: EventLog,
    /// The latest tick whose events have been read.
    events_tick: Option<u64>,
    /// The latest tick whose state has been read.
    state_tick: Option<u64>,
}

impl Run {
    /// Records a tick's events, commands and edits. Called on every tick, whether it gets a frame or not.
    fn read_events(&mut self, simulation: &Simulation) -> Result<(), Error> {
        #[cfg(feature = "terrain")]
        self.ground.notice_edits(simulation);
        self.events.read(simulation)
    }

    /// Records the state, as the frame of `tick`.
    fn read_state(&mut self, simulation: &Simulation, tick: u64) -> Result<(), Error> {
        self.tracks.begin(tick);
        self.entities.read(simulation, &mut self.tracks)?;
        self.ground.read(simulation, &mut self.tracks);
        self.tracks.end();
        Ok(())
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        [self.entities.note(), self.ground.note(), self.events.note()].into_iter().flatten()
    }
}

/// Collects the frames of one or two runs for a page, and drops some to stay within the size limit.
pub(crate) struct FrameLog {
    runs: Vec<Run>,
    /// The ticks whose states are kept.
    frames: Vec<u64>,
    first: u64,
    /// The number of ticks from one frame to the next.
    stride: u64,
    max_bytes: usize,
    /// Once the tracks hold this many bytes, the page is written to check its compressed size.
    check_size_at: usize,
    tick_seconds: f64,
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
    pub(crate) fn new(names: &[String], first: u64, last: Option<u64>, max_bytes: usize) -> Self {
        Self {
            runs: names.iter().map(|name| Run { name: name.clone(), ..Run::default() }).collect(),
            frames: Vec::new(),
            first,
            stride: last.unwrap_or(0).saturating_sub(first).div_ceil(MOST_FRAMES as u64).max(1),
            max_bytes,
            check_size_at: 4 * max_bytes,
            tick_seconds: 0.0,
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
            || self.difference.as_ref().is_some_and(|it| it.0 == tick)
    }

    /// Records the latest tick of each run. A run that has ended keeps its last state.
    pub(crate) fn capture(
        &mut self,
        simulations: &[&Simulation],
        is_last: bool,
    ) -> Result<(), Error> {
        let tick = simulations
            .iter()
            .map(|simulation| simulation.tick())
            .max()
            .unwrap_or(0)
            .max(self.first);
        let is_frame = is_last || self.is_frame(tick);
        for (run, simulation) in self.runs.iter_mut().zip(simulations) {
            let own = Some(simulation.tick());
            self.tick_seconds = simulation.clock().tick_length().as_secs_f64();
            if std::mem::replace(&mut run.events_tick, own) != own {
                run.read_events(simulation)?;
            }
            if is_frame && std::mem::replace(&mut run.state_tick, own) != own {
                run.read_state(simulation, tick)?;
            }
        }
        if is_frame && self.frames.last() != Some(&tick) {
            self.frames.push(tick);
        }
        let bytes: usize = self.runs.iter().map(|run| run.tracks.bytes()).sum();
        if is_frame && (self.frames.len() > MOST_FRAMES + 3 || bytes > MOST_TEXT_BYTES) {
            self.thin();
        } else if is_frame && !is_last && bytes > self.check_size_at {
            let size = self.write()?.html.len();
            self.check_size_at =
                (bytes as f64 * 1.25 * self.max_bytes as f64 / size as f64) as usize;
            if size > self.max_bytes {
                self.thin();
            }
        }
        Ok(())
    }

    /// Drops every other frame, and says whether there was one to drop.
    fn thin(&mut self) -> bool {
        let count = self.frames.len();
        let last = self.frames.last().copied();
        if count <= 3 {
            return false;
        }
        self.stride = self.stride.saturating_mul(2);
        let frames = self.frames.iter().copied();
        self.frames = frames.filter(|tick| self.is_frame(*tick) || Some(*tick) == last).collect();
        self.runs.iter_mut().for_each(|run| run.tracks.keep_only(&self.frames));
        true
    }

    fn all_notes(&self) -> Vec<String> {
        let thinned = (self.stride > 1).then(|| {
            format!(
                "Thinned to one tick in {}, to fit {MOST_FRAMES} frames and {} MB. `--from` and `--to` give a stretch in full.",
                self.stride,
                self.max_bytes / 1_000_000
            )
        });
        let agreed = self.runs.len() > 1 && self.difference.is_none();
        let agreed = agreed
            .then(|| "The two runs are the same on every tick here that both have.".to_owned());
        let own = self.runs.iter().flat_map(Run::notes);
        let mut notes: Vec<String> = Vec::new();
        for note in self.notes.iter().cloned().chain(agreed).chain(thinned).chain(own) {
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
            "difference": difference,
            "notes": notes,
        });
        let runs = self
            .runs
            .iter()
            .map(|run| (&run.name, &run.tracks, run.events.entries(), run.events_tick));
        Ok(Page {
            html: page::write(&(head, Vec::from_iter(runs)))?,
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
