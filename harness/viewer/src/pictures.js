// Flat pictures of cells: tiles, the static map, the planet, and the floors of entities.

import { readBounds } from "./data.js";
import { make } from "./dom.js";
import { combine } from "./geometry.js";

/**
 * @typedef {{bounds: import("./data.js").Bounds, columns: number, palette: [string | null, boolean[], string][], signs: string, bitmap?: HTMLCanvasElement}} Picture
 * @typedef {{start: number[], across: number[], up: number[]}} Placing Where on the screen a bitmap's first corner and its two edges go.
 */

const FIRST_SIGN = "a".charCodeAt(0);
/** The fewest pixels to a cell at which walls are drawn. */
const WALL_PIXELS = 4;
/** The start and the edges of the wall to a cell's west, east, south and north. */
const WALLS = [[0, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 0], [0, 1, 1, 0]];

/**
 * @param {string} text
 * @returns {Picture}
 */
export function readPicture(text) {
  const written = JSON.parse(text);
  return { ...written, bounds: readBounds(written.bounds) };
}

/**
 * @param {number} columns
 * @param {number} rows
 * @param {(index: number) => number[] | null} colourOf Red, green and blue, or nothing for a clear pixel.
 */
export function paint(columns, rows, colourOf) {
  const canvas = Object.assign(make("canvas"), { width: columns, height: rows });
  const image = new ImageData(columns, rows);
  for (let index = 0; index < columns * rows; index++) {
    const colour = colourOf(index);
    if (!colour) continue;
    image.data.set(colour, 4 * index);
    image.data[4 * index + 3] = 255;
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * Draws the part of a bitmap that is on the screen. `decorate` may then draw more, in units of its pixels.
 * @param {CanvasRenderingContext2D} pen
 * @param {{width: number, height: number}} screen
 * @param {HTMLCanvasElement} bitmap
 * @param {Placing} placing
 * @param {(columns: number[], rows: number[]) => void} [decorate] Gets the ranges that are on the screen.
 */
export function drawBitmap(pen, { width, height }, bitmap, { start, across, up }, decorate) {
  const [u, v] = [across.map((it) => it / bitmap.width), up.map((it) => it / bitmap.height)];
  const area = u[0] * v[1] - u[1] * v[0];
  if (!area) return;
  const corners = [[0, 0], [width, 0], [0, height], [width, height]].map(([x, y]) => [x - start[0], y - start[1]]);
  const range = (/** @type {number[]} */ all, /** @type {number} */ most) =>
    [Math.floor(Math.min(...all)), Math.ceil(Math.max(...all))].map((it) => Math.min(Math.max(it, 0), most));
  const [left, right] = range(corners.map(([x, y]) => (x * v[1] - y * v[0]) / area), bitmap.width);
  const [low, high] = range(corners.map(([x, y]) => (y * u[0] - x * u[1]) / area), bitmap.height);
  if (left === right || low === high) return;
  // The canvas gets only small numbers, however far in the map has zoomed.
  const [x, y] = combine(start, [u, v], [left, low]);
  const [pixels, lines] = [u, v].map((step) => Math.hypot(...step));
  pen.save();
  pen.transform(u[0], u[1], v[0], v[1], x, y);
  pen.imageSmoothingEnabled = false;
  // Half a pixel more leaves no seam between neighbours.
  pen.drawImage(bitmap, left, low, right - left, high - low, 0, 0, right - left + 0.5 / pixels, high - low + 0.5 / lines);
  pen.translate(-left, -low);
  if (pixels >= WALL_PIXELS) decorate?.([left, right], [low, high]);
  pen.restore();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {{width: number, height: number}} screen
 * @param {Picture} picture
 * @param {Placing} placing
 */
export function drawPicture(pen, screen, picture, placing) {
  const { columns, palette, signs } = picture;
  if (!picture.bitmap) {
    const colours = palette.map(([colour]) => (colour ? [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)) : null));
    picture.bitmap = paint(columns, signs.length / columns, (index) => colours[signs.charCodeAt(index) - FIRST_SIGN]);
  }
  const drawWalls = (/** @type {number[]} */ [left, right], /** @type {number[]} */ [low, high]) => {
    pen.beginPath();
    for (let y = low; y < high; y++) {
      for (let x = left; x < right; x++) {
        const [, walls] = palette[signs.charCodeAt(y * columns + x) - FIRST_SIGN];
        WALLS.forEach(([east, north, width, depth], side) => walls[side] && pen.rect(x + east - 0.07, y + north - 0.07, width + 0.14, depth + 0.14));
      }
    }
    pen.fillStyle = "#2a2018";
    pen.fill();
  };
  drawBitmap(pen, screen, picture.bitmap, placing, palette.some(([, walls]) => walls.includes(true)) ? drawWalls : undefined);
}
