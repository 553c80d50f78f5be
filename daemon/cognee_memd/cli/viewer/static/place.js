// The reader's place in a page: what is in view, open, focused, typed and selected.
//
// A view is drawn afresh each time, so no node lasts. Each is given a name that its successor will
// also have: from its `id`, its `data-key` or a row's first link, or else from its first words.

const MAX_ANCHORS = 12;
const NAMING_CHARS = 40;
const ROWS = "li, tr, article";
const FIELDS = "input, textarea, select";
const SAVED = "places";
const MAX_SAVED = 50;

export const TOP = { y: 0, open: [], scrolled: [], anchors: [], focus: null };

const side = document.getElementById("side");
const main = document.getElementById("main");

/** Where the reader is. It holds hashes and numbers only, so it may be stored. */
export function whereabouts() {
  const place = { ...structuredClone(TOP), y: scrollY };
  for (const [name, node] of everyNode()) {
    if (node === document.activeElement) place.focus = name;
    if (!(node instanceof Element && main.contains(node))) continue;
    if (node.matches("details")) place.open.push([name, node.open]);
    const { scrollLeft, scrollTop } = node;
    if (scrollLeft || scrollTop) place.scrolled.push([name, scrollLeft, scrollTop]);
    const top = !node.childElementCount && topInView(node);
    if (top !== false) place.anchors.push([name, top]);
  }
  const step = Math.ceil(place.anchors.length / MAX_ANCHORS);
  return { ...place, anchors: place.anchors.filter((_, index) => index % step === 0) };
}

/** Return whether the focus was found. */
export function returnTo(place) {
  const { y, scrolled, anchors, focus } = place;
  unfold(main, place);
  const nodes = new Map(everyNode());
  for (const [name, left, top] of scrolled) nodes.get(name)?.scrollTo(left, top);
  nodes.get(focus)?.focus({ preventScroll: true });
  scrollTo(0, y);
  // At the very top, new rows are let in. The median ignores a row that has moved by itself.
  const shifts = anchors
    .filter(([name]) => y > 0 && nodes.get(name)?.checkVisibility())
    .map(([name, top]) => nodes.get(name).getBoundingClientRect().top - top)
    .sort((a, b) => a - b);
  scrollBy(0, shifts[shifts.length >> 1] ?? 0);
  return nodes.has(focus);
}

/** Open and close the folds of a view as they were. */
export function unfold(view, { open }) {
  const wasOpen = new Map(open);
  for (const [name, node] of open.length ? named(view) : []) {
    if (!wasOpen.has(name) || wasOpen.get(name) === node.open) continue;
    node.open = wasOpen.get(name);
    node.dispatchEvent(new Event("toggle")); // a fold builds its content, which is named next
  }
}

/** Run `redraw`, and then put back what was typed, ticked and selected. */
export function keepingInput(redraw) {
  const names = new Map([...named(main)].map(([name, node]) => [node, name]));
  const fields = [...main.querySelectorAll(FIELDS)].map((field) => [field, caretOf(field)]);
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  redraw();
  const nodes = new Map(named(main));
  const heir = (node) => nodes.get(names.get(node));
  for (const [field, caret] of fields) if (heir(field)) copyInput(field, caret, heir(field));
  const ends = [[anchorNode, anchorOffset], [focusNode, focusOffset]];
  const fits = ([node, offset]) => offset <= (heir(node)?.length ?? heir(node)?.childNodes.length);
  if (isCollapsed || !ends.every(fits)) return;
  getSelection().setBaseAndExtent(...ends.flatMap(([node, offset]) => [heir(node), offset]));
}

/** Kept for this tab, by history entry, so that Back and reload find it. */
export function save(entry) {
  const places = [...saved()].filter(([other]) => other !== entry).slice(-MAX_SAVED);
  sessionStorage.setItem(SAVED, JSON.stringify([...places, [entry, whereabouts()]]));
}

export function saved() {
  return new Map(JSON.parse(sessionStorage.getItem(SAVED)));
}

function caretOf({ selectionStart, selectionEnd, selectionDirection }) {
  return selectionStart == null ? null : [selectionStart, selectionEnd, selectionDirection];
}

function copyInput(from, caret, to) {
  const property = ["checkbox", "radio"].includes(from.type) ? "checked" : "value";
  if (to[property] !== from[property]) {
    to[property] = from[property];
    for (const type of ["input", "change"]) to.dispatchEvent(new Event(type, { bubbles: true }));
  }
  if (caret && to === document.activeElement) to.setSelectionRange(...caret);
}

function topInView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight && element.checkVisibility() && top;
}

function everyNode() {
  return [...named(side, "side"), ...named(main)];
}

/** Each node under `parent` as [name, node], in the order of the page. */
function* named(parent, scope = 0, counts = new Map()) {
  for (const node of parent.childNodes) {
    const identity = identityOf(node);
    // Without digits, "3 steps" is still itself when there are four.
    const words = identity || node.firstElementChild ? "" : node.textContent.slice(0, NAMING_CHARS);
    const kind = hash(`${scope} ${node.nodeName} ${identity} ${words.replace(/\d+/g, "")}`);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const name = `${kind}.${counts.get(kind)}`;
    yield [name, node];
    if (node.nodeName !== "svg") yield* named(node, identity ? name : scope, counts);
  }
}

function identityOf(node) {
  if (!(node instanceof Element)) return "";
  const link = node.matches(ROWS) ? node.querySelector(":scope > a, :scope > * > a") : node;
  const summary = node.matches("details") && node.firstElementChild.textContent.match(/\p{L}+/gu);
  return node.id || node.dataset.key || link?.getAttribute("href") || summary?.join?.() || "";
}

function hash(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
  return sum;
}
