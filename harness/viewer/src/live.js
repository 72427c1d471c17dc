// Follows a running server. `harness/src/view/live.rs` writes its frames.

import { Run, countUpTo } from "./data.js";

/**
 * @typedef {import("./data.js").Replay} Replay
 * @typedef {{name: string, tick: number, tickSeconds: number, isWhole: boolean, notes: string[]}} FrameHead
 * @typedef {[FrameHead, [string, string, string, string | null][], import("./data.js").WrittenEvents[]]} Frame
 */

const POLL_MS = 250;
/** How far back the page can scrub. */
const KEPT_FRAMES = 600;
const KEPT_EVENTS = 20_000;

class Recent {
  /** @type {Map<string, import("./data.js").WrittenTrack>} */
  tracks = new Map();
  /** @type {number[]} */
  frames = [];
  /** @type {import("./data.js").Happening[]} */
  events = [];
  /** @type {Map<string, number>} */
  eventCounts = new Map();

  /** @param {Frame} frame */
  add([{ tick, isWhole }, changes, kinds]) {
    for (const [, , , ticks, values] of isWhole ? this.tracks.values() : []) {
      ticks.push(tick);
      values.push(null);
    }
    for (const [group, owner, kind, value] of changes) {
      const key = `${group} ${kind} ${owner}`;
      const track = this.tracks.get(key) ?? [group, owner, kind, [], []];
      const [, , , ticks, values] = track;
      const at = ticks.length - Number(ticks.at(-1) === tick);
      [ticks[at], values[at]] = [tick, value];
      this.tracks.set(key, track);
    }
    const events = kinds.flatMap(([kind, , entries]) => entries.map(([at, text, subject]) => ({ tick: at, kind, text, subject, run: 0 })));
    this.events = this.events.concat(events.sort((a, b) => a.tick - b.tick)).slice(-KEPT_EVENTS);
    kinds.forEach(([kind, count]) => this.eventCounts.set(kind, (this.eventCounts.get(kind) ?? 0) + count));
    this.frames = [...this.frames, tick];
    if (this.frames.length > 1.1 * KEPT_FRAMES) this.trim();
  }

  trim() {
    this.frames = this.frames.slice(-KEPT_FRAMES);
    this.events = this.events.filter(({ tick }) => tick >= this.frames[0]);
    for (const [key, [, , , ticks, values]] of this.tracks) {
      const holds = Math.max(countUpTo(ticks, this.frames[0]) - 1, 0);
      const past = holds + Number(values[holds] === null);
      [ticks, values].forEach((list) => list.splice(0, past));
      if (!ticks.length) this.tracks.delete(key);
    }
  }

  /**
   * @param {FrameHead} latest
   * @returns {Replay}
   */
  replay({ name, tick, tickSeconds, notes }) {
    const { frames, events, eventCounts } = this;
    return { frames, tickSeconds, notes, difference: null, runs: [new Run(name, [...this.tracks.values()], tick)], events, eventCounts };
  }
}

/**
 * Never returns.
 * @param {(replay: Replay) => void} show Gets the latest frames whenever there are more.
 * @param {(status: string) => void} tell
 */
export async function followServer(show, tell) {
  let [recent, query] = [new Recent(), ""];
  const key = new URLSearchParams(location.search).get("key");
  for (;;) {
    // An address with a password in it cannot be fetched, and the browser remembers the password.
    const address = new URL(`frames${query}`, location.origin + location.pathname);
    if (key) address.searchParams.set("key", key);
    const answer = await fetch(address).catch(() => null);
    /** @type {Frame[] | null} */
    const frames = answer?.ok ? await answer.json().catch(() => null) : null;
    const latest = frames?.at(-1)?.[0];
    if (frames && latest) {
      // A server that has started again may be at an earlier tick.
      if (frames[0][0].tick <= (recent.frames.at(-1) ?? -1)) recent = new Recent();
      frames.forEach((frame) => recent.add(frame));
      show(recent.replay(latest));
    }
    query = !frames ? "" : latest ? `?after=${latest.tick}` : query;
    const failure = key && answer?.status === 401 ? "the server has a new key; open its new link" : "the server does not answer";
    tell(!frames ? failure : query ? "live" : "waiting for a tick");
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
