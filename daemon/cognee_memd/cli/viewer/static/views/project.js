// The first page: what one project has learned, and which of it a new chat gets.

import { call } from "../api.js";
import { askForNote, askForRule } from "../curate.js";
import { button, h } from "../dom.js";
import { count, hostName, number } from "../format.js";
import { empty, heading, lead, prose } from "../parts.js";
import { projectName } from "../projects.js";
import { amend, current } from "../route.js";
import { selectionBar } from "../selection.js";
import { ended, holding, KINDS } from "./lesson.js";
import { dismiss, newIn } from "./news.js";
import { waiting } from "./waiting.js";
import { work } from "./work.js";

const FOLDED_LESSONS = 5; // of each kind
const SHORT_LIST = 10;
const FOLDED_ENDED = 20;
const FOLDED_WORK = 2;
const ENDED = "No longer in force";
const NO_LESSONS =
  "No lesson holds here yet. Add a rule, or tell an agent something like “always uv, not pip”.";
const NO_READER =
  "No reader is on. With one, a model writes down each chat's rules, decisions and pitfalls, with" +
  " their reasons. To turn it on, run `cognee-memd learn` in this project.";

/** `of` names the project that is shown, without narrowing the other views to it. */
export async function project({ project: chosen, of, show }) {
  const page = await call("browse.project", { project: chosen ?? of });
  if (!page) return [heading("Project"), nothingYet()];

  const { holds = [], waits = [], over = [] } = Object.groupBy(page.lessons, ({ part }) => part);
  over.sort((a, b) => b.time.localeCompare(a.time));
  const [briefed, news] = [holds.filter(({ briefed }) => briefed), await newIn(page)];
  const byKind = (lessons, folded) =>
    Object.entries(KINDS).map(([name, { title }]) => {
      const own = lessons.filter(({ kind }) => kind === name);
      return group(name, title, own, (lesson) => holding(lesson, news.includes(lesson)), folded);
    });
  const lists = [
    ["", "What holds", holds, () => [overview(holds), byKind(holds, FOLDED_LESSONS)]],
    ["briefed", "New chats get", briefed, () => byKind(briefed)],
    ["new", "New since your last visit", news, () => [seenButton(page), byKind(news)]],
    ["ended", "No longer holds", over, () => group("ended", ENDED, over, ended, FOLDED_ENDED)],
  ]
    .map(([name, label, { length }, draw]) => ({ name, label, length, draw }))
    .filter(({ name, length }) => length || !name);
  const shown = lists.find(({ name }) => name === show) ?? lists[0];
  return [
    heading(
      projectName(page.id, page.name),
      lead("What your agents have learned here. Put right whatever is wrong."),
      h(
        "div.actions",
        button("button.button", "Add a rule", () => askForRule(page), "add-rule"),
        button("button.button", "Add a note", () => askForNote(page), "add-note"),
        h("code.muted.folder", page.root),
      ),
    ),
    waiting(page, waits),
    h(
      "div.columns",
      h("div.lessons", lists.length > 1 && tabs(lists, shown), shown.draw()),
      h(
        "div.beside",
        holds.length > 0 && newChat(page, holds, briefed.length),
        !page.has_reader && h("p.muted.no-reader", prose(NO_READER)),
      ),
      group("work", "Unfinished work", page.work, work, FOLDED_WORK),
    ),
    selectionBar(),
  ];
}

function tabs(lists, shown) {
  const tab = ({ name, label, length }) =>
    h(
      `button.tab${name === "new" ? ".warn" : ""}`,
      {
        id: `show-${name}`,
        type: "button",
        "aria-pressed": `${name === shown.name}`,
        onclick: () => amend({ show: name }),
      },
      `${label} `,
      h("b", number(length)),
    );
  return h("div.tabs", { role: "group", "aria-label": "Lessons" }, lists.map(tab));
}

/** Its first `folded` rows show until the address names it. */
function group(name, title, all, row, folded = Infinity) {
  const shown = current().params[name] ? all : all.slice(0, folded);
  const hidden = all.length - shown.length;
  const unfold = () => amend({ [name]: "all" });
  return (
    all.length > 0 &&
    h(
      `section.group.${name}`,
      { id: `group-${name}`, "aria-label": title },
      h("h2.label", `${title} · ${number(all.length)}`),
      h("ol.cards", shown.map((each) => row(each))),
      hidden > 0 && button("button.link", `Show ${number(hidden)} more`, unfold, `more-${name}`),
    )
  );
}

/** A way to each kind, where there is too much to see them all at once. */
function overview(lessons) {
  if (!lessons.length) return h("p.panel.muted", NO_LESSONS);
  const kinds = Object.groupBy(lessons, ({ kind }) => kind);
  const jump = (name) => () => document.getElementById(`group-${name}`).scrollIntoView();
  const links = Object.entries(KINDS)
    .filter(([name]) => kinds[name])
    .map(([name, { title }]) => button("button.link", title, jump(name), `to-${name}`));
  const isLong = lessons.length > SHORT_LIST && links.length > 1;
  return isLong && h("nav.kinds", { "aria-label": "Kinds" }, links);
}

function newChat({ host, brief }, holds, briefed) {
  const chat = `A new ${host && `${hostName(host)} `}chat starts with `;
  const inFiles = holds.filter((lesson) => lesson.written_in && !lesson.briefed).length;
  return h(
    "section.panel.new-chat",
    { id: "new-chat", "aria-label": "A new chat" },
    h("p", chat, h("b", `${number(briefed)} of ${count(holds.length, "lesson")}`), "."),
    inFiles > 0 && h("p.muted", `It reads ${number(inFiles)} more in the project's own files.`),
    briefed + inFiles < holds.length &&
      h("p.muted", "The others come when a prompt, a command or an edit bears on them."),
    brief && h("details", h("summary", "The whole of what it is told"), h("pre", brief)),
  );
}

function seenButton(page) {
  function seen() {
    dismiss(page);
    amend({ show: "" });
  }
  return button("button.button", "Mark all as seen", seen, "seen");
}

function nothingYet() {
  return empty(
    "No project is remembered here yet",
    "Work with an agent, and the project's lessons and unfinished work appear here." +
      " `cognee-memd setup` connects your agents, and `cognee-memd import` brings in earlier work.",
  );
}
