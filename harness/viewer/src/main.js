// Wires the page together.

import { unpack } from "./data.js";
import { make, part, setText, swatch, toggle } from "./dom.js";
import { EntityList } from "./entities.js";
import { EventList, subjectOf } from "./events.js";
import { enterFrame, firstTickWithGround, fitAll, fitOpening, keepInView } from "./fit.js";
import { Inspector } from "./inspector.js";
import { readLink, showInAddress, startFollowing, toLink, writeAddress } from "./link.js";
import { followServer, trimReplay } from "./live.js";
import { INSET, drawMap } from "./map.js";
import { STEPS, decimal } from "./numbers.js";
import { Plots } from "./plots.js";
import { SIDES } from "./projection.js";
import { LAYERS, State } from "./state.js";
import { showTime, wireTimeline } from "./timeline.js";

/** A drag of fewer pixels is a click. */
const CLICK_PIXELS = 4;
/** @type {Record<string, string>} */
const KEYS = { " ": "play", ArrowLeft: "back", ArrowRight: "forward", f: "follow", F: "follow", 0: "fit", "+": "zoom-in", "-": "zoom-out" };

/**
 * Whether the element that has the focus has its own use for a key.
 * @param {KeyboardEvent} event
 */
function isTaken({ target, key }) {
  if (target instanceof HTMLButtonElement) return key === " ";
  if (!(target instanceof HTMLInputElement)) return target instanceof HTMLSelectElement;
  if (target.type === "checkbox") return key === " ";
  return target.type === "number" ? key !== " " : target.type !== "range";
}

class Viewer {
  /** @type {ReturnType<typeof drawMap>} */
  drawn = { sprites: [], insets: [], legend: new Map() };
  /** @type {number[] | null} Where on the map the pointer rests. */
  pointer = null;
  /** What is wrong with a live page's server. */
  trouble = "";

  /** @param {State} state */
  constructor(state) {
    const show = () => this.show();
    this.state = state;
    this.map = part("map", HTMLCanvasElement);
    this.inspector = new Inspector(state, show);
    this.plots = new Plots(state, show);
    this.entities = new EntityList(state, (key) => this.goToEntity(key, false));
    this.events = new EventList(state, (event) => this.goToEvent(event));
  }

  measure() {
    Object.assign(this.state.camera, { width: this.map.clientWidth || 1, height: this.map.clientHeight || 1 });
  }

  showMap() {
    const { state } = this;
    this.measure();
    if (state.isFollowing) state.camera.centre = state.chosenPoint ?? state.camera.centre;
    this.drawn = drawMap(this.map, state);
    const rows = [...this.drawn.legend].map(([name, colour]) => make("div", colour ? swatch(colour) : "", name));
    part("legend", HTMLElement).replaceChildren(...rows);
    this.showPointer();
    const link = toLink(state);
    part("link", HTMLAnchorElement).href = link;
    showInAddress(link);
  }

  showPointer() {
    const { pointer, state: { camera, side } } = this;
    if (!pointer) return;
    const point = camera.toWorld(pointer[0], pointer[1]);
    const places = Math.min(Math.max(Math.ceil(-Math.log10(camera.scale / STEPS)), 0), 10);
    const axes = SIDES[side].slice(0, side === "above" ? 2 : 3);
    setText(part("cursor", HTMLElement), axes.map((axis, at) => `${"xyz"[axis]} ${decimal(point[at], places)}`).join(", "));
  }

  showStatus() {
    const { isLive, isPlaying, tick, notice } = this.state;
    const pace = !isLive ? "" : isPlaying ? (this.trouble ? "" : "live") : `paused on tick ${tick}; Play catches up`;
    setText(part("status", HTMLElement), [this.trouble, pace].filter(Boolean).join("; "));
    setText(part("notice", HTMLElement), notice);
  }

  /** The panels come first, as the room that they leave is the map's. */
  show() {
    const { state } = this;
    const picker = part("frame", HTMLSelectElement);
    if (picker.value !== (state.frame ?? "")) this.entities.show();
    part("side", HTMLSelectElement).value = state.side;
    part("ground", HTMLSelectElement).value = String(state.ground);
    for (const box of part("layers", HTMLElement).querySelectorAll("input")) box.checked = state.layers.has(box.name);
    this.showStatus();
    showTime(state);
    this.inspector.show();
    this.plots.show();
    this.events.show();
    this.showMap();
  }

  /**
   * Selects an entity, and brings it into view.
   * @param {string} key
   * @param {boolean} isCentred Whether it goes to the middle even if it is in view.
   */
  goToEntity(key, isCentred) {
    const { state } = this;
    Object.assign(state, { selected: key, isFitted: false });
    const { chosen, camera } = state;
    if (chosen && state.isFollowing) startFollowing(state);
    const when = chosen?.nearestTick(state.tick) ?? 0;
    if (chosen?.place(when) && !state.chosenPoint) enterFrame(state, chosen.space(when));
    const point = state.chosenPoint;
    if (point && (isCentred || !camera.shows(point))) camera.centre = point;
    this.show();
  }

  /** @param {import("./data.js").Happening} event */
  goToEvent(event) {
    const { state } = this;
    const { entity, place } = subjectOf(state.replay.runs, event);
    state.isPlaying = false;
    state.goToTick(event.tick);
    if (entity) return this.goToEntity(entity.key, true);
    if (place) {
      Object.assign(state, { isFollowing: false, isFitted: false });
      if (state.projection().space !== null) enterFrame(state, null);
      state.camera.centre = state.projection().point(place);
    }
    this.show();
  }

  /**
   * Selects what is under the pointer. Another click there takes the next of them. A click on an inset enters its space.
   * @param {PointerEvent} event
   */
  pick({ offsetX, offsetY }) {
    const { state, drawn: { sprites, insets } } = this;
    state.isFollowing = false;
    const inset = insets.find(({ left, top }) => offsetX >= left && offsetX < left + INSET.width && offsetY >= top && offsetY < top + INSET.height);
    if (inset) return enterFrame(state, inset.space);
    const away = (/** @type {import("./shapes.js").Sprite} */ it) => Math.hypot(it.x - offsetX, it.y - offsetY);
    const near = sprites.filter((it) => away(it) <= it.radius + 8).sort((a, b) => a.radius - b.radius || away(a) - away(b));
    const keys = [...new Set(near.map((it) => it.entity.key))];
    state.selected = keys[(keys.indexOf(state.selected ?? "") + 1) % keys.length] ?? null;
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
      this.pointer = [offsetX, offsetY];
      if (!press || (!press.isDrag && Math.hypot(offsetX - press.x, offsetY - press.y) <= CLICK_PIXELS)) return this.showPointer();
      camera.centre = camera.toWorld(camera.width / 2 + press.x - offsetX, camera.height / 2 + press.y - offsetY);
      press = { x: offsetX, y: offsetY, isDrag: true };
      Object.assign(state, { isFollowing: false, isFitted: false });
      this.showMap();
    });
    map.addEventListener("pointerup", (event) => {
      if (press && !press.isDrag) this.pick(event);
      press = null;
      this.show();
    });
    map.addEventListener("wheel", (event) => {
      event.preventDefault();
      // Some systems turn the wheel sideways while shift is down.
      const notches = (event.deltaY || event.deltaX) / (event.deltaMode ? 3 : 100);
      camera.zoom((event.shiftKey ? 100 : 1.4) ** Math.min(Math.max(notches, -3), 3), event.offsetX, event.offsetY);
      state.isFitted = false;
      this.showMap();
    }, { passive: false });
    new ResizeObserver(() => this.showMap()).observe(map);
  }

  wireControls() {
    const { state } = this;
    const { replay, camera } = state;
    /** @type {Record<string, (value: string) => void>} */
    const controls = {
      fit: () => fitAll(state),
      "zoom-in": () => camera.zoom(1 / 2),
      "zoom-out": () => camera.zoom(2),
      follow: () => (state.isFollowing || !state.selected ? (state.isFollowing = false) : startFollowing(state)),
      difference: () => state.goToTick(replay.difference?.tick ?? 0),
      side: (side) => state.lookFrom(side),
      frame: (key) => enterFrame(state, key || null),
      ground: (number) => (state.ground = Number(number)),
    };
    for (const [id, act] of Object.entries(controls)) {
      const control = part(id, HTMLElement);
      const isPicker = control instanceof HTMLSelectElement;
      control.addEventListener(isPicker ? "change" : "click", () => {
        act(isPicker ? control.value : "");
        state.isFitted = id === "fit";
        this.show();
      });
    }
    part("ground", HTMLElement).append(...replay.runs.map((run, number) => Object.assign(make("option", run.name), { value: number })));
    part("grounds", HTMLElement).hidden = replay.runs.length < 2;
    part("layers", HTMLElement).append(...LAYERS.map((layer) => toggle(state.layers, layer, () => this.showMap(), layer)));
  }

  wireWindow() {
    addEventListener("keydown", (event) => {
      if (isTaken(event) || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
      event.preventDefault();
      // What was typed in the tick's box applies first.
      if (event.target instanceof HTMLInputElement && event.target.type === "number") event.target.blur();
      part(KEYS[event.key], HTMLElement).click();
    });
    // A control that the mouse has used gives up the focus, so that the keys go on to work the page.
    addEventListener("click", ({ detail }) => {
      const focused = document.activeElement;
      if (detail > 0 && focused instanceof HTMLButtonElement) focused.blur();
    });
    addEventListener("blur", writeAddress);
    addEventListener("resize", () => {
      this.events.update();
      this.show();
    });
    addEventListener("hashchange", ({ newURL }) => {
      readLink(this.state, new URL(newURL).hash);
      this.show();
    });
  }

  showReplay() {
    const notes = this.state.replay.notes.map((note) => make("div", note));
    const header = part("notes", HTMLElement);
    if (header.textContent !== this.state.replay.notes.join("")) header.replaceChildren(...notes);
    this.entities.show();
    this.events.update();
  }

  /** Takes in a server's latest frames. It keeps up with them unless it has been paused. */
  update() {
    const { state } = this;
    if (state.isPlaying) state.tick = state.replay.frames[state.replay.frames.length - 1];
    trimReplay(state.replay, state.tick);
    if (state.isPlaying && state.isFitted && !state.isFollowing) keepInView(state);
    this.showReplay();
    this.show();
  }

  /** Goes to where the page was told to open, or to the first difference and the first entity that shows it. */
  open() {
    const { state } = this;
    const { runs, frames, difference, opening } = state.replay;
    state.goToTick(state.isLive ? frames[frames.length - 1] : (opening.tick ?? difference?.tick ?? firstTickWithGround(state.replay)));
    state.isPlaying = state.isLive;
    fitOpening(state);
    const hash = location.hash;
    const isDifferent = (/** @type {import("./data.js").Entity} */ it) => [...it.parts.keys()].some((name) =>
      name !== "@id" && runs.some((run) => it.text(name, state.tick) !== (run.entities.get(it.key)?.text(name, state.tick) ?? null)));
    const differing = difference && runs.flatMap((run) => [...run.entities.values()]).find(isDifferent);
    const wanted = opening.entity ?? differing?.key;
    readLink(state, hash || `#${new URLSearchParams(wanted ? { select: wanted } : {})}`);
    if (!hash && wanted && state.selected) this.goToEntity(state.selected, false);
  }

  start() {
    const { state } = this;
    const { runs, difference, frames } = state.replay;
    document.title = part("title", HTMLElement).textContent = runs.map((run) => run.name).join(" against ");
    const verb = difference?.tick === frames[0] ? "already differ" : "first differ";
    part("difference", HTMLElement).hidden = !difference;
    part("difference", HTMLElement).append([`They ${verb} on tick ${difference?.tick}:`, ...(difference?.lines ?? [])].join("\n  "));
    this.wireMap();
    this.wireControls();
    this.wireWindow();
    wireTimeline(state, () => {
      this.events.isBrowsed = false;
      this.show();
    });
    this.showReplay();
    this.measure();
    this.open();
    this.show();
    document.body.dataset.ready = "true";
    return this;
  }
}

/** @param {string | null} data A server's page has none. */
async function openPage(data) {
  if (data) return void new Viewer(new State(await unpack(data), false)).start();
  /** @type {Viewer | undefined} */
  let viewer;
  const show = (/** @type {import("./data.js").Replay} */ replay) => {
    if (viewer) viewer.update();
    else viewer = new Viewer(new State(replay, true)).start();
  };
  await followServer(show, (trouble) => {
    if (!viewer) return setText(part("status", HTMLElement), trouble);
    viewer.trouble = trouble;
    viewer.showStatus();
  });
}

openPage(part("data", HTMLElement).textContent).catch((error) => {
  part("title", HTMLElement).textContent = `This page cannot be shown: ${error}`;
  throw error;
});
