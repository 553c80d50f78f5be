import { call } from "../api.js";
import { h } from "../dom.js";
import { count, excerpt, knownMoment } from "../format.js";
import { preview } from "../markdown.js";
import * as parts from "../parts.js";
import { projectName } from "../projects.js";
import { href } from "../route.js";
import { selectable, selectionBar } from "../selection.js";
import { taught } from "./taught.js";

const { badge, card, empty, facts, heading, lead, marks, origin, pager } = parts;

const PAGE = 30;
const MAX_RESULTS = 270;
const MAX_PROJECTS = 3;

export async function search({ query, project, offset }) {
  if (!query) {
    const advice =
      "Type a question, an error, a path or a memory's id, such as “why two checkout retries”.";
    return [heading("Search"), empty("What are you looking for?", advice)];
  }
  const start = Math.min(Math.max(Math.trunc(offset) || 0, 0), MAX_RESULTS - PAGE);
  const end = start + PAGE;
  const found = await call("browse.search", { query, project, limit: end + 1 });
  const results = found.slice(start, end);
  const hasMore = found.length > end;
  const lessons = start ? [] : await lessonsOn(query, project, results);
  const list = h("ol.cards", results.map(resultCard));
  const shown =
    start || hasMore
      ? `Results ${start + 1} to ${start + results.length}`
      : count(results.length, "result");
  return [
    heading(`Search: ${excerpt(query, 80)}`, results.length > 0 && lead(`${shown}, best first.`)),
    taught("Lessons", lessons, ({ where }) => where && h("b", where)),
    results.length > 0 && (lessons.length ? parts.section("Turns", list) : list),
    !results.length && !lessons.length && (await nothing(project, start)),
    hasMore && end >= MAX_RESULTS && h("p.muted", "More turns match. Add words to narrow them."),
    pager("offset", start, hasMore && end < MAX_RESULTS && end, ["Best", "More"]),
    selectionBar(),
  ];
}

/** Lessons are a project's own. With none chosen, those of the best turns' projects are asked. */
async function lessonsOn(query, project, results) {
  const turns = results.map(({ turn }) => turn).filter((turn) => turn?.project_id);
  const found = turns.map((turn) => [turn.project_id, turn.project]);
  const names = new Map(project ? [[project, ""]] : found);
  const asked = [...names].slice(0, MAX_PROJECTS).map(async ([id, name]) => {
    const lessons = await call("lessons.search", { query, project: id });
    return lessons.map((each) => [each.id, { ...each, where: name && projectName(id, name) }]);
  });
  return [...new Map((await Promise.all(asked)).flat()).values()]; // a rule may hold everywhere
}

async function nothing(project, start) {
  if (start) return parts.emptiedPage();
  const { server } = (await call("browse.health")).status;
  if (server && !["ok", "embedded"].includes(server.state)) {
    const health = h("a.button", { href: href("health") }, "Open Health");
    return empty("Nothing found on this machine", "The server could not be searched.", health);
  }
  const elsewhere = project ? "all projects" : "another dataset";
  return empty("Nothing found", `Try other words, a file's name, or ${elsewhere}.`);
}

function resultCard({ found, turn, by_id: byId, words: wanted }) {
  const marked = (text) => preview(text, Infinity, (clean) => highlight(clean, wanted));
  // What matched, less the prompt that is already the title.
  const rest = turn?.prompt && found.text.replace(turn.prompt, "").trim();
  const row = card(
    href("turn", { id: found.id }),
    marked(turn?.prompt || found.text),
    rest && h("p.clamp.tall.muted", marked(rest)),
    facts(
      byId && badge("accent", "Found by its id"),
      found.source === "server" ? badge("accent", "From the server") : marks(found),
      knownMoment(found.time),
      origin(turn ?? found),
    ),
  );
  const title = turn?.prompt || found.text;
  return selectable(row, { key: found.id, title, turns: () => [found.id], onServer: !turn });
}

function highlight(text, wanted) {
  const matches = (part) => wanted.includes(part);
  return text.split(/([\p{L}\p{N}_]+)/u).map((part) => (matches(part) ? h("mark", part) : part));
}
