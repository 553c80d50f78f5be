// What agents were handed, why, and whether they used it.

import { call } from "../api.js";
import { h, icon } from "../dom.js";
import { clock, count } from "../format.js";
import { inline, preview } from "../markdown.js";
import * as parts from "../parts.js";
import { href } from "../route.js";

const { badge, byDay, capitalised, card, empty, facts, heading, lead, pager, turnTitle } = parts;

const OCCASIONS = {
  prompt: "With the prompt",
  brief: "At session start",
  anchor: "After compaction",
  error: "After an error",
  file: "Before reading a file",
  guard: "At an edit or a command",
};
// By what the daemon noted. Any other note reads well as it is.
const REASONS = {
  "matches the prompt": "It matches the prompt",
  "same error": "It fixed the same error before",
  "same episode": "It is part of the same piece of work",
  "later decision": "It was decided after another memory here, and may replace it",
  "found by the server": "The cognee server found it for the prompt",
  "changed this file": "It changed the file that was being read",
  "related to the work": "It bears on the work in hand",
  "explains a line that was being changed": "It explains a line that was being changed",
  "unfinished work": "It is work that was left unfinished",
  "last work, with nothing recorded as open": "It is the last work in this project",
  "this chat's work": "It is this chat's own work",
  decision: "It is a recent decision in this project",
  pinned: "You pinned it",
  "every chat is given it": "Every chat is given it",
  "bears on the prompt": "It bears on the prompt",
  "concerns this call": "It concerns this edit or command",
};
const REASSURING = [
  ...["pinned", "decided", "later decision", "related", "server", "user's correction"],
  ...["in order: the last word holds", "the latest from that chat", "the later chat on this"],
];
const UNFOLDED_LESSONS = 4;

export async function injections({ project, before }) {
  const page = { project, before: before && Number(before) };
  const { items, next } = await call("browse.injections", page);
  const row = (block) => receiver(block, h("time.corner", clock(block.time)), contents(block, true));
  return [
    heading("Injected", lead("What your agents were handed, why, and whether they credited it.")),
    byDay(items, (block) => block.time, row),
    !items.length && nothing(project, before),
    pager("before", before, next),
  ];
}

function nothing(project, before) {
  if (before) return empty("Nothing older", "What was injected later is on the newest page.");
  return empty(
    `No memory is listed as injected in this ${project ? "project" : "dataset"}`,
    "When an earlier session bears on a prompt, an error or a file, it is listed here.",
  );
}

/** The prompt or the session that a block went to. */
export function receiver(block, ...details) {
  const { turn, session } = block;
  const row = card(
    turn ? href("turn", { id: turn.id }) : href("session", { session }),
    turn ? turnTitle(turn) : block.occasion === "brief" ? "A new session" : "A session",
    facts(OCCASIONS[block.occasion], parts.origin(block), size(block)),
    details,
  );
  row.dataset.key = `block ${block.seq}`;
  return row;
}

/** A block on the page of the turn or session that received it. */
export function received(block) {
  return h(
    "div.block",
    { "data-key": `block ${block.seq}` },
    facts(h("b", OCCASIONS[block.occasion]), size(block)),
    contents(block),
  );
}

/** Why the memory with this id was in the block. */
export function reasonIn(block, id) {
  const memory = block.memories.find(({ given }) => given.id === id);
  return memory && reasonFor(memory);
}

function size({ characters }) {
  return count(characters, "character");
}

/** In a list, only the first memory is unfolded, and lessons only if they are few. */
function contents(block, folded = false) {
  const isRule = ({ given }) => given.form === "rule";
  const rules = block.memories.filter(isRule);
  const taught = block.memories.filter((each) => each.is_lesson && !isRule(each));
  // An entry of several turns has its words under the first.
  const isTold = ({ given, quotations, credited }) =>
    given.why !== "same episode" || quotations.length || credited;
  const told = block.memories.filter((each) => !each.is_lesson && isTold(each));
  if (!block.rules && !rules.length && !taught.length && !told.length) {
    return h("p.muted", "It quoted nothing that is still stored.");
  }
  const rows = told.map((each, at) => memory(each, block, folded && at > 0));
  return [
    lessons(rules, `${count(block.rules, "rule")} of yours`, block.rules - rules.length, folded),
    lessons(taught, count(taught.length, "lesson"), 0, folded),
    rows.length > 0 && h("ol.memories", rows),
  ];
}

function lessons(given, title, missing, folded) {
  if (!given.length && !missing) return false;
  const rows = given.map((lesson) =>
    h(
      "div",
      lines(lesson.quotations),
      facts(
        lesson.turn && h("a", { href: href("turn", { id: lesson.turn.id }) }, "Source"),
        reasonFor(lesson),
        lesson.given.labels.map(label),
        lesson.credited && badge("good", "Credited"),
      ),
    ),
  );
  const cause = "forgotten or reworded since, or given by an earlier release";
  const note = `${count(missing, "rule")} cannot be shown: ${cause}.`;
  return h(
    "details.handed",
    { open: !folded || rows.length <= UNFOLDED_LESSONS },
    h("summary", title),
    h("div.seen", rows, missing > 0 && h("p.muted", note)),
  );
}

function memory(quoted, block, folded) {
  const { given, turn } = quoted;
  const title = turn ? preview(turnTitle(turn)) : given.id;
  return h(
    "li",
    icon("injections"),
    h("a.clamp.short", { href: href("turn", { id: given.id }) }, "From: ", title),
    facts(reasonFor(quoted), given.labels.map(label), credit(quoted, block)),
    seen(quoted, folded),
  );
}

function reasonFor({ given, shared_words: shared }) {
  const reason = REASONS[given.why] ?? capitalised(given.why);
  if (given.why !== "matches the prompt" || !shared.length) return reason;
  return `${reason}, and shares ${shared.map((word) => `“${word}”`).join(", ")}`;
}

function label(text) {
  return badge(REASSURING.includes(text) ? "accent" : "warn", `Labelled “${text}”`);
}

function credit({ credited }, { turn }) {
  if (credited) return badge("good", "Credited");
  return turn && !turn.answer ? "No answer yet" : "Not credited";
}

function seen(memory, folded) {
  const said = lines(memory.quotations);
  const note = remark(memory);
  const words = h("div.seen", said, note && h("p.muted", note));
  if (!folded || !said.length) return words;
  return h("details", h("summary", `${count(said.length, "line")} that the agent saw`), words);
}

/** Code under one label, such as a list of files, shares a line. */
function lines(quotations) {
  const found = [];
  for (const [at, { speaker, text, is_code: isCode }] of quotations.entries()) {
    const goesOn = speaker === quotations[at - 1]?.speaker;
    const words = isCode ? h("code", text) : inline(text);
    if (isCode && goesOn) found.at(-1).append(" ", words);
    else found.push(h("p", !goesOn && speaker && h("b", `${speaker}: `), words));
  }
  return found;
}

function remark({ given, turn, lost }) {
  if (!turn) return "A server's words are not kept here. Open the memory to read them.";
  if (!given.spans) return "An earlier release handed this over, and did not note the passages.";
  if (lost) return `${count(lost, "line was", "lines were")} forgotten or reworded since.`;
  return !given.spans.length && "It came along with another, or as a summary.";
}
