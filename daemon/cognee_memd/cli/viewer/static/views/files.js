// The files that were changed lately, and one file's history.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import * as parts from "../parts.js";
import { go, href } from "../route.js";

const { badge, card, empty, facts, heading, lead, marks, origin, pager } = parts;

export async function files({ project, path = "" }) {
  const changed = await call("browse.files", { project, path });
  const exact = h("a.button", { href: href("file", { path }) }, "Look for this exact path");
  return [
    heading("Files", lead("What recent sessions changed. Open a file to see why.")),
    filter(path),
    changed.length > 0 && h("ol.cards", changed.map(fileCard)),
    !changed.length &&
      (path
        ? empty("No recent file matches", "An older one is found by its path from the root.", exact)
        : empty("No changed files yet", "Files appear here once an agent has edited them.")),
  ];
}

function filter(path) {
  const field = h("input", { id: "path", value: path, "aria-label": "Path", placeholder: "Path" });
  function onsubmit(event) {
    event.preventDefault();
    go(href("files", { path: field.value.trim().replace(/^\.\//, "") }));
  }
  return h("form.filter", { onsubmit }, field, h("button.button", "Find"));
}

function fileCard({ path, project, project_id: of, turns, time }) {
  const details = facts(h("b", project), count(turns, "recent turn"), moment(time));
  return card(href("file", { path, of }), h("code", path), details);
}

/** `of` is the file's project, which need not be the chosen one. */
export async function file({ path = "", of, project, offset }) {
  const page = { path, project: of ?? project, offset: Number(offset ?? 0) };
  const { items, next } = await call("browse.file", page);
  return [
    parts.trail(["Files", href("files")]),
    heading(h("code", path), lead("The work that changed this file, newest first.")),
    items.length
      ? h("ol.cards", items.map(episodeCard))
      : empty("No turn changed this file", "Give its path from the project's root."),
    pager("offset", offset, next),
  ];
}

function episodeCard(episode) {
  const { id, trigger, outcome, reasons, correction, attempts } = episode;
  const reason = reasons.find(({ text }) => !trigger.includes(text));
  return card(
    href("turn", { id }),
    trigger || outcome || parts.UNTITLED,
    correction && h("p.clamp.corrected", correction),
    reason ? h("blockquote.clamp", reason.text) : h("p.clamp.muted", outcome),
    facts(
      marks(episode),
      moment(episode.time),
      origin(episode),
      attempts.length > 0 && badge("bad", count(attempts.length, "failed attempt")),
    ),
  );
}
