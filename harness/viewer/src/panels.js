// The inspector, and the lists of entities and events.

import { decimal } from "./camera.js";
import { make, part } from "./dom.js";
import { colourOfKind } from "./timeline.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./data.js").Happening} Happening
 * @typedef {import("./state.js").State} State
 */

const MOST_ENTITIES = 60;
/** On each side of the present. */
const MOST_EVENTS = 60;

/**
 * @param {Entity | undefined} entity
 * @param {number} tick
 */
function partsOf(entity, tick) {
  /** @type {Map<string, string>} */
  const parts = new Map();
  const place = entity?.place(tick);
  if (place) {
    const name = entity?.text("parent", tick) ? "root position" : "position";
    parts.set(name, `[${[place.x, place.y, place.third].map((steps) => decimal(steps)).join(", ")}]`);
  }
  for (const [name, track] of entity?.parts ?? []) {
    const text = track.at(tick);
    if (text !== null && !name.startsWith("@")) parts.set(name, text);
  }
  return parts;
}

/**
 * The selected entity, or else the world. What differs in the other run is under each value.
 * @param {State} state
 */
export function showInspector(state) {
  const { tick, runs } = state;
  const subjects = state.selected ? state.chosen : runs.map((run) => run.world);
  const [own, other = own] = subjects.map((subject) => partsOf(subject, tick));
  const names = [...new Set([...own.keys(), ...other.keys()])];
  const rows = names.flatMap((name) => {
    const value = make("dd", own.get(name) ?? "nothing");
    if (other.get(name) !== own.get(name)) {
      value.append(Object.assign(make("div", `${other.get(name) ?? "nothing"} in ${runs[1].name}`), { className: "other" }));
    }
    return [make("dt", name), value];
  });
  part("parts", HTMLElement).replaceChildren(...rows);
  const entity = state.chosen.find(Boolean);
  const title = !entity ? "World" : entity.name === entity.id ? entity.id : `${entity.name} (${entity.id})`;
  part("selected", HTMLElement).textContent = title + (entity && !names.length ? " is not there on this tick" : "");
  const follow = part("follow", HTMLElement);
  follow.hidden = !entity;
  follow.setAttribute("aria-pressed", String(state.isFollowing));
}

/**
 * @param {State} state
 * @param {(id: string) => void} select
 */
export function showEntities(state, select) {
  const wanted = part("find", HTMLInputElement).value.toLowerCase();
  const all = new Map(state.replay.runs.flatMap((run) => [...run.entities]));
  const found = [...all.values()].filter((it) => it.name.toLowerCase().includes(wanted));
  const isUnnamed = (/** @type {Entity} */ it) => Number(it.name === it.id);
  const order = new Intl.Collator("en", { numeric: true });
  found.sort((a, b) => isUnnamed(a) - isUnnamed(b) || order.compare(a.name, b.name));
  const buttons = found.slice(0, MOST_ENTITIES).map((entity) => {
    const button = make("button", entity.name);
    button.addEventListener("click", () => select(entity.id));
    return button;
  });
  const more = found.length > MOST_ENTITIES ? ` and ${found.length - MOST_ENTITIES} more` : "";
  part("entities", HTMLElement).replaceChildren(...buttons, more);
}

/** @param {State} state */
export function wantedEvents({ replay, kinds }) {
  const wanted = part("filter", HTMLInputElement).value.toLowerCase();
  return replay.events.filter(({ kind, text }) => kinds.has(kind) && `${kind} ${text}`.toLowerCase().includes(wanted));
}

/**
 * Those around the present, with the ones that led to this frame marked.
 * @param {State} state
 * @param {Happening[]} events
 * @param {(event: Happening) => void} open
 */
export function showEvents(state, events, open) {
  const { frames, runs } = state.replay;
  const before = frames[state.frame - 1] ?? -1;
  const next = events.findIndex(({ tick }) => tick > before);
  const middle = next < 0 ? events.length : next;
  const first = Math.max(middle - MOST_EVENTS, 0);
  const items = events.slice(first, middle + MOST_EVENTS).map((event) => {
    const kind = make("b", event.kind);
    kind.style.color = colourOfKind(state, event.kind);
    const item = make("li", `${event.tick} `, kind, ` ${event.text}`, event.run ? ` in ${runs[1].name}` : "");
    item.classList.toggle("now", event.tick > before && event.tick <= state.tick);
    item.addEventListener("click", () => open(event));
    return item;
  });
  const list = part("events", HTMLElement);
  list.replaceChildren(...items);
  list.scrollTop = (items[middle - first]?.offsetTop ?? list.scrollHeight) - list.clientHeight / 3;
}
