// The runs as `harness/src/view` has written them. Lengths are in steps of 2⁻³² of a unit.

/**
 * @typedef {{x: bigint, y: bigint}} Point
 * @typedef {Point & {width: bigint, depth: bigint}} Rectangle
 * @typedef {{size: number[], pivot: number[], tiles: string}} Deck
 * @typedef {{kind: string, size?: number, hull?: string[] | null, deck?: Deck | null}} Look
 * @typedef {{rectangle: Rectangle, kind: string, label: string, track: Track}} Patch
 * @typedef {{tick: number, kind: string, text: string, subject: string | null, run: number}} Happening
 * @typedef {[string, string, string, number[], (string | null)[]]} WrittenTrack
 * @typedef {[string, number, [number, string, string | null][]]} WrittenEvents
 * @typedef {{frames: number[], tickSeconds: number, notes: string[], difference: {tick: number, lines: string[]} | null}} Head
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

/** A text that changes over time. */
export class Track {
  /**
   * @param {number[]} ticks
   * @param {(string | null)[]} values
   */
  constructor(ticks, values) {
    this.ticks = ticks;
    this.values = values;
    /** @type {bigint[][]} */
    this.parsed = [];
  }

  /**
   * The number of the change that holds at `tick`, or −1.
   * @param {number} tick
   */
  indexAt(tick) {
    return countUpTo(this.ticks, tick) - 1;
  }

  /** @param {number} tick */
  at(tick) {
    return this.values[this.indexAt(tick)] ?? null;
  }

  /**
   * A change that is a list of whole numbers, as a point and a third.
   * @param {number} index
   */
  point(index) {
    const text = this.values[index];
    if (!text) return null;
    const [x, y, third] = (this.parsed[index] ??= text.split(",").map(BigInt));
    return { x, y, third };
  }
}

export class Entity {
  /** @param {string} id */
  constructor(id) {
    this.id = id;
    /** @type {Map<string, Track>} */
    this.parts = new Map();
    /** @type {[string, Look]} */
    this.latestLook = ["", { kind: "entity" }];
  }

  /**
   * @param {string} name
   * @param {number} tick
   */
  text(name, tick) {
    return this.parts.get(name)?.at(tick) ?? null;
  }

  /** Its name, whether it exists at the moment or not. */
  get name() {
    return this.parts.get("@name")?.values[0] ?? this.id;
  }

  /** @param {number} tick */
  place(tick) {
    const track = this.parts.get("@place");
    return track?.point(track.indexAt(tick)) ?? null;
  }

  /**
   * @param {number} tick
   * @returns {Look}
   */
  look(tick) {
    const text = this.text("@look", tick);
    if (text && text !== this.latestLook[0]) this.latestLook = [text, JSON.parse(text)];
    return this.latestLook[1];
  }
}

export class Run {
  /**
   * @param {string} name
   * @param {WrittenTrack[]} tracks
   * @param {number} lastTick
   */
  constructor(name, tracks, lastTick) {
    this.name = name;
    this.lastTick = lastTick;
    /** @type {Map<string, Entity>} */
    this.entities = new Map();
    this.world = new Entity("");
    /** @type {Record<string, Patch[]>} */
    this.patches = { picture: [], box: [] };
    for (const [group, owner, kind, ticks, values] of tracks) {
      const track = new Track(ticks, values);
      if (group === "world") {
        this.world.parts.set(kind, track);
      } else if (group === "entity") {
        const entity = this.entities.get(owner) ?? new Entity(owner);
        this.entities.set(owner, entity);
        entity.parts.set(kind, track);
      } else {
        const fields = owner.split(",");
        const [x, y, width, depth] = fields.slice(0, 4).map(BigInt);
        this.patches[group].push({ rectangle: { x, y, width, depth }, kind, label: fields.slice(4).join(","), track });
      }
    }
  }
}

/**
 * @param {string} base64
 * @returns {Promise<Replay>}
 */
export async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, at) => text.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  /** @type {[Head, [string, WrittenTrack[], WrittenEvents[], number][]]} */
  const [head, runs] = await new Response(stream).json();
  const events = runs.flatMap(([, , kinds], run) =>
    kinds.flatMap(([kind, , entries]) => entries.map(([tick, text, subject]) => ({ tick, kind, text, subject, run }))),
  );
  /** @type {Map<string, number>} */
  const eventCounts = new Map();
  for (const [kind, count] of runs.flatMap(([, , kinds]) => kinds)) {
    eventCounts.set(kind, (eventCounts.get(kind) ?? 0) + count);
  }
  events.sort((a, b) => a.tick - b.tick);
  return { ...head, runs: runs.map(([name, tracks, , last]) => new Run(name, tracks, last)), events, eventCounts };
}
