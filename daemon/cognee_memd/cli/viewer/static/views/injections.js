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
};
const REASSURING = ["pinned", "later decision", "related", "server", "user's correction"];

export async function injections({ project, before }) {
  const page = { project, before: before && Number(before) };
  const { items, next } = await call("browse.injections", page);
  const row = (block) => receiver(block, h("time.corner", clock(block.time)), memories(block, true));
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
    memories(block),
    !block.memories.length && !block.rules && h("p.muted", "It quoted no memory that is stored."),
  );
}

/** Why the memory with this id was in the block. */
export function reasonIn(block, id) {
  const memory = block.memories.find(({ given }) => given.id === id);
  return memory && reasonFor(memory);
}

function size({ characters, rules }) {
  return [count(characters, "character"), rules > 0 && `${count(rules, "rule")} of yours`];
}

function memories(block, folded = false) {
  const told = block.memories.filter(
    ({ given, quotations, credited }) => given.why !== "same episode" || quotations.length || credited,
  );
  const rows = told.map((memory, index) => {
    const { given, turn } = memory;
    const title = turn ? preview(turnTitle(turn)) : given.id;
    return h(
      "li",
      icon("injections"),
      h("a.clamp.short", { href: href("turn", { id: given.id }) }, title),
      facts(reasonFor(memory), given.labels.map(label), credit(memory, block)),
      seen(memory, folded && index > 0),
    );
  });
  return rows.length > 0 && h("ol.memories", rows);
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
  const { quotations } = memory;
  const lines = quotations.map(({ speaker, text }, index) =>
    h("p", speaker !== quotations[index - 1]?.speaker && h("b", `${speaker}: `), inline(text)),
  );
  const note = remark(memory);
  const words = h("div.seen", lines, note && h("p.muted", note));
  if (!folded || !lines.length) return words;
  return h("details", h("summary", `${count(lines.length, "passage")} that the agent saw`), words);
}

function remark({ given, turn, quotations }) {
  if (!turn) return "A server's words are not kept here. Open the memory to read them.";
  if (!given.spans) return "An earlier release handed this over, and did not note the passages.";
  const changed = given.spans.length - quotations.length;
  if (changed > 0) return `${count(changed, "passage has", "passages have")} changed since.`;
  return !quotations.length && "The agent was given a summary of it.";
}
