// The part of the address that says what the viewer is looking at.

import { enterFrame, parentOf } from "./fit.js";
import { SIDES } from "./projection.js";
import { LAYERS } from "./state.js";

/** @typedef {import("./state.js").State} State */

/** Browsers refuse to change the address much more often than this. */
const ADDRESS_MS = 125;
const address = { hash: "", timer: 0 };

/** @param {State} state */
export function toLink(state) {
  const { centre, scale } = state.camera;
  const link = new URLSearchParams({ tick: String(state.tick), view: [centre[0], centre[1], scale.toPrecision(5)].join("_") });
  link.set("depth", String(centre[2]));
  link.set("from", state.side);
  link.set("frame", state.frame ?? "");
  const hidden = LAYERS.filter((layer) => !state.layers.has(layer));
  if (hidden.length) link.set("hide", hidden.join(" "));
  if (state.ground) link.set("ground", String(state.ground));
  if (state.selected) link.set(state.isFollowing ? "follow" : "select", state.selected);
  state.plots.forEach((path) => link.append("plot", path));
  return `#${link}`;
}

export function writeAddress() {
  if (address.hash && address.hash !== location.hash) history.replaceState(null, "", address.hash);
}

/**
 * Puts the link in the address now, or as soon as the browser allows.
 * @param {string} hash
 */
export function showInAddress(hash) {
  address.hash = hash;
  if (address.timer || hash === location.hash) return;
  writeAddress();
  address.timer = window.setTimeout(() => {
    address.timer = 0;
    if (address.hash !== hash) showInAddress(address.hash);
  }, ADDRESS_MS);
}

/**
 * Follows the selected entity, in the axes of its parent.
 * @param {State} state
 */
export function startFollowing(state) {
  const { chosen, runs, tick } = state;
  const frame = (chosen && parentOf(chosen, runs[0], chosen.nearestTick(tick))?.key) ?? null;
  state.isFollowing = true;
  if (frame !== state.frame) enterFrame(state, frame);
}

/**
 * Takes what it can from a link, and says what it cannot. An entity may be given by its name or its id.
 * @param {State} state
 * @param {string} hash
 */
export function readLink(state, hash) {
  const link = new URLSearchParams(hash.slice(1));
  const { camera, replay } = state;
  if (/^\d+$/.test(link.get("tick") ?? "") && !state.isLive) state.goToTick(Number(link.get("tick")));
  const keyOf = (/** @type {string | null} */ wanted) => {
    const found = wanted && replay.runs.map((run) => run.find(wanted)).find(Boolean);
    if (wanted && !found) state.notice = `This page has no entity named ${wanted}.`;
    return found ? found.key : null;
  };
  if (Object.hasOwn(SIDES, link.get("from") ?? "")) state.lookFrom(link.get("from") ?? "");
  if (link.has("follow") || link.has("select") || link.has("view")) {
    state.selected = keyOf(link.get("follow") ?? link.get("select"));
    state.isFollowing = state.selected !== null && link.has("follow");
  }
  if (link.has("frame")) enterFrame(state, keyOf(link.get("frame")));
  else if (link.has("follow") && state.isFollowing) startFollowing(state);

  const [, x, y, scale] = /^(-?\d{1,40})_(-?\d{1,40})_(.+)$/.exec(link.get("view") ?? "") ?? [];
  const [depth = camera.centre[2]] = /^-?\d{1,40}$/.exec(link.get("depth") ?? "") ?? [];
  if (Number(scale) >= 1 / 16 && Number(scale) < 2 ** 123) {
    Object.assign(camera, { centre: [x, y, depth].map(BigInt), scale: Number(scale) });
    state.isFitted = false;
  }
  const hidden = link.get("hide")?.split(" ") ?? [];
  LAYERS.forEach((layer) => state.layers[hidden.includes(layer) ? "delete" : "add"](layer));
  state.ground = link.get("ground") === "1" ? replay.runs.length - 1 : 0;
  state.plots = [...new Set(link.getAll("plot"))];
}
