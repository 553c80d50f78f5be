// Asking where a lesson holds.

import { ask, callFromHere, report } from "./dialogs.js";
import { h } from "./dom.js";
import { preview } from "./markdown.js";
import { refresh } from "./route.js";

export async function askForScope({ id, statement, scope, scopes, files }) {
  const call = callFromHere();
  const { project } = await call("show", { id }); // a rule for everywhere may be another's
  const labels = {
    task: "Only in the chat in which it came up",
    paths: `In some paths of ${project}`,
    project: `In all of ${project}`,
    everywhere: "In all projects",
  };
  const choice = (value) =>
    h(
      "label.tick",
      h("input", { type: "radio", name: "scope", value, checked: value === scope }),
      labels[value],
    );
  const paths = h("textarea", { rows: 3, placeholder: "web/\n*.sql" });
  paths.defaultValue = files.join("\n");
  const choices = h("fieldset.scopes", { "aria-labelledby": "question" }, scopes.map(choice));
  choices.append(h("label.paths", "Files, folders or patterns, one on each line", paths));
  ask({
    title: "Where does this hold?",
    body: [h("blockquote", preview(statement, 200)), choices],
    verb: "Save",
    doing: "Saving…",
    async act() {
      const { value } = choices.querySelector(":checked");
      const named = value === "paths" ? paths.value.split("\n") : [];
      report(await call("scope", { id, scope: value, files: named }));
      refresh();
    },
  });
}
