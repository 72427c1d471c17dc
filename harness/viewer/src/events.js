// The list of events and commands, and where on the map one happened.

import { readBounds } from "./data.js";
import { button, make, part, setChildren, setText, swatch, toggle } from "./dom.js";
import { STEPS, scaled } from "./numbers.js";
import { colourOfEvent, drawMarks } from "./timeline.js";

/**
 * @typedef {import("./data.js").Happening} Happening
 * @typedef {import("./state.js").State} State
 */

/** So frequent that they would hide the others. */
const NOISY_EVENTS = ["chunk", "voxels", "sector", "> received"];
/** How many are listed on each side of the present, and how many more a click lists. */
const EVENT_PAGE = 200;

/**
 * The first entity that an event names, or else the place that it names in the root.
 * @param {import("./data.js").Run[]} runs
 * @param {Happening} event
 */
export function subjectOf(runs, { kind, text, only }) {
  const run = runs[only ?? 0];
  const names = [...text.matchAll(/"(?:[^"\\]|\\.)*"/g)].map(([quoted]) => String(JSON.parse(quoted)));
  const box = (/** @type {string} */ key) => run.patches("box").get(key)?.track.values.find(Boolean);
  const grid = kind === "voxels" ? `voxel ${names[0]}` : kind;
  const bounds = box(`${grid} ${/\bat = (\[.*?\])/.exec(text)?.[1] ?? names[0]}`) ?? (kind.endsWith("_area") && box(`area ${names[0]}`));
  if (bounds) {
    const { corner, edges } = readBounds(bounds);
    return { place: corner.map((at, axis) => at + BigInt(Math.round(edges[axis] / 2))) };
  }
  const entity = names.map((name) => run.entities.get(name)).find(Boolean);
  const numbers = /\b(?:position|from|to) = \[(.*?)\]/.exec(text)?.[1].split(", ");
  return { entity, place: numbers && [0, 1, 2].map((axis) => scaled(numbers[axis]?.replaceAll('"', "") ?? "0", BigInt(STEPS)) ?? 0n) };
}

export class EventList {
  /** @type {Happening[]} Those that pass the filter. */
  wanted = [];
  /** @type {Happening[]} The stretch of them that is listed. */
  listed = [];
  /** @type {WeakMap<Happening, HTMLElement>} */
  items = new WeakMap();
  /** @type {Map<string, Text>} */
  kindLabels = new Map();
  /** Whether the user has scrolled or lengthened the list since last moving in time. */
  isBrowsed = false;

  /**
   * @param {State} state
   * @param {(event: Happening) => void} open
   */
  constructor(state, open) {
    this.state = state;
    this.open = open;
    this.list = part("events", HTMLElement);
    this.earlier = button(() => this.extend(EVENT_PAGE, 0));
    this.later = button(() => this.extend(0, EVENT_PAGE));
    for (const name of ["wheel", "touchmove"]) this.list.addEventListener(name, () => (this.isBrowsed = true), { passive: true });
    part("filter", HTMLElement).addEventListener("input", () => this.refilter());
  }

  /** Takes in the replay's kinds and events. */
  update() {
    const { state } = this;
    for (const [kind, count] of state.replay.eventCounts) {
      const label = this.kindLabels.get(kind) ?? new Text();
      label.data = `${kind} (${count.toLocaleString("en")})`;
      if (this.kindLabels.has(kind)) continue;
      this.kindLabels.set(kind, label);
      if (!NOISY_EVENTS.includes(kind)) state.kinds.add(kind);
      part("kinds", HTMLElement).append(toggle(state.kinds, kind, () => this.refilter(), swatch(colourOfEvent(state, kind)), label));
    }
    // Text is looked for in every kind, ticked or not.
    const filter = part("filter", HTMLInputElement).value.toLowerCase();
    const passes = (/** @type {Happening} */ it) => (filter ? `${it.kind} ${it.text}`.toLowerCase().includes(filter) : state.kinds.has(it.kind));
    this.wanted = state.replay.events.filter(passes);
    drawMarks(state, this.wanted);
  }

  refilter() {
    this.update();
    Object.assign(this, { listed: [], isBrowsed: false });
    this.show();
  }

  /** The places in `wanted` of the first event that is listed, and of the one after the last. */
  get range() {
    const [first, last] = [this.listed[0], this.listed[this.listed.length - 1]].map((event) => this.wanted.indexOf(event));
    return [Math.max(first, 0), last + 1];
  }

  /**
   * @param {number} before
   * @param {number} after
   */
  extend(before, after) {
    const [first, end] = this.range;
    this.listed = this.wanted.slice(Math.max(first - before, 0), end + after);
    this.isBrowsed = true;
    this.show();
  }

  /** @param {Happening} event */
  item(event) {
    const { state } = this;
    let item = this.items.get(event);
    if (!item) {
      const kind = make("b", event.kind);
      kind.style.color = colourOfEvent(state, event.kind);
      const only = event.only === null ? "" : Object.assign(make("span", ` only in ${state.replay.runs[event.only].name}`), { className: "other" });
      item = make("li", button(() => this.open(event), `${event.tick} `, kind, ` ${event.text}`, only));
      this.items.set(event, item);
    }
    return item;
  }

  /** Lists those around the present, and marks the ones that led to this frame. A list that is in use stays as it is. */
  show() {
    const { state, list, wanted } = this;
    const before = state.replay.frames[state.index - 1] ?? -1;
    const next = wanted.findIndex(({ tick }) => tick > before);
    const middle = next < 0 ? wanted.length : next;
    const isInUse = this.listed.length > 0 && (this.isBrowsed || list.matches(":hover, :focus-within"));
    if (!isInUse) this.listed = wanted.slice(Math.max(middle - EVENT_PAGE, 0), middle + EVENT_PAGE);
    const items = this.listed.map((event) => this.item(event));
    items.forEach((item, at) => item.classList.toggle("now", this.listed[at].tick > before && this.listed[at].tick <= state.tick));
    const [first, end] = this.range;
    setText(this.earlier, `${first} earlier`);
    setText(this.later, `${wanted.length - end} later`);
    setChildren(list, [...(first > 0 ? [this.earlier] : []), ...items, ...(end < wanted.length ? [this.later] : [])]);
    if (!isInUse) list.scrollTop = (items[middle - first]?.offsetTop ?? list.scrollHeight) - list.clientHeight / 3;
  }
}
