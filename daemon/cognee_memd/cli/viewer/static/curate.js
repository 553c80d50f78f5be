// Pin, correct, retire and forget.

import { call } from "./api.js";
import { ask, askToForget, toast } from "./dialogs.js";
import { h, icon } from "./dom.js";
import { count } from "./format.js";
import { turnTitle } from "./parts.js";
import { href, refresh } from "./route.js";

/** `others` is how many more turns its episode has. */
export function toolbar(turn, others = 0) {
  const { id, pinned, replaced, correction } = turn;
  const pin = () => mark("pin", { id, pinned: !pinned }, pinned ? "Unpinned." : "Pinned.");
  const replace = () =>
    mark(
      "mark_replaced",
      { id, replaced: !replaced },
      replaced ? "It holds again." : "Retired.",
    );
  const leave = () => location.replace(href("timeline"));
  const stays = others > 0 && `The rest of the episode (${count(others, "turn")}) stays.`;
  return h(
    "div.actions",
    turn.source === "local" && [
      action("pin", pinned ? "Unpin" : "Pin", pin),
      action("correct", correction ? "Edit correction" : "Correct", () => askForCorrection(turn)),
      action("replaced", replaced ? "Still holds" : "Retire", replace),
    ],
    action("forget", "Forget", () => askToForget([id], turnTitle(turn), leave, stays)),
  );
}

export function correctionNote({ id, correction }) {
  const remove = () => mark("correct", { id, text: "" }, "Correction removed.");
  return h(
    "section.note.good",
    h("h2.label", "Your correction"),
    h("p.text", correction),
    h("button.link", { type: "button", onclick: remove }, "Remove correction"),
  );
}

export function action(name, label, onclick) {
  return h(`button.button.${name}`, { id: name, type: "button", onclick }, icon(name), label);
}

async function mark(method, params, done) {
  try {
    await call(method, params);
    toast(done);
    refresh();
  } catch (error) {
    toast(`${error.title}. ${error.message}`);
  }
}

function askForCorrection({ id, correction }) {
  // No maxlength: it would cut pasted text short without a word.
  const field = h("textarea", { rows: 5, required: true, "aria-describedby": "hint" }, correction);
  const hint =
    "Agents are handed your first few lines, ahead of the record, so lead with the point." +
    " The record stays as it was, and secrets are redacted.";
  ask({
    title: "Correct this memory",
    body: [h("label", "What is true, and why?", field), h("p.muted", { id: "hint" }, hint)],
    verb: "Save",
    async act() {
      await call("correct", { id, text: field.value });
      toast("Correction saved.");
      refresh();
    },
  });
}
