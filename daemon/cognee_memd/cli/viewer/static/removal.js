// Forgetting and retiring, of one thing or of many.
//
// A thing has a `title` and `turns()`, which gives the ids that forgetting it deletes. Retiring it
// marks the same ids, unless it has `retires` to name others. One that is only `onServer` cannot be
// retired. A `lesson` has an id of its own, and its turns stay.

import { ask, callFromHere, report, toast } from "./dialogs.js";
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
  const { copies, lessons: drawn } = await call("forget.preview", { ids: named });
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
      drawn.length > 0 && [
        h("p", `${count(drawn.length, "lesson")} drawn from these words will go too:`),
        h("ul.quoted", drawn.map(({ statement }) => quoted(statement))),
      ],
      copies.length > 0 && [
        h("p", `These words repeat it, and are cut from ${count(copies.length, "other turn")}:`),
        h("ul.quoted.repeats", copies.map(repeat)),
        h("label.tick", withCopies, `Also forget ${count(copies.length, "turn")} whole`),
      ],
      h("p", h("b", "This cannot be undone.")),
    ],
    verb: "Forget",
    doing: "Forgetting…",
    danger: true,
    async act() {
      report(await call("forget", { ids: chosen() }));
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
      const results = [];
      for (const [done, id] of ids.entries()) {
        const result = await call("retire", { id }).catch((error) => {
          if (done) error.message += ` ${done} of ${ids.length} had been retired before that.`;
          refresh();
          throw error;
        });
        results.push(result);
      }
      const message = things.length === 1 ? results[0].message : `Retired ${things.length}.`;
      report({ message, also: [...new Set(results.flatMap(({ also }) => also))] });
      afterwards();
    },
  });
}

export function turnAsThing(turn) {
  return { key: turn.id, title: turnTitle(turn), turns: () => [turn.id] };
}

function repeat(copy) {
  return h(
    "li",
    copy.repeated.map((words) => h("q", words)),
    h("small", "In the turn: ", preview(turnTitle(copy), TITLE_CHARS / 2)),
  );
}

function counted(all, lessons) {
  const turns = all - lessons;
  const parts = [turns && count(turns, "turn"), lessons && count(lessons, "lesson")];
  return parts.filter(Boolean).join(" and ");
}

function quoted(title, turns = 1) {
  return h("li", preview(title, TITLE_CHARS), turns > 1 && h("b", ` (${count(turns, "turn")})`));
}
