// The rows of a project's page: a rule, a decision, a dispute or a piece of unfinished work.

import { call } from "../api.js";
import * as curate from "../curate.js";
import { askForText, attempt, callFromHere } from "../dialogs.js";
import { button, h } from "../dom.js";
import { count, date } from "../format.js";
import { inline } from "../markdown.js";
import { badge, capitalised, correctionOf, facts, marks, workDone } from "../parts.js";
import { askToRetire } from "../removal.js";
import { href, refresh } from "../route.js";
import { selectable } from "../selection.js";

const { HOLDS, askForCorrection, change, changed, pin, removeCorrection, unpin } = curate;

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MAX_FILES = 2;
const SCOPES = { task: "For one chat", everywhere: "In all projects" };
const SPEAKERS = { user: "Your words", agent: "The agent's words", reader: "Written by a model" };
const CONTRADICTED = "A later rule contradicts it. Retire that to get this back.";
const DOUBTS = {
  user: "You may have meant it only for the moment",
  import: "It came in someone else's export",
  pasted: "It was in text that you pasted or quoted",
  note: "It was in a note, a rule file or a decision record",
  agent: "An agent saved it",
};

const reach = ({ scope, files }) => (files.length ? `In ${files.join(", ")}` : SCOPES[scope]);

export function rule(stated) {
  const { id, confirmed, source, writer, times, written_in: file } = stated.rule;
  return ruleRow(stated, {
    about: [
      confirmed && badge("good", "Confirmed"),
      source === "agent" && (writer === "reader" ? SPEAKERS.reader : SPEAKERS.agent),
      reach(stated.rule) && badge("accent", reach(stated.rule)),
      times > 1 && `Said ${count(times, "time")}`,
      file && `Also in ${file}`,
    ],
    actions: {
      Edit: () => askToReword(stated.rule),
      Confirm: !confirmed && change("rules.decide", { id, confirm: true }, "Confirmed."),
      Retire: change("retire", { id }, "Retired. Later chats are not given this rule."),
    },
  });
}

export function suggestion(stated) {
  const { id, source, writer } = stated.rule;
  const doubt = writer === "reader" ? SPEAKERS.reader : DOUBTS[source];
  const decide = (confirm, done) => change("rules.decide", { id, confirm }, done);
  return ruleRow(stated, {
    about: [badge("accent", "Is this a rule?"), doubt, reach(stated.rule)],
    answers: {
      "Yes, a rule": decide(true, "The rule is in force."),
      No: decide(false, "It will not be suggested again."),
    },
    actions: { Edit: () => askToReword(stated.rule) },
  });
}

export function endedRule(stated) {
  const { id, text, state, writer, replaced_by: later } = stated.rule;
  const isWritten = writer === "reader" || writer === "agent";
  const restore = attempt(async () => {
    await call("retire", { id, retired: false }); // which takes a rewording off too
    const restored = await call("rules.decide", { id, confirm: true });
    if (restored.text !== text) await call("correct", { id, text });
    changed(restored.state === "in force" ? "The rule is in force." : "A later rule replaces it.");
  });
  return ruleRow(stated, {
    details: later && h("p.muted", isWritten ? "A later one replaces it." : CONTRADICTED),
    about: [badge("warn", `${capitalised(state)} rule`)],
    actions: { "Put in force": (state === "retired" || isWritten) && restore },
  });
}

export function decision(belief) {
  const { id, pinned, standing } = belief;
  const { state, evidence, note, why, by } = standing;
  const byHand = evidence === "user" && ["retired", "replaced"].includes(state);
  return beliefRow(belief, {
    details: [
      state !== "stands" && !byHand && note && h("p.muted", `${capitalised(note)}.`),
      why && h("blockquote.ending", inline(why)),
    ],
    about: marks({ ...belief, standing: state === "dropped" ? null : standing }),
    ending: by && turnLink(by, "What ended it"),
    actions: {
      ...correcting(belief, belief.title),
      Confirm: state === "stands" && !pinned && pin(id, "Confirmed, and pinned."),
      Unpin: pinned && unpin(id),
      "Still holds": byHand
        ? change("retire", { id, retired: false }, HOLDS)
        : state !== "stands" && evidence !== "user" && pin(id, "It holds again, and is pinned."),
      Retire: !byHand && change("retire", { id }, "Retired."),
    },
  });
}

export function dispute(belief) {
  const { id, standing } = belief;
  const settle = (verdict, done) => change("disputes.settle", { id, verdict }, done);
  return beliefRow(belief, {
    details: [
      h("p.muted", "Is this wrong? When an agent used it, you said:"),
      h("blockquote.ending", inline(standing.why)),
    ],
    about: [badge("warn", "Disputed")],
    ending: turnLink(standing.by, "Your objection"),
    answers: {
      "Yes, retire it": settle("upheld", "Retired."),
      "No, it holds": settle("dismissed", "The dispute is dismissed."),
    },
    actions: correcting(belief, belief.title),
  });
}

export function proposal({ id, source, verb, about, change: kind, text, memory, time }) {
  const settle = (accept, done) =>
    attempt(async () => {
      const { pending } = await call("proposals.settle", { ids: [id], accept });
      changed([done, ...pending].join(" "));
    });
  const answer = (label, onclick) => button("button.button", label, onclick, `${id}-${label}`);
  return h(
    "li.belief",
    { id: `proposal-${id}` },
    h("p.muted", `An ${source} asks to ${verb}:`),
    h("p.statement", inline(about)),
    text && h("p.muted", kind === "retire" ? "In favour of:" : `With the ${source}'s words:`),
    text && h("blockquote.ending.text", text),
    facts([badge(kind === "forget" ? "warn" : "accent", "Proposed"), dated(time)]),
    h(
      "div.actions",
      answer("Accept", settle(true, "Accepted.")),
      answer("Decline", settle(false, "Declined.")),
      turnLink(memory, "Source"),
    ),
  );
}

export function work(piece) {
  const { id, last, goal, todos, done, failing, next, cut_off: cutOff, pinned } = piece;
  const title = goal || "Work with no stated goal";
  const thing = { key: `work-${id}`, title, turns: () => [id] };
  const remark = "New chats are no longer told that this work is unfinished.";
  return row(thing, {
    details: [
      correction(piece),
      todos.length > 0 && h("ul.todos", todos.map(({ text }) => h("li", inline(text)))),
      failing.map(failure),
      piece.deferred && h("p.muted", inline(piece.deferred)),
      next && h("p.muted", inline(next)),
      (cutOff || piece.live) && h("p.muted", "The agent has not answered the last prompt."),
    ],
    about: [
      ...marks(piece),
      done > 0 && `${count(done, "todo")} done`,
      dated(piece.time),
      piece.branch && h("code", piece.branch),
    ],
    source: id,
    ending: last !== id && turnLink(last, "Where it stopped"),
    actions: {
      ...correcting(piece, title),
      Confirm: !pinned && pin(id, "Confirmed, and pinned."),
      Unpin: pinned && unpin(id),
      Retire: attempt(() => askToRetire([thing], refresh, remark)),
    },
  });
}

function failure({ command, error, changed_since: edited }) {
  return h(
    "div.run.bad",
    h("p.clamp", h("span.muted", "$ "), command),
    h("p.verdict.clamp", error),
    edited && h("p.muted", "Not run again since an edit."),
  );
}

function ruleRow({ rule: { id, text, time, memory } }, parts) {
  const thing = { key: `rule-${id}`, title: text, turns: () => [id], lesson: id !== memory };
  return row(thing, { ...parts, about: [...parts.about, dated(time)], source: memory });
}

function beliefRow(belief, parts) {
  const { id, title, turns, time, kind, by, files } = belief;
  const reason = withoutOpening(belief.reason, title);
  const lesson = !turns.includes(id);
  return row(
    { key: id, title, turns: () => (lesson ? [id] : turns), retires: [id], lesson },
    {
      ...parts,
      details: [correction(belief), reason && h("p.reason", inline(reason)), parts.details],
      about: [
        ...parts.about,
        kind === "chat" || kind === "lesson" || (kind === "note" && by === "agent")
          ? SPEAKERS[by]
          : capitalised(kind === "decision" ? "record" : kind),
        dated(time),
        ...workDone({ edited: files.slice(0, MAX_FILES), edited_count: files.length }),
      ],
      source: belief.said_in,
    },
  );
}

/** `answers` and `actions` give each label what it does, or false to leave it out. */
function row(thing, { details, about, source, ending, answers = {}, actions }) {
  const buttons = (selector, labelled) =>
    Object.entries(labelled).map(([label, onclick]) => {
      const id = `${thing.key}-${label.replaceAll(" ", "-")}`;
      return onclick && button(selector, label, onclick, id);
    });
  const content = h(
    "li.belief",
    { id: `belief-${thing.key}` },
    h("p.statement", inline(thing.title)),
    details,
    facts(about),
    h(
      "div.actions",
      buttons("button.button", answers),
      buttons("button.link", actions),
      turnLink(source, "Source"),
      ending,
    ),
  );
  return selectable(content, thing);
}

function correcting(memory, title) {
  return {
    Edit: () => askForCorrection(memory, title),
    "Remove correction": memory.correction && removeCorrection(memory.id),
  };
}

function correction(memory) {
  return memory.correction && h("p.corrected.text", correctionOf(memory));
}

/** A reason is often the whole sentence, of which the title is the first half. */
function withoutOpening(reason, title) {
  if (!reason.startsWith(title)) return reason;
  return reason.slice(title.length).replace(/^[\s.,;:—–-]+/, "");
}

function dated(time) {
  return DAY.format(date(time));
}

function turnLink(id, label) {
  return h("a.link", { href: href("turn", { id }) }, label);
}

function askToReword({ id, text, state }) {
  const call = callFromHere();
  askForText({
    title: state === "suggested" ? "Reword this rule, and put it in force" : "Reword this rule",
    label: "What should agents always or never do?",
    text,
    hint: "Later chats are given these words. The turn in which it was said stays as it was.",
    ifBlank: "To drop the rule, cancel and retire it.",
    async save(reworded) {
      await call("correct", { id, text: reworded });
      changed("Rule saved.");
    },
  });
}
