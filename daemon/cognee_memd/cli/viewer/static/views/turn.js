// One turn, in its episode: the page from which a memory is put right.

import { call } from "../api.js";
import { correctionNote, toolbar } from "../curate.js";
import { h } from "../dom.js";
import { knownMoment, moment } from "../format.js";
import { inline, preview } from "../markdown.js";
import * as parts from "../parts.js";
import { href } from "../route.js";
import { changedFiles, conversation, formSwitch, words } from "./conversation.js";
import { story } from "./episode.js";
import { reasonIn, received, receiver } from "./injections.js";
import { taught } from "./taught.js";

const { badge, facts, heading, marks, origin, section, trail, turnCard, turnTitle } = parts;

const TITLE_CHARS = 120;

export async function turn({ id = "" }) {
  let memory = await call("show", { id });
  const quoted = memory.lesson?.quotes.at(-1)?.turn; // a lesson's id leads to its last turn
  if (quoted && quoted !== memory.id) memory = await call("show", { id: quoted });
  if (memory.source === "server") return fromServer(memory);
  id = memory.id;
  const { episode, turns, files, lessons, ...injected } = await call("browse.turn", { id });
  const { session, dataset } = memory;
  const project = turns[id].project_id;
  memory.standing = episode.standing; // `show` does not judge a turn that is under way
  const sources = episode.turns.filter((each) => each in turns);
  const sibling = (each) => turnCard({ ...turns[each], standing: episode.standing });
  const place = sources.length > 1 && `turn ${sources.indexOf(id) + 1} of ${sources.length}`;
  return [
    trail(["Timeline", href("timeline")], ["Session", href("session", { session, dataset })]),
    heading(
      preview(turnTitle(memory), TITLE_CHARS),
      facts(marks(memory), origin(turns[id]), moment(memory.time), place, h("code", id)),
      toolbar(memory, sources.length - 1),
    ),
    memory.correction && correctionNote(memory),
    standing(episode.standing, turns[episode.standing.by]),
    taught("Lessons drawn from this turn", lessons),
    (episode.turns.length > 1 || memory.answer || memory.steps.length > 0) &&
      story(episode, project),
    section(
      sources.length > 1 ? `${sources.length} source turns` : "Source turn",
      h("ol.cards", sources.map((each) => (each === id ? record(memory) : sibling(each)))),
    ),
    files.length > 0 && section("What this turn changed", changedFiles(files, project)),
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
      preview(turnTitle(memory).split("\n")[0], TITLE_CHARS),
      facts(badge("accent", "From the server"), origin(memory), knownMoment(time), h("code", id)),
      toolbar(memory),
    ),
    h("div.panel.record", facts(formSwitch()), words(memory.answer)),
  ];
}

function standing({ state, label, note, why }, later) {
  if (state === "stands") return null;
  return h(
    "section.note.warn",
    h("h2.label", parts.capitalised(label)),
    note && h("p", `${parts.capitalised(note)}. Agents are told so.`),
    why && h("blockquote", inline(why)),
    later && h("p", state === "replaced" ? "A later decision: " : "See: ", laterLink(later)),
  );
}

function laterLink(later) {
  return h("a", { href: href("turn", { id: later.id }) }, preview(turnTitle(later), 200));
}

function use(block, id) {
  return receiver(block, facts(reasonIn(block, id), moment(block.time)));
}

function record(memory) {
  return h(
    "li.record",
    { "aria-current": "true" },
    facts(memory.taken_back && badge("warn", "Taken back"), formSwitch()),
    conversation(memory),
  );
}
