// The map: the ground, and on it trails, origins, entities and names. Other spaces are in insets.

import { Camera } from "./camera.js";
import { readPoint } from "./data.js";
import { blank, cached } from "./dom.js";
import { OTHER_RUN, SKY, drawGround } from "./ground.js";
import { STEPS } from "./numbers.js";
import { colourOf, drawEntity } from "./shapes.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./data.js").Run} Run
 * @typedef {import("./projection.js").Projection} Projection
 * @typedef {import("./shapes.js").Sprite} Sprite
 * @typedef {import("./state.js").State} State
 * @typedef {Map<string, string>} Legend The name and the colour of all that is drawn. A remark has no colour.
 * @typedef {{pen: CanvasRenderingContext2D, state: State, camera: Camera, frame: string | null, legend: Legend}} Viewport
 * @typedef {Viewport & {run: Run, projection: Projection}} Scene
 * @typedef {{space: string | null, left: number, top: number}} Inset
 */

const ORIGIN = "#e08cff";
const TRAIL = "#7fb4e6";
/** In frames. The selected entity, and each of a few, has its whole trail. */
const TRAIL_LENGTH = 40;
const FEW = 20;
/** Far off the screen, but near enough for a canvas to be exact. */
const FAR = 2e4;
export const INSET = { width: 170, height: 130, gap: 8 };
/** @type {Record<string, string>} */
const SIDE_NAMES = { above: "y up", south: "x right, z up", east: "y right, z up" };

/**
 * Adds a line, cut down to the part that is near the screen.
 * @param {CanvasRenderingContext2D} pen
 * @param {number[]} from
 * @param {number[]} to
 */
function addLine(pen, from, to) {
  const [near, far] = Math.hypot(from[0], from[1]) < Math.hypot(to[0], to[1]) ? [from, to] : [to, from];
  const start = Math.hypot(near[0], near[1]);
  const share = Math.min(1, (FAR + 2 * start) / Math.hypot(far[0] - near[0], far[1] - near[1]));
  if (start > 100 * FAR) return;
  pen.moveTo(near[0], near[1]);
  pen.lineTo(near[0] + (far[0] - near[0]) * share, near[1] + (far[1] - near[1]) * share);
}

/**
 * Each point of a trail is in the frame's axes as they were on its own tick, so that a walk on a moon is a walk.
 * @param {Scene} scene
 * @param {Entity[]} entities
 * @param {string} colour
 * @param {boolean} isAhead Whether to draw, faintly, the way that is still to come.
 */
function drawTrails({ pen, state, camera, frame, run, legend }, entities, colour, isAhead) {
  const { index, replay: { frames } } = state;
  /** @type {Map<number, Projection>} */
  const projections = new Map();
  pen.beginPath();
  for (const entity of entities.filter((it) => frame !== null || it.parts.get("@place")?.ticks.length !== 1)) {
    const first = entity.key === state.selected || entities.length < FEW ? 0 : Math.max(index - TRAIL_LENGTH, 0);
    let last = null;
    for (let at = index; at >= first && at < frames.length; at += isAhead ? 1 : -1) {
      const point = cached(projections, at, () => state.projection(run, frames[at], frame)).entity(entity, frames[at]);
      if (!point) break;
      const next = camera.toScreen(point);
      if (last && Math.hypot(next[0] - last[0], next[1] - last[1]) < 1) continue;
      if (last) {
        addLine(pen, next, last);
        legend.set(isAhead ? "way ahead" : "trail", isAhead ? `${TRAIL}40` : TRAIL);
      }
      last = next;
    }
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1, globalAlpha: isAhead ? 0.25 : 0.6 });
  pen.stroke();
  pen.globalAlpha = 1;
}

/**
 * Crosses where an origin is and has been. The selected one also has the circle at which it jumps.
 * @param {Scene} scene
 * @param {Entity[]} entities
 * @param {string} colour
 */
function drawOrigins({ pen, state, camera, projection, legend }, entities, colour) {
  pen.beginPath();
  for (const entity of entities) {
    const track = entity.parts.get("@origin");
    const now = track?.read(state.tick, readPoint);
    const isSelected = entity.key === state.selected;
    const radius = Number(now?.[3]) / camera.scale;
    if (!track || !now || (!isSelected && radius < 25)) continue;
    const ticks = isSelected || entities.length < FEW ? track.ticks.filter((tick) => tick <= state.tick) : [state.tick];
    const places = ticks.map((tick) => track.read(tick, readPoint)?.slice(0, 3)).filter((place) => place !== undefined);
    const points = places.map((place) => camera.toScreen(projection.point(place)));
    points.forEach(([x, y], at) => {
      addLine(pen, [x - 5, y], [x + 5, y]);
      addLine(pen, [x, y - 5], [x, y + 5]);
      if (at) addLine(pen, points[at - 1], [x, y]);
    });
    const [x, y] = points[points.length - 1];
    if (isSelected && radius < FAR) {
      pen.moveTo(x + radius, y);
      pen.arc(x, y, radius, 0, 2 * Math.PI);
    }
    legend.set("origin and its rebases", ORIGIN);
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1 });
  pen.stroke();
}

/**
 * Writes the names and labels that fit. One that hides others at its very place says how many.
 * @param {Viewport} viewport
 * @param {Sprite[]} sprites
 */
function drawNames({ pen, state, camera }, sprites) {
  const isSelected = (/** @type {Sprite} */ it) => it.entity.key === state.selected;
  const textOf = (/** @type {Sprite} */ it) =>
    [isSelected(it) ? it.entity.title : it.entity.name, it.entity.text("@label", state.tick)].filter(Boolean).join(": ").slice(0, 48);
  const named = sprites.filter((it) => isSelected(it) || (!it.isOther && state.layers.has("names") && textOf(it)));
  /** @type {{sprite: Sprite, left: number, width: number, hidden: number}[]} */
  const labels = [];
  for (const sprite of named.sort((a, b) => Number(isSelected(b)) - Number(isSelected(a))).slice(0, 600)) {
    const [left, width] = [sprite.x + Math.min(sprite.radius, 60) + 6, textOf(sprite).length * 7 + 28];
    const over = labels.find((it) => Math.abs(it.sprite.y - sprite.y) < 16 && left < it.left + it.width && it.left < left + width);
    if (!over) labels.push({ sprite, left, width, hidden: 0 });
    else if (!sprite.isOther && Math.hypot(over.sprite.x - sprite.x, over.sprite.y - sprite.y) < 3) over.hidden++;
  }
  Object.assign(pen, { strokeStyle: "#0c1118", lineWidth: 3, lineJoin: "round" });
  for (const { sprite, left, hidden } of labels) {
    const text = textOf(sprite) + (hidden ? ` +${hidden}${named.length < FEW ? " more here" : ""}` : "");
    pen.fillStyle = sprite.isOther ? OTHER_RUN : "#fff";
    // A name that would run off the map goes on the other side of its entity.
    const { width } = pen.measureText(text);
    const x = left + width > camera.width && sprite.x < camera.width ? 2 * sprite.x - left - width : left;
    pen.strokeText(text, x, sprite.y + 4);
    pen.fillText(text, x, sprite.y + 4);
  }
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.5 });
  for (const { x, y, radius } of sprites.filter((it) => isSelected(it) && it.radius < FAR)) {
    pen.strokeRect(x - radius - 4, y - radius - 4, 2 * radius + 8, 2 * radius + 8);
  }
}

/** @param {Viewport} viewport */
function drawScale({ pen, state, camera }) {
  const most = (140 * camera.scale) / STEPS;
  const power = 10 ** Math.floor(Math.log10(most));
  const units = power * ([5, 2].find((digit) => digit * power <= most) ?? 1);
  const number = units >= 1e7 || units < 1e-3 ? units.toExponential(0).replace("+", "") : units.toLocaleString("en");
  const text = `${number} ${units === 1 ? "unit" : "units"}, ${SIDE_NAMES[state.side]}`;
  Object.assign(pen, { fillStyle: "#dfe6ee", strokeStyle: "#0c1118", lineWidth: 3 });
  pen.fillRect(14, camera.height - 16, (units * STEPS) / camera.scale, 3);
  pen.strokeText(text, 14, camera.height - 22);
  pen.fillText(text, 14, camera.height - 22);
}

/**
 * Draws one space as one camera sees it. Of a second run it draws only the entities that differ.
 * @param {Viewport} viewport
 */
function drawSpace(viewport) {
  const { pen, state, camera, frame, legend } = viewport;
  const { runs, tick, layers } = state;
  /** @type {Sprite[]} */
  const sprites = [];
  pen.fillStyle = `rgb(${SKY})`;
  pen.fillRect(0, 0, camera.width, camera.height);
  runs.forEach((run, side) => {
    const scene = { ...viewport, run, projection: state.projection(run, tick, frame) };
    const differs = (/** @type {Entity} */ it) =>
      ["@place", "@turn", "@space"].some((name) => it.text(name, tick) !== (runs[0].entities.get(it.key)?.text(name, tick) ?? null));
    const isHere = (/** @type {Entity} */ it) => it.place(tick) && it.space(tick) === scene.projection.space;
    const entities = [...run.entities.values()].filter((it) => isHere(it) && (side === 0 || differs(it)));
    if (side === 0) drawGround(scene);
    if (layers.has("origins")) drawOrigins(scene, entities, side ? OTHER_RUN : ORIGIN);
    if (layers.has("trails")) {
      for (const isAhead of entities.length < FEW ? [true, false] : [false]) drawTrails(scene, entities, side ? OTHER_RUN : TRAIL, isAhead);
    }
    // Large shapes, such as a carrier's, go under small ones.
    const sized = entities.map((entity) => ({ entity, size: Math.max(...(entity.look(tick).edges ?? [0])) }));
    for (const { entity } of sized.sort((a, b) => b.size - a.size)) {
      const sprite = drawEntity(scene, entity, side > 0);
      if (!sprite) continue;
      sprites.push(sprite);
      legend.set(side ? `in ${run.name}` : entity.look(tick).kind, side ? OTHER_RUN : colourOf(entity.look(tick)));
    }
  });
  drawNames(viewport, sprites);
  return sprites;
}

/**
 * Draws each other space that has entities in a small map of its own, as far as there is room.
 * @param {Viewport} viewport
 * @returns {Inset[]}
 */
function drawInsets(viewport) {
  const { pen, state, camera, legend } = viewport;
  const { tick, runs: [run] } = state;
  /** @type {Map<string | null, Entity[]>} */
  const spaces = new Map();
  for (const entity of run.entities.values()) if (entity.place(tick)) cached(spaces, entity.space(tick), () => []).push(entity);
  spaces.delete(state.projection().space);
  const { width, height, gap } = INSET;
  const room = camera.height < 2 * height ? 0 : Math.max(Math.floor((camera.width - 200) / (width + gap)), 0);
  if (spaces.size > room) legend.set(`${spaces.size - room} more spaces are not drawn; pick one under Frame`, "");
  return [...spaces].slice(0, room).map(([space, entities], number) => {
    const [left, top] = [camera.width - (number + 1) * (width + gap), camera.height - height - gap];
    const own = Object.assign(new Camera(), { width, height });
    const projection = state.projection(run, tick, space);
    own.fit(entities.map((entity) => projection.entity(entity, tick)).filter((point) => point !== null));
    pen.save();
    pen.translate(left, top);
    pen.beginPath();
    pen.rect(0, 0, width, height);
    pen.clip();
    drawSpace({ ...viewport, camera: own, frame: space });
    Object.assign(pen, { strokeStyle: "#8fa3b8", fillStyle: "#8fa3b8", lineWidth: 2 });
    pen.strokeRect(0, 0, width, height);
    pen.fillText(space === null ? "the root" : `in ${run.entities.get(space)?.title ?? space}`, 6, 15);
    pen.restore();
    return { space, left, top };
  });
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {State} state
 */
export function drawMap(canvas, state) {
  /** @type {Viewport} */
  const viewport = { pen: blank(canvas), state, camera: state.camera, frame: state.frame, legend: new Map() };
  const sprites = drawSpace(viewport);
  drawScale(viewport);
  return { sprites, insets: drawInsets(viewport), legend: viewport.legend };
}
