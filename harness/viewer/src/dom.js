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

/**
 * @param {() => void} act
 * @param {...(string | Node)} label
 */
export function button(act, ...label) {
  const element = make("button", ...label);
  element.addEventListener("click", act);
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
 * Leaves a node alone if it has the text already, which keeps a selection in it.
 * @param {Node} node
 * @param {string} text
 */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/**
 * Gives `parent` these children. One that it has already is not touched, so it keeps its focus and a click under way.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function setChildren(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.childNodes]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * The value under `key`, which `create` makes the first time. The map is emptied when it has `most`.
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => V} create
 * @param {number} [most]
 * @returns {V}
 */
export function cached(map, key, create, most = Infinity) {
  if (!map.has(key)) {
    if (map.size >= most) map.clear();
    map.set(key, create());
  }
  return /** @type {V} */ (map.get(key));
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
  pen.font = "12px system-ui, sans-serif";
  return pen;
}
