// Asking, and saying what was done.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { count, excerpt } from "./format.js";
import { prose } from "./parts.js";

const TOAST_MS = 8000;
let toastTimer;

export function toast(text) {
  const box = document.getElementById("toast");
  fill(box, h("p", prose(text)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(box), TOAST_MS);
}

/** A modal form. If `act` fails, it stays open with the reason and with what was typed. */
export function ask({ title, body, verb, danger = false, act }) {
  const problem = h("p.problem", { role: "alert" });
  let busy = false;
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    dialog.ariaBusy = "true";
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(problem, prose(error.message));
    }
    busy = false;
    dialog.ariaBusy = "false";
  }
  const cancel = { type: "button", autofocus: danger, onclick: () => dialog.close() };
  const buttons = h(
    "div.actions",
    h("button.button", cancel, "Cancel"),
    h(`button.button.${danger ? "destroy" : "primary"}`, verb),
  );
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("form", { onsubmit: submit }, h("h2", { id: "question" }, title), body, problem, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export function askToForget(ids, quote, afterwards, remark) {
  const what = ids.length === 1 ? "this turn" : count(ids.length, "turn");
  ask({
    title: `Forget ${what} for good?`,
    body: [
      h("blockquote", excerpt(quote, 200)),
      h("p", "The prompt, steps and answer are deleted here and on any server that has them."),
      remark && h("p", remark),
      h("p", h("b", "This cannot be undone.")),
    ],
    verb: "Forget",
    danger: true,
    async act() {
      const { forgotten, pending } = await call("forget", { ids });
      toast([`Forgot ${count(forgotten.length, "turn")}.`, ...pending].join(" "));
      afterwards();
    },
  });
}
