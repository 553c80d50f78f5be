// The sessions, and one session's turns.

import { call } from "../api.js";
import { action, leaving } from "../curate.js";
import { attempt } from "../dialogs.js";
import { h } from "../dom.js";
import { clock, count, moment } from "../format.js";
import { preview } from "../markdown.js";
import * as parts from "../parts.js";
import { askToForget, turnAsThing } from "../removal.js";
import { href } from "../route.js";
import { selectable, selectionBar } from "../selection.js";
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
    !items.length && (before ? parts.emptiedPage() : nothingYet()),
    pager("before", before, next),
    selectionBar(),
  ];
}

function nothingYet() {
  return empty(
    "Nothing is remembered here yet",
    "Work with an agent, and its sessions appear here. `cognee-memd setup` connects your" +
      " agents, and `cognee-memd import` brings in earlier work.",
  );
}

function sessionAsThing(session, first) {
  const turns = () => call("browse.session_ids", { session });
  return { key: `session-${first.id}`, title: turnTitle(first), turns };
}

function sessionCard({ session, active, live, turns, first, work }) {
  const row = card(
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
  row.dataset.key = first.id; // its link changes with its second turn
  return selectable(row, sessionAsThing(session, first));
}

export async function session({ session: name = "", offset }) {
  const page = await call("browse.session", { session: name, offset: Number(offset ?? 0) });
  if (!page.first) return withoutTurns(page);
  const { first } = page;
  const forget = attempt(() => askToForget([sessionAsThing(name, first)], leaving()));
  const rows = page.items.map((turn) => selectable(parts.turnCard(turn), turnAsThing(turn)));
  return [
    parts.trail(["Timeline", href("timeline")]),
    heading(
      preview(turnTitle(first), 110),
      facts(origin(first), moment(first.time), count(page.total, "turn"), h("code", name)),
      h("div.actions", action("forget", "Forget session", forget)),
    ),
    rows.length ? h("ol.cards", { "data-grows": "" }, rows) : parts.emptiedPage(),
    pager("offset", offset, page.next, ["First", "Later"]),
    betweenTurns(page.injections),
    selectionBar(),
  ];
}

function withoutTurns({ absence, injections }) {
  const back = h("a.button", { href: href("timeline") }, "Go to the timeline");
  return [heading("Session"), empty(...ABSENCES[absence], back), betweenTurns(injections)];
}

function betweenTurns(injections) {
  if (!injections.length) return false;
  return parts.section("Injected between turns", h("div.panel", injections.map(received)));
}
