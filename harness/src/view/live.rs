//! A running world as frames that the page asks for. `viewer/src/live.js` reads them.
//!
//! The tick's thread only takes a checkpoint. Another thread restores that into a world of its own, and draws it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use farwater::Error;
use farwater::replay::Scenario;
use farwater::sim::{Builder, Checkpoint, Simulation};
use serde_json::json;

use super::events::{EventLog, Happening};
use super::{Drawing, Stale, TerrainLimits, page};

/// No frames are made once no page has asked for any for this long.
const UNWATCHED: Duration = Duration::from_secs(5);
const LEAST_INTERVAL: Duration = Duration::from_millis(200);
/// Checkpoints take no more than one part in this many of the tick's thread.
const TIME_SHARE: u32 = 100;
const KEPT_FRAMES: usize = 16;
/// The most events and commands between two frames.
const MOST_HAPPENINGS: usize = 50_000;
const TERRAIN: TerrainLimits = TerrainLimits { voxel_bytes: 16_000_000, keeps_unloaded: false };

/// A server's live page.
pub(crate) struct Live {
    name: String,
    /// Tells this server's frames from those of an earlier one on the same address.
    run: String,
    asked_at: Mutex<Option<Instant>>,
    /// Only the tick's thread locks this.
    feeding: Mutex<Feeding>,
    /// Whether the drawing thread has yet to finish the latest snapshot.
    is_drawing: AtomicBool,
    buffer: Mutex<FrameBuffer>,
}

/// The tick's end of the way to the drawing thread.
#[derive(Default)]
struct Feeding {
    /// It carries `None` when nobody watches any longer.
    snapshots: Option<Sender<Option<Snapshot>>>,
    /// What has happened since the last snapshot, and when the next is due. `None` while nobody watches.
    watched: Option<(News, Instant)>,
}

/// What a checkpoint does not show of the ticks before it.
#[derive(Default)]
struct News {
    happenings: Vec<Happening>,
    is_cut: bool,
    stale: Stale,
}

/// All that one frame is drawn from.
struct Snapshot {
    state: Checkpoint,
    news: News,
}

/// The latest frames, shared between the drawing thread and the pages' requests.
#[derive(Default)]
struct FrameBuffer {
    /// Whether the next frame must be a full one, because a page has no state to apply changes to.
    needs_whole: bool,
    frames: VecDeque<Frame>,
    /// Why the latest snapshot could not be drawn.
    failure: Option<String>,
}

/// One tick as JSON: the full state if `is_whole`, and otherwise the changes since the previous frame.
struct Frame {
    tick: u64,
    is_whole: bool,
    json: Arc<str>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the drawing thread when it is dropped, as it is in a panic too.
struct StopDrawing<'a>(&'a Live);

impl Drop for StopDrawing<'_> {
    fn drop(&mut self) {
        *lock(&self.0.feeding) = Feeding::default();
    }
}

impl Live {
    pub(crate) fn new(name: String) -> Self {
        let run = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros().to_string();
        Self {
            name,
            run,
            asked_at: Mutex::default(),
            feeding: Mutex::default(),
            is_drawing: AtomicBool::new(false),
            buffer: Mutex::default(),
        }
    }

    /// Draws frames on another thread for as long as `serve` runs. `scenario` and `builder` are the server's.
    pub(crate) fn draw_during<T>(
        &self,
        scenario: &Scenario,
        builder: &(impl Fn() -> Builder + Sync),
        serve: impl FnOnce() -> T,
    ) -> T {
        let (sender, snapshots) = channel();
        lock(&self.feeding).snapshots = Some(sender);
        std::thread::scope(|scope| {
            let _stop = StopDrawing(self);
            scope.spawn(|| self.draw_all(snapshots, || scenario.build(builder().threads(1))));
            serve()
        })
    }

    fn draw_all(
        &self,
        snapshots: Receiver<Option<Snapshot>>,
        build: impl Fn() -> Result<Simulation, Error>,
    ) {
        // On Linux a priority belongs to one thread. Elsewhere this would slow the whole server.
        #[cfg(target_os = "linux")]
        {
            _ = rustix::process::nice(10);
        }
        let mut copy = None;
        for snapshot in snapshots {
            let drawn = snapshot.map(|snapshot| {
                let is_first = copy.is_none();
                let (simulation, drawing) = match &mut copy {
                    Some(copy) => copy,
                    None => copy.insert((build()?, Drawing::new(TERRAIN))),
                };
                let is_whole = std::mem::take(&mut lock(&self.buffer).needs_whole) || is_first;
                self.draw(snapshot, simulation, drawing, is_whole)
            });
            let mut buffer = lock(&self.buffer);
            match drawn {
                Some(Ok(frame)) => {
                    let excess = buffer.frames.len().saturating_sub(KEPT_FRAMES - 1);
                    buffer.frames.drain(..excess);
                    buffer.frames.push_back(frame);
                    buffer.failure = None;
                }
                ended => {
                    let failure = ended.and_then(Result::err).map(|error| error.to_string());
                    *buffer = FrameBuffer { failure, ..FrameBuffer::default() };
                    drop(buffer);
                    copy = None;
                }
            }
            self.is_drawing.store(false, Relaxed);
        }
    }

    fn draw(
        &self,
        Snapshot { state, news }: Snapshot,
        simulation: &mut Simulation,
        drawing: &mut Drawing,
        is_whole: bool,
    ) -> Result<Frame, Error> {
        let tick = state.tick();
        simulation.restore(&state)?;
        simulation.take_notices();
        drawing.add_frame(simulation, news.stale, tick)?;
        let mut events = EventLog::default();
        for happening in &news.happenings {
            events.add(happening, None);
        }
        if let Some(note) =
            events.note().or(news.is_cut.then(|| "Some events are left out.".to_owned()))
        {
            drawing.notes.set("events", note);
        }
        let head = json!({
            "name": self.name,
            "tick": tick,
            "tickSeconds": simulation.clock().tick_length().as_secs_f64(),
            "isWhole": is_whole,
            "notes": Vec::from_iter(drawing.notes.iter()),
        });
        let frame = (head, drawing.tracks.latest(is_whole), events.written());
        let json = serde_json::to_string(&frame).map_err(Error::failure)?.into();
        drawing.tracks.keep_only(&[tick]);
        Ok(Frame { tick, is_whole, json })
    }
}

impl farwater_server::Page for Live {
    fn html(&self) -> String {
        page::live()
    }

    fn observe(&self, simulation: &Simulation) {
        let is_watched = lock(&self.asked_at).is_some_and(|at| at.elapsed() < UNWATCHED);
        let Feeding { snapshots: Some(snapshots), watched } = &mut *lock(&self.feeding) else {
            return;
        };
        if !is_watched {
            if watched.take().is_some() {
                _ = snapshots.send(None);
            }
            return;
        }
        let (news, due) = watched.get_or_insert_with(|| (News::default(), Instant::now()));
        news.stale.add_tick(simulation.world());
        match (news.happenings.len() < MOST_HAPPENINGS).then(|| Happening::all_of(simulation)) {
            Some(Ok(happenings)) => news.happenings.extend(happenings),
            _ => news.is_cut = true,
        }
        let began = Instant::now();
        if began >= *due
            && !self.is_drawing.load(Relaxed)
            && let Ok(state) = simulation.checkpoint()
        {
            *due = began + LEAST_INTERVAL.max(began.elapsed() * TIME_SHARE);
            self.is_drawing.store(true, Relaxed);
            _ = snapshots.send(Some(Snapshot { state, news: std::mem::take(news) }));
        }
    }

    fn frames(&self, after: Option<u64>) -> Vec<u8> {
        *lock(&self.asked_at) = Some(Instant::now());
        let mut buffer = lock(&self.buffer);
        let next =
            buffer.frames.iter().position(|frame| Some(frame.tick) == after).map(|at| at + 1);
        let first = next.or_else(|| buffer.frames.iter().rposition(|frame| frame.is_whole));
        buffer.needs_whole = buffer.needs_whole || first.is_none();
        let frames = buffer.frames.iter().skip(first.unwrap_or(usize::MAX));
        let frames = Vec::from_iter(frames.map(|frame| frame.json.clone()));
        let head = json!({"run": self.run, "failure": buffer.failure});
        drop(buffer);
        format!("[{head},[{}]]", frames.join(",")).into_bytes()
    }
}
