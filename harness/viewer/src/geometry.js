// Vectors, quaternions and polygons, in floats.

/**
 * @typedef {number[]} Vector
 * @typedef {number[]} Quaternion Its x, y, z and w.
 */

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function cross(a, b) {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/**
 * @param {Quaternion | null} turn `null` is no rotation.
 * @param {Vector} vector
 */
export function rotate(turn, vector) {
  if (!turn) return vector;
  const once = cross(turn, vector);
  const twice = cross(turn, once);
  return vector.map((along, axis) => along + 2 * (turn[3] * once[axis] + twice[axis]));
}

/**
 * `start`, plus each of `vectors` times its share.
 * @param {Vector} start
 * @param {Vector[]} vectors
 * @param {number[]} shares
 */
export function combine(start, vectors, shares) {
  return start.map((at, axis) => shares.reduce((sum, share, index) => sum + share * vectors[index][axis], at));
}

/**
 * The convex hull, by Andrew's monotone chain.
 * @param {Vector[]} points
 */
export function convexHull(points) {
  const sorted = [...points].sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [sorted, [...sorted].reverse()].flatMap((run) => {
    /** @type {Vector[]} */
    const half = [];
    for (const [x, y] of run) {
      while (half.length > 1) {
        const [a, b] = half.slice(-2);
        if ((b[0] - a[0]) * (y - a[1]) > (b[1] - a[1]) * (x - a[0])) break;
        half.pop();
      }
      half.push([x, y]);
    }
    return half.slice(0, -1);
  });
}

/**
 * The part of a convex polygon that is on a screen or near it. A canvas is not exact further out.
 * @param {Vector[]} polygon
 * @param {{width: number, height: number}} screen
 */
export function clip(polygon, { width, height }) {
  const margin = 50;
  /** @type {((point: Vector) => number)[]} How far a point is inside each edge. */
  const edges = [([x]) => x + margin, ([x]) => width + margin - x, ([, y]) => y + margin, ([, y]) => height + margin - y];
  return edges.reduce((points, inside) => points.flatMap((point, index) => {
    const next = points[(index + 1) % points.length];
    const [here, there] = [inside(point), inside(next)];
    const crossing = [0, 1].map((axis) => point[axis] + ((next[axis] - point[axis]) * here) / (here - there));
    return [...(here >= 0 ? [point] : []), ...(here >= 0 !== there >= 0 ? [crossing] : [])];
  }), polygon);
}

/** @param {Vector[]} polygon */
export function outline(polygon) {
  const path = new Path2D();
  for (const [x, y] of polygon) path.lineTo(x, y);
  path.closePath();
  return path;
}

/** The corners of a cube from 0 to 1. */
export const CORNERS = [0, 1, 2, 3, 4, 5, 6, 7].map((bits) => [bits & 1, (bits >> 1) & 1, bits >> 2]);
