// What the viewer is looking at, and the link that says so.

import { Camera } from "./camera.js";
import { countUpTo } from "./data.js";

export const LAYERS = ["terrain", "chunks", "areas", "origins", "trails", "names"];
/** So frequent that they would hide the others. */
export const NOISY_EVENTS = ["chunk", "voxels", "> received"];

export class State {
  /** @param {import("./data.js").Replay} replay */
  constructor(replay) {
    this.replay = replay;
    this.camera = new Camera();
    this.frame = 0;
    /** @type {string | null} */
    this.selected = null;
    this.isFollowing = false;
    this.isPlaying = false;
    this.layers = new Set(LAYERS);
    /** @type {Set<string>} */
    this.kinds = new Set();
  }

  get tick() {
    return this.replay.frames[this.frame];
  }

  get isAtEnd() {
    return this.frame === this.replay.frames.length - 1;
  }

  /** @param {number} frame */
  goToFrame(frame) {
    this.frame = Math.min(Math.max(frame, 0), this.replay.frames.length - 1);
  }

  /**
   * Goes to the first frame that shows what a tick did.
   * @param {number} tick
   */
  goToTick(tick) {
    this.goToFrame(countUpTo(this.replay.frames, tick - 1));
  }

  /** Those that have not ended before this tick. */
  get runs() {
    return this.replay.runs.filter((run) => run.lastTick >= this.tick);
  }

  /** The selected entity in each of those. */
  get chosen() {
    return this.runs.map((run) => run.entities.get(this.selected ?? ""));
  }

  follow() {
    const place = this.chosen.map((entity) => entity?.place(this.tick)).find(Boolean);
    if (this.isFollowing && place) this.camera.centreOn(place);
  }

  fitAll() {
    const { runs } = this.replay;
    const tracks = runs.flatMap((run) => [...run.entities.values()].flatMap((it) => it.parts.get("@place") ?? []));
    const points = tracks.flatMap((track) => {
      const stride = Math.ceil(track.values.length / 50);
      const indexes = [...track.values.keys()].filter((at) => at % stride === 0 || at + 1 === track.values.length);
      return indexes.flatMap((at) => track.point(at) ?? []);
    });
    const areas = runs[0].patches.box.filter(({ kind }) => kind === "area");
    const corners = (areas.length <= 50 ? areas : []).flatMap(({ rectangle: { x, y, width, depth } }) => [
      { x, y },
      { x: x + width, y: y + depth },
    ]);
    this.isFollowing = false;
    this.camera.fit([...points, ...corners]);
  }

  toLink() {
    const { x, y, scale } = this.camera;
    const link = new URLSearchParams({ tick: String(this.tick), view: [x, y, scale.toPrecision(5)].join("_") });
    if (this.selected) link.set(this.isFollowing ? "follow" : "select", this.selected);
    return `#${link}`;
  }

  /**
   * Takes what it can from a link. An entity may be given by its name.
   * @param {string} hash
   */
  readLink(hash) {
    const link = new URLSearchParams(hash.slice(1));
    if (/^\d+$/.test(link.get("tick") ?? "")) this.goToTick(Number(link.get("tick")));
    const [, x, y, scale] = /^(-?\d{1,40})_(-?\d{1,40})_(.+)$/.exec(link.get("view") ?? "") ?? [];
    if (Number(scale) >= 1 / 16 && Number(scale) < 2 ** 123) {
      this.camera.centreOn({ x: BigInt(x), y: BigInt(y) });
      this.camera.scale = Number(scale);
    }
    const wanted = link.get("follow") ?? link.get("select");
    const all = this.replay.runs.flatMap((run) => [...run.entities.values()]);
    this.selected = all.find((entity) => entity.id === wanted || entity.name === wanted)?.id ?? null;
    this.isFollowing = this.selected !== null && link.has("follow");
  }
}
