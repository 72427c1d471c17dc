// The map: the ground, and on it trails, origins, entities and names.

import { STEPS } from "./camera.js";
import { blank } from "./dom.js";
import { drawGround, drawSigns } from "./ground.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./ground.js").Legend} Legend
 * @typedef {import("./state.js").State} State
 * @typedef {{entity: Entity, x: number, y: number, radius: number, isOther: boolean}} Sprite
 */

export const OTHER_RUN = "#ffab70";
/** @type {Record<string, string>} */
const COLOURS = {
  vessel: "#f3f0e6", player: "#4fc3ff", npc: "#ff6b7d", frame: "#ffe082", sleeper: "#8a9a8a", entity: "#9be7d0",
};
const ORIGIN = "#e08cff";
const TRAIL = "#7fb4e6";
/** In changes of place, for all but the selected entity. */
const TRAIL_LENGTH = 40;
const FAR = 2e4;

/**
 * Adds a line, cut down to the part that is near the screen.
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} from
 * @param {number[]} to
 */
function addLine(pen, from, to) {
  const [near, far] = [from, to].sort((a, b) => Math.hypot(a[0], a[1]) - Math.hypot(b[0], b[1]));
  const start = Math.hypot(near[0], near[1]);
  const share = Math.min(1, (FAR + 2 * start) / Math.hypot(far[0] - near[0], far[1] - near[1]));
  if (start > 100 * FAR) return;
  pen.moveTo(near[0], near[1]);
  pen.lineTo(near[0] + (far[0] - near[0]) * share, near[1] + (far[1] - near[1]) * share);
}

/**
 * Adds the way that a track of points has gone, and returns its points on the screen.
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {import("./data.js").Track | undefined} track
 * @param {number} length
 */
function addTrail(pen, { camera, tick }, track, length) {
  const points = [];
  for (let index = track?.indexAt(tick) ?? -1; points.length <= length; index--) {
    const point = track?.point(index);
    if (!point) break;
    points.push(camera.toScreen(point));
    if (points.length > 1) addLine(pen, points[points.length - 2], points[points.length - 1]);
  }
  return points;
}

/**
 * Crosses where the origin is and has been. The selected one also has the circle at which it jumps.
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Entity} entity
 */
function addOrigin(pen, state, entity) {
  const track = entity.parts.get("@origin");
  const origin = track?.point(track.indexAt(state.tick));
  if (!origin) return false;
  const isSelected = entity.id === state.selected;
  const radius = Number(origin.third) / state.camera.scale;
  if (!isSelected && radius < 25) return false;
  const points = addTrail(pen, state, track, isSelected || state.replay.runs[0].entities.size < 20 ? Infinity : 0);
  for (const [x, y] of points) {
    addLine(pen, [x - 5, y], [x + 5, y]);
    addLine(pen, [x, y - 5], [x, y + 5]);
  }
  const [[x, y]] = points;
  if (isSelected && radius < FAR) {
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  }
  return true;
}

/**
 * Draws in the vessel's own axes, in which its bow points south.
 * @param {CanvasRenderingContext2D} pen
 * @param {import("./data.js").Look} look
 * @param {number} unit In pixels.
 * @param {boolean} isOther
 */
function drawVessel(pen, { hull, deck }, unit, isOther) {
  const [width, length] = (hull ?? (deck ? deck.size : [1, 3])).map((tiles) => Number(tiles) * unit);
  const [half, bow] = length < 14 ? [3.5, 7] : [width / 2, length / 2];
  const hasDeck = deck && !isOther && length >= 14;
  const outline = new Path2D();
  for (const [x, y] of [[-half, bow], [half, bow], [half, -bow], [0, -bow - Math.min(half, 8)], [-half, -bow]]) outline.lineTo(x, y);
  outline.closePath();
  pen.fillStyle = hasDeck ? "#6b4a2e" : COLOURS.vessel;
  if (!isOther) pen.fill(outline);
  if (hasDeck) {
    pen.save();
    pen.scale(unit, unit);
    pen.translate(-deck.size[0] / 2 - deck.pivot[0], -deck.size[1] / 2 - deck.pivot[1]);
    // Darker than land, to tell them apart at a quay.
    pen.filter = "brightness(0.8) saturate(1.9) hue-rotate(-14deg)";
    drawSigns(pen, deck.tiles, deck.size[0], unit);
    pen.restore();
  }
  pen.stroke(outline);
  return Math.min(half, bow);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Entity} entity
 * @param {boolean} isOther
 * @returns {Sprite | null}
 */
function drawEntity(pen, { camera, tick }, entity, isOther) {
  const [place, look, unit] = [entity.place(tick), entity.look(tick), Math.min(STEPS / camera.scale, 2000)];
  if (!place) return null;
  let [x, y] = camera.toScreen(place);
  const reach = 20 + (look.kind === "vessel" ? 256 : (look.size ?? 0) * 2) * unit;
  if (x < -reach || y < -reach || x > camera.width + reach || y > camera.height + reach) return null;
  const turn = Number(entity.text("@turn", tick));
  // An actor stands at the south-west corner of its tiles.
  const half = ((look.size ?? 0) * unit) / 2;
  [x, y] = [x + half * (Math.cos(turn) - Math.sin(turn)), y - half * (Math.cos(turn) + Math.sin(turn))];
  let radius = Math.max(half * 0.8, look.kind === "frame" ? 5 : look.kind === "sleeper" ? 1.5 : 3);
  pen.save();
  pen.translate(x, y);
  pen.fillStyle = COLOURS[look.kind];
  pen.strokeStyle = isOther ? OTHER_RUN : look.kind === "vessel" ? COLOURS.vessel : "#10151c";
  pen.lineWidth = isOther ? 2 : 1;
  if (look.kind === "vessel") {
    pen.scale(1, -1);
    pen.rotate(turn);
    radius = drawVessel(pen, look, unit, isOther);
  } else {
    pen.beginPath();
    pen.arc(0, 0, radius + (isOther ? 2 : 0), 0, 2 * Math.PI);
    if (!isOther) pen.fill();
    pen.stroke();
  }
  pen.restore();
  return { entity, x, y, radius, isOther };
}

/**
 * Writes the names that fit. One that hides others at its very place says how many.
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 * @param {Sprite[]} sprites
 */
function drawNames(pen, state, sprites) {
  const isSelected = (/** @type {Sprite} */ it) => it.entity.id === state.selected;
  const named = sprites.filter((it) => isSelected(it) || (!it.isOther && it.entity.name !== it.entity.id && state.layers.has("names")));
  /** @type {{sprite: Sprite, left: number, width: number, hidden: number}[]} */
  const labels = [];
  for (const sprite of named.sort((a, b) => Number(isSelected(b)) - Number(isSelected(a))).slice(0, 600)) {
    const [left, width] = [sprite.x + sprite.radius + 6, Math.min(sprite.entity.name.length, 40) * 7 + 28];
    const over = labels.find((it) => Math.abs(it.sprite.y - sprite.y) < 16 && left < it.left + it.width && it.left < left + width);
    if (!over) labels.push({ sprite, left, width, hidden: 0 });
    else if (!sprite.isOther && Math.hypot(over.sprite.x - sprite.x, over.sprite.y - sprite.y) < 3) over.hidden++;
  }
  Object.assign(pen, { strokeStyle: "#0c1118", lineWidth: 3, lineJoin: "round" });
  for (const { sprite, left, hidden } of labels) {
    const text = sprite.entity.name.slice(0, 40) + (hidden ? ` +${hidden}${named.length < 20 ? " more here" : ""}` : "");
    pen.fillStyle = sprite.isOther ? OTHER_RUN : "#fff";
    pen.strokeText(text, left, sprite.y + 4);
    pen.fillText(text, left, sprite.y + 4);
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.5 });
  for (const { x, y, radius } of sprites.filter(isSelected)) pen.strokeRect(x - radius - 4, y - radius - 4, 2 * radius + 8, 2 * radius + 8);
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {State} state
 */
function drawScale(pen, { camera }) {
  const most = (140 * camera.scale) / STEPS;
  const power = 10 ** Math.floor(Math.log10(most));
  const units = power * ([5, 2].find((digit) => digit * power <= most) ?? 1);
  const text = units >= 1e7 || units < 1e-3 ? units.toExponential(0).replace("+", "") : units.toLocaleString("en");
  pen.fillStyle = "#dfe6ee";
  pen.fillRect(14, camera.height - 16, (units * STEPS) / camera.scale, 3);
  pen.fillText(`${text} ${units === 1 ? "unit" : "units"}, north up`, 14, camera.height - 22);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {State} state
 */
export function drawMap(canvas, state) {
  const [pen, { runs, tick, camera }] = [blank(canvas), state];
  /** @type {Legend} */
  const legend = new Map();
  /** @type {Sprite[]} */
  const sprites = [];
  Object.assign(pen, { fillStyle: "#12263d", font: "12px system-ui, sans-serif" });
  pen.fillRect(0, 0, camera.width, camera.height);
  drawGround(pen, state, legend);
  runs.forEach((run, side) => {
    const differs = (/** @type {Entity} */ it) =>
      ["@place", "@turn"].some((name) => it.text(name, tick) !== runs[0].entities.get(it.id)?.text(name, tick));
    const entities = [...run.entities.values()].filter((it) => it.place(tick) && (side === 0 || differs(it)));
    pen.beginPath();
    const origins = state.layers.has("origins") ? entities.filter((it) => addOrigin(pen, state, it)) : [];
    Object.assign(pen, { strokeStyle: side ? OTHER_RUN : ORIGIN, lineWidth: 1 });
    pen.stroke();
    if (origins.length) legend.set("origin and its rebases", ORIGIN);
    pen.beginPath();
    for (const entity of state.layers.has("trails") ? entities : []) {
      const length = entity.id === state.selected || entities.length < 20 ? Infinity : TRAIL_LENGTH;
      if (addTrail(pen, state, entity.parts.get("@place"), length).length > 1) legend.set("trail", TRAIL);
    }
    Object.assign(pen, { strokeStyle: side ? OTHER_RUN : TRAIL, globalAlpha: 0.6 });
    pen.stroke();
    pen.globalAlpha = 1;
    // Carriers go under what they carry.
    const height = (/** @type {Entity} */ it) => (it.look(tick).kind === "vessel" ? Number(it.text("parent", tick) !== null) : 2);
    for (const entity of entities.sort((a, b) => height(a) - height(b))) {
      const sprite = drawEntity(pen, state, entity, side > 0);
      const { kind } = entity.look(tick);
      if (sprite) sprites.push(sprite);
      if (sprite) legend.set(side ? `in ${run.name}` : kind, side ? OTHER_RUN : COLOURS[kind]);
    }
  });
  drawNames(pen, state, sprites);
  drawScale(pen, state);
  return { sprites, legend };
}
