// Choosing what the map shows: on opening, on a change of frame, and for "Fit all".

import { extremes } from "./camera.js";
import { readBounds } from "./data.js";
import { CORNERS } from "./geometry.js";
import { STEPS } from "./numbers.js";
import { readVoxels } from "./voxels.js";

/**
 * @typedef {import("./data.js").Entity} Entity
 * @typedef {import("./data.js").Point} Point
 * @typedef {import("./data.js").Run} Run
 * @typedef {import("./state.js").State} State
 */

/** How many of an entity's places are looked at. */
const PATH_SAMPLES = 50;
/** A move this many times as long as the usual one of its path is a teleport. */
const JUMP = 20;
/** More areas than this are scenery, and not what the run is about. */
const MOST_FITTED_AREAS = 50;
/** How many frames an opening may skip to have some ground. */
const LOADING_FRAMES = 10;

/** @param {Point[]} points */
function spans(points) {
  const [low, high] = extremes(points.length ? points : [[0n, 0n, 0n]]);
  return high.map((at, axis) => Number(at - low[axis]));
}

/** @param {Point[]} points */
function longestSpan(points) {
  return Math.max(...spans(points));
}

/**
 * Some of an entity's places on the map, in order.
 * @param {State} state
 * @param {Run} run
 * @param {Entity} entity
 */
function pathOf(state, run, entity) {
  const ticks = entity.parts.get("@place")?.ticks ?? [];
  const stride = Math.ceil(ticks.length / PATH_SAMPLES);
  const sampled = ticks.filter((_, at) => at % stride === 0 || at + 2 >= ticks.length);
  return sampled.map((tick) => state.projection(run, tick).entity(entity, tick)).filter((point) => point !== null);
}

/** @param {Point[]} path */
function beforeTeleport(path) {
  const moves = path.slice(1).map((point, at) => longestSpan([point, path[at]]));
  const usual = [...moves].sort((a, b) => a - b)[(moves.length - 1) >> 1];
  const jump = moves.findIndex((move) => move > JUMP * Math.max(usual, STEPS));
  return jump < 0 ? path : path.slice(0, jump + 1);
}

/**
 * @param {Entity} entity
 * @param {number} tick
 */
function sizeOf(entity, tick) {
  return Math.max(...(entity.look(entity.nearestTick(tick)).edges ?? [0])) * STEPS;
}

/**
 * @param {State} state
 * @param {import("./data.js").Bounds} bounds
 */
function cornersOf(state, { corner, edges }) {
  const projection = state.projection();
  const points = CORNERS.map((ends) => corner.map((at, axis) => at + BigInt(ends[axis] * edges[axis])));
  return projection.space === null ? points.map((point) => projection.point(point)) : [];
}

/** @param {State} state */
function areaCorners(state) {
  const areas = [...state.runs[0].patches("box").values()].filter(({ kind }) => kind === "area");
  const bounds = areas.length > MOST_FITTED_AREAS ? [] : areas.flatMap(({ track }) => track.values.find(Boolean) ?? []);
  return bounds.flatMap((text) => cornersOf(state, readBounds(text)));
}

/**
 * The corners of the voxel chunks that are ever edited, or else of all voxels that are there now.
 * @param {State} state
 */
function voxelCorners(state) {
  const patches = [...state.runs[0].patches("voxels").values()];
  const latest = patches.flatMap(({ kind, track }) => (kind === "voxel chunk" && track.read(Infinity, readVoxels)) || []);
  const edited = latest.filter((voxels) => voxels.isEdited);
  const shown = edited.length ? edited : patches.flatMap(({ track }) => track.read(state.tick, readVoxels) ?? []);
  return shown.flatMap(({ bounds }) => cornersOf(state, bounds));
}

/**
 * The entities that a run is about: those that are there now, and of the later ones those that are notable, named or
 * still. A body as large as the whole scene, such as a planet, is only its backdrop.
 * @param {State} state
 * @param {Run} run
 */
function subjects(state, run) {
  const { tick } = state;
  const { space } = state.projection(run);
  const all = [...run.entities.values()].filter((entity) => {
    const when = entity.nearestTick(tick);
    const isStill = entity.parts.get("@place")?.values.filter(Boolean).length === 1;
    const matters = when === tick || (!state.isLive && (entity.name !== null || entity.look(when).isNotable || isStill));
    return matters && entity.place(when) && entity.space(when) === space;
  });
  const span = longestSpan(all.map((entity) => entity.place(entity.nearestTick(tick)) ?? []));
  const small = all.filter((entity) => sizeOf(entity, tick) < Math.max(span, 1000 * STEPS) / 2);
  return small.length ? small : all;
}

/**
 * Two corners of a cube that holds an entity's shape at `point`.
 * @param {Point} point
 * @param {number} size
 */
function padded(point, size) {
  return [-1, 1].map((sign) => point.map((at) => at + BigInt(Math.round((sign * size) / 2))));
}

/**
 * Shows every place of every entity in the map's space.
 * @param {State} state
 */
export function fitAll(state) {
  const paths = state.replay.runs.flatMap((run) => [...run.entities.values()].flatMap((entity) => pathOf(state, run, entity)));
  state.camera.fit([...paths, ...areaCorners(state), ...voxelCorners(state)]);
  state.isFollowing = false;
}

/**
 * Takes the axes of a frame, or of the root, and shows the followed entity's path or else what the frame carries.
 * @param {State} state
 * @param {string | null} frame
 */
export function enterFrame(state, frame) {
  const [run, { chosen, tick }] = [state.runs[0], state];
  state.frame = frame;
  const riders = [...run.entities.values()].filter((it) => frame !== null && parentOf(it, run, tick)?.key === frame);
  const wanted = state.isFollowing && chosen ? [chosen] : riders.length ? riders : subjects(state, run);
  const ends = (/** @type {Entity} */ it) => beforeTeleport(pathOf(state, run, it)).flatMap((at) => padded(at, sizeOf(it, tick)));
  const points = wanted.flatMap(ends);
  // A camera that follows has its entity in the middle, so it needs as much room again.
  state.camera.fit(points);
  if (state.isFollowing) state.camera.zoom(2);
}

/**
 * @param {Entity} entity
 * @param {Run} run
 * @param {number} tick
 */
export function parentOf(entity, run, tick) {
  const text = entity.text("parent", tick);
  return text === null ? undefined : run.find(JSON.parse(text));
}

/**
 * Keeps a live page's entities in view, for as long as its user has not moved the camera.
 * @param {State} state
 */
export function keepInView(state) {
  const { camera, tick } = state;
  const all = subjects(state, state.runs[0]);
  const notable = all.filter((entity) => entity.name !== null || entity.look(tick).isNotable);
  const projection = state.projection();
  const points = (notable.length ? notable : all).map((entity) => projection.entity(entity, tick)).filter((point) => point !== null);
  if (points.every((point) => camera.shows(point))) return;
  camera.fit(points);
  // The room to spare keeps the map still for a while.
  camera.zoom(1.4);
}

/**
 * The first frame that has terrain, if that is still loading on the very first.
 * @param {import("./data.js").Replay} replay
 */
export function firstTickWithGround({ runs: [run], frames }) {
  const patches = [...run.patches("picture").values(), ...run.patches("voxels").values()].filter(({ kind }) => kind !== "planet");
  return frames.slice(0, LOADING_FRAMES).find((tick) => patches.some(({ track }) => track.at(tick))) ?? frames[0];
}

/**
 * Chooses the side and the camera that a page opens with.
 * @param {State} state
 */
export function fitOpening(state) {
  const { camera, tick, replay } = state;
  const cast = replay.runs.flatMap((run) => subjects(state, run).map((entity) => ({ run, entity })));
  const placeOf = (/** @type {Entity} */ it, /** @type {number} */ when) => it.place(it.nearestTick(when)) ?? [];
  const [width, depth, height] = spans(cast.map(({ entity }) => placeOf(entity, tick)));
  const hasGround = ["picture", "voxels"].some((group) => replay.runs[0].patches(group).size);
  if (!hasGround && height > 2 * Math.min(width, depth) && height > Math.max(width, depth) / 2) state.lookFrom(width >= depth ? "south" : "east");

  const paths = cast.flatMap(({ run, entity }) => beforeTeleport(pathOf(state, run, entity)).flatMap((at) => padded(at, sizeOf(entity, tick))));
  camera.fit([...paths, ...areaCorners(state), ...voxelCorners(state)]);

  // A group that travels together would be one dot on the map of its whole journey.
  const group = cast.map(({ entity }) => entity).filter((it) => it.place(tick) && it.text("parent", tick) === null);
  const spread = Math.max(...[tick, Infinity].map((when) => longestSpan(group.map((entity) => placeOf(entity, when)))));
  if (group.length > replay.runs.length && spread > 0 && 10 * spread < longestSpan(paths)) {
    const leader = group.find((entity) => entity.parts.has("frame")) ?? group[0];
    const projection = state.projection();
    camera.fit(group.map((entity) => projection.point(placeOf(entity, tick))));
    camera.zoom(1.5);
    Object.assign(state, { selected: leader.key, isFollowing: true });
  }
}
