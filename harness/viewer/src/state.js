// What the viewer is looking at.

import { Camera } from "./camera.js";
import { countUpTo } from "./data.js";
import { Projection, SIDES } from "./projection.js";

/** @typedef {import("./data.js").Run} Run */

export const LAYERS = ["terrain", "chunks", "areas", "origins", "trails", "names"];

export class State {
  camera = new Camera();
  /** @type {string | null} The key of the frame whose axes the map has, or `null` for the root. */
  frame = null;
  side = "above";
  /** @type {string | null} */
  selected = null;
  isFollowing = false;
  isPlaying = false;
  /** Whether the camera is still as the page chose it. A live page then keeps its entities in view. */
  isFitted = true;
  layers = new Set(LAYERS);
  /** The number of the run whose ground is on top. */
  ground = 0;
  /** @type {Set<string>} The kinds of event that are listed. */
  kinds = new Set();
  /** @type {string[]} The paths of the numbers that are plotted. */
  plots = [];
  /** What the latest action could not do as asked. */
  notice = "";

  /**
   * @param {import("./data.js").Replay} replay
   * @param {boolean} isLive Whether a server adds to it. It then plays by keeping to the last frame.
   */
  constructor(replay, isLive) {
    this.replay = replay;
    this.isLive = isLive;
    this.tick = replay.frames[0];
  }

  /** The number of the present frame. */
  get index() {
    return countUpTo(this.replay.frames, this.tick) - 1;
  }

  get isAtEnd() {
    return this.tick === this.replay.frames.at(-1);
  }

  /** @param {number} index */
  goToIndex(index) {
    const { frames } = this.replay;
    this.tick = frames[Math.min(Math.max(index, 0), frames.length - 1)];
    this.notice = "";
  }

  /**
   * Goes to the first frame that shows what a tick did, or with `isBackwards` the last that comes no later.
   * @param {number} tick
   * @param {boolean} [isBackwards]
   */
  goToTick(tick, isBackwards = false) {
    const { frames } = this.replay;
    this.goToIndex(isBackwards ? countUpTo(frames, tick) - 1 : countUpTo(frames, tick - 1));
    if (this.tick !== tick) this.notice = `This page does not have tick ${tick}, so it shows tick ${this.tick}.`;
  }

  /** Those that have not ended before this tick. */
  get runs() {
    return this.replay.runs.filter((run) => run.lastTick >= this.tick);
  }

  /** The selected entity, in the first run that has it now, or else at any time. */
  get chosen() {
    const all = [...this.runs, ...this.replay.runs].flatMap((run) => run.entities.get(this.selected ?? "") ?? []);
    return all.find((entity) => entity.text("@id", this.tick)) ?? all.at(0);
  }

  /**
   * Each run is measured from its own copy of the frame.
   * @param {Run} [run]
   * @param {number} [tick]
   * @param {string | null} [frame]
   */
  projection(run = this.runs[0], tick = this.tick, frame = this.frame) {
    const entity = frame === null ? undefined : [run, ...this.replay.runs].map((it) => it.entities.get(frame)).find(Boolean);
    return new Projection(entity, this.side, tick);
  }

  /** Where the selected entity is on the map, or was last. */
  get chosenPoint() {
    const { chosen } = this;
    const run = this.replay.runs.find((it) => it.entities.get(this.selected ?? "") === chosen);
    return chosen ? this.projection(run).entity(chosen, chosen.nearestTick(this.tick)) : null;
  }

  /**
   * Turns the camera about its centre.
   * @param {string} side
   */
  lookFrom(side) {
    const { camera } = this;
    camera.centre = SIDES[side].map((axis) => camera.centre[SIDES[this.side].indexOf(axis)]);
    this.side = side;
  }
}
