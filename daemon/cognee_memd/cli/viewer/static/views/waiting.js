// What waits for a yes or no. However much that is, it keeps to one box, which scrolls.

import { disputeActions, proposalActions } from "../curate.js";
import { ask, callFromHere, toast } from "../dialogs.js";
import { button, h } from "../dom.js";
import { number } from "../format.js";
import { inline } from "../markdown.js";
import { badge, correctionOf, prose } from "../parts.js";
import { refresh } from "../route.js";
import { suggestion } from "./lesson.js";
import { dated, row, turnLink } from "./row.js";

const TITLE = "Waiting for a yes or no";

export function waiting({ proposals, disputed }, suggested) {
  const rows = [...proposals.map(proposal), ...disputed.map(dispute), ...suggested.map(suggestion)];
  const noToAll = `No to all ${number(suggested.length)} suggestions`;
  return (
    rows.length > 0 &&
    h(
      "section.group.waiting",
      { id: "waiting", "aria-label": TITLE },
      h(
        "header",
        h("h2.label", `${TITLE} · ${number(rows.length)}`),
        suggested.length > 2 && button("button.link", noToAll, () => turnDown(suggested), "no-all"),
      ),
      h("ol.cards", rows),
    )
  );
}

/** There is no yes to all: a suggestion that nobody has read must not become a rule. */
function turnDown(suggested) {
  const call = callFromHere();
  ask({
    title: `Turn down these ${number(suggested.length)}?`,
    body: [
      h("ul.quoted", suggested.map(({ statement }) => h("li", prose(statement)))),
      h("p", "Nothing is deleted. Each can be put in force later, from “No longer holds”."),
    ],
    verb: "Turn down",
    doing: "Turning down…",
    async act() {
      try {
        for (const { id } of suggested) await call("retire", { id });
        toast(`Turned down ${number(suggested.length)} suggestions.`);
      } finally {
        refresh();
      }
    },
  });
}

function dispute(memory) {
  const { id, title, reason, correction, standing } = memory;
  const why = withoutOpening(reason, title);
  return row(`dispute-${id}`, inline(title), {
    details: [
      correction && h("p.corrected.text", correctionOf(memory)),
      why && h("p.reason.clamp", inline(why)),
      h("p.muted.clamp", "When an agent used it, you said: ", h("q", inline(standing.why))),
    ],
    about: [badge("warn", "Is this wrong?"), turnLink(standing.by, "Your objection")],
    ...disputeActions(memory, title),
    links: turnLink(id, "Source"),
  });
}

function proposal({ id, source, verb, about, change, text, memory, time }) {
  return row(`proposal-${id}`, [h("span.muted", `An ${source} asks to ${verb}: `), prose(about)], {
    details: text && [
      h("p.muted", change === "retire" ? "In favour of:" : `With the ${source}'s words:`),
      h("blockquote.ending.text", text),
    ],
    about: [badge(change === "forget" ? "warn" : "accent", "Proposed"), dated(time)],
    ...proposalActions(id),
    links: turnLink(memory, "Source"),
  });
}

/** A reason is often the whole sentence, of which the title is the first half. */
function withoutOpening(reason, title) {
  if (!reason.startsWith(title)) return reason;
  return reason.slice(title.length).replace(/^[\s.,;:—–-]+/, "");
}
