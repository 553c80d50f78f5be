// The first page: what the agents believe about one project.

import { call } from "../api.js";
import { changed } from "../curate.js";
import { askForText, callFromHere } from "../dialogs.js";
import { button, h } from "../dom.js";
import { number } from "../format.js";
import { empty, heading, lead, prose } from "../parts.js";
import { projectName } from "../projects.js";
import { current, here, refresh } from "../route.js";
import { selectionBar } from "../selection.js";
import * as rows from "./beliefs.js";

const NO_RULES = "None yet. Add one, or tell an agent something like “always uv, not pip”.";

// With no project chosen, the page keeps to the one that it first showed while agents work on.
const usual = new Map(); // by dataset

export async function project({ dataset, project: chosen, depth }) {
  const wanted = { project: chosen ?? usual.get(dataset), depth: depth && Number(depth) };
  const page = await call("browse.project", wanted);
  if (!page) return [heading("Project"), nothingYet()];
  if (!chosen) usual.set(dataset, page.id);

  const rules = (...states) => page.rules.filter(({ rule }) => states.includes(rule.state));
  const decisions = (...states) => page.decisions.filter((d) => states.includes(d.standing.state));
  const waiting = [
    ...page.proposals.map(rows.proposal),
    ...page.disputed.map(rows.dispute),
    ...rules("suggested").map(rows.suggestion),
  ];
  const ended = [
    ...rules("retired", "replaced").map(rows.endedRule),
    ...decisions("retired", "replaced", "elsewhere").map(rows.decision),
  ];
  const none = page.has_older ? `None among the latest ${number(page.depth)} read.` : "None found.";
  return [
    heading(
      projectName(page.id, page.name),
      lead("What your agents believe about this project. Put right whatever is wrong."),
      h(
        "div.actions",
        button("button.button", "Add a rule", () => askForRule(page), "add-rule"),
        button("button.button", "Add a note", () => askForNote(page), "add-note"),
        h("code.muted.folder", page.root),
      ),
    ),
    waiting.length > 0 && group("waiting", "Waiting for a yes or no", waiting, 3),
    h(
      "div.columns",
      h(
        "div",
        group("rules", "Rules", rules("in force").map(rows.rule), 6, NO_RULES),
        group("work", "Unfinished work", page.work.map(rows.work), 3, "None in the latest chats."),
      ),
      h(
        "div",
        group("decisions", "Decisions and notes", decisions("stands").map(rows.decision), 6, none),
        group("dropped", "Tried and dropped", decisions("dropped").map(rows.decision), 3, none),
        page.has_older && older(page),
      ),
    ),
    ended.length > 0 && group("ended", "No longer in force", ended, 3),
    selectionBar(),
  ];
}

function nothingYet() {
  return empty(
    "No project is remembered here yet",
    "Work with an agent, and the project's rules, decisions and unfinished work appear here." +
      " `cognee-memd setup` connects your agents, and `cognee-memd import` brings in earlier work.",
  );
}

/** Its first `folded` rows show until the address names it. */
function group(name, title, all, folded, ifEmpty) {
  const shown = current().params[name] ? all : all.slice(0, folded);
  const hidden = all.length - shown.length;
  const unfold = () => amend({ [name]: "all" });
  return h(
    `section.beliefs.${name}`,
    { "aria-label": title },
    h("h2.label", title),
    all.length ? h("ol.cards", shown) : h("p.muted.none", ifEmpty),
    hidden > 0 && button("button.link", `Show ${number(hidden)} more`, unfold, `more-${name}`),
  );
}

function older({ deeper }) {
  if (!deeper) return h("p.muted", prose("For older ones, search or run `cognee-memd export`."));
  const look = () => amend({ depth: deeper, decisions: "all", dropped: "all" });
  return button("button.button", "Look further back", look, "older");
}

/** The same page with more on it: the reader stays in place, and a reload shows as much. */
function amend(changes) {
  history.replaceState(history.state, "", here(changes));
  refresh();
}

function askForNote({ id, name }) {
  const call = callFromHere();
  askForText({
    title: ["Add a note to ", projectName(id, name)],
    label: "What should agents know, and why?",
    hint: "It is recalled for the prompts that it bears on. Secrets are redacted.",
    async save(text) {
      await call("browse.remember", { project: id, text });
      changed("Note saved.");
    },
  });
}

function askForRule({ id, name }) {
  const call = callFromHere();
  askForText({
    title: ["Add a rule to ", projectName(id, name)],
    label: "What should agents always or never do?",
    hint:
      "Later chats in this project are given it as your instruction." +
      " Begin with “In all my projects” to have it hold everywhere.",
    async save(text) {
      const { rule } = await call("browse.remember", { project: id, text, rule: true });
      const isOwn = rule === "in force";
      changed(isOwn ? "Rule saved." : "Saved as a suggestion, since an agent started this viewer.");
    },
  });
}
