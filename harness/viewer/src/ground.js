// Terrain, chunks, areas and borders.

import { make } from "./dom.js";

/**
 * @typedef {import("./data.js").Patch} Patch
 * @typedef {import("./state.js").State} State
 * @typedef {Map<string, string>} Legend
 */

const FLOOR = "#b9a37a";
/** @type {Record<string, string>} */
const SIGNS = {
  "#": "#5b5148",
  0: "#2c5585", 1: "#4c7a45", 2: "#7a6446", 3: "#85858b",
  A: "#24507f", B: "#b4c8d6", C: "#dde3e8", D: "#8a8e7a", E: "#39604b",
  F: "#42793b", G: "#8aa058", H: "#c4b080", I: "#a29c50", J: "#1f5c2d",
};
/** @type {Record<string, string>} */
const STATES = {
  active: "#6fd08c", border: "#c792ea", loading: "#ffd54f", unloading: "#ff8a65", failed: "#ff5370", unloaded: "#66778a",
};
const PICTURE_ORDER = ["planet", "tiles", "map"];
/** Far off the screen, but near enough for a canvas to be exact. */
const OFF_SCREEN = 1e4;

/** @type {Map<string, HTMLCanvasElement>} */
const bitmaps = new Map();

/**
 * A pixel for each sign. They are in rows from the south, as its rows are.
 * @param {string} signs
 * @param {number} columns
 */
function bitmap(signs, columns) {
  const known = bitmaps.get(signs);
  if (known?.width === columns) return known;
  if (bitmaps.size > 10_000) bitmaps.clear();
  const canvas = Object.assign(make("canvas"), { width: columns, height: signs.length / columns });
  const image = new ImageData(canvas.width, canvas.height);
  [...signs].forEach((sign, at) => {
    const colour = parseInt((SIGNS[sign] ?? FLOOR).slice(1), 16);
    if (sign !== " ") image.data.set([colour >> 16, (colour >> 8) & 255, colour & 255, 255], 4 * at);
  });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  bitmaps.set(signs, canvas);
  return canvas;
}

/**
 * Draws signs with their walls, in a space whose unit is one sign and whose y is north.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} signs
 * @param {number} columns
 * @param {number} pixels The size of a sign on the screen.
 */
export function drawSigns(pen, signs, columns, pixels) {
  pen.imageSmoothingEnabled = false;
  pen.drawImage(bitmap(signs, columns), 0, 0);
  if (pixels < 4) return;
  pen.beginPath();
  for (const { 0: sign, index = 0 } of signs.matchAll(/[b-p]/g)) {
    const [x, y, walls] = [index % columns, Math.floor(index / columns), sign.charCodeAt(0) - 97];
    [[x, y, 0, 1], [x + 1, y, 0, 1], [x, y, 1, 0], [x, y + 1, 1, 0]].forEach(([left, low, width, depth], side) => {
      if ((walls >> side) & 1) pen.rect(left - 0.07, low - 0.07, width + 0.14, depth + 0.14);
    });
  }
  pen.fillStyle = "#2a2018";
  pen.fill();
}

/**
 * Its left, top, right and bottom on the screen, unless it is off it.
 * @param {State} state
 * @param {Patch} patch
 */
function edges({ camera }, { rectangle: { x, y, width, depth } }) {
  const [left, bottom] = camera.toScreen({ x, y });
  if (left > camera.width || bottom < 0) return null;
  const [right, top] = camera.toScreen({ x: x + width, y: y + depth });
  return right < 0 || top > camera.height ? null : [left, top, right, bottom];
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Legend} legend
 */
function drawPictures(pen, state, legend) {
  for (const kind of PICTURE_ORDER) {
    for (const patch of state.runs[0].patches.picture) {
      const text = patch.kind === kind && patch.track.at(state.tick);
      const [left, top, right, bottom] = (text && edges(state, patch)) || [];
      if (!text || left === undefined || right - left < (kind === "tiles" ? 10 : 1)) continue;
      const [columns, signs] = [parseInt(text), text.slice(text.indexOf(",") + 1)];
      const pixels = (right - left) / columns;
      pen.save();
      pen.transform(pixels, 0, 0, (top - bottom) / (signs.length / columns), left, bottom);
      drawSigns(pen, signs, columns, kind === "map" ? pixels : 0);
      pen.restore();
      if (kind === "map") legend.set("land", FLOOR);
      if (kind === "tiles") ["water", "grass", "dirt", "stone"].forEach((name, at) => legend.set(name, SIGNS[at]));
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Legend} legend Gets the name and the colour of all that is drawn.
 */
export function drawGround(pen, state, legend) {
  if (state.layers.has("terrain")) drawPictures(pen, state, legend);
  for (const patch of state.runs[0].patches.box) {
    const isChunk = patch.kind === "chunk" || patch.kind === "voxels";
    const status = state.layers.has(isChunk ? "chunks" : "areas") && patch.track.at(state.tick);
    const found = status && edges(state, patch);
    if (!status || !found) continue;
    const [left, top, right, bottom] = found.map((at) => Math.min(Math.max(at, -OFF_SCREEN), OFF_SCREEN));
    const colour = STATES[patch.kind === "border" ? "border" : status] ?? STATES.unloaded;
    const isTiny = right - left < 10;
    pen.fillStyle = pen.strokeStyle = colour;
    pen.globalAlpha = isTiny ? 0.3 : status === "unloaded" ? 0.05 : isChunk && status === "active" ? 0.04 : 0.16;
    pen.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top, 1));
    pen.globalAlpha = isChunk ? 0.5 : 1;
    pen.setLineDash(patch.kind === "border" ? [5, 4] : []);
    if (!isTiny) pen.strokeRect(left, top, right - left, bottom - top);
    pen.globalAlpha = 1;
    if (right - left > 60 && patch.label) pen.fillText(`${patch.label} (${status})`, Math.max(left, 0) + 5, Math.max(top, 0) + 15);
    legend.set(patch.kind === "border" ? "border" : `${patch.kind}: ${status}`, colour);
  }
  pen.setLineDash([]);
}
