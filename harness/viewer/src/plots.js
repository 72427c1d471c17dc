// Numbers of the selected entity over time, for each run.

import { blank, button, cached, make, part, setChildren, setText } from "./dom.js";
import { OTHER_RUN } from "./ground.js";
import { subjectIn, valuesOf } from "./inspector.js";
import { scaled, splitNumbers } from "./numbers.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {{text: string, exact: bigint} | null} Sample
 * @typedef {{element: HTMLElement, canvas: HTMLCanvasElement, caption: HTMLElement, source: string, series: Sample[][]}} Plot
 */

/** Numbers are compared as whole multiples of one in this, so a millimetre still shows at 1e24. */
const PLOT_SCALE = 10n ** 30n;
const PLOT_COLOURS = ["#4fc3ff", OTHER_RUN];

/**
 * The number at `path` in each frame of a run.
 * @param {State} state
 * @param {import("./data.js").Run} run
 * @param {string} path
 * @returns {Sample[]}
 */
function seriesOf(state, run, path) {
  const [name] = path.split(/[.[]/);
  /** @type {Map<string, Sample>} */
  const samples = new Map();
  return state.replay.frames.map((tick) => {
    const value = (tick <= run.lastTick && valuesOf(subjectIn(state, run), tick, name).get(name)) || "";
    return cached(samples, value, () => {
      const text = splitNumbers(value).find((piece) => piece.path === path.slice(name.length))?.text ?? "";
      const exact = scaled(text, PLOT_SCALE);
      return exact === null ? null : { text, exact };
    });
  });
}

/**
 * @param {State} state
 * @param {Plot} plot
 * @param {string} path
 */
function drawPlot(state, { canvas, caption, series }, path) {
  const { frames, runs } = state.replay;
  const now = series.map((samples, side) => `${samples[state.index]?.text ?? "nothing"}${runs.length > 1 ? ` in ${runs[side].name}` : ""}`);
  const all = series.flat().filter((sample) => sample !== null);
  const [low, high] = [-1n, 1n].map((sign) => all.reduce((best, it) => (sign * (it.exact - best.exact) > 0n ? it : best), all[0]));
  setText(caption, `${path} = ${now.join(", ")}${all.length ? ` (from ${low.text} to ${high.text})` : ""}`);
  const [pen, width, height] = [blank(canvas), canvas.clientWidth, canvas.clientHeight];
  const left = (/** @type {number} */ tick) => ((tick - frames[0]) / Math.max(frames[frames.length - 1] - frames[0], 1)) * (width - 2) + 1;
  const top = (/** @type {bigint} */ exact) => (low.exact === high.exact ? height / 2 : 3 + (Number(high.exact - exact) / Number(high.exact - low.exact)) * (height - 6));
  series.forEach((samples, side) => {
    pen.beginPath();
    samples.forEach((sample, at) => {
      if (!sample) return;
      if (!samples[at - 1]) pen.moveTo(left(frames[at]) - 1, top(sample.exact));
      pen.lineTo(left(frames[at]), top(sample.exact));
    });
    // The first run is wider, so it still shows where the second is the same.
    Object.assign(pen, { strokeStyle: PLOT_COLOURS[side], lineWidth: series.length - side + 0.5 });
    pen.stroke();
  });
  pen.fillStyle = "#dfe6ee";
  pen.fillRect(left(state.tick), 0, 1, height);
}

export class Plots {
  /** @type {Map<string, Plot>} */
  plots = new Map();

  /**
   * @param {State} state
   * @param {() => void} show
   */
  constructor(state, show) {
    this.state = state;
    this.showAll = show;
  }

  /**
   * @param {string} path
   * @returns {Plot}
   */
  create(path) {
    const { state } = this;
    const [canvas, caption] = [make("canvas"), make("span")];
    const close = button(() => {
      state.plots = state.plots.filter((it) => it !== path);
      this.showAll();
    }, "×");
    close.ariaLabel = `Close the plot of ${path}`;
    canvas.addEventListener("click", ({ offsetX }) => {
      const { frames } = state.replay;
      state.goToTick(Math.round(frames[0] + (offsetX / canvas.clientWidth) * (frames[frames.length - 1] - frames[0])));
      Object.assign(state, { isPlaying: false, notice: "" });
      this.showAll();
    });
    return { element: make("figure", make("figcaption", caption, close), canvas), canvas, caption, source: "", series: [] };
  }

  show() {
    const { state } = this;
    const { frames, runs } = state.replay;
    const plots = state.plots.map((path) => cached(this.plots, path, () => this.create(path)));
    setChildren(part("plots", HTMLElement), plots.map((plot) => plot.element));
    const source = JSON.stringify([state.selected, frames.length, frames.at(-1)]);
    plots.forEach((plot, at) => {
      const path = state.plots[at];
      if (plot.source !== source) Object.assign(plot, { source, series: runs.map((run) => seriesOf(state, run, path)) });
      drawPlot(state, plot, path);
    });
  }
}
