// The files that were changed lately, and one file's history.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { preview } from "../markdown.js";
import * as parts from "../parts.js";
import { projectName } from "../projects.js";
import { go, href } from "../route.js";
import { taught } from "./taught.js";

const { badge, card, emptiedPage, empty, facts, heading, lead, marks, origin, pager } = parts;

export async function files({ project, path = "", offset }) {
  const page = { project, path, offset: Number(offset ?? 0) };
  const { items, next, turns_read: read } = await call("browse.files", page);
  const whose = read ? `the last ${count(read, "turn")}` : "your agents";
  const exact = h("a.button", { href: href("file", { path }) }, "Look for this exact path");
  const older = "An older change is found by the file's whole path from the project's root.";
  function nothing() {
    if (offset) return emptiedPage();
    if (path && read) return empty("No recent file matches", older, exact);
    if (path) return empty("No file matches", "Try a part of its name, or another project.");
    if (read) return empty("No file was changed lately", older);
    return empty("No changed files yet", "Files appear here once an agent has edited them.");
  }
  return [
    heading("Files", lead(`What ${whose} changed, latest first. Open a file to see why.`)),
    filter(path),
    items.length ? h("ol.cards", items.map(fileCard)) : nothing(),
    pager("offset", offset, next),
    read && items.length > 0 && !next && h("p.muted", older, " ", path && exact),
  ];
}

function filter(path) {
  const placeholder = "A path, or a part of one";
  const field = h("input", { id: "path", value: path, "aria-label": "Path", placeholder });
  function onsubmit(event) {
    event.preventDefault();
    go(href("files", { path: field.value.trim() }));
  }
  return h("form.filter", { onsubmit }, field, h("button.button", "Find"));
}

function fileCard({ path, project, project_id: of, turns, time }) {
  const details = facts(h("b", projectName(of, project)), count(turns, "turn"), moment(time));
  return card(href("file", { path, of }), parts.pathName(path), details);
}

/** `of` is the file's project, which need not be the chosen one. */
export async function file({ path: asked = "", of, project, offset }) {
  const page = { path: asked, project: of ?? project, offset: Number(offset ?? 0) };
  const { items, next, under_way: begun, path, project: owner } = await call("browse.file", page);
  const isFirst = owner && path && !offset;
  const lessons = isFirst ? await call("lessons.search", { path, project: owner }) : [];
  const cards = [...begun, ...items].map((each) => episodeCard(each, begun.includes(each)));
  const advice = "Give its path from the project's root, or choose another project or dataset.";
  return [
    parts.trail(["Files", href("files")]),
    heading(parts.pathName(path)),
    taught("Lessons about it", lessons),
    cards.length > 0 && parts.section("The work that changed it, newest first", h("ol.cards", cards)),
    !cards.length && (offset ? emptiedPage() : empty("No turn here changed this file", advice)),
    pager("offset", offset, next),
  ];
}

function episodeCard(episode, isUnderWay) {
  const { id, trigger, outcome, reasons, correction, attempts } = episode;
  const reason = reasons.find(({ text }) => !trigger.includes(text));
  return card(
    href("turn", { id }),
    trigger || outcome || parts.UNTITLED,
    correction && h("p.clamp.corrected", parts.correctionOf(episode)),
    reason
      ? h("blockquote.clamp", preview(reason.text))
      : trigger && h("p.clamp.muted", preview(outcome)),
    facts(
      isUnderWay && badge("good", "Under way"),
      marks(episode),
      moment(episode.time),
      origin(episode),
      attempts.length > 0 && badge("bad", count(attempts.length, "failed attempt")),
    ),
  );
}
