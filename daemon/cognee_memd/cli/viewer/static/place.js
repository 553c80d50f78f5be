// The reader's place in a page: what is in view, open, focused, typed and selected.

import { hash, named } from "./names.js";

const MAX_ANCHORS = 12;
const FIELDS = "input, textarea, select";
const SAVED = "places";
const MAX_SAVED = 50;
const KEPT = "kept";
const MAX_KEPT = 500;

export const TOP = { y: 0, open: [], scrolled: [], anchors: [], focus: null };

const side = document.getElementById("side");
const main = document.getElementById("main");
const ruler = new Range();

/** Where the reader is. It holds hashes and numbers only, so it may be stored. */
export function whereabouts() {
  const place = { ...structuredClone(TOP), y: scrollY };
  for (const [name, node] of everyNode()) {
    if (node === document.activeElement) place.focus = name;
    if (!(node instanceof Element && main.contains(node))) continue;
    if (node.matches("details")) place.open.push([name, node.open]);
    const { scrollLeft, scrollTop } = node;
    if (scrollLeft || scrollTop) place.scrolled.push([name, scrollLeft, scrollTop]);
  }
  const words = wordsInView().map(([name, top]) => [name, top]);
  const step = Math.ceil(words.length / MAX_ANCHORS);
  return { ...place, anchors: words.filter((_, index) => index % step === 0) };
}

/** Each text in the window as [name, top, node]. */
export function wordsInView() {
  return [...named(main)].flatMap(([name, node]) => {
    const box = node instanceof Text && node.data.trim() && boxOf(node);
    return box && box.bottom > 0 && box.top < innerHeight ? [[name, box.top, node]] : [];
  });
}

/** Where a text is drawn, if it is. */
export function boxOf(text) {
  if (!text?.parentElement.checkVisibility()) return null;
  ruler.selectNode(text);
  const box = ruler.getBoundingClientRect();
  return box.height > 0 ? box : null;
}

/** Return whether the focus was found. */
export function returnTo(place) {
  const { y, scrolled, anchors, focus } = place;
  unfold(main, place);
  const nodes = new Map(everyNode());
  for (const [name, left, top] of scrolled) nodes.get(name)?.scrollTo(left, top);
  nodes.get(focus)?.focus({ preventScroll: true });
  scrollTo(0, y);
  // The top stays the top. The median ignores a row that has moved by itself.
  const shifts = (y > 0 ? anchors : [])
    .map(([name, top]) => boxOf(nodes.get(name))?.top - top)
    .filter(Number.isFinite)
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

/** Note what is typed, ticked and selected. The result puts it back, in a view drawn later. */
export function noteInput() {
  const names = new Map([...named(main)].map(([name, node]) => [node, name]));
  const fields = [...main.querySelectorAll(FIELDS)].map((field) => [field, caretOf(field)]);
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = getSelection();
  return () => {
    const nodes = new Map(named(main));
    const heir = (node) => nodes.get(names.get(node));
    for (const [field, caret] of fields) if (heir(field)) copyInput(field, caret, heir(field));
    const ends = [[anchorNode, anchorOffset], [focusNode, focusOffset]];
    const fits = ([node, at]) => at <= (heir(node)?.length ?? heir(node)?.childNodes.length);
    if (isCollapsed || !ends.every(fits)) return;
    getSelection().setBaseAndExtent(...ends.flatMap(([node, at]) => [heir(node), at]));
  };
}

/** Whether `isSo` has been true of `key` in this tab, now or before, even before a reload. */
export function hasBeen(key, isSo) {
  const kept = JSON.parse(sessionStorage.getItem(KEPT)) ?? [];
  if (kept.includes(hash(key))) return true;
  if (isSo) sessionStorage.setItem(KEPT, JSON.stringify([...kept.slice(-MAX_KEPT), hash(key)]));
  return isSo;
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

function everyNode() {
  return [...named(side, "side"), ...named(main)];
}
