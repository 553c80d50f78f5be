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
const FOLDED_ENDED = 20;
const FOLDED_WORK = 2;
const ENDED = "No longer in force";
const NO_READER =
  "No reader is on. One would read each chat for its decisions, pitfalls and how-tos, with their" +
  " reasons. To turn it on, run `cognee-memd learn` in this project.";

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
    ["", "What holds", holds, () => (holds.length ? byKind(holds, FOLDED_LESSONS) : noLessons())],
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
        newChat(page, briefed.length, holds.length),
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

function newChat({ host, brief }, briefed, all) {
  const chat = `A new ${host && `${hostName(host)} `}chat starts with`;
  const share = briefed === all && all > 1 ? "all" : `${briefed ? number(briefed) : "none"} of`;
  return (
    all > 0 &&
    h(
      "section.panel.new-chat",
      { id: "new-chat", "aria-label": "A new chat" },
      h("p", `${chat} `, h("b", `${share} ${count(all, "lesson")}`), "."),
      briefed < all &&
        h("p.muted", "The others come when a prompt, a command or an edit bears on them."),
      brief && h("details", h("summary", "The whole of what it is told"), h("pre", brief)),
    )
  );
}

function seenButton(page) {
  function seen() {
    dismiss(page);
    amend({ show: "" });
  }
  return button("button.button", "Mark all as seen", seen, "seen");
}

function noLessons() {
  return empty(
    "No lesson holds here yet",
    "Add a rule, or tell an agent something like “always uv, not pip”.",
  );
}

function nothingYet() {
  return empty(
    "No project is remembered here yet",
    "Work with an agent, and the project's lessons and unfinished work appear here." +
      " `cognee-memd setup` connects your agents, and `cognee-memd import` brings in earlier work.",
  );
}
