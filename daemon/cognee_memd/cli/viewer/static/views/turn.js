// One turn, in its episode: the page from which a memory is put right.

import { call } from "../api.js";
import { correctionNote, toolbar } from "../curate.js";
import { h, icon } from "../dom.js";
import { count, excerpt, moment } from "../format.js";
import * as parts from "../parts.js";
import { href } from "../route.js";
import { story } from "./episode.js";
import { received, receiver } from "./injections.js";

const { badge, facts, heading, marks, origin, section, trail, turnCard, turnTitle } = parts;

const TITLE_CHARS = 120;
const UNFOLDED_STEPS = 12;

export async function turn({ id = "" }) {
  const memory = await call("show", { id });
  if (memory.source === "server") return fromServer(memory);
  const { episode, turns, ...injected } = await call("browse.turn", { id });
  const { session, dataset } = memory;
  const sources = episode.turns.filter((each) => each in turns);
  const place = sources.length > 1 && `turn ${sources.indexOf(id) + 1} of ${sources.length}`;
  return [
    trail(["Timeline", href("timeline")], ["Session", href("session", { session, dataset })]),
    heading(
      excerpt(turnTitle(memory), TITLE_CHARS),
      facts(marks(memory), origin(memory), moment(memory.time), place, h("code", id)),
      toolbar(memory, sources.length - 1),
    ),
    memory.correction && correctionNote(memory),
    standing(episode.standing, turns[episode.standing.by]),
    (episode.turns.length > 1 || memory.answer || memory.steps.length > 0) &&
      story(episode, turns[id].project_id),
    section(
      sources.length > 1 ? `${sources.length} source turns` : "Source turn",
      h("ol.cards", sources.map((each) => (each === id ? record(memory) : turnCard(turns[each])))),
    ),
    section(
      "Injected into this turn",
      injected.received.length
        ? h("div.panel", injected.received.map(received))
        : h("p.muted", "Nothing was injected."),
    ),
    injected.uses.length > 0 &&
      section("Last recalled for", h("ol.cards", injected.uses.map((block) => use(block, id)))),
  ];
}

function fromServer(memory) {
  const { id, time } = memory;
  return [
    heading(
      excerpt(turnTitle(memory), TITLE_CHARS),
      facts(badge("accent", "From the server"), origin(memory), moment(time), h("code", id)),
      toolbar(memory),
    ),
    h("p.panel.text", memory.answer),
  ];
}

function standing({ state, label, note, why }, later) {
  if (state === "stands") return null;
  return h(
    "section.note.warn",
    h("h2.label", parts.capitalised(label)),
    note && h("p", `${parts.capitalised(note)}. Agents are told so.`),
    why && h("blockquote", why),
    later && h("p", state === "replaced" ? "A later decision: " : "See: ", laterLink(later)),
  );
}

function laterLink(later) {
  return h("a", { href: href("turn", { id: later.id }) }, excerpt(turnTitle(later), 200));
}

function use(block, id) {
  const why = block.memories.find((each) => each.id === id)?.why;
  return receiver(block, facts(why && badge("accent", why), moment(block.time)));
}

function record({ prompt, sayings, steps, answer, taken_back }) {
  const list = () => h("ol.steps", steps.map(step));
  const said = () => sayings.flatMap(({ label, text }) => [h("h3.label", label), h("p.text", text)]);
  return h(
    "li.record",
    { "aria-current": "true" },
    taken_back && h("p", badge("warn", "Taken back")),
    prompt && [h("h3.label", "Prompt"), h("p.text", prompt)],
    sayings.length > UNFOLDED_STEPS ? folded(count(sayings.length, "message"), said) : said(),
    steps.length > 0 && [
      h("h3.label", "Steps"),
      steps.length > UNFOLDED_STEPS ? folded(count(steps.length, "step"), list) : list(),
    ],
    answer && [h("h3.label", "Answer"), h("p.text", answer)],
  );
}

function step({ tool, action, input, output, ok, refused, files }) {
  const byFiles = ["edit", "read"].includes(action) && files.join(", ");
  const summary = [
    !refused && icon(ok ? "fix" : "failed"),
    h("b", tool, !ok && (refused ? " refused" : " failed")),
    h("code.clamp.short", excerpt(byFiles || input, 200)),
  ];
  const body = () => [input, output].map((text) => text && h("pre", text));
  return h(refused ? "li" : `li.${ok ? "good" : "bad"}`, folded(summary, body));
}

/** The content is built when it is first opened: a turn can hold megabytes of output. */
function folded(summary, content) {
  const details = h("details", h("summary", summary));
  const build = () => details.append(h("div", content()));
  details.addEventListener("toggle", build, { once: true });
  return details;
}
