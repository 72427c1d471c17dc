// Small helpers for the page. Text only ever goes in as text.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function part(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {...(string | Node)} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span");
  element.className = "swatch";
  element.style.background = colour;
  return element;
}

/**
 * A tick box that adds `key` to `set` or takes it out.
 * @param {Set<string>} set
 * @param {string} key
 * @param {() => void} changed
 * @param {...(string | Node)} label
 */
export function toggle(set, key, changed, ...label) {
  const box = make("input");
  Object.assign(box, { type: "checkbox", name: key, checked: set.has(key) });
  box.addEventListener("change", () => {
    set[box.checked ? "add" : "delete"](key);
    changed();
  });
  return make("label", box, ...label);
}

/**
 * A blank context whose units are CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function blank(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser has no canvas");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}
