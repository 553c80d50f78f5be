// Ticking several rows of a list, to forget or retire them together.

import { attempt } from "./dialogs.js";
import { button, h, icon } from "./dom.js";
import { excerpt } from "./format.js";
import { askToForget, askToRetire } from "./removal.js";
import { refresh } from "./route.js";

const ticked = new Set(); // by key, so that they outlast a redrawing
const thingOf = new WeakMap(); // by tick box

addEventListener("hashchange", () => ticked.clear());

/** Put a tick box in a row. `thing` is as removal.js describes, and has a `key`. */
export function selectable(row, thing) {
  const box = h("input.pick", {
    id: `pick-${thing.key}`,
    type: "checkbox",
    "aria-label": `Select: ${excerpt(thing.title, 80)}`,
    checked: ticked.has(thing.key),
    onchange: noteTicks,
  });
  thingOf.set(box, thing);
  row.classList.add("selectable");
  row.append(box);
  return row;
}

/** Goes last in a view with such rows. It shows only while one of them is ticked. */
export function selectionBar() {
  return h(
    "div.selection",
    { role: "group", "aria-label": "Selected" },
    h("b.tally"),
    button("button.link", "Select all shown", () => tickAll(true)),
    button("button.link", "Clear", () => tickAll(false)),
    h(
      "div.actions",
      button("button.button", [icon("replaced"), "Retire selected"], actOn(askToRetire)),
      button("button.button.forget", [icon("forget"), "Forget selected"], actOn(askToForget)),
    ),
  );
}

function boxes() {
  return [...document.querySelectorAll("main .pick")];
}

function tickedThings() {
  return boxes().flatMap((box) => (box.checked ? thingOf.get(box) : []));
}

function noteTicks() {
  ticked.clear();
  for (const { key } of tickedThings()) ticked.add(key);
}

function tickAll(state) {
  for (const box of boxes()) box.checked = state;
  noteTicks();
}

function actOn(askFirst) {
  function afterwards() {
    tickAll(false);
    refresh();
  }
  return attempt(() => askFirst(tickedThings(), afterwards));
}
