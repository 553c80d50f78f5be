// Blocks of code, and diffs in colour.

import { h } from "./dom.js";

const DIFF_LANGUAGES = ["diff", "patch"];
const HUNK = /^(@@ -\d+(,\d+)? \+\d+(,\d+)? @@|\*\*\* Begin Patch)/m;
const DIFF_HEADING = /^(@@|diff --git |index \w+\.\.|\*\*\* |(---|\+\+\+) ("?[ab]\/|\/dev\/null))/;
const SIGNS = { "+": "ins", "-": "del" };

/** A diff is known by its language, or by its hunks if it has no language. */
export function codeBlock(text, language = "") {
  const isDiff = language ? DIFF_LANGUAGES.includes(language.toLowerCase()) : HUNK.test(text);
  const block = isDiff ? diffBlock(text) : h("pre", h("code", text));
  return language ? h("figure.listing", h("figcaption", language), block) : block;
}

/** An edit as it is stored: a file's name on a line, then all its old lines and all its new ones. */
export function editBlock(text) {
  if (!/^[-+]/m.test(text)) return codeBlock(text);
  return diffBlock(text, /^[^-+ ]/);
}

export function diffBlock(text, heading = DIFF_HEADING) {
  const tag = (line) => (heading.test(line) ? "span.place" : (SIGNS[line[0]] ?? "span"));
  return h("pre.diff", text.split("\n").map((line) => h(tag(line), `${line}\n`)));
}
