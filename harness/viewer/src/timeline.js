// Playing, stepping and scrubbing.

import { countUpTo } from "./data.js";
import { blank, part } from "./dom.js";

/** @typedef {import("./state.js").State} State */

const KIND_COLOURS = ["#4fc3ff", "#ffd54f", "#6fd08c", "#e08cff", "#ff8a65", "#80deea", "#f48fb1", "#c5e1a5"];

/**
 * @param {State} state
 * @param {string} kind
 */
export function colourOfKind({ replay }, kind) {
  if (kind === "refused") return "#ff5370";
  return KIND_COLOURS[[...replay.eventCounts.keys()].indexOf(kind) % KIND_COLOURS.length];
}

/** @param {number} seconds */
function duration(seconds) {
  /** @type {[number, string][]} */
  const units = [[86_400, "days"], [3600, "h"], [60, "min"]];
  const [length, unit] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
  return `${Number((seconds / length).toFixed(2))} ${unit}`;
}

/**
 * A mark for each of `events`, and a full one for the first difference.
 * @param {State} state
 * @param {import("./data.js").Happening[]} events
 */
export function drawMarks(state, events) {
  const canvas = part("marks", HTMLCanvasElement);
  const [pen, { frames, difference }] = [blank(canvas), state.replay];
  const place = (/** @type {number} */ tick) =>
    (countUpTo(frames, tick - 1) / Math.max(frames.length - 1, 1)) * (canvas.clientWidth - 2);
  const kinds = [...state.kinds];
  const [colours, height] = [kinds.map((kind) => colourOfKind(state, kind)), 14 / Math.min(kinds.length, 4)];
  for (const { tick, kind } of events) {
    pen.fillStyle = colours[kinds.indexOf(kind)];
    pen.fillRect(place(tick), (kinds.indexOf(kind) % 4) * height, 2, height);
  }
  pen.fillStyle = "#ffab70";
  if (difference) pen.fillRect(place(difference.tick) - 1, 0, 4, 14);
}

/** @param {State} state */
export function showTime(state) {
  const { frames, tickSeconds } = state.replay;
  Object.assign(part("scrub", HTMLInputElement), { max: frames.length - 1, value: state.frame });
  part("tick", HTMLInputElement).value = String(state.tick);
  part("time", HTMLElement).textContent = `of ${frames.at(-1)}, at ${duration(state.tick * tickSeconds)}`;
  part("play", HTMLElement).textContent = state.isPlaying ? "Pause" : "Play";
  part("link", HTMLAnchorElement).href = state.toLink();
}

/**
 * @param {State} state
 * @param {() => void} show
 */
export function wireTimeline(state, show) {
  const [scrub, tick] = [part("scrub", HTMLInputElement), part("tick", HTMLInputElement)];
  const [speed, last] = [part("speed", HTMLSelectElement), state.replay.frames.length - 1];
  speed.value = last < 40 ? "2" : last < 400 ? "10" : "60";
  let timer = 0;
  const advance = () => {
    state.goToFrame(state.frame + 1);
    state.isPlaying &&= !state.isAtEnd;
    show();
    if (state.isPlaying) timer = window.setTimeout(advance, 1000 / Number(speed.value));
  };
  const stopAnd = (/** @type {() => void} */ move) => () => {
    clearTimeout(timer);
    state.isPlaying = false;
    move();
    show();
  };
  scrub.addEventListener("input", stopAnd(() => state.goToFrame(Number(scrub.value))));
  tick.addEventListener("change", stopAnd(() => state.goToTick(Number(tick.value))));
  part("back", HTMLElement).addEventListener("click", stopAnd(() => state.goToFrame(state.frame - 1)));
  part("forward", HTMLElement).addEventListener("click", stopAnd(() => state.goToFrame(state.frame + 1)));
  part("play", HTMLElement).addEventListener("click", () => {
    clearTimeout(timer);
    state.isPlaying = !state.isPlaying;
    if (state.isPlaying && state.isAtEnd) state.frame = -1;
    if (state.isPlaying) advance();
    else show();
  });
}
