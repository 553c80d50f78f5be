// A row of a project's page: a statement, what there is to say of it, and what can be done.

import { button, h } from "../dom.js";
import { date } from "../format.js";
import { facts } from "../parts.js";
import { href } from "../route.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** `answers` and `actions` give each label what it does, or false to leave it out. */
export function row(key, statement, { details, about, fold, answers = {}, actions = {}, links }) {
  const buttons = (selector, labelled) =>
    Object.entries(labelled).map(
      ([label, onclick]) =>
        onclick && button(selector, label, onclick, `${key}-${label.replaceAll(" ", "-")}`),
    );
  return h(
    "li.belief",
    { id: `row-${key}` },
    h("p.statement", statement),
    details,
    facts(about),
    fold,
    h("div.actions", buttons("button.button", answers), buttons("button.link", actions), links),
  );
}

export function dated(time) {
  return DAY.format(date(time));
}

export function turnLink(id, label) {
  return h("a.link", { href: href("turn", { id }) }, label);
}
