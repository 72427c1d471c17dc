//! A running world as frames that the page asks for. `viewer/src/live.js` reads them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Simulation;
use serde_json::json;

use super::{Run, page};

/// No frames are captured once no page has asked for any for this long.
const UNWATCHED: Duration = Duration::from_secs(5);
const LEAST_INTERVAL: Duration = Duration::from_millis(200);
/// Frames take no more than one part in this many of the server's time.
const TIME_SHARE: u32 = 5;
const KEPT_FRAMES: usize = 16;

/// A server's live page. It captures frames on the tick's thread, and hands them to browsers that poll.
pub(crate) struct Live {
    name: String,
    /// Only the tick's thread locks this, so a page's request never blocks a capture.
    state: Mutex<Option<CaptureState>>,
    buffer: Mutex<FrameBuffer>,
}

/// The state of capturing, which exists only while a page is watching.
struct CaptureState {
    run: Run,
    due: Instant,
}

/// The latest frames, shared between the tick's thread and the pages' requests.
#[derive(Default)]
struct FrameBuffer {
    asked_at: Option<Instant>,
    /// Whether the next frame must be a full one, because a page has no state to apply changes to.
    needs_whole: bool,
    frames: VecDeque<Frame>,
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

impl Live {
    pub(crate) fn new(name: String) -> Self {
        Self { name, state: Mutex::default(), buffer: Mutex::default() }
    }

    fn capture(&self, state: &mut CaptureState, simulation: &Simulation) -> Result<(), Error> {
        let CaptureState { run, due } = state;
        let began = Instant::now();
        let tick = simulation.tick();
        run.read_events(simulation)?;
        if began < *due {
            return Ok(());
        }
        let is_whole = std::mem::take(&mut lock(&self.buffer).needs_whole)
            | run.state_tick.replace(tick).is_none();
        run.read_state(simulation, tick)?;
        let head = json!({
            "name": self.name,
            "tick": tick,
            "tickSeconds": simulation.clock().tick_length().as_secs_f64(),
            "isWhole": is_whole,
            "notes": Vec::from_iter(run.notes()),
        });
        let frame = (head, run.tracks.latest(is_whole), run.events.entries());
        let json = serde_json::to_string(&frame).map_err(Error::failure)?.into();
        run.tracks.keep_only(&[tick]);
        run.events = Default::default();
        *due = began + LEAST_INTERVAL.max(began.elapsed() * TIME_SHARE);
        let frames = &mut lock(&self.buffer).frames;
        frames.drain(..frames.len().saturating_sub(KEPT_FRAMES - 1));
        frames.push_back(Frame { tick, is_whole, json });
        Ok(())
    }
}

impl farwater_server::Page for Live {
    fn html(&self) -> String {
        page::live()
    }

    fn observe(&self, simulation: &Simulation) {
        let is_watched = lock(&self.buffer).asked_at.is_some_and(|at| at.elapsed() < UNWATCHED);
        let mut state = lock(&self.state);
        let new = || CaptureState { run: Run::default(), due: Instant::now() };
        if !is_watched || self.capture(state.get_or_insert_with(new), simulation).is_err() {
            *state = None;
            lock(&self.buffer).frames.clear();
        }
    }

    fn frames(&self, after: Option<u64>) -> Vec<u8> {
        let mut buffer = lock(&self.buffer);
        let next =
            buffer.frames.iter().position(|frame| Some(frame.tick) == after).map(|at| at + 1);
        let first = next.or_else(|| buffer.frames.iter().rposition(|frame| frame.is_whole));
        buffer.asked_at = Some(Instant::now());
        buffer.needs_whole = buffer.needs_whole || first.is_none();
        let frames = buffer.frames.iter().skip(first.unwrap_or(usize::MAX));
        let frames = Vec::from_iter(frames.map(|frame| frame.json.clone()));
        drop(buffer);
        format!("[{}]", frames.join(",")).into_bytes()
    }
}
