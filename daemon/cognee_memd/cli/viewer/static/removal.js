// Forgetting and retiring, of one thing or of many.
//
// A thing has a `title` and `turns()`, which gives the ids that forgetting it deletes. Retiring it
// marks the same ids, unless it has `retires` to name others. One that is only `onServer` cannot be
// retired. A `lesson` has an id of its own, and its turns stay.

import { ask, callFromHere, toast } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";
import { preview } from "./markdown.js";
import { turnTitle } from "./parts.js";
import { refresh } from "./route.js";

const TITLE_CHARS = 160;

export async function askToForget(things, afterwards, remark) {
  const call = callFromHere();
  const turns = await Promise.all(things.map((thing) => thing.turns()));
  const named = [...new Set(turns.flat())];
  const copies = await call("retellings", { ids: named });
  const lessons = things.filter((thing) => thing.lesson).length;
  const question = h("span");
  const withCopies = h("input", { type: "checkbox", onchange: putQuestion });
  const chosen = () => [...named, ...(withCopies.checked ? copies.map(({ id }) => id) : [])];
  function putQuestion() {
    const { length } = chosen();
    const one = lessons ? "this lesson" : "this turn";
    fill(question, `Forget ${length === 1 ? one : counted(length, lessons)} for good?`);
  }
  putQuestion();
  ask({
    title: question,
    body: [
      h("ul.quoted", things.map(({ title }, index) => quoted(title, turns[index].length))),
      named.length > lessons &&
        h("p", "Each turn goes whole: its prompt, steps and answer, here and on any server."),
      lessons > 0 && h("p", "A lesson goes with the words behind it. The rest of its turn stays."),
      remark && h("p", remark),
      copies.length > 0 && [
        h("label.tick", withCopies, `Also forget ${count(copies.length, "turn")} repeating this:`),
        h("ul.quoted", copies.map((copy) => quoted(turnTitle(copy)))),
        h("p", "Left unticked, they lose only the sentences that repeat it."),
      ],
      h("p", h("b", "This cannot be undone.")),
    ],
    verb: "Forget",
    doing: "Forgetting…",
    danger: true,
    async act() {
      const { forgotten, lessons: gone, pending } = await call("forget", { ids: chosen() });
      const all = new Set([...forgotten, ...gone]).size;
      toast([`Forgot ${counted(all, gone.length)}.`, ...pending].join(" "));
      afterwards();
    },
  });
}

export async function askToRetire(things, afterwards, remark) {
  if (things.some((thing) => thing.onServer)) {
    return toast("A memory that only the server holds cannot be retired. Untick it, or forget it.");
  }
  const call = callFromHere();
  const named = await Promise.all(things.map((thing) => thing.retires ?? thing.turns()));
  const ids = [...new Set(named.flat())];
  const what = things.length === 1 ? "this" : `these ${things.length}`;
  ask({
    title: `Retire ${what}?`,
    body: [
      h("ul.quoted", things.map(({ title }, index) => quoted(title, named[index].length))),
      remark && h("p", remark),
      h(
        "p",
        "Nothing is deleted. A lesson is no longer given to agents. A turn is labelled as no" +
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

function counted(all, lessons) {
  const turns = all - lessons;
  const parts = [turns && count(turns, "turn"), lessons && count(lessons, "lesson")];
  return parts.filter(Boolean).join(" and ");
}

function quoted(title, turns = 1) {
  return h("li", preview(title, TITLE_CHARS), turns > 1 && h("b", ` (${count(turns, "turn")})`));
}
