// What has been pinned, corrected or retired.

import { call } from "../api.js";
import { h } from "../dom.js";
import { emptiedPage, empty, heading, lead, pager, turnCard } from "../parts.js";
import { turnAsThing } from "../removal.js";
import { selectable, selectionBar } from "../selection.js";

export async function marked({ project, offset }) {
  const { items, next } = await call("browse.marked", { project, offset: Number(offset ?? 0) });
  const pinned = items.filter((turn) => turn.pinned).map(({ id }) => id);
  const { most, briefed } = await call("browse.pins", { ids: pinned });
  function row(turn) {
    const card = turnCard(turn);
    if (turn.pinned && !briefed.includes(turn.id)) {
      const limit = `Only a project's ${most} newest pinned turns get a place at the start of a chat.`;
      card.append(h("p.muted", `${limit} This one is older than those.`));
    }
    return selectable(card, turnAsThing(turn));
  }
  const nothing = Number(offset)
    ? emptiedPage()
    : empty("No turn is marked", "Open one from the timeline or a search to mark it.");
  return [
    heading("Marked", lead("The turns that you have pinned, corrected or retired.")),
    items.length ? h("ol.cards", items.map(row)) : nothing,
    pager("offset", offset, next),
    selectionBar(),
  ];
}
