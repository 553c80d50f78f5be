// A lesson on a project's page. Its words are shown as agents get them, so not as Markdown.

import { endedActions, holdingActions, suggestionActions } from "../curate.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { badge, capitalised, prose } from "../parts.js";
import { selectable } from "../selection.js";
import { dated, row, turnLink } from "./row.js";

export const KINDS = {
  rule: { one: "Rule", title: "Rules" },
  procedure: { one: "How-to", title: "How things are done" },
  decision: { one: "Decision", title: "Decisions and notes" },
  pitfall: { one: "Pitfall", title: "Pitfalls" },
  dead_end: { one: "Dead end", title: "Tried and dropped" },
};
const WEIGHTS = {
  3: "nearly every chat needs it",
  2: "a chat on its subject needs it",
  1: "only a chat that asks needs it",
};
const WRITERS = {
  user: "Your words",
  agent: "Written by an agent",
  reader: "Written by a model",
  file: "From a rule file",
};
// Who a quotation is from, and what a lesson is that code took from there word for word.
const VOICES = {
  user: ["You", "Your words"],
  agent: ["The agent", "The agent's words"],
  tool: ["A command", "Counted from the chats' commands"],
  teammate: ["A teammate", "A teammate's words"],
  script: ["A script's prompt", "From a script's prompt"],
  pasted: ["Text that you pasted", "From text that you pasted or quoted"],
  file: ["A file", "From a file"],
};

export function holding(lesson, isNew) {
  const { confirmed, briefed, written_in: file } = lesson;
  return lessonRow(lesson, {
    about: [
      isNew && badge("warn", "New"),
      briefed && badge("accent", "New chats get it"),
      file && `Already in ${file}`,
      confirmed && badge("good", "Confirmed"),
      weight(lesson),
    ],
    ...holdingActions(lesson),
  });
}

export function suggestion(lesson) {
  return lessonRow(lesson, {
    about: [badge("accent", `Suggested ${KINDS[lesson.kind].one.toLowerCase()}`)],
    ...suggestionActions(lesson),
  });
}

export function ended(lesson) {
  const { kind, standing, successor } = lesson;
  const { label, evidence, note, why, by } = standing;
  return lessonRow(lesson, {
    details: [
      successor && related("Replaced by", successor),
      !successor && evidence !== "user" && note && h("p.muted", `${capitalised(note)}.`),
      why && h("blockquote.ending", prose(why)),
    ],
    about: [badge("warn", capitalised(label)), KINDS[kind].one],
    ...endedActions(lesson),
    links: by && !successor && turnLink(by, "What ended it"),
  });
}

function lessonRow(lesson, parts) {
  const { id, statement, reason, state, predecessors, gone } = lesson;
  const verb = state === "suggested" ? "Would replace" : "Replaced";
  const content = row(id, prose(statement), {
    ...parts,
    details: [
      reason && h("p.reason", h("b", "Why: "), prose(reason)),
      predecessors.map((earlier) => related(verb, earlier)),
      parts.details,
    ],
    about: [
      ...parts.about,
      reach(lesson),
      gone && badge("warn", "Its files are gone"),
      writer(lesson),
      frequency(lesson),
    ],
    fold: grounds(lesson),
  });
  const isNote = lesson.words.some(({ turn }) => turn === id);
  return selectable(content, { key: id, title: statement, turns: () => [id], lesson: !isNote });
}

function related(verb, { statement }) {
  return h("p.muted.clamp", h("b", `${verb}: `), prose(statement));
}

function weight({ weight }) {
  const meaning = `Weight ${weight} of 3: ${WEIGHTS[weight]}`;
  const attributes = { role: "img", title: meaning, "aria-label": meaning };
  return h("span.weight", attributes, "●".repeat(weight).padEnd(3, "○"));
}

function reach({ scope, files }) {
  if (scope === "paths") return h("b", `Only in ${files.join(", ")}`);
  return scope !== "project" && h("b", scope === "task" ? "For one chat" : "In all projects");
}

function writer({ writer, author, corrected, words: [first] }) {
  const wording = WRITERS[writer] ?? (corrected ? WRITERS.user : VOICES[first?.voice]?.[1]);
  if (!author) return wording;
  return ["code", "user"].includes(writer) ? `The words of ${author}` : `${wording}, for ${author}`;
}

function frequency({ times, time, writer, words }) {
  if (times > 1) return `Came up ${number(times)} times, last on ${dated(time)}`;
  const isHabit = writer === "code" && words[0]?.voice === "tool"; // it quotes only its last run
  return `${isHabit ? "Last run on" : "Came up once,"} ${dated(time)}`;
}

function grounds({ id, words, author, corrected, when, files, scope }) {
  const quotation = ({ turn, voice, text, time }) =>
    h(
      "figure",
      h("blockquote.text", text),
      h(
        "figcaption",
        turnLink(turn, `${(voice === "teammate" && author) || VOICES[voice][0]}, ${dated(time)}`),
      ),
    );
  return h(
    "details.grounds",
    { id: `grounds-${id}` },
    h("summary", corrected ? "The words behind its first version" : "The words behind it"),
    words.map(quotation),
    when.length > 0 && h("p.muted", `Comes with prompts like: ${when.join(" · ")}`),
    files.length > 0 && scope !== "paths" && h("p.muted", `Files: ${files.join(", ")}`),
  );
}
