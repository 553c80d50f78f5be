// Builds elements. A string only ever becomes a text node, so captured markup stays text.

const SVG = "http://www.w3.org/2000/svg";
// Control characters, and the ones that reorder a line so that it reads as something else.
const UNSAFE = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const ICONS = {
  timeline: "M12 7v5l3 2M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  file: "M14 3H6v18h12V7zM14 3v4h4",
  injections: "M3 12h11M10 8l4 4-4 4M15 4h5v16h-5",
  pin: "M9 4h6l-1 6 4 4H6l4-4zM12 14v7",
  health: "M3 12h4l3-8 4 16 3-8h4",
  correct: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  replaced: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  forget: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  trigger: "M4 5h16v11h-9l-4 4v-4H4z",
  failed: "M7 7l10 10M17 7 7 17",
  fix: "M5 13l4 4L19 7",
  reason: "M9 18h6M10 21h4M9 15c0-2-3-3-3-6a6 6 0 0 1 12 0c0 3-3 4-3 6z",
};

/** `h("a.card", {href}, "text", child)`. Children that are false, null or "" are left out. */
export function h(selector, ...rest) {
  return build((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return build((tag) => document.createElementNS(SVG, tag), selector, rest);
}

export function icon(name) {
  const shape = svg("path", { d: ICONS[name] });
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, shape);
}

export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter(Boolean);
  element.replaceChildren(
    ...shown.map((child) => (child instanceof Node ? child : `${child}`.replace(UNSAFE, "\ufffd"))),
  );
  return element;
}

/** One that submits no form. */
export function button(selector, label, onclick, id = null) {
  return h(selector, { id, type: "button", onclick }, label);
}

/** `fill`, unless it would change nothing: a list of choices that is open must stay so. */
export function refill(element, ...children) {
  const fresh = fill(h("div"), children);
  if (fresh.innerHTML !== element.innerHTML) element.replaceChildren(...fresh.childNodes);
}

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, rest);
}
