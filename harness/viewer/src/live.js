// Follows a running server. `harness/src/view/live.rs` writes its frames.

import { Run, addEvents } from "./data.js";

/**
 * @typedef {import("./data.js").Replay} Replay
 * @typedef {{name: string, tick: number, tickSeconds: number, isWhole: boolean, notes: string[]}} FrameHead
 * @typedef {[FrameHead, [string, string, string, string | null][], import("./data.js").WrittenEvents[]]} Frame
 * @typedef {[{run: string, failure: string | null}, Frame[]]} Answer
 */

const POLL_MS = 200;
const ANSWER_MS = 3000;
/** A server has stopped ticking if it has had no frame for this long, and for three times as long as it usually takes. */
const QUIET_MS = 3000;
/** How far back the page can scrub. */
const KEPT_FRAMES = 600;
const KEPT_EVENTS = 20_000;

/**
 * @param {Replay} replay
 * @param {Frame} frame
 */
function addFrame(replay, [{ tick, tickSeconds, isWhole, notes }, changes, events]) {
  const [run] = replay.runs;
  const values = new Map(changes.map(([group, key, kind, value]) => [run.track(group, key, kind), value]));
  if (isWhole) run.changeAll((track) => track.set(tick, values.get(track) ?? null));
  else values.forEach((value, track) => track.set(tick, value));
  addEvents(replay, events);
  replay.frames.push(tick);
  run.lastTick = tick;
  const forgotten = replay.events.length - KEPT_EVENTS;
  if (forgotten > 0) replay.events = replay.events.slice(forgotten);
  const limit = `This page keeps the last ${KEPT_FRAMES} frames and ${KEPT_EVENTS.toLocaleString("en")} events.`;
  const isAtLimit = forgotten > 0 || replay.frames.length > KEPT_FRAMES || replay.notes.includes(limit);
  Object.assign(replay, { tickSeconds, notes: isAtLimit ? [...notes, limit] : notes });
}

/**
 * Forgets old frames, but for the one that is being looked at.
 * @param {Replay} replay
 * @param {number} held
 */
export function trimReplay(replay, held) {
  if (replay.frames.length < 1.1 * KEPT_FRAMES) return;
  const [first] = replay.frames.slice(-KEPT_FRAMES);
  replay.frames = replay.frames.filter((tick) => tick >= first || tick === held);
  replay.events = replay.events.filter(({ tick }) => tick >= first || tick === held);
  replay.runs[0].changeAll((track) => track.trim(replay.frames));
}

/**
 * @param {number | undefined} after
 * @returns {Promise<Answer | string>} The answer, or why there is none.
 */
async function askForFrames(after) {
  const key = new URLSearchParams(location.search).get("key");
  // An address with a password in it cannot be fetched, and the browser remembers the password.
  const address = new URL("frames", location.origin + location.pathname);
  if (after !== undefined) address.searchParams.set("after", String(after));
  if (key) address.searchParams.set("key", key);
  try {
    const answer = await fetch(address, { signal: AbortSignal.timeout(ANSWER_MS) });
    return key && answer.status === 401 ? "the server has a new key; open its new link" : await answer.json();
  } catch {
    return "the server does not answer";
  }
}

/**
 * Never returns. When another run takes the server's address, the page loads again.
 * @param {(replay: Replay) => void} show Gets the same replay whenever that has more frames.
 * @param {(trouble: string) => void} tell Gets what is wrong, or nothing.
 */
export async function followServer(show, tell) {
  /** @type {Replay | undefined} */
  let replay;
  let run;
  const pace = { frameAt: performance.now(), usual: 0 };
  for (; ; await new Promise((resolve) => setTimeout(resolve, POLL_MS))) {
    const answer = await askForFrames(replay?.frames.at(-1));
    if (typeof answer === "string") {
      tell(answer);
      continue;
    }
    const [head, frames] = answer;
    run ??= head.run;
    // A node of a cluster may come to show another area, whose ticks can be earlier.
    if (head.run !== run || frames[0]?.[0].tick <= (replay?.frames.at(-1) ?? -1)) {
      history.replaceState(null, "", location.search || location.pathname);
      location.reload();
      return;
    }
    const waited = performance.now() - pace.frameAt;
    if (frames.length) {
      Object.assign(pace, { frameAt: performance.now(), usual: replay ? (waited + pace.usual) / 2 : frames[0][0].tickSeconds * 1000 });
      const runs = [new Run(frames[0][0].name, 0)];
      replay ??= { frames: [], tickSeconds: 0, notes: [], opening: { tick: null, entity: null }, difference: null, runs, events: [], eventCounts: new Map() };
      for (const frame of frames) addFrame(replay, frame);
      show(replay);
    }
    const isQuiet = !frames.length && waited > Math.max(QUIET_MS, 3 * pace.usual);
    const failure = head.failure && `the server cannot draw its world: ${head.failure}`;
    tell(failure ?? (!replay ? "waiting for a tick" : isQuiet ? `no tick for ${Math.round(waited / 1000)} s` : ""));
  }
}
