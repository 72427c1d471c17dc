// The list of entities, and that of the frames to look in.

import { button, cached, make, part, setChildren, setText } from "./dom.js";

/** @typedef {import("./data.js").Entity} Entity */

/** How many more entities a click lists. */
const ENTITY_PAGE = 60;
/** The most frames to choose from. Following an entity reaches any other. */
const MOST_FRAMES = 500;
const collator = new Intl.Collator("en", { numeric: true });

export class EntityList {
  most = ENTITY_PAGE;
  /** @type {Map<string, HTMLButtonElement>} */
  buttons = new Map();
  /** @type {Map<string, HTMLOptionElement>} */
  options = new Map();

  /**
   * @param {import("./state.js").State} state
   * @param {(key: string) => void} select
   */
  constructor(state, select) {
    this.state = state;
    this.select = select;
    this.more = button(() => {
      this.most *= 4;
      this.show();
    });
    part("find", HTMLElement).addEventListener("input", () => this.show());
  }

  show() {
    const wanted = part("find", HTMLInputElement).value.toLowerCase();
    const entities = new Map(this.state.replay.runs.flatMap((run) => [...run.entities]));
    const all = [...entities.values()].map((entity) => ({ entity, title: entity.title, isUnnamed: Number(!entity.name) }));
    all.sort((a, b) => a.isUnnamed - b.isUnnamed || collator.compare(a.title, b.title));
    const found = all.filter(({ entity, title }) => `${title} ${entity.key}`.toLowerCase().includes(wanted));
    const buttons = found.slice(0, this.most).map(({ entity: { key }, title }) =>
      cached(this.buttons, key, () => button(() => this.select(key), title), 50_000));
    setText(this.more, `and ${found.length - this.most} more`);
    setChildren(part("entities", HTMLElement), found.length > this.most ? [...buttons, this.more] : buttons);

    const frames = all.filter(({ entity }) => entity.parts.has("frame"));
    const listed = frames.filter(({ entity }, at) => at < MOST_FRAMES || entity.key === this.state.frame);
    const options = [["", "the root"], ...listed.map(({ entity, title }) => [entity.key, title])];
    const picker = part("frame", HTMLSelectElement);
    setChildren(picker, options.map(([value, title]) => cached(this.options, value, () => Object.assign(make("option", title), { value }), 50_000)));
    picker.value = this.state.frame ?? "";
  }
}
