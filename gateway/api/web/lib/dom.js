// Builds nodes. A string is always a text node, so text from users, pages and models cannot become markup.

function build(element, classes, rest) {
  const hasProperties = rest[0]?.constructor === Object;
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(hasProperties ? rest[0] : {})) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest.slice(hasProperties ? 1 : 0));
}

/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? Tag : Selector} TagOf
 */

/**
 * h("a.button", {href, onclick}, ...children). The properties may be left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @returns {TagOf<Selector> extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[TagOf<Selector>] : HTMLElement}
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

/** @returns {SVGElement} */
export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/**
 * Replaces an element's children. Lists are flattened, and empty values skipped.
 * @template {Element} Filled
 * @param {Filled} element
 * @returns {Filled}
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function setTitle(text) {
  document.title = `${text.slice(0, 80)} · Citewell`;
}

/** Not crypto.randomUUID, which a page served over plain HTTP lacks. */
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
