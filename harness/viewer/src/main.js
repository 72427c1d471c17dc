// Wires the page together.

import { STEPS, decimal } from "./camera.js";
import { unpack } from "./data.js";
import { make, part, swatch, toggle } from "./dom.js";
import { followServer } from "./live.js";
import { drawMap } from "./map.js";
import { showEntities, showEvents, showInspector, wantedEvents } from "./panels.js";
import { LAYERS, NOISY_EVENTS, State } from "./state.js";
import { colourOfKind, drawMarks, showTime, wireTimeline } from "./timeline.js";

/** A drag of fewer pixels is a click. */
const CLICK_PIXELS = 4;
/** @type {Record<string, string>} */
const KEYS = { " ": "play", ArrowLeft: "back", ArrowRight: "forward", f: "follow", F: "follow", 0: "fit", "+": "zoom-in", "-": "zoom-out" };

/** @param {KeyboardEvent} event */
function isTyped({ target, key }) {
  if (!(target instanceof HTMLInputElement)) return false;
  return target.type === "checkbox" ? key === " " : target.type !== "range";
}

class Viewer {
  /** @param {import("./data.js").Replay} replay */
  constructor(replay) {
    this.state = new State(replay);
    this.map = part("map", HTMLCanvasElement);
    /** @type {import("./map.js").Sprite[]} */
    this.sprites = [];
    /** @type {import("./data.js").Happening[]} */
    this.events = [];
    this.linkTimer = 0;
    /** @type {Map<string, Text>} */
    this.kindLabels = new Map();
  }

  measure() {
    Object.assign(this.state.camera, { width: this.map.clientWidth || 1, height: this.map.clientHeight || 1 });
  }

  showMap() {
    const { state } = this;
    this.measure();
    state.follow();
    const { sprites, legend } = drawMap(this.map, state);
    this.sprites = sprites;
    const rows = [...legend].map(([name, colour]) => make("div", swatch(colour), name));
    part("legend", HTMLElement).replaceChildren(...rows);
    part("legend", HTMLElement).hidden = !rows.length;
    showTime(state);
    showInspector(state);
    // Browsers limit how often the address may change.
    clearTimeout(this.linkTimer);
    this.linkTimer = window.setTimeout(() => history.replaceState(null, "", state.toLink()), 200);
  }

  show() {
    this.showMap();
    showEvents(this.state, this.events, ({ tick, subject }) => {
      this.state.goToTick(tick);
      this.goTo(subject ?? this.state.selected);
    });
  }

  filterEvents() {
    this.events = wantedEvents(this.state);
    drawMarks(this.state, this.events);
    this.show();
  }

  /**
   * Selects an entity, and brings it into view if it is not.
   * @param {string | null} id
   */
  goTo(id) {
    const { state } = this;
    state.selected = state.replay.runs.some((run) => run.entities.has(id ?? "")) ? id : null;
    const place = state.chosen.map((entity) => entity?.place(state.tick)).find(Boolean);
    const [x, y] = place ? state.camera.toScreen(place) : [0, 0];
    if (place && (x < 0 || y < 0 || x > state.camera.width || y > state.camera.height)) state.camera.centreOn(place);
    this.show();
  }

  /**
   * Selects what is under the pointer. Another click there takes the next of them.
   * @param {PointerEvent} event
   */
  pick({ offsetX, offsetY }) {
    const away = (/** @type {import("./map.js").Sprite} */ it) => Math.hypot(it.x - offsetX, it.y - offsetY);
    const near = this.sprites.filter((it) => away(it) <= it.radius + 8).sort((a, b) => a.radius - b.radius || away(a) - away(b));
    const ids = [...new Set(near.map((it) => it.entity.id))];
    this.state.selected = ids[(ids.indexOf(this.state.selected ?? "") + 1) % ids.length] ?? null;
    this.state.isFollowing = false;
  }

  wireMap() {
    const { map, state } = this;
    const { camera } = state;
    /** @type {{x: number, y: number, isDrag: boolean} | null} */
    let press = null;
    map.addEventListener("pointerdown", (event) => {
      map.setPointerCapture(event.pointerId);
      press = { x: event.offsetX, y: event.offsetY, isDrag: false };
    });
    map.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      if (press && (press.isDrag || Math.hypot(offsetX - press.x, offsetY - press.y) > CLICK_PIXELS)) {
        camera.centreOn(camera.toWorld(camera.width / 2 + press.x - offsetX, camera.height / 2 + press.y - offsetY));
        [press, state.isFollowing] = [{ x: offsetX, y: offsetY, isDrag: true }, false];
        this.showMap();
      }
      const { x, y } = camera.toWorld(offsetX, offsetY);
      const places = Math.min(Math.max(Math.ceil(-Math.log10(camera.scale / STEPS)), 0), 10);
      part("cursor", HTMLElement).textContent = `x ${decimal(x, places)}, y ${decimal(y, places)}`;
    });
    map.addEventListener("pointerup", (event) => {
      if (press && !press.isDrag) this.pick(event);
      press = null;
      this.showMap();
    });
    map.addEventListener("wheel", (event) => {
      event.preventDefault();
      // Some systems turn the wheel sideways while shift is down.
      const notches = (event.deltaY || event.deltaX) / (event.deltaMode ? 3 : 100);
      camera.zoom((event.shiftKey ? 100 : 1.4) ** Math.min(Math.max(notches, -3), 3), event.offsetX, event.offsetY);
      this.showMap();
    }, { passive: false });
  }

  wireControls() {
    const { state } = this;
    const { replay, camera } = state;
    /** @type {Record<string, () => void>} */
    const buttons = {
      fit: () => state.fitAll(),
      "zoom-in": () => camera.zoom(1 / 2),
      "zoom-out": () => camera.zoom(2),
      follow: () => (state.isFollowing = !state.isFollowing && state.selected !== null),
      difference: () => state.goToTick(replay.difference?.tick ?? 0),
    };
    for (const [id, act] of Object.entries(buttons)) {
      part(id, HTMLElement).addEventListener("click", () => {
        act();
        this.show();
      });
    }
    addEventListener("keydown", (event) => {
      const isTaken = isTyped(event) || event.ctrlKey || event.metaKey || event.altKey;
      if (isTaken || !KEYS[event.key]) return;
      event.preventDefault();
      part(KEYS[event.key], HTMLElement).click();
    });
    addEventListener("resize", () => this.filterEvents());
    addEventListener("hashchange", () => {
      state.readLink(location.hash);
      this.show();
    });
    part("find", HTMLElement).addEventListener("input", () => showEntities(state, (id) => this.goTo(id)));
    part("filter", HTMLElement).addEventListener("input", () => this.filterEvents());
    part("layers", HTMLElement).append(...LAYERS.map((layer) => toggle(state.layers, layer, () => this.showMap(), layer)));
  }

  showKindsAndNotes() {
    const { state } = this;
    for (const [kind, count] of state.replay.eventCounts) {
      const label = this.kindLabels.get(kind) ?? new Text();
      label.data = `${kind} (${count.toLocaleString("en")})`;
      if (this.kindLabels.has(kind)) continue;
      this.kindLabels.set(kind, label);
      if (!NOISY_EVENTS.includes(kind)) state.kinds.add(kind);
      part("kinds", HTMLElement).append(toggle(state.kinds, kind, () => this.filterEvents(), swatch(colourOfKind(state, kind)), label));
    }
    part("notes", HTMLElement).replaceChildren(...state.replay.notes.map((note) => make("div", note)));
  }

  /**
   * Takes in a server's latest frames. It keeps up with them unless it has been taken back.
   * @param {import("./data.js").Replay} replay
   */
  update(replay) {
    const { state } = this;
    const { isAtEnd, tick } = state;
    const isSameCast = replay.runs[0].entities.size === state.replay.runs[0].entities.size;
    state.replay = replay;
    state.goToTick(isAtEnd ? Infinity : tick);
    this.showKindsAndNotes();
    if (!isSameCast) showEntities(state, (id) => this.goTo(id));
    if (isAtEnd) return this.filterEvents();
    this.events = wantedEvents(state);
    drawMarks(state, this.events);
    showTime(state);
  }

  start() {
    const { state } = this;
    const { runs, difference } = state.replay;
    document.title = part("title", HTMLElement).textContent = runs.map((run) => run.name).join(" against ");
    const verb = difference?.tick === state.replay.frames[0] ? "already differ" : "first differ";
    part("difference", HTMLElement).hidden = !difference;
    part("difference", HTMLElement).append([`They ${verb} on tick ${difference?.tick}:`, ...(difference?.lines ?? [])].join("\n  "));
    this.wireMap();
    this.wireControls();
    this.showKindsAndNotes();
    wireTimeline(state, () => this.show());
    showEntities(state, (id) => this.goTo(id));
    this.measure();
    state.fitAll();
    state.readLink(location.hash);
    if (difference && !location.hash) {
      const { tick } = difference;
      const differs = (/** @type {import("./data.js").Entity} */ it) =>
        [...it.parts.keys()].some((name) => it.text(name, tick) !== (runs[1].entities.get(it.id)?.text(name, tick) ?? null));
      state.goToTick(tick);
      state.selected = [...runs[0].entities.values()].find(differs)?.id ?? null;
    }
    this.filterEvents();
    document.body.dataset.ready = "true";
  }
}

/** @param {string | null} data A server's page has none. */
async function openPage(data) {
  if (data) return new Viewer(await unpack(data)).start();
  /** @type {Viewer | null} */
  let viewer = null;
  const show = (/** @type {import("./data.js").Replay} */ replay) => {
    if (viewer) return viewer.update(replay);
    viewer = new Viewer(replay);
    viewer.start();
    viewer.state.goToTick(Infinity);
  };
  await followServer(show, (status) => (part("status", HTMLElement).textContent = status));
}

openPage(part("data", HTMLElement).textContent).catch((error) => {
  part("title", HTMLElement).textContent = `This page cannot be shown: ${error}`;
  throw error;
});
