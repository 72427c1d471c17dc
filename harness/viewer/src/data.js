// The runs as `harness/src/view` has written them. Lengths are in steps of 2⁻³² of a unit, but in looks.

import { cached } from "./dom.js";

/**
 * @typedef {bigint[]} Point Its x, y and z.
 * @typedef {{corner: Point, edges: number[]}} Bounds
 * @typedef {{kind: string, shape: string, edges: number[] | null, colour: string | null, offset: number[] | null, floor: string | null, isNotable: boolean}} Look
 * @typedef {{kind: string, key: string, track: Track}} Patch A box, a picture or some voxels.
 * @typedef {{tick: number, kind: string, text: string, only: number | null}} Happening `only` is the run that alone had it.
 * @typedef {[string, string, string, number[], (string | null)[]]} WrittenTrack
 * @typedef {[string, number | null, {count: number, entries: [number, number, string][]}]} WrittenEvents
 * @typedef {{tick: number | null, entity: string | null}} Opening
 * @typedef {{frames: number[], tickSeconds: number, notes: string[], opening: Opening, difference: {tick: number, lines: string[]} | null}} Head
 * @typedef {Head & {runs: Run[], events: Happening[], eventCounts: Map<string, number>}} Replay
 */

/**
 * How many of `sorted` are at most `value`.
 * @param {number[]} sorted
 * @param {number} value
 */
export function countUpTo(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {string} text */
export function readPoint(text) {
  return text.split(",").map(BigInt);
}

/** @param {string} text */
export function readFloats(text) {
  return text.split(",").map(Number);
}

/**
 * @param {string} text
 * @returns {Bounds}
 */
export function readBounds(text) {
  const fields = text.split(",");
  return { corner: fields.slice(0, 3).map(BigInt), edges: fields.slice(3, 6).map(Number) };
}

/** A text that changes over time. */
export class Track {
  /** @type {number[]} */
  ticks = [];
  /** @type {(string | null)[]} */
  values = [];
  /** @type {unknown[]} */
  parsed = [];

  /** @param {number} tick */
  at(tick) {
    return this.values[countUpTo(this.ticks, tick) - 1] ?? null;
  }

  /**
   * The value at `tick` as `parse` reads it. A track is always read with the same function.
   * @template T
   * @param {number} tick
   * @param {(text: string) => T} parse
   * @returns {T | null}
   */
  read(tick, parse) {
    const index = countUpTo(this.ticks, tick) - 1;
    const text = this.values[index];
    return text ? /** @type {T} */ (this.parsed[index] ??= parse(text)) : null;
  }

  /**
   * Sets the value from `tick` on, which is no earlier than any before.
   * @param {number} tick
   * @param {string | null} value
   */
  set(tick, value) {
    if (this.ticks.at(-1) === tick) this.keep((index) => index + 1 < this.ticks.length);
    if (value === (this.values.at(-1) ?? null)) return;
    this.ticks.push(tick);
    this.values.push(value);
  }

  /**
   * Forgets the changes that show in none of `frames`.
   * @param {number[]} frames
   */
  trim(frames) {
    const isShown = (/** @type {number} */ index) => frames[countUpTo(frames, this.ticks[index] - 1)] < (this.ticks[index + 1] ?? Infinity);
    this.keep(isShown);
    if (this.values.every((value) => value === null)) this.keep(() => false);
  }

  /** @param {(index: number) => boolean} isKept */
  keep(isKept) {
    const indexes = [...this.ticks.keys()].filter(isKept);
    [this.ticks, this.values] = [indexes.map((at) => this.ticks[at]), indexes.map((at) => this.values[at])];
    this.parsed = indexes.map((at) => this.parsed[at]);
  }
}

/** @type {Look} */
const PLAIN_LOOK = { kind: "entity", shape: "ball", edges: null, colour: null, offset: null, floor: null, isNotable: false };

export class Entity {
  /** @param {string} key Its name if it had one when it came, and otherwise its id. */
  constructor(key) {
    this.key = key;
    /** @type {Map<string, Track>} */
    this.parts = new Map();
  }

  /**
   * @param {string} name
   * @param {number} tick
   */
  text(name, tick) {
    return this.parts.get(name)?.at(tick) ?? null;
  }

  /**
   * The first value that a part has, whether the entity exists at the moment or not.
   * @param {string} name
   */
  first(name) {
    return this.parts.get(name)?.values.find(Boolean) ?? null;
  }

  get name() {
    return this.first("@name");
  }

  /** What the page calls it. An id of 32 digits is cut short. */
  get title() {
    return this.name ?? `${this.look(this.parts.get("@look")?.ticks[0] ?? 0).kind} ${this.key.length > 21 ? `${this.key.slice(0, 9)}…` : this.key}`;
  }

  /**
   * Where it is in the root of its space.
   * @param {number} tick
   */
  place(tick) {
    return this.parts.get("@place")?.read(tick, readPoint) ?? null;
  }

  /**
   * Its rotation there.
   * @param {number} tick
   */
  turn(tick) {
    return this.parts.get("@turn")?.read(tick, readFloats) ?? null;
  }

  /**
   * The key of the independent frame that it is in, or `null` in the root's space.
   * @param {number} tick
   */
  space(tick) {
    return this.text("@space", tick);
  }

  /**
   * @param {number} tick
   * @returns {Look}
   */
  look(tick) {
    return this.parts.get("@look")?.read(tick, JSON.parse) ?? PLAIN_LOOK;
  }

  /**
   * `tick` if it has a place then, or else the last tick before on which it moved, or else its first.
   * @param {number} tick
   */
  nearestTick(tick) {
    const { ticks = [], values = [] } = this.parts.get("@place") ?? {};
    if (this.place(tick)) return tick;
    const earlier = ticks.filter((at, index) => at <= tick && values[index]);
    return earlier.at(-1) ?? ticks[values.findIndex(Boolean)] ?? tick;
  }
}

export class Run {
  /** @type {Map<string, Entity>} */
  entities = new Map();
  world = new Entity("");
  /** @type {Map<string, Map<string, Patch>>} By group, and then by kind and key. */
  groups = new Map();

  /**
   * @param {string} name
   * @param {number} lastTick
   */
  constructor(name, lastTick) {
    this.name = name;
    this.lastTick = lastTick;
  }

  /**
   * @param {string} group
   * @returns {Map<string, Patch>}
   */
  patches(group) {
    return cached(this.groups, group, () => new Map());
  }

  /**
   * Finds a track, or adds it.
   * @param {string} group
   * @param {string} key
   * @param {string} kind
   * @returns {Track}
   */
  track(group, key, kind) {
    if (group !== "world" && group !== "entity") {
      return cached(this.patches(group), `${kind} ${key}`, () => ({ kind, key, track: new Track() })).track;
    }
    const entity = group === "world" ? this.world : cached(this.entities, key, () => new Entity(key));
    return cached(entity.parts, kind, () => new Track());
  }

  /**
   * Changes every track, and forgets what is then left with no value.
   * @param {(track: Track) => void} change
   */
  changeAll(change) {
    for (const entity of [this.world, ...this.entities.values()]) {
      entity.parts.forEach(change);
      if ([...entity.parts.values()].every((track) => !track.ticks.length)) this.entities.delete(entity.key);
    }
    for (const patches of this.groups.values()) {
      for (const [key, { track }] of patches) {
        change(track);
        if (!track.ticks.length) patches.delete(key);
      }
    }
  }

  /** @param {string} nameOrId */
  find(nameOrId) {
    const matches = (/** @type {Entity} */ it) => ["@name", "@id"].some((name) => it.parts.get(name)?.values.includes(nameOrId));
    return this.entities.get(nameOrId) ?? [...this.entities.values()].find(matches);
  }
}

/**
 * Adds events that are later than all that `replay` has.
 * @param {Replay} replay
 * @param {WrittenEvents[]} kinds
 */
export function addEvents(replay, kinds) {
  const all = kinds.flatMap(([kind, only, { entries }]) => entries.map(([tick, order, text]) => ({ tick, order, kind, text, only })));
  replay.events = replay.events.concat(all.sort((a, b) => a.order - b.order));
  for (const [kind, , { count }] of kinds) replay.eventCounts.set(kind, (replay.eventCounts.get(kind) ?? 0) + count);
}

/**
 * @param {string} base64
 * @returns {Promise<Replay>}
 */
export async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  /** @type {[Head, [string, WrittenTrack[], number][], WrittenEvents[]]} */
  const [head, written, events] = await new Response(stream).json();
  const runs = written.map(([name, tracks, lastTick]) => {
    const run = new Run(name, lastTick);
    for (const [group, key, kind, ticks, values] of tracks) Object.assign(run.track(group, key, kind), { ticks, values });
    return run;
  });
  const replay = { ...head, runs, events: [], eventCounts: new Map() };
  addEvents(replay, events);
  return replay;
}
