// The sessions, and one session's turns.

import { call } from "../api.js";
import { action } from "../curate.js";
import { askToForget, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { clock, count, moment } from "../format.js";
import { preview } from "../markdown.js";
import * as parts from "../parts.js";
import { href } from "../route.js";
import { received } from "./injections.js";

const { badge, byDay, card, empty, facts, heading, lead, origin, pager, turnTitle } = parts;

const ABSENCES = {
  unprompted: ["This session has no turns", "It was started, but no prompt has been captured."],
  forgotten: ["This session has no turns left", "They have been forgotten."],
  unknown: ["There is no such session here", "It may be in another dataset."],
};

export async function timeline({ project, before }) {
  const { items, next } = await call("browse.sessions", { project, before });
  return [
    heading("Timeline", lead("What your agents did, session by session.")),
    byDay(items, (each) => each.active, sessionCard),
    !items.length &&
      empty(
        "Nothing is remembered here yet",
        "Work with an agent, and its sessions appear here. `cognee-memd setup` connects your" +
          " agents, and `cognee-memd import` brings in earlier work.",
      ),
    pager("before", before, next),
  ];
}

function sessionCard({ session, active, live, turns, first, work }) {
  return card(
    turns === 1 ? href("turn", { id: first.id }) : href("session", { session }),
    turnTitle(first),
    h("time.corner", clock(active)),
    first.prompt && first.answer && h("p.clamp.muted", preview(first.answer)),
    facts(
      live && badge("good", "Live"),
      turns === 1 && parts.marks(first),
      origin(first),
      turns > 1 && count(turns, "turn"),
      parts.workDone(work),
    ),
  );
}

export async function session({ session: name = "", offset }) {
  const page = await call("browse.session", { session: name, offset: Number(offset ?? 0) });
  if (!page.first) return withoutTurns(page);
  const { first } = page;
  const leave = () => location.replace(href("timeline"));
  const forget = () =>
    call("browse.session_ids", { session: name }).then(
      (ids) => askToForget(ids, turnTitle(first), leave),
      (error) => toast(error.message),
    );
  return [
    parts.trail(["Timeline", href("timeline")]),
    heading(
      preview(turnTitle(first), 110),
      facts(origin(first), moment(first.time), count(page.total, "turn"), h("code", name)),
      h("div.actions", action("forget", "Forget session", forget)),
    ),
    h("ol.cards", page.items.map(parts.turnCard)),
    pager("offset", offset, page.next, ["First", "Later"]),
    page.injections.length > 0 &&
      parts.section("Injected between turns", h("div.panel", page.injections.map(received))),
  ];
}

function withoutTurns({ absence, injections }) {
  const back = h("a.button", { href: href("timeline") }, "Go to the timeline");
  return [
    heading("Session"),
    empty(...ABSENCES[absence], back),
    injections.length > 0 &&
      parts.section("Injected between turns", h("div.panel", injections.map(received))),
  ];
}
