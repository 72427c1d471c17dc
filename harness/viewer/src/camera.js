// Between a projection and the screen. Only differences from the centre ever become floats.

import { STEPS } from "./numbers.js";

/** @typedef {import("./data.js").Point} Point */

export class Camera {
  /** @type {Point} Rightwards, upwards and in depth. */
  centre = [0n, 0n, 0n];
  /** Steps to a pixel. */
  scale = STEPS;
  width = 1;
  height = 1;

  /** @param {Point} point */
  toScreen([x, y]) {
    return [this.width / 2 + Number(x - this.centre[0]) / this.scale, this.height / 2 - Number(y - this.centre[1]) / this.scale];
  }

  /**
   * @param {number} left
   * @param {number} top
   * @returns {Point}
   */
  toWorld(left, top) {
    const steps = (/** @type {number} */ pixels) => BigInt(Math.round(pixels * this.scale));
    const [x, y, depth] = this.centre;
    return [x + steps(left - this.width / 2), y - steps(top - this.height / 2), depth];
  }

  /** @param {Point} point */
  shows(point) {
    const [x, y] = this.toScreen(point);
    return x >= 0 && y >= 0 && x <= this.width && y <= this.height;
  }

  /**
   * Keeps what is under a pixel there.
   * @param {number} factor
   * @param {number} left
   * @param {number} top
   */
  zoom(factor, left = this.width / 2, top = this.height / 2) {
    const before = this.toWorld(left, top);
    this.scale = Math.min(Math.max(this.scale * factor, 1 / 16), 2 ** 122);
    const after = this.toWorld(left, top);
    this.centre = this.centre.map((at, axis) => at + before[axis] - after[axis]);
  }

  /**
   * Shows all of `points`, and at least some units around them.
   * @param {Point[]} points
   */
  fit(points) {
    const [low, high] = extremes(points.length ? points : [this.centre]);
    const [width, height] = [0, 1].map((axis) => Number(high[axis] - low[axis]) + 10 * STEPS);
    this.scale = 1.25 * Math.max(width / this.width, height / this.height);
    this.centre = low.map((at, axis) => (at + high[axis]) / 2n);
  }
}

/**
 * The lowest and the highest corner of the box around some points.
 * @param {Point[]} points
 */
export function extremes(points) {
  const [low, high] = [[...points[0]], [...points[0]]];
  for (const point of points) {
    for (let axis = 0; axis < 3; axis++) {
      if (point[axis] < low[axis]) low[axis] = point[axis];
      if (point[axis] > high[axis]) high[axis] = point[axis];
    }
  }
  return [low, high];
}
