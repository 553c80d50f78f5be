import { call } from "../api.js";
import { h } from "../dom.js";
import { count, excerpt, moment } from "../format.js";
import { badge, card, empty, facts, heading, lead, marks, origin } from "../parts.js";
import { href } from "../route.js";

const LIMIT = 30;
const MIN_MARKED_CHARS = 4;

export async function search({ query, project }) {
  if (!query) {
    const advice = "Type a question, an error or a path, such as “why two checkout retries”.";
    return [heading("Search"), empty("What are you looking for?", advice)];
  }
  const results = await call("browse.search", { query, project, limit: LIMIT });
  const words = query.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
  const wanted = words.filter((word) => word.length >= MIN_MARKED_CHARS);
  return [
    heading(
      `Search: ${excerpt(query, 80)}`,
      results.length > 0 && lead(`${count(results.length, "result")}, best first.`),
    ),
    results.length
      ? h("ol.cards", results.map((result) => resultCard(result, wanted)))
      : empty("Nothing found", "Try other words, a file's name, or another dataset."),
  ];
}

function resultCard({ found, turn }, wanted) {
  return card(
    href("turn", { id: found.id }),
    highlight(turn?.prompt || found.text, wanted),
    turn?.prompt && rest(found.text, turn.prompt, wanted),
    facts(
      turn ? marks(found) : badge("accent", "From the server"),
      moment(found.time),
      origin(turn ?? found),
    ),
  );
}

/** What matched, less the prompt that is already the title. */
function rest(text, prompt, wanted) {
  const left = text.replace(prompt, "").trim();
  return left && h("p.clamp.tall.muted", highlight(left, wanted));
}

function highlight(text, wanted) {
  const matches = (part) => wanted.some((word) => part.toLowerCase().startsWith(word));
  return text.split(/([\p{L}\p{N}_]+)/u).map((part) => (matches(part) ? h("mark", part) : part));
}
