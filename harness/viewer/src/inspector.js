// The values of the selected entity, or of the world. Each number is a button that plots it.

import { button, cached, make, part, setChildren, setText } from "./dom.js";
import { decimal, splitNumbers } from "./numbers.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./state.js").State} State
 */

/**
 * An entity's values as text, by name. `only` asks for one of them alone.
 * @param {Entity | undefined} entity
 * @param {number} tick
 * @param {string} [only]
 */
export function valuesOf(entity, tick, only) {
  /** @type {Map<string, string>} */
  const values = new Map();
  const place = entity?.place(tick);
  const placeName = entity?.text("parent", tick) ? "root_position" : "position";
  if (place && (only ?? placeName) === placeName) values.set(placeName, `[${place.map((steps) => decimal(steps)).join(", ")}]`);
  for (const name of only ? [only] : (entity?.parts.keys() ?? [])) {
    const text = entity?.text(name, tick);
    if (text && !name.startsWith("@")) values.set(name, text);
  }
  return values;
}

/**
 * The selected entity, or else the world, in one run.
 * @param {State} state
 * @param {import("./data.js").Run} run
 */
export function subjectIn({ selected }, run) {
  return selected === null ? run.world : run.entities.get(selected);
}

export class Inspector {
  /** @type {Map<string, HTMLElement>} The elements are kept, so that a live page does not take them from under a click. */
  elements = new Map();

  /**
   * @param {State} state
   * @param {() => void} show
   */
  constructor(state, show) {
    this.state = state;
    this.showAll = show;
  }

  /**
   * @param {string} key
   * @param {() => HTMLElement} create
   * @param {string} [text]
   */
  element(key, create, text) {
    const element = cached(this.elements, key, create, 20_000);
    if (text !== undefined) setText(element, text);
    return element;
  }

  /**
   * @param {string} path
   * @param {string} text
   */
  number(path, text) {
    const { state } = this;
    const togglePlot = () => {
      state.plots = state.plots.includes(path) ? state.plots.filter((it) => it !== path) : [...state.plots, path];
      this.showAll();
    };
    const element = this.element(`number ${path}`, () => Object.assign(button(togglePlot), { title: `Plot ${path}`, name: path }), text);
    element.setAttribute("aria-pressed", String(state.plots.includes(path)));
    return element;
  }

  /** What differs in the other run is under each value. */
  show() {
    const { state } = this;
    const { tick, runs, chosen } = state;
    const [own, other = own] = runs.map((run) => valuesOf(subjectIn(state, run), tick));
    const names = [...new Set([...own.keys(), ...other.keys()])];
    const rows = names.flatMap((name) => {
      const pieces = splitNumbers(own.get(name) ?? "nothing").map(({ text, path }, at) =>
        path === undefined ? this.element(`text ${at} ${name}`, () => make("span"), text) : this.number(name + path, text));
      if (other.get(name) !== own.get(name)) {
        const text = `${other.get(name) ?? "nothing"} in ${runs[1].name}`;
        pieces.push(this.element(`other ${name}`, () => Object.assign(make("div"), { className: "other" }), text));
      }
      const value = this.element(`value ${name}`, () => make("dd"));
      setChildren(value, pieces);
      return [this.element(`name ${name}`, () => make("dt"), name), value];
    });
    setChildren(part("parts", HTMLElement), rows);
    const id = chosen?.text("@id", tick) ?? chosen?.first("@id") ?? "";
    const title = !chosen ? "World" : chosen.name && id.length <= 21 ? `${chosen.name} (${id})` : chosen.title;
    const heading = part("selected", HTMLElement);
    setText(heading, title + (chosen && !chosen.text("@id", tick) ? " is not there on this tick" : ""));
    heading.title = id;
    const follow = part("follow", HTMLElement);
    follow.hidden = !chosen;
    follow.setAttribute("aria-pressed", String(state.isFollowing));
  }
}
