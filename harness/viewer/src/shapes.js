// An entity, drawn as its look says.

import { readFloats } from "./data.js";
import { cached } from "./dom.js";
import { CORNERS, clip, combine, convexHull, cross, outline, rotate } from "./geometry.js";
import { OTHER_RUN } from "./ground.js";
import { STEPS } from "./numbers.js";
import { drawPicture, readPicture } from "./pictures.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./map.js").Scene} Scene
 * @typedef {{entity: Entity, x: number, y: number, radius: number, isOther: boolean}} Sprite
 */

const CUBE = CORNERS.map((ends) => ends.map((end) => end - 0.5));
/** @type {Record<string, {points: number[][], pixels: number}>} Each shape's corners in a box of one unit, and its least length. */
const SHAPES = {
  ball: { points: [], pixels: 6 },
  cuboid: { points: CUBE, pixels: 6 },
  pointed_cuboid: { points: [...CUBE, [0.65, 0, 0]], pixels: 14 },
  arrow: { points: [[0.5, 0, 0], [-0.5, -0.33, 0], [-0.5, 0.33, 0], [-0.5, 0, -0.33], [-0.5, 0, 0.33]], pixels: 16 },
  diamond: { points: [[0.5, 0, 0], [-0.5, 0, 0], [0, 0.5, 0], [0, -0.5, 0], [0, 0, 0.5], [0, 0, -0.5]], pixels: 12 },
  line: { points: [[0.5, 0, 0], [-0.5, 0, 0]], pixels: 8 },
};
const KIND_COLOURS = ["#9be7d0", "#80b3ff", "#f48fb1", "#c5e1a5", "#b39ddb", "#ffcc80", "#80deea", "#e6ee9c"];
/** A canvas draws larger circles badly. On one screen, the edge of such a one is as good as straight. */
const LARGEST_RADIUS = 1e5;
/** The fewest pixels to a cell at which a floor is drawn. */
const FLOOR_PIXELS = 1.4;
/** @type {Map<string, string>} */
const kindColours = new Map([["entity", KIND_COLOURS[0]]]);

/** @param {import("./data.js").Look} look */
export function colourOf({ colour, kind }) {
  return colour ?? cached(kindColours, kind, () => KIND_COLOURS[kindColours.size % KIND_COLOURS.length]);
}

/**
 * @param {Scene} scene
 * @param {number[]} middle
 * @param {number} radius
 */
function circle({ camera }, [x, y], radius) {
  if (radius <= LARGEST_RADIUS) {
    const path = new Path2D();
    path.arc(x, y, radius, 0, 2 * Math.PI);
    return path;
  }
  const angle = Math.atan2(camera.height / 2 - y, camera.width / 2 - x);
  const axes = [[Math.cos(angle), Math.sin(angle)], [-Math.sin(angle), Math.cos(angle)]];
  return outline(clip([[1, 1], [1, -1], [-1, -1], [-1, 1]].map((ends) => combine([x, y], axes, ends.map((it) => it * radius))), camera));
}

/**
 * The axes of a shape in its entity's space. It points along its heading, and stays as upright as it can.
 * @param {number[][]} own The entity's own axes.
 * @param {number[] | null | undefined} heading
 */
function shapeAxes(own, heading) {
  if (!heading) return own;
  const left = [own[2], own[0]].map((up) => cross(up, heading)).find((it) => Math.hypot(...it) > 0.01) ?? own[1];
  const unit = left.map((along) => along / Math.hypot(...left));
  return [heading, unit, cross(heading, unit)];
}

/**
 * @param {Scene} scene
 * @param {Entity} entity
 * @param {boolean} isOther Whether it is of the second run, and so only an outline.
 * @returns {Sprite | null}
 */
export function drawEntity(scene, entity, isOther) {
  const { pen, camera, projection, run, state: { tick } } = scene;
  const point = projection.entity(entity, tick);
  if (!point) return null;
  const look = entity.look(tick);
  const unit = STEPS / camera.scale;
  const floor = run.patches("floor").get(`picture ${look.floor}`)?.track.read(tick, readPicture);
  const edges = look.edges ?? [0, 0, 0];
  const length = Math.max(...edges) * unit;
  const at = camera.toScreen(point);
  const reach = 20 + length + (Math.hypot(...(look.offset ?? [0])) + (floor ? 300 : 0)) * unit;
  if (at[0] < -reach || at[1] < -reach || at[0] > camera.width + reach || at[1] > camera.height + reach) return null;

  const own = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map((axis) => rotate(entity.turn(tick), axis));
  const units = own.map((axis) => projection.onScreen(axis).map((it) => it * unit));
  const middle = combine(at, units, look.offset ?? [0, 0, 0]);
  const { points, pixels } = SHAPES[look.shape] ?? SHAPES.ball;
  const drawn = Math.max(length, look.kind === "sleeper" ? 3 : pixels);
  const sizes = edges.map((edge) => (length ? (edge * unit * drawn) / length : drawn));
  const axes = shapeAxes(own, entity.parts.get("@heading")?.read(tick, readFloats));
  const sides = axes.map((axis, index) => projection.onScreen(axis).map((it) => it * sizes[index]));
  const corners = points.map((shares) => combine(middle, sides, shares));
  const path = points.length ? outline(clip(convexHull(corners), camera)) : circle(scene, middle, drawn / 2 + (isOther ? 2 : 0));

  const hasFloor = floor && !isOther && unit >= FLOOR_PIXELS;
  pen.fillStyle = colourOf(look);
  pen.strokeStyle = isOther ? OTHER_RUN : look.shape === "ball" ? "#10151c" : colourOf(look);
  pen.lineWidth = isOther || look.shape === "line" ? 2 : 1;
  pen.globalAlpha = hasFloor || drawn > 200 ? 0.35 : 1;
  if (!isOther) pen.fill(path);
  // Seen end on, a line has no length.
  if (!isOther && look.shape === "line") pen.fillRect(middle[0] - 1, middle[1] - 1, 2, 2);
  pen.globalAlpha = 1;
  if (hasFloor) {
    const start = combine(at, units, floor.bounds.corner.map((steps) => Number(steps) / STEPS));
    const [across, up] = [0, 1].map((axis) => units[axis].map((it) => (it * floor.bounds.edges[axis]) / STEPS));
    drawPicture(pen, camera, floor, { start, across, up });
  }
  pen.stroke(path);
  const radius = points.length ? Math.max(Math.min(sizes[0], sizes[1]) / 2, 3) : drawn / 2;
  return { entity, x: middle[0], y: middle[1], radius, isOther };
}
