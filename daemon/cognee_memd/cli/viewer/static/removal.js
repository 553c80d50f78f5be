// Forgetting and retiring, of one thing or of many.
//
// A thing has a `title` and `turns()`, which gives the ids that forgetting it deletes. Retiring it
// marks the same ids, unless it has `retires` to name others. One that is only `onServer` cannot be
// retired.

import { ask, callFromHere, toast } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { preview } from "./markdown.js";
import { turnTitle } from "./parts.js";
import { refresh } from "./route.js";

const TITLE_CHARS = 160;

export async function askToForget(things, afterwards, remark) {
  const call = callFromHere();
  const named = await idsOf(things, (thing) => thing.turns());
  const copies = await call("retellings", { ids: named });
  const question = h("span");
  const withCopies = h("input", { type: "checkbox", onchange: putQuestion });
  const chosen = () => [...named, ...(withCopies.checked ? copies.map(({ id }) => id) : [])];
  function putQuestion() {
    const { length } = chosen();
    fill(question, `Forget ${length === 1 ? "this turn" : count(length, "turn")} for good?`);
  }
  putQuestion();
  ask({
    title: question,
    body: [
      titles(things.map(({ title }) => title)),
      h("p", "The prompt, steps and answer are deleted here and on any server that has them."),
      remark && h("p", remark),
      copies.length > 0 && [
        h("label.tick", withCopies, `Also forget ${count(copies.length, "turn")} repeating this:`),
        titles(copies.map(turnTitle)),
      ],
      h("p", h("b", "This cannot be undone.")),
    ],
    verb: "Forget",
    doing: "Forgetting…",
    danger: true,
    async act() {
      const { forgotten, pending } = await call("forget", { ids: chosen() });
      toast([`Forgot ${count(forgotten.length, "turn")}.`, ...pending].join(" "));
      afterwards();
    },
  });
}

export async function askToRetire(things, afterwards, remark) {
  if (things.some((thing) => thing.onServer)) {
    return toast("A memory that only the server holds cannot be retired. Untick it, or forget it.");
  }
  const call = callFromHere();
  const ids = await idsOf(things, (thing) => thing.retires ?? thing.turns());
  const what = things.length === 1 ? "this" : `these ${things.length}`;
  ask({
    title: `Retire ${what}?`,
    body: [
      titles(things.map(({ title }) => title)),
      remark && h("p", remark),
      h(
        "p",
        "Nothing is deleted. A rule is no longer given to agents. A memory is labelled as no" +
          " longer holding, and so are the rest of its episode and any rule that was said in it.",
      ),
    ],
    verb: "Retire",
    doing: "Retiring…",
    async act() {
      for (const [done, id] of ids.entries()) {
        await call("retire", { id }).catch((error) => {
          if (done) error.message += ` ${done} of ${ids.length} had been retired before that.`;
          refresh();
          throw error;
        });
      }
      toast(things.length === 1 ? "Retired." : `Retired ${things.length}.`);
      afterwards();
    },
  });
}

export function turnAsThing(turn) {
  return { key: turn.id, title: turnTitle(turn), turns: () => [turn.id] };
}

async function idsOf(things, idsOfOne) {
  return [...new Set((await Promise.all(things.map(idsOfOne))).flat())];
}

function titles(texts) {
  return h("ul.quoted", texts.map((text) => h("li", preview(text, TITLE_CHARS))));
}
