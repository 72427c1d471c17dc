// Between the world and the screen. Only differences from the centre ever become floats.

/** @typedef {import("./data.js").Point} Point */

export const STEPS = 2 ** 32;

/**
 * A length in steps as the shortest decimal that means the same, or with just so many places.
 * @param {bigint} steps
 * @param {number} [mostPlaces]
 * @returns {string}
 */
export function decimal(steps, mostPlaces = 10) {
  if (steps < 0n) return `-${decimal(-steps, mostPlaces)}`;
  for (let places = 0; ; places++) {
    const ten = 10n ** BigInt(places);
    const rounded = (steps * ten + (1n << 31n)) >> 32n;
    if (places >= mostPlaces || ((rounded << 33n) + ten) / (2n * ten) === steps) {
      return `${rounded / ten}${places ? `.${String(rounded % ten).padStart(places, "0")}` : ""}`;
    }
  }
}

export class Camera {
  x = 0n;
  y = 0n;
  /** Steps to a pixel. */
  scale = STEPS;
  width = 1;
  height = 1;

  /**
   * @param {Point} point
   * @returns {[number, number]}
   */
  toScreen({ x, y }) {
    return [this.width / 2 + Number(x - this.x) / this.scale, this.height / 2 - Number(y - this.y) / this.scale];
  }

  /**
   * @param {number} left
   * @param {number} top
   * @returns {Point}
   */
  toWorld(left, top) {
    const steps = (/** @type {number} */ pixels) => BigInt(Math.round(pixels * this.scale));
    return { x: this.x + steps(left - this.width / 2), y: this.y - steps(top - this.height / 2) };
  }

  /** @param {Point} point */
  centreOn({ x, y }) {
    [this.x, this.y] = [x, y];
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
    this.centreOn({ x: this.x + before.x - after.x, y: this.y + before.y - after.y });
  }

  /**
   * Shows all of `points`, and at least some tiles around them.
   * @param {Iterable<Point>} points
   */
  fit(points) {
    /** @type {Point[]} */
    let ends = [];
    for (const { x, y } of points) {
      const [low = { x, y }, high = { x, y }] = ends;
      ends = [
        { x: x < low.x ? x : low.x, y: y < low.y ? y : low.y },
        { x: x > high.x ? x : high.x, y: y > high.y ? y : high.y },
      ];
    }
    const [low = this, high = this] = ends;
    const margin = 10 * STEPS;
    const [width, depth] = [Number(high.x - low.x) + margin, Number(high.y - low.y) + margin];
    this.scale = 1.2 * Math.max(width / this.width, depth / this.height);
    this.centreOn({ x: (low.x + high.x) / 2n, y: (low.y + high.y) / 2n });
  }
}
