import { call } from "../api.js";
import { h } from "../dom.js";
import { empty, heading, lead, pager, turnCard } from "../parts.js";

export async function marked({ project, offset }) {
  const { items, next } = await call("browse.marked", { project, offset: Number(offset ?? 0) });
  return [
    heading("Marked", lead("What you have pinned, corrected or retired.")),
    items.length
      ? h("ol.cards", items.map(turnCard))
      : empty("Nothing is marked", "Open a turn from the timeline or a search to mark it."),
    pager("offset", offset, next),
  ];
}
