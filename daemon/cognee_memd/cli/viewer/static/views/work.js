// A piece of unfinished work on a project's page.

import { askForCorrection, pin, removeCorrection, unpin } from "../curate.js";
import { attempt } from "../dialogs.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { inline } from "../markdown.js";
import { correctionOf, marks } from "../parts.js";
import { askToRetire } from "../removal.js";
import { refresh } from "../route.js";
import { selectable } from "../selection.js";
import { dated, row, turnLink } from "./row.js";

export function work(piece) {
  const { id, last, goal, todos, done, failing, next, cut_off: cutOff, pinned, correction } = piece;
  const title = goal || "Work with no stated goal";
  const thing = { key: `work-${id}`, title, turns: () => [id] };
  const remark = "New chats are no longer told that this work is unfinished.";
  const content = row(thing.key, inline(title), {
    details: [
      correction && h("p.corrected.text", correctionOf(piece)),
      todos.length > 0 && h("ul.todos", todos.map(({ text }) => h("li", inline(text)))),
      failing.map(failure),
      piece.deferred && h("p.muted", inline(piece.deferred)),
      next && h("p.muted", inline(next)),
      (cutOff || piece.live) && h("p.muted", "The agent has not answered the last prompt."),
    ],
    about: [
      ...marks(piece),
      done > 0 && `${count(done, "todo")} done`,
      dated(piece.time),
      piece.branch && h("code", piece.branch),
    ],
    actions: {
      Edit: () => askForCorrection(piece, title),
      "Remove correction": correction && removeCorrection(id),
      Pin: !pinned && pin(id),
      Unpin: pinned && unpin(id),
      Retire: attempt(() => askToRetire([thing], refresh, remark)),
    },
    links: [turnLink(id, "Source"), last !== id && turnLink(last, "Where it stopped")],
  });
  return selectable(content, thing);
}

function failure({ command, error, changed_since: edited }) {
  return h(
    "div.run.bad",
    h("p.clamp", h("span.muted", "$ "), command),
    h("p.verdict.clamp", error),
    edited && h("p.muted", "Not run again since an edit."),
  );
}
