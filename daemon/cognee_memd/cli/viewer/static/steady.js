// Shows what has happened meanwhile only as far as it leaves the words in view where they are.

import { named } from "./names.js";
import * as place from "./place.js";

// The element to whose end a view adds as an agent works. What lies under that end gives way.
const GROWING = "[data-grows]";
const WATCHED_BELOW = 1 / 3; // of the window. With the end higher up, the reader has gone past it.
const FACTS = ".facts"; // a row's small print follows the row
const LABELS = ".badge, summary > b, button, time"; // they may be reworded where they are
const SLACK_PX = 1;

const main = document.getElementById("main");

/** Put `blocks` in place of the view's. Return false if some had to be held back. */
export function slipIn(blocks) {
  const shown = [...main.childNodes];
  const growing = main.querySelector(GROWING);
  const where = place.whereabouts();
  // At the very top of a list, the reader is waiting for new rows.
  const isAtTop = !where.y && !where.scrolled.length;
  const reading = isAtTop && !growing ? [] : wordsToHold(growing);
  const restoreInput = place.noteInput();
  function tryShowing(nodes) {
    main.replaceChildren(...nodes);
    place.returnTo({ ...where, anchors: reading });
    restoreInput();
    return isUndisturbed(reading);
  }
  if (tryShowing(blocks)) return true;
  // The growing part need not wait for a summary above it.
  const [was, is] = [shown, blocks].map((all) => all.findIndex((b) => b.querySelector?.(GROWING)));
  const hasGrown = was > 0 && is > 0 && tryShowing([...shown.slice(0, was), ...blocks.slice(is)]);
  if (!hasGrown) tryShowing(shown);
  return false;
}

/** Each as [name, top, whether it has to stay]. */
function wordsToHold(growing) {
  const end = watchedEnd(growing);
  return place
    .wordsInView()
    .filter(([, top, text]) => top < end && !text.parentElement.closest(FACTS))
    .map(([name, top, text]) => [name, top, !text.parentElement.closest(LABELS)]);
}

function watchedEnd(growing) {
  const end = growing?.getBoundingClientRect().bottom;
  const hands = [document.activeElement, getSelection().anchorNode?.parentElement];
  const tops = hands.map((element) => element?.getBoundingClientRect().top);
  const isPast = tops.some((top) => top >= end && top < innerHeight);
  return !isPast && (end > innerHeight * WATCHED_BELOW || (growing && !scrollY)) ? end : Infinity;
}

function isUndisturbed(reading) {
  const nodes = new Map(named(main));
  return reading.every(([name, top, mustStay]) => {
    const box = place.boxOf(nodes.get(name));
    return box ? Math.abs(box.top - top) <= SLACK_PX : !mustStay;
  });
}
