// What agents were handed, and why.

import { call } from "../api.js";
import { h, icon } from "../dom.js";
import { clock, count, hostName } from "../format.js";
import { badge, byDay, card, empty, facts, heading, lead, pager, turnTitle } from "../parts.js";
import { href } from "../route.js";

const OCCASIONS = {
  prompt: "With the prompt",
  brief: "At session start",
  anchor: "After compaction",
  error: "After an error",
  file: "Before reading a file",
  guard: "At an edit or a command",
};
const FORMS = { full: "in full", passage: "one passage", mention: "one line" };

export async function injections({ project, before }) {
  const page = { project, before: before && Number(before) };
  const { items, next } = await call("browse.injections", page);
  const row = (block) => receiver(block, h("time.corner", clock(block.time)), memories(block));
  return [
    heading("Injected", lead("What your agents were handed, and why each memory was chosen.")),
    byDay(items, (block) => block.time, row),
    !items.length &&
      empty(
        "Nothing has been injected yet",
        "When an earlier session bears on a prompt, an error or a file, it is listed here.",
      ),
    pager("before", before, next),
  ];
}

/** The prompt or the session that a block went to. */
export function receiver(block, ...details) {
  const { turn, session, project, host } = block;
  return card(
    turn ? href("turn", { id: turn.id }) : href("session", { session }),
    turn ? turnTitle(turn) : block.occasion === "brief" ? "A new session" : "A session",
    facts(OCCASIONS[block.occasion], project && h("b", project), hostName(host), size(block)),
    details,
  );
}

/** A block on the page of the turn or session that received it. */
export function received(block) {
  return h(
    "div.block",
    facts(h("b", OCCASIONS[block.occasion]), size(block)),
    block.memories.length ? memories(block) : h("p.muted", "No memories in this block."),
  );
}

function size({ characters }) {
  return count(characters, "character");
}

function memories(block) {
  const rows = block.memories.map(({ id, turn, why, form, score }) =>
    h(
      "li",
      icon("injections"),
      h("a.clamp.short", { href: href("turn", { id }) }, turn ? turnTitle(turn) : id),
      facts(badge("accent", why), FORMS[form], score > 0 && `score ${score.toFixed(2)}`),
    ),
  );
  return h("ol.memories", rows);
}
