// Pieces that several views share.

import { h, icon } from "./dom.js";
import { count, day, hostName, moment } from "./format.js";
import { preview } from "./markdown.js";
import { projectName } from "./projects.js";
import { here, href } from "./route.js";

export const UNTITLED = "A turn with tool calls only";

export function trail(...links) {
  const anchors = links.map(([label, address]) => h("a", { href: address }, label));
  return h("nav.trail", { "aria-label": "Trail" }, anchors);
}

export function heading(title, ...details) {
  return h("header.heading", h("h1", title), details);
}

export function section(title, content) {
  return h("section", h("h2.label", title), content);
}

export function lead(text) {
  return h("p.lead", prose(text));
}

/** Text in which `this` is code. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? h("code", part) : part));
}

export function empty(title, advice, ...more) {
  return h("section.empty", h("h2", title), h("p", prose(advice)), more);
}

/** For a later page of a list, once what was on it has gone. */
export function emptiedPage() {
  return empty("This page is empty", "The list now ends before it.");
}

export function facts(...items) {
  return h("p.facts", items.flat().filter(Boolean).map((item) => h("span", item)));
}

export function badge(kind, text) {
  return h(`span.badge.${kind}`, text);
}

export function origin({ project, project_id: id, branch, host }) {
  return [project && h("b", projectName(id, project)), branch && h("code", branch), hostName(host)];
}

export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

export function correctionOf({ correction, corrected_by_agent: byAgent }) {
  return byAgent ? `Agent's correction: ${correction}` : correction;
}

export function marks({ pinned, correction, replaced, standing }) {
  const ended = standing ? standing.state !== "stands" && standing.label : replaced && "retired";
  return [
    pinned && badge("accent", "Pinned"),
    correction && badge("good", "Corrected"),
    ended && badge("warn", capitalised(ended)),
  ];
}

export function workDone({ steps, failed, edited, edited_count: all }) {
  return [
    steps > 0 && count(steps, "step"),
    failed > 0 && badge("bad", `${failed} failed`),
    ...edited.map((path) => h("code.chip", { title: path }, path.split(/[/\\]/).pop())),
    all > edited.length && count(all - edited.length, "more file"),
  ];
}

/** A long path breaks after a folder, not within a name. */
export function pathName(path) {
  return h("code", path.split(/(?<=[/\\])/).map((part) => [part, h("wbr")]));
}

export function fileLink(path, project) {
  return h("a.chip", { href: href("file", { path, of: project }) }, icon("file"), path);
}

export function turnTitle(turn) {
  return turn.prompt || turn.answer || UNTITLED;
}

/** A row that is one link. A title that is a string is read as Markdown. */
export function card(address, title, ...details) {
  const shown = typeof title === "string" ? preview(title) : title;
  return h("li.card", h("a.title", { href: address }, h("span.clamp", shown)), details);
}

export function turnCard(turn) {
  return card(
    href("turn", { id: turn.id }),
    turnTitle(turn),
    turn.correction && h("p.clamp.corrected", correctionOf(turn)),
    turn.prompt && turn.answer && h("p.clamp.muted", preview(turn.answer)),
    facts(
      marks(turn),
      turn.kind === "chat" && !turn.prompt && "No prompt", // the title is not the user's
      moment(turn.time),
      h("b", projectName(turn.project_id, turn.project)),
      turn.recalled > 0 && badge("accent", `${turn.recalled} recalled`),
      workDone(turn.work),
    ),
  );
}

/** Newest-first items under a heading for each day. */
export function byDay(items, timeOf, row) {
  return [...Map.groupBy(items, (item) => day(timeOf(item)))].map(([name, group]) =>
    section(name, h("ol.cards", group.map(row))),
  );
}

/** Links to the first and the next page. `name` is the parameter that holds the position. */
export function pager(name, position, next, [firstLabel, nextLabel] = ["Newest", "Older"]) {
  const link = (label, value) => h("a.button", { href: here({ [name]: value }) }, label);
  const links = [position && link(firstLabel, ""), next && link(nextLabel, next)];
  return links.some(Boolean) && h("nav.pager", { "aria-label": "Pages" }, links);
}
