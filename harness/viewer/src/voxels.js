// Voxels as seen from above, and in section. `harness/src/view/voxels.rs` writes them.

import { readBounds } from "./data.js";
import { cached } from "./dom.js";
import { STEPS } from "./numbers.js";
import { paint } from "./pictures.js";

/**
 * @typedef {[number[], boolean] | null} Cell Its colour and whether it is clear, as water is. `null` is empty.
 * @typedef {{serial: number, bounds: import("./data.js").Bounds, size: number[], palette: Cell[], strata: string, isEdited: boolean}} Voxels
 */

/** Under this many cells of water, the ground shows about a third as well. */
const CLEAR_DEPTH = 40;
const voxelCache = { count: 0, /** @type {Map<string, HTMLCanvasElement>} */ bitmaps: new Map() };

/**
 * @param {string} text
 * @returns {Voxels}
 */
export function readVoxels(text) {
  const written = JSON.parse(text);
  return { ...written, serial: voxelCache.count++, bounds: readBounds(written.bounds) };
}

/**
 * Visits each run of equal cells in each column, from the bottom up.
 * @param {Voxels} voxels
 * @param {(column: number, cell: Cell, bottom: number, top: number) => void} visit
 */
function eachRun({ size: [width, depth, height], palette, strata }, visit) {
  const columns = width * depth;
  const [cells, bottoms] = [new Uint32Array(columns), new Uint16Array(columns)];
  const numbers = strata.split(" ").map(Number);
  for (let at = 0, index = 0; at < numbers.length; at += 3) {
    index += numbers[at];
    for (const end = index + numbers[at + 1]; index < end; index++) {
      const [column, z] = [index % columns, Math.floor(index / columns)];
      if (z > 0) visit(column, palette[cells[column]], bottoms[column], z);
      [cells[column], bottoms[column]] = [numbers[at + 2], z];
    }
  }
  cells.forEach((cell, column) => visit(column, palette[cell], bottoms[column], height));
}

/**
 * The highest cell of each column of some pieces that are one above another. Slopes are lit from the north-west.
 * @param {Voxels[]} stack From the bottom up.
 */
export function topView(stack) {
  return cached(voxelCache.bitmaps, stack.map((voxels) => voxels.serial).join(), () => {
    const [{ size: [width, depth, layers], bounds }] = stack;
    /** @type {{colour: number[], top: number}[][]} The highest opaque cell of each column, and the highest clear one. */
    const [ground, water] = [[], []];
    for (const voxels of stack) {
      const base = (Number(voxels.bounds.corner[2] - bounds.corner[2]) / bounds.edges[2]) * layers;
      eachRun(voxels, (column, cell, _, top) => {
        if (cell) (cell[1] ? water : ground)[column] = { colour: cell[0], top: base + top };
      });
    }
    return paint(width, depth, (column) => {
      const [land, sea] = [ground[column], water[column]];
      if (!land) return sea?.colour ?? null;
      const rise = (/** @type {number} */ step, /** @type {boolean} */ isInside) =>
        Math.sign(step) * ((ground[isInside ? column + step : column - step]?.top ?? land.top) - land.top) * (isInside ? 1 : -1);
      const slope = rise(1, (column + 1) % width > 0) - rise(width, column + width < width * depth);
      const light = 1 + 0.3 * Math.tanh(slope / 2);
      const share = sea && sea.top > land.top ? 1 - 0.35 * Math.exp((land.top - sea.top) * (bounds.edges[2] / layers / STEPS) / CLEAR_DEPTH) : 0;
      return land.colour.map((channel, at) => channel * light * (1 - share) + (share && sea.colour[at] * share));
    });
  }, 8000);
}

/**
 * The upright slice of cells that is `layer` cells along `axis`, which is x or y.
 * @param {Voxels} voxels
 * @param {number} axis
 * @param {number} layer
 * @param {number[]} sky The colour of empty cells, which must hide the coarser picture under them.
 */
export function section(voxels, axis, layer, sky) {
  return cached(voxelCache.bitmaps, `${voxels.serial} ${axis} ${layer}`, () => {
    const [width, , height] = voxels.size;
    const across = voxels.size[1 - axis];
    /** @type {number[][]} */
    const colours = [];
    eachRun(voxels, (column, cell, bottom, top) => {
      const at = [column % width, Math.floor(column / width)];
      for (let z = bottom; cell && z < top && at[axis] === layer; z++) colours[z * across + at[1 - axis]] = cell[0];
    });
    return paint(across, height, (index) => colours[index] ?? sky);
  }, 8000);
}
