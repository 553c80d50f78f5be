// What can be done to a lesson, a turn, a dispute or a proposal. The daemon says what came of it.
//
// Each `…Actions` gives `answers`, for what waits for a yes or no, and `actions`. In both, a label
// has what its button does, or is false if it does not apply.

import { call } from "./api.js";
import { askForText, attempt, callFromHere, report } from "./dialogs.js";
import { h, icon } from "./dom.js";
import { count } from "./format.js";
import { preview } from "./markdown.js";
import { turnTitle } from "./parts.js";
import { projectName } from "./projects.js";
import { askToForget, turnAsThing } from "./removal.js";
import { href, refresh } from "./route.js";
import { askForScope } from "./scope.js";

const RULE_LABEL = "What should agents always or never do?";

let followed; // the address of the last link that was followed inside a view

addEventListener("click", ({ target }) => {
  followed = target.closest("main a")?.hash ?? followed;
});

/** These three take a lesson as `lessons --json` has it. */
export function holdingActions(lesson) {
  const { id, kind, confirmed, pinned, corrected, scopes } = lesson;
  const isRule = kind === "rule";
  return {
    actions: {
      Edit: () => askToReword(lesson),
      "Undo edit": corrected && removeCorrection(id),
      Scope: scopes.length > 0 && attempt(() => askForScope(lesson)),
      Confirm: isRule && !confirmed && pin(id),
      Pin: !isRule && !pinned && pin(id),
      Unpin: pinned && unpin(id),
      Retire: change("retire", { id }),
    },
  };
}

export function suggestionActions(lesson) {
  const { id } = lesson;
  return {
    answers: { Yes: pin(id), No: change("retire", { id }) },
    actions: { Edit: () => askToReword(lesson) },
  };
}

export function endedActions({ id, kind }) {
  const label = kind === "rule" ? "Put in force" : "Still holds";
  return { actions: { [label]: change("restore", { id }) } };
}

export function disputeActions(memory, title) {
  const settle = (verdict) => change("disputes.settle", { id: memory.id, verdict });
  return {
    answers: { "Yes, retire it": settle("upheld"), "No, it holds": settle("dismissed") },
    actions: { Edit: () => askForCorrection(memory, title) },
  };
}

export function proposalActions(id) {
  const settle = (accept) => change("proposals.settle", { ids: [id], accept });
  return { answers: { Accept: settle(true), Decline: settle(false) } };
}

/** `others` is how many more turns its episode has. */
export function toolbar(turn, others = 0) {
  const { id, pinned, replaced, correction } = turn;
  const retire = change("retire", { id, retired: !replaced });
  const correct = () => askForCorrection(turn, turnTitle(turn));
  const stays = others > 0 && `The rest of the episode (${count(others, "turn")}) stays.`;
  const forget = attempt(() => askToForget([turnAsThing(turn)], leaving(), stays));
  return h(
    "div.actions",
    turn.source === "local" && [
      action("pin", pinned ? "Unpin" : "Pin", pinned ? unpin(id) : pin(id)),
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

/** What a button does that changes something at once. */
export function change(method, params) {
  return attempt(async () => changed(await call(method, params)));
}

function changed(result) {
  report(result);
  refresh();
}

export const pin = (id) => change("pin", { id });
export const unpin = (id) => change("pin", { id, pinned: false });
export const removeCorrection = (id) => change("correct", { id, text: "" });

/** What a dialog does with its text. */
function saving(method, params) {
  const call = callFromHere();
  return async (text) => changed(await call(method, { ...params, text }));
}

export function askForCorrection({ id, correction }, title) {
  askForText({
    title: "Correct this memory",
    about: preview(title, 200),
    label: "What is true, and why?",
    text: correction,
    hint:
      "Agents are handed your first few lines, ahead of the record, so lead with the point." +
      " The record stays as it was, and secrets are redacted.",
    ifBlank: correction ? "To take the correction off, cancel and press Remove correction." : null,
    save: saving("correct", { id }),
  });
}

function askToReword({ id, kind, statement, reason, state }) {
  const what = kind === "rule" ? "rule" : "lesson";
  askForText({
    title: `Reword this ${what}${state === "suggested" ? ", and put it in force" : ""}`,
    label: kind === "rule" ? RULE_LABEL : "What is true, and why?",
    text: statement,
    hint:
      `Later chats are given these words${reason ? ", without the old reason" : ""}.` +
      " The turn in which it was said stays as it was.",
    ifBlank: `To drop the ${what}, cancel and retire it.`,
    save: saving("correct", { id }),
  });
}

export function askForNote({ id: project, name }) {
  askForText({
    title: ["Add a note to ", projectName(project, name)],
    label: "What should agents know, and why?",
    hint: "It is recalled for the prompts that it bears on. Secrets are redacted.",
    save: saving("browse.remember", { project }),
  });
}

export function askForRule({ id: project, name }) {
  askForText({
    title: ["Add a rule to ", projectName(project, name)],
    label: RULE_LABEL,
    hint:
      "Later chats in this project are given it as your instruction." +
      " Begin with “In all my projects” to have it hold everywhere.",
    save: saving("browse.remember", { project, rule: true }),
  });
}
