// Who said what in a turn, in order, with the steps between, and what the turn changed.

import { codeBlock, diffBlock, editBlock } from "../code.js";
import { h, icon } from "../dom.js";
import { count, excerpt } from "../format.js";
import { markdown } from "../markdown.js";
import { badge, pathName } from "../parts.js";
import { hasBeen } from "../place.js";
import { amend, current, href } from "../route.js";

const UNFOLDED_ENTRIES = 12;
const UNFOLDED_DIFF_LINES = 60;
const STANDALONE = { note: "Note", decision: "Decision record", commit: "Commit" };
const ON_THE_WAY = ["remark", "report"];
// A string in JSON, which may be cut off, and the colon that makes it a key.
const JSON_STRING = /"((?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*)"?(:?)/g;

const isAsTyped = () => current().params.text === "typed";

/** Markdown can swallow a character of a pasted log, so the text can be had as it was typed. */
export function formSwitch() {
  const onclick = () => amend({ text: isAsTyped() ? "" : "typed" });
  const label = isAsTyped() ? "Show formatted" : "Show as typed";
  return h("button.link", { id: "as-typed", type: "button", onclick }, label);
}

export function words(text) {
  return isAsTyped() ? h("p.text", text) : markdown(text);
}

export function conversation(memory) {
  const rows = stretches(inOrder(memory)).map((each, at) => stretch(each, `${memory.id} ${at}`));
  return h("ol.conversation", { "data-grows": "" }, rows);
}

function inOrder({ kind, host, theirs, prompt, sayings, steps, answer }) {
  const before = Map.groupBy(sayings, ({ place }) => Math.min(place, steps.length));
  const isAgents = host === "agent";
  const label = isAgents ? "Agent's note" : STANDALONE[kind];
  const asked = `${theirs ? "Teammate" : "User"} (prompt)`;
  return [
    prompt && { speaker: isAgents ? "agent" : "user", label: label ?? asked, text: prompt },
    ...steps.flatMap((each, place) => [...(before.get(place) ?? []), each]),
    ...(before.get(steps.length) ?? []),
    answer && { speaker: "agent", label: label ?? "Agent (answer)", text: answer },
  ].filter(Boolean);
}

/** Steps and the remarks between them are kept together, so that a long run can be folded. */
function stretches(entries) {
  const isWork = (each) => isStep(each) || ON_THE_WAY.includes(each.occasion);
  const found = [];
  for (const [index, each] of entries.entries()) {
    if (index > 0 && isWork(each) && isWork(entries[index - 1])) found.at(-1).push(each);
    else found.push([each]);
  }
  return found;
}

function stretch(entries, key) {
  const rows = () => entries.map((each) => (isStep(each) ? step(each) : saying(each)));
  // It must not fold under the reader as it grows.
  if (hasBeen(key, entries.length <= UNFOLDED_ENTRIES)) return rows();
  const steps = entries.filter(isStep);
  const failed = steps.filter(({ ok, refused }) => !ok && !refused).length;
  const sizes = [[steps.length, "step"], [entries.length - steps.length, "message"]];
  const summary = [
    h("b", sizes.filter(([size]) => size).map((size) => count(...size)).join(" and ")),
    failed > 0 && badge("bad", `${failed} failed`),
  ];
  const fold = folded(summary, () => h("ol.conversation", rows()));
  fold.dataset.key = key;
  return h("li.step", fold);
}

function isStep(entry) {
  return "tool" in entry;
}

function saying({ speaker, label, text }) {
  return h(speaker === "user" ? "li.saying.user" : "li.saying", h("h3.label", label), words(text));
}

function step({ tool, action, input, output, ok, refused, files }) {
  const byFiles = ["edit", "read"].includes(action) && files.join(", ");
  const summary = [
    !refused && icon(ok ? "fix" : "failed"),
    h("b", tool, !ok && (refused ? " refused" : " failed")),
    h("code.clamp.short", excerpt(byFiles || gist(input), 200)),
  ];
  const body = () => [
    input && (action === "edit" ? editBlock(input) : codeBlock(input)),
    output && codeBlock(output),
  ];
  return h(refused ? "li.step" : `li.step.${ok ? "good" : "bad"}`, folded(summary, body));
}

/** The texts among a tool's arguments. Long ones are stored cut off, so they do not parse. */
function gist(input) {
  if (!/^\{["}]/.test(input)) return input;
  const values = [...input.matchAll(JSON_STRING)].filter(([, text, colon]) => text && !colon);
  return values.map(([, text]) => JSON.parse(`"${text}"`)).join(" · ");
}

/** A small change is shown at once. */
export function changedFiles(files, project) {
  const open = linesOf(files.flatMap(({ changes }) => changes)).length <= UNFOLDED_DIFF_LINES;
  return h("ol.changed.panel", files.map((each) => changedFile(each, project, open)));
}

function changedFile({ path, changes }, project, open) {
  const byCommand = changes.every(({ form }) => form === "command");
  const summary = [pathName(path), byCommand ? h("span.muted", "by a command") : tally(changes)];
  const history = h("a", { href: href("file", { path, of: project }) }, "This file's history");
  const body = () => [changes.map(change), h("p", history)];
  return h("li.step", folded(summary, body, open));
}

/** Nothing, unless every line is known. */
function tally(changes) {
  if (changes.some(({ form }) => form !== "diff")) return null;
  const signed = (sign) => linesOf(changes).filter((line) => line[0] === sign).length;
  return [h("span.verdict.good", `+${signed("+")}`), h("span.verdict.bad", `−${signed("-")}`)];
}

function linesOf(changes) {
  return changes.flatMap(({ text }) => text.split("\n"));
}

function change({ form, text }) {
  if (form === "diff") return diffBlock(text);
  return form === "call" ? editBlock(text) : codeBlock(`$ ${text}`);
}

/** The content is built when it is first opened: a turn can hold megabytes of output. */
function folded(summary, content, open = false) {
  const details = h("details", { open }, h("summary", summary));
  const build = () => details.append(h("div.unfolded", content()));
  if (open) build();
  else details.addEventListener("toggle", build, { once: true });
  return details;
}
