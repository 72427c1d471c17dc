// Exact numbers as text, and the numbers in a value that is written as inline TOML.

/** The steps in a unit. */
export const STEPS = 2 ** 32;

/**
 * A length in steps as the shortest decimal that means the same, or with just so many places.
 * @param {bigint} steps
 * @param {number} [mostPlaces]
 * @returns {string}
 */
export function decimal(steps, mostPlaces = 10) {
  if (steps < 0n) return `-${decimal(-steps, mostPlaces)}`;
  for (let places = 0; ; places++) {
    const ten = 10n ** BigInt(places);
    const rounded = (steps * ten + (1n << 31n)) >> 32n;
    if (places >= mostPlaces || ((rounded << 33n) + ten) / (2n * ten) === steps) {
      return `${rounded / ten}${places ? `.${String(rounded % ten).padStart(places, "0")}` : ""}`;
    }
  }
}

/**
 * A decimal times `scale`, with no float between. `null` if the text is no number.
 * @param {string} text
 * @param {bigint} scale
 */
export function scaled(text, scale) {
  const [, whole, fraction = "", exponent = "0"] = /^([+-]?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/i.exec(text) ?? [];
  if (whole === undefined) return null;
  const power = BigInt(exponent) - BigInt(fraction.length);
  const digits = BigInt(whole + fraction) * scale;
  return power < 0n ? digits / 10n ** -power : digits * 10n ** power;
}

/**
 * Cuts a value into pieces of text. A piece that is a number has its path in the value, such as `.holds[2]`.
 * @param {string} text
 * @returns {{text: string, path?: string}[]}
 */
export function splitNumbers(text) {
  const pieces = [];
  /** @type {(string | number)[]} The key or the index within each table and list that is open. */
  const path = [];
  let end = 0;
  const tokens = /("(?:[^"\\]|\\.)*"|[\w-]+) =|"(?:[^"\\]|\\.)*"|(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)|[[\]{},]|[a-z]\w*|….*/gis;
  for (const { 0: token, 1: key, 2: number, index } of text.matchAll(tokens)) {
    const last = path.at(-1);
    if (key) path[path.length - 1] = key;
    else if (token === "{" || token === "[") path.push(token === "[" ? 0 : "");
    else if (token === "}" || token === "]") path.pop();
    else if (token === "," && typeof last === "number") path[path.length - 1] = last + 1;
    else if (number) {
      const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
      pieces.push({ text: text.slice(end, index) }, { text: number, path: steps.join("") });
      end = index + number.length;
    }
  }
  return [...pieces, { text: text.slice(end) }];
}
