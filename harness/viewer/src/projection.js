// Seeing a space from one side, in the axes of its root or of a frame.

import { readPoint } from "./data.js";
import { rotate } from "./geometry.js";

/** @typedef {import("./data.js").Point} Point */

/** @type {Record<string, number[]>} The axes that go rightwards, upwards and in depth, seen from each side. */
export const SIDES = { above: [0, 1, 2], south: [0, 2, 1], east: [1, 2, 0] };

export class Projection {
  /**
   * @param {import("./data.js").Entity | undefined} frame Without one, the axes are the root's.
   * @param {string} side
   * @param {number} tick
   */
  constructor(frame, side, tick) {
    const when = frame?.nearestTick(tick) ?? tick;
    const turn = frame?.turn(when);
    this.axes = SIDES[side];
    this.space = frame?.space(when) ?? null;
    this.origin = frame?.place(when) ?? null;
    this.pivot = frame?.parts.get("@pivot")?.read(when, readPoint) ?? [0n, 0n, 0n];
    this.unturn = turn ? [-turn[0], -turn[1], -turn[2], turn[3]] : null;
  }

  /**
   * A point in the root of the space. The frame's own place is taken off exactly, so only the distance from it adds
   * any rounding.
   * @param {Point} point
   * @returns {Point}
   */
  point(point) {
    const { origin, pivot, unturn } = this;
    if (!origin) return this.axes.map((axis) => point[axis]);
    const away = point.map((at, axis) => at - origin[axis]);
    const turned = unturn ? rotate(unturn, away.map(Number)).map((along) => BigInt(Math.round(along))) : away;
    return this.axes.map((axis) => turned[axis] + pivot[axis]);
  }

  /**
   * A vector in the axes of the space, as it goes on the screen: rightwards and downwards.
   * @param {number[]} vector
   */
  onScreen(vector) {
    const turned = rotate(this.unturn, vector);
    return [turned[this.axes[0]], -turned[this.axes[1]]];
  }

  /**
   * `null` if the entity is not in this space.
   * @param {import("./data.js").Entity} entity
   * @param {number} tick
   */
  entity(entity, tick) {
    const place = entity.place(tick);
    return place && entity.space(tick) === this.space ? this.point(place) : null;
  }
}
