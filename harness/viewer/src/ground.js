// Terrain, voxels, chunks, areas and borders. All are in the root's space.

import { readBounds } from "./data.js";
import { cached } from "./dom.js";
import { CORNERS, clip, combine, convexHull, outline } from "./geometry.js";
import { drawBitmap, drawPicture, readPicture } from "./pictures.js";
import { readVoxels, section, topView } from "./voxels.js";

/**
 * @typedef {import("./data.js").Bounds} Bounds
 * @typedef {import("./data.js").Patch} Patch
 * @typedef {import("./map.js").Scene} Scene
 * @typedef {Patch & {differs: boolean}} ChosenPatch
 */

export const SKY = [18, 38, 61];
export const OTHER_RUN = "#ffab70";
/** @type {Record<string, string>} */
const STATE_COLOURS = {
  active: "#6fd08c", border: "#c792ea", loading: "#ffd54f", unloading: "#ff8a65", failed: "#ff5370", unloaded: "#66778a",
};
/** Smaller boxes and pictures of tiles show only as a tint. */
const LEAST_PIXELS = 10;

/**
 * The patches of a group that are there now. Of one that both runs have, it takes the chosen run's.
 * @param {Scene} scene
 * @param {string} group
 * @returns {ChosenPatch[]}
 */
function patchesOf({ state: { runs, tick, ground } }, group) {
  const [top, other = top] = (ground ? [...runs].reverse() : runs).map((run) => run.patches(group));
  const chosen = [];
  for (const key of top === other ? top.keys() : new Set([...top.keys(), ...other.keys()])) {
    const [own, theirs] = [top.get(key), other.get(key)].map((patch) => (patch?.track.at(tick) ? patch : undefined));
    const patch = own ?? theirs;
    if (patch) chosen.push({ ...patch, differs: own?.track.at(tick) !== theirs?.track.at(tick) });
  }
  return chosen;
}

/**
 * A box's lowest corner and its three edges on the screen, with its size there. `null` if it is off the screen.
 * @param {Scene} scene
 * @param {Bounds} bounds
 */
function placeBox({ camera, projection }, { corner, edges }) {
  const start = camera.toScreen(projection.point(corner));
  const sides = edges.map((edge, axis) => projection.onScreen([0, 1, 2].map((it) => (it === axis ? edge / camera.scale : 0))));
  const [low, high] = [Math.min, Math.max].map((pick) => start.map((at, axis) => sides.reduce((sum, side) => sum + pick(side[axis], 0), at)));
  if (low[0] > camera.width || low[1] > camera.height || high[0] < 0 || high[1] < 0) return null;
  return { start, sides, low, size: high.map((at, axis) => at - low[axis]) };
}

/**
 * @param {Scene} scene
 * @param {{start: number[], sides: number[][]}} box
 */
function boxOutline({ camera }, { start, sides }) {
  return outline(clip(convexHull(CORNERS.map((ends) => combine(start, sides, ends))), camera));
}

/**
 * @param {Scene} scene
 * @param {string} kind
 * @param {ChosenPatch[]} patches
 * @param {Bounds[]} differing Gets those in which two runs differ.
 */
function drawPictures(scene, kind, patches, differing) {
  const { pen, camera, state, legend } = scene;
  for (const { track, differs } of patches.filter((patch) => patch.kind === kind)) {
    const picture = track.read(state.tick, readPicture);
    const box = picture && placeBox(scene, picture.bounds);
    if (!picture || !box || Math.max(...box.size) < (kind === "tiles" ? LEAST_PIXELS : 1)) continue;
    if (Math.min(...box.size) < 1) {
      legend.set("flat ground shows only from above", "");
      continue;
    }
    drawPicture(pen, camera, picture, { start: box.start, across: box.sides[0], up: box.sides[1] });
    for (const [colour, , name] of picture.palette) if (colour && name) legend.set(name, colour);
    if (differs) differing.push(picture.bounds);
  }
}

/**
 * Draws the voxels of one level of detail: their highest cells from above, and from a side the section through the
 * middle of the map.
 * @param {Scene} scene
 * @param {ChosenPatch[]} patches
 * @param {Bounds[]} differing
 */
function drawVoxels(scene, patches, differing) {
  const { pen, camera, projection, state, legend } = scene;
  const [right, , depth] = projection.axes;
  /** @type {Map<string, import("./voxels.js").Voxels[]>} */
  const stacks = new Map();
  for (const { track, differs } of patches) {
    const voxels = track.read(state.tick, readVoxels);
    const box = voxels && placeBox(scene, voxels.bounds);
    if (!voxels || !box || Math.max(...box.size) < 2) continue;
    const { corner, edges } = voxels.bounds;
    if (differs) differing.push(voxels.bounds);
    if (depth === 2) {
      cached(stacks, `${corner[0]} ${corner[1]}`, () => []).push(voxels);
    } else if (projection.unturn) {
      legend.set("voxels show only from above in a turned frame", "");
    } else {
      const layer = Math.floor((Number(camera.centre[2] - projection.point(corner)[2]) / edges[depth]) * voxels.size[depth]);
      legend.set("voxels: a section through the middle of the map", "");
      if (layer < 0 || layer >= voxels.size[depth]) continue;
      drawBitmap(pen, camera, section(voxels, depth, layer, SKY), { start: box.start, across: box.sides[right], up: box.sides[2] });
    }
  }
  for (const stack of stacks.values()) {
    stack.sort((a, b) => Number(a.bounds.corner[2] - b.bounds.corner[2]));
    const box = placeBox(scene, stack[0].bounds);
    if (box) drawBitmap(pen, camera, topView(stack), { start: box.start, across: box.sides[0], up: box.sides[1] });
    legend.set("voxels: the highest that have loaded", "");
  }
}

/** @param {string} text */
function readBox(text) {
  return { ...readBounds(text), status: text.slice(text.lastIndexOf(",") + 1) };
}

/** @param {Scene} scene */
function drawBoxes(scene) {
  const { pen, state, legend } = scene;
  /** Boxes that are one behind another are drawn once. */
  const drawn = new Set();
  for (const { kind, key, track, differs } of patchesOf(scene, "box")) {
    const isGrid = kind !== "area" && kind !== "border";
    const bounds = state.layers.has(isGrid ? "chunks" : "areas") && track.read(state.tick, readBox);
    const box = bounds && placeBox(scene, bounds);
    if (!bounds || !box) continue;
    const { status } = bounds;
    const colour = differs ? OTHER_RUN : (STATE_COLOURS[kind === "border" ? "border" : status] ?? STATE_COLOURS.unloaded);
    const place = `${kind} ${colour} ${box.low.map(Math.round)} ${isGrid || key}`;
    if (drawn.has(place)) continue;
    drawn.add(place);
    const isTiny = Math.max(...box.size) < LEAST_PIXELS;
    const isQuiet = isGrid && status === "active";
    pen.fillStyle = pen.strokeStyle = colour;
    pen.globalAlpha = isTiny ? 0.3 : status === "unloaded" ? 0.05 : isQuiet ? 0.02 : 0.16;
    if (isTiny) {
      pen.fillRect(box.low[0], box.low[1], Math.max(box.size[0], 1), Math.max(box.size[1], 1));
    } else {
      const path = boxOutline(scene, box);
      pen.fill(path);
      pen.globalAlpha = isQuiet ? 0.25 : isGrid ? 0.5 : 1;
      pen.setLineDash(kind === "border" ? [5, 4] : []);
      pen.stroke(path);
    }
    pen.globalAlpha = 1;
    if (kind === "area" && box.size[0] > 60) pen.fillText(`${key} (${status})`, Math.max(box.low[0], 0) + 5, Math.max(box.low[1], 0) + 15);
    legend.set(differs ? "ground that differs" : kind === "border" ? kind : `${kind}: ${status}`, colour);
  }
  pen.setLineDash([]);
}

/** @param {Scene} scene */
export function drawGround(scene) {
  const { pen, state, legend } = scene;
  if (scene.projection.space !== null) return;
  /** @type {Bounds[]} */
  const differing = [];
  if (state.layers.has("terrain")) {
    const [pictures, voxels] = [patchesOf(scene, "picture"), patchesOf(scene, "voxels")];
    for (const kind of ["planet", "tiles"]) drawPictures(scene, kind, pictures, differing);
    // A region is too coarse to say where two runs differ.
    drawVoxels(scene, voxels.filter(({ kind }) => kind === "voxel region"), []);
    drawVoxels(scene, voxels.filter(({ kind }) => kind === "voxel chunk"), differing);
    drawPictures(scene, "map", pictures, differing);
  }
  drawBoxes(scene);
  Object.assign(pen, { strokeStyle: OTHER_RUN, lineWidth: 2 });
  for (const box of differing.flatMap((bounds) => placeBox(scene, bounds) ?? [])) {
    pen.stroke(boxOutline(scene, box));
    legend.set("ground that differs", OTHER_RUN);
  }
  pen.lineWidth = 1;
}
