// Builds elements. Text only ever goes in as text, so nothing in a scenario can become markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | ((event: any) => void)>} Attributes */

/** Every colour has a sign as well. */
const SIGNS = {
  stable: "✓", disrupted: "✕", abnormal: "▲", unknown: "?",
  passed: "✓", failed: "!", accepted: "≈", undecided: "?",
};

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {(Child | Child[])[]} children */
function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Verdict | Grade} kind @param {string} text */
function badge(kind, text = kind) {
  return html("span", { class: `badge ${kind}` }, html("span", { "aria-hidden": "true" }, SIGNS[kind]), text && ` ${text}`);
}

/** @param {string} id @param {string} title @param {(Child | Child[])[]} children */
function section(id, title, ...children) {
  return html("section", { id }, html("h2", {}, title), ...children);
}

/**
 * Its content is made only once it is opened.
 * @param {string} title @param {() => Node} content
 */
function folded(title, content) {
  const details = html("details", {}, html("summary", {}, title));
  details.addEventListener("toggle", () => details.append(content()), { once: true });
  return details;
}

/** @param {string} label @param {string[]} options @param {() => void} onchange */
function menu(label, options, onchange) {
  return html("select", { "aria-label": label, onchange }, options.map((option) => html("option", {}, option)));
}

/** @param {number} seconds */
function time(seconds) {
  const [scale, unit] = seconds >= 1 || seconds === 0 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((seconds * scale).toPrecision(4))}${unit}`;
}

/** @param {Point} tip @param {Point} from */
function arrowhead([x, y], [fromX, fromY]) {
  const turn = (Math.atan2(y - fromY, x - fromX) * 180) / Math.PI;
  return svg("path", { class: "head", d: "M0,0 L-9,4 L-9,-4 Z", transform: `translate(${x},${y}) rotate(${turn})` });
}
