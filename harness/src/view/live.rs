//! A running world as frames that the page asks for. `viewer/src/live.js` reads them.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use farwater::Error;
use farwater::sim::Simulation;
use serde_json::json;

use super::{Run, page};

/// Nothing is filmed once no page has asked for this long.
const UNWATCHED: Duration = Duration::from_secs(5);
const LEAST_INTERVAL: Duration = Duration::from_millis(200);
/// Frames take no more than one part in this many of the server's time.
const TIME_SHARE: u32 = 5;
const KEPT_FRAMES: usize = 16;

pub(crate) struct Live {
    name: String,
    /// Only the tick's thread takes this, so a page never holds it up.
    camera: Mutex<Option<Camera>>,
    buffer: Mutex<FrameBuffer>,
}

struct Camera {
    run: Run,
    due: Instant,
}

#[derive(Default)]
struct FrameBuffer {
    asked_at: Option<Instant>,
    /// Whether a page has nothing to apply changes to.
    needs_whole: bool,
    frames: VecDeque<Frame>,
}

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
        Self { name, camera: Mutex::default(), buffer: Mutex::default() }
    }

    fn capture(&self, camera: &mut Camera, simulation: &Simulation) -> Result<(), Error> {
        let Camera { run, due } = camera;
        let began = Instant::now();
        let tick = simulation.tick();
        run.listen(simulation)?;
        if began < *due {
            return Ok(());
        }
        let is_whole =
            std::mem::take(&mut lock(&self.buffer).needs_whole) | run.shot.replace(tick).is_none();
        run.look(simulation, tick)?;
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
        let mut camera = lock(&self.camera);
        let new = || Camera { run: Run::default(), due: Instant::now() };
        if !is_watched || self.capture(camera.get_or_insert_with(new), simulation).is_err() {
            *camera = None;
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
