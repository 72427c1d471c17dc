// Playing, stepping and scrubbing.

import { countUpTo } from "./data.js";
import { blank, part, setText } from "./dom.js";
import { OTHER_RUN } from "./ground.js";

/** @typedef {import("./state.js").State} State */

const EVENT_COLOURS = ["#4fc3ff", "#ffd54f", "#6fd08c", "#e08cff", "#ff8a65", "#80deea", "#f48fb1", "#c5e1a5"];

/**
 * @param {State} state
 * @param {string} kind
 */
export function colourOfEvent({ replay }, kind) {
  if (kind === "refused") return "#ff5370";
  return EVENT_COLOURS[[...replay.eventCounts.keys()].indexOf(kind) % EVENT_COLOURS.length];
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
  const [pen, { frames, difference, eventCounts }] = [blank(canvas), state.replay];
  const width = canvas.clientWidth - 2;
  const place = (/** @type {number} */ tick) => (countUpTo(frames, tick - 1) / Math.max(frames.length - 1, 1)) * width;
  const kinds = [...eventCounts.keys()];
  const [colours, height] = [kinds.map((kind) => colourOfEvent(state, kind)), 14 / Math.min(kinds.length, 4)];
  for (const { tick, kind } of events) {
    pen.fillStyle = colours[kinds.indexOf(kind)];
    pen.fillRect(place(tick), (kinds.indexOf(kind) % 4) * height, 2, height);
  }
  pen.fillStyle = OTHER_RUN;
  if (difference) pen.fillRect(place(difference.tick) - 1, 0, 4, 14);
}

/** @param {State} state */
export function showTime(state) {
  const { frames, tickSeconds } = state.replay;
  const box = part("tick", HTMLInputElement);
  Object.assign(part("scrub", HTMLInputElement), { max: frames.length - 1, value: state.index });
  // While the run plays, the box is left to whoever is typing in it.
  if (!(state.isPlaying && document.activeElement === box) && !box.dataset.isEdited) box.value = String(state.tick);
  setText(part("time", HTMLElement), `of ${frames.at(-1)}, at ${duration(state.tick * tickSeconds)}`);
  setText(part("play", HTMLElement), state.isPlaying ? "Pause" : "Play");
}

/**
 * @param {State} state
 * @param {() => void} show
 */
export function wireTimeline(state, show) {
  const [scrub, box] = [part("scrub", HTMLInputElement), part("tick", HTMLInputElement)];
  const [speed, last] = [part("speed", HTMLSelectElement), state.replay.frames.length - 1];
  speed.value = last < 40 ? "2" : last < 400 && state.replay.tickSeconds > 0.05 ? "10" : "60";
  speed.hidden = state.isLive;
  let timer = 0;
  const advance = () => {
    if (!state.isPlaying) return;
    state.goToIndex(state.index + 1);
    state.isPlaying = !state.isAtEnd;
    timer = window.setTimeout(advance, 1000 / Number(speed.value));
    show();
  };
  const stopAnd = (/** @type {() => void} */ move) => () => {
    state.isPlaying = false;
    move();
    show();
  };
  const goToTyped = () => {
    delete box.dataset.isEdited;
    // The arrows of the box step by one tick, which in a thinned run has to reach the frame before.
    if (box.value) state.goToTick(Number(box.value), Number(box.value) === state.tick - 1);
  };
  scrub.addEventListener("input", stopAnd(() => state.goToIndex(Number(scrub.value))));
  box.addEventListener("input", () => (box.dataset.isEdited = "true"));
  box.addEventListener("change", stopAnd(goToTyped));
  box.addEventListener("blur", () => delete box.dataset.isEdited);
  part("back", HTMLElement).addEventListener("click", stopAnd(() => state.goToIndex(state.index - 1)));
  part("forward", HTMLElement).addEventListener("click", stopAnd(() => state.goToIndex(state.index + 1)));
  part("play", HTMLElement).addEventListener("click", () => {
    clearTimeout(timer);
    state.isPlaying = !state.isPlaying;
    if (state.isPlaying && state.isLive) state.goToIndex(Infinity);
    else if (state.isPlaying && state.isAtEnd) state.goToIndex(0);
    if (state.isPlaying && !state.isLive) timer = window.setTimeout(advance, 1000 / Number(speed.value));
    show();
  });
}
