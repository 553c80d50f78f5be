// An episode as a story: trigger, failed attempts, fix and reason, then its files.

import { h, icon } from "../dom.js";
import { inline } from "../markdown.js";
import { badge, fileLink } from "../parts.js";

const SPEAKERS = { user: "In your words", agent: "In the agent's words" };
const FILE_STATES = { changed: "changed since", gone: "gone" };
const UNFOLDED_CHANGES = 2;

export function story(episode, project) {
  const { trigger, attempts, fixes, reasons, outcome, files } = episode;
  const failed = attempts.length === 1 ? "Failed attempt" : "Failed attempts";
  const fixed = fixes.some(({ passed }) => passed) ? ["good", "Fix"] : ["plain", "Last change"];
  return h(
    "ol.story.panel",
    { "aria-label": "Episode" },
    trigger && stage("trigger", "plain", "Trigger", h("p", inline(trigger))),
    attempts.length > 0 && stage("failed", "bad", failed, attempts.map(attempt)),
    fixes.length > 0 && stage("fix", ...fixed, fixes.map(fix)),
    !fixes.length && outcome && stage("fix", "plain", "Outcome", h("p", inline(outcome))),
    reasons.length
      ? stage("reason", "accent", "Reason", reasons.map(reason))
      : stage("reason", "plain", "Reason", h("p.muted", "None was stated.")),
    files.length > 0 &&
      stage("file", "plain", "Files", h("ul.actions", files.map((each) => file(each, project)))),
  );
}

function stage(picture, tone, title, content) {
  return h(`li.${tone}`, h("span.node", icon(picture)), h("h2.label", title), h("div", content));
}

function attempt({ tried, command, error }) {
  return h(
    "div.run",
    changed(tried, "tried: "),
    command && h("p", h("span.muted", "$ "), command),
    h("p.verdict", error),
  );
}

function fix({ changes, passed }) {
  return h(
    "div.run",
    changed(changes),
    passed
      ? h("p", h("span.muted", "$ "), passed, h("span.verdict", " passed"))
      : h("p.muted", "No later run confirmed it."),
  );
}

function changed(changes, lead = "") {
  const lines = changes.map((change) => h("p", lead && h("span.muted", lead), change));
  if (lines.length <= UNFOLDED_CHANGES) return lines;
  return h("details", h("summary", `${lead}${lines.length} changes`), lines);
}

function reason({ text, by }) {
  return h("figure", h("blockquote", inline(text)), h("figcaption.muted", SPEAKERS[by]));
}

function file({ path, state }, project) {
  return h("li", fileLink(path, project), state && [" ", badge("warn", FILE_STATES[state])]);
}
