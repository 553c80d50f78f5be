// Waits for the daemon to say that something has happened, and says so when it cannot be asked.

import { call } from "./api.js";
import { h, refill } from "./dom.js";
import { count } from "./format.js";
import { prose } from "./parts.js";
import { refresh } from "./route.js";

const RETRY_MS = 1000;
const STILL_MS = 700; // since the reader last typed, scrolled or moved the pointer
const REST_FACTOR = 5; // a page that is slow to draw is drawn less often
const MAX_REST_MS = 3000;
const GESTURES = ["keydown", "input", "wheel", "touchmove", "pointermove", "pointerdown", "pointerup"];

export const problemsBadge = h("span.badge.bad", { id: "problems" });

const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
let lastGesture = -Infinity;
let isHolding = false; // a button of the mouse, or a word that is being composed
let waiting = new AbortController();

/** `update(changes)` draws the page again, and returns false if it has to be asked later. */
export async function follow(update) {
  let known = { stamp: "" };
  for (;;) {
    while (document.hidden) await new Promise((shown) => onVisibility(shown, { once: true }));
    waiting = new AbortController();
    try {
      const options = { mayStart: false, signal: waiting.signal };
      const changes = await call("browse.changes", { after: known.stamp }, options);
      announce(null);
      refill(problemsBadge, changes.problems.length > 0 && count(changes.problems.length, "problem"));
      if (JSON.stringify(changes) === JSON.stringify(known)) continue;
      const began = performance.now();
      if (await update(changes)) known = changes;
      await sleep(Math.min(Math.max(STILL_MS, REST_FACTOR * (performance.now() - began)), MAX_REST_MS));
    } catch (error) {
      if (waiting.signal.aborted) continue;
      announce(error);
      known = { stamp: "" };
      await sleep(RETRY_MS);
    }
  }
}

/** Whether drawing now would take something from under the reader's hands. */
export function isReaderBusy() {
  const isMoving = performance.now() - lastGesture < STILL_MS;
  return isMoving || isHolding || document.querySelector("dialog[open]") !== null;
}

function announce(error) {
  const start = () => call("browse.scopes").then(refresh, refresh);
  const button = h("button.button", { type: "button", onclick: start }, "Start it");
  const advice = error?.isDaemonDown ? "The next hook or command starts it." : error?.message;
  const words = error && h("p", h("b", `${error.title ?? "The page is not live"}. `), prose(advice));
  refill(document.getElementById("outage"), words, error?.isDaemonDown && button);
}

function onVisibility(listener, options) {
  document.addEventListener("visibilitychange", listener, options);
}

function noteGesture({ buttons, isComposing }) {
  lastGesture = performance.now();
  isHolding = buttons > 0 || isComposing === true;
}

for (const type of [...GESTURES, "compositionend", "pointercancel"]) {
  addEventListener(type, noteGesture, { capture: true, passive: true });
}
// A browser allows a port six connections, so a hidden tab gives its own back.
onVisibility(() => document.hidden && waiting.abort());
