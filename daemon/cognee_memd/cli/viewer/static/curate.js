// Pin, correct, retire and forget one memory.

import { call } from "./api.js";
import { askForText, attempt, callFromHere, toast } from "./dialogs.js";
import { h, icon } from "./dom.js";
import { count, excerpt } from "./format.js";
import { preview } from "./markdown.js";
import { turnTitle } from "./parts.js";
import { askToForget, turnAsThing } from "./removal.js";
import { href, refresh } from "./route.js";

export const HOLDS = "It holds again.";

let followed; // the address of the last link that was followed inside a view

addEventListener("click", ({ target }) => {
  followed = target.closest("main a")?.hash ?? followed;
});

/** `others` is how many more turns its episode has. */
export function toolbar(turn, others = 0) {
  const { id, pinned, replaced, correction } = turn;
  const retire = change("retire", { id, retired: !replaced }, replaced ? HOLDS : "Retired.");
  const correct = () => askForCorrection(turn, turnTitle(turn));
  const stays = others > 0 && `The rest of the episode (${count(others, "turn")}) stays.`;
  const forget = attempt(() => askToForget([turnAsThing(turn)], leaving(), stays));
  return h(
    "div.actions",
    turn.source === "local" && [
      action("pin", pinned ? "Unpin" : "Pin", pinned ? unpin(id) : pin(id, "Pinned.")),
      action("correct", correction ? "Edit correction" : "Correct", correct),
      action("replaced", replaced ? "Still holds" : "Retire", retire),
    ],
    action("forget", "Forget", forget),
  );
}

/** What to do once this page's subject is gone: return to the list that led here. */
export function leaving() {
  const here = location.hash;
  return () => {
    if (location.hash !== here) refresh();
    else if (followed === here) history.back();
    else location.replace(href("timeline"));
  };
}

export function correctionNote({ id, correction, corrected_by_agent: byAgent }) {
  return h(
    "section.note.good",
    h("h2.label", byAgent ? "Agent's correction" : "Your correction"),
    h("p.text", correction),
    h("button.link", { type: "button", onclick: removeCorrection(id) }, "Remove correction"),
  );
}

export function action(name, label, onclick) {
  return h(`button.button.${name}`, { id: name, type: "button", onclick }, icon(name), label);
}

/** What a button does that changes something at once, and then says `done`. */
export function change(method, params, done) {
  return attempt(async () => {
    await call(method, params);
    changed(done);
  });
}

export function changed(done) {
  toast(done);
  refresh();
}

export const unpin = (id) => change("pin", { id, pinned: false }, "Unpinned.");
export const removeCorrection = (id) => change("correct", { id, text: "" }, "Correction removed.");

export function pin(id, done) {
  return attempt(async () => {
    await call("pin", { id });
    const { most, briefed, first_left_out: [other] } = await call("browse.pins", { ids: [id] });
    if (!other) return changed(done);
    const older = briefed.includes(id) ? `“${excerpt(turnTitle(other), 60)}”` : "This one";
    changed(`${done} ${pinLimit(most)} ${older} is older than those.`);
  });
}

export function pinLimit(most) {
  return `Only a project's ${most} newest pinned turns get a place at the start of a chat.`;
}

export function askForCorrection({ id, correction }, title) {
  const call = callFromHere();
  askForText({
    title: "Correct this memory",
    about: preview(title, 200),
    label: "What is true, and why?",
    text: correction,
    hint:
      "Agents are handed your first few lines, ahead of the record, so lead with the point." +
      " The record stays as it was, and secrets are redacted.",
    ifBlank: correction ? "To take the correction off, cancel and press Remove correction." : null,
    async save(text) {
      await call("correct", { id, text });
      changed("Correction saved.");
    },
  });
}
