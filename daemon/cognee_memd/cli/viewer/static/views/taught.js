// The lessons that bear on a search, a file or a turn. The project's page is where they are changed.

import { h } from "../dom.js";
import { count } from "../format.js";
import { inline } from "../markdown.js";
import { badge, capitalised, facts, section } from "../parts.js";
import { href } from "../route.js";

/** `more` gives further facts about each. */
export function taught(title, lessons, more = () => []) {
  const rows = lessons.map((each) => row(each, more));
  return rows.length > 0 && section(title, h("ol.cards.taught", rows));
}

function row(lesson, more) {
  const { kind, statement, reason, state, times, quotes } = lesson;
  return h(
    "li.card",
    h("a.title", { href: href("turn", { id: quotes.at(-1).turn }) }, inline(statement)),
    reason && h("p.muted", "Why: ", inline(reason)),
    facts(
      badge("accent", capitalised(kind.replace("_", " "))),
      state !== "in force" && badge("warn", capitalised(state)),
      more(lesson),
      times > 1 && `Came up ${count(times, "time")}`,
    ),
  );
}
