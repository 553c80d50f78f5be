// Asking, and saying what was done.

import { call } from "./api.js";
import { button, fill, h } from "./dom.js";
import { prose } from "./parts.js";
import { current } from "./route.js";

const TOAST_MS = 8000;
const TOAST_MS_A_LETTER = 60;
const RESTART =
  ` Your text is still here. Run \`cognee-memd ui --port ${location.port}\`,` +
  " open the link that it prints, and save again in this tab.";
let toastTimer;

export function toast(text, more = []) {
  const box = document.getElementById("toast");
  fill(box, h("p", prose(text), more.map((line) => h("span.also", " ", prose(line)))));
  clearTimeout(toastTimer);
  const time = Math.max(TOAST_MS, TOAST_MS_A_LETTER * box.textContent.length);
  toastTimer = setTimeout(() => fill(box), time);
}

/** Say what the daemon says that it did. */
export function report({ message, also }) {
  toast(message, also);
}

/** `call`, held to the dataset that is shown now. Back may change the page under a dialog. */
export function callFromHere() {
  const { dataset } = current().params;
  return (method, params) => call(method, { dataset, ...params });
}

/**
 * A modal form. If `act` fails, it stays open with the reason. While `act` runs it cannot be
 * closed, and with unsaved text in `field` it asks first. Unsaved text is not redacted, so it is
 * kept in this page alone and never stored.
 */
export function ask({ title, body, verb, doing, danger = false, field, act }) {
  if (document.querySelector("dialog")) return; // it was asked for twice
  let busy = false;
  const isUnsaved = () => Boolean(field?.value.trim()) && field.value !== field.defaultValue;

  const problem = h("p.problem", { role: "alert" });
  const cancel = button("button.button", "Cancel", leave);
  const confirm = h(`button.button.${danger ? "destroy" : "primary"}`, verb);
  const keep = button("button.button.primary", "Keep editing", () => offerToDiscard(false));
  const discard = button("button.button.forget", "Discard", finish);
  const buttons = h("div.actions", cancel, confirm);
  const doubt = h("div.actions.doubt", { hidden: true }, h("b", "Discard what you typed?"));
  doubt.append(discard, keep);
  const heading = h("h2", { id: "question" }, title);
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question", oncancel: interrupted, onclose: reopen },
    h("form", { onsubmit: submit }, heading, body, problem, buttons, doubt),
  );

  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    try {
      await act();
      finish();
    } catch (error) {
      setBusy(false);
      const isCutOff = field && error.isCutOff;
      fill(problem, prose(isCutOff ? `${error.title}.${RESTART}` : error.message));
      (field ?? cancel).focus();
    }
  }

  function setBusy(state) {
    busy = cancel.disabled = confirm.disabled = state;
    if (field) field.readOnly = state;
    dialog.ariaBusy = `${state}`;
    fill(confirm, state ? doing : verb);
    fill(problem);
  }

  function leave() {
    if (busy) fill(problem, "It is under way, and can no longer be cancelled.");
    else if (isUnsaved()) offerToDiscard(true);
    else finish();
  }

  function offerToDiscard(offered) {
    [buttons.hidden, doubt.hidden] = [offered, !offered];
    (offered ? keep : field).focus();
  }

  function interrupted(event) {
    event.preventDefault();
    leave();
  }

  /** Back closes a dialog without asking, and so does a second Esc. */
  function reopen() {
    if (!dialog.isConnected) return;
    if (busy || isUnsaved()) dialog.showModal();
    leave();
  }

  function beforeUnload(event) {
    if (isUnsaved()) event.preventDefault();
  }

  function finish() {
    removeEventListener("beforeunload", beforeUnload);
    dialog.close();
    dialog.remove();
  }

  cancel.autofocus = !field;
  addEventListener("beforeunload", beforeUnload);
  document.body.append(dialog);
  dialog.showModal();
  dialog.scrollTop = 0; // a long one is read from its question, not from the button in focus
}

/** A dialog with one box of text. `save` is given the text, which is never blank. */
export function askForText({ title, about, label, text, hint, ifBlank, save }) {
  // No maxlength: it would cut pasted text short without a word.
  const field = h("textarea", { rows: 5, autofocus: true, "aria-describedby": "hint" });
  field.defaultValue = text ?? "";
  ask({
    title,
    body: [
      about && h("blockquote", about),
      h("label", label, field),
      h("p.muted", { id: "hint" }, hint),
    ],
    verb: "Save",
    doing: "Saving…",
    field,
    async act() {
      if (!/[\p{L}\p{N}\p{P}\p{S}]/u.test(field.value)) {
        throw new Error(`There is nothing to save. ${ifBlank ?? "Write something, or cancel."}`);
      }
      await save(field.value);
    },
  });
}

/** Run what a button does, and say so if it fails. */
export function attempt(act) {
  return ({ detail: clicks }) => {
    // By the second click of a double click, another row may lie under the pointer.
    if (clicks < 2) act().catch((error) => toast(`${error.title}. ${error.message}`));
  };
}
