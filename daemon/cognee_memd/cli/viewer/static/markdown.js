// Captured Markdown, as elements. The viewer's server parses it, and this builds the few kinds of
// element listed here. Nothing in it can be followed or loads anything.
//
// `markdown`, `inline` and `preview` return an element at once. It holds the text as typed until
// the parsed text arrives. A view is shown only after that: see `formatted`.

import { call } from "./api.js";
import { codeBlock } from "./code.js";
import { fill, h } from "./dom.js";
import { excerpt } from "./format.js";
import { fitted } from "./tables.js";

const BATCH_CHARS = 150_000; // at six bytes each, they still fit in a request
const BULKY = ["block", "table", "aside"];
const PUNCTUATED = /[.,:;!?…。！？]["”')]?$/;

const element = (selector) => (children) => h(selector, children);
const cell = (tag) => (children, style) => h(tag + (ALIGNED[style] ?? ""), children);
const ALIGNED = { "text-align:right": ".right", "text-align:center": ".centre" };
const INLINE = {
  code: element("code"),
  em: element("em"),
  strong: element("strong"),
  s: element("s"),
  link: (children, address) => withAddress(h("span.reference", children), address),
  image: (children, address) => withAddress(h("span.reference", "Image: ", children), address),
};
const BLOCKS = {
  paragraph: element("p"),
  // The page has three levels of its own.
  heading: (children, level) => h(level <= "h2" ? "h4" : "h5", children),
  blockquote: element("blockquote"),
  bullet_list: element("ul"),
  ordered_list: (children, start) => h("ol", { start: start || null }, children),
  list_item: element("li"),
  hr: element("hr"),
  aside: element("p.aside"),
  block: ([text = ""], language) => codeBlock(text, language),
  table: fitted,
  thead: element("thead"),
  tbody: element("tbody"),
  tr: element("tr"),
  th: cell("th"),
  td: cell("td"),
};

let waiting = [];
let parsing = Promise.resolve();

/** All of it: headings, lists, tables and code. */
export function markdown(text) {
  return whenParsed(h("div.markdown", text), text, (tree) => tree.map(build));
}

/** A sentence or two, with its code and emphasis, to go inside a paragraph. */
export function inline(text) {
  const phrase = (node) => (node.kind === "link" ? (node.children ?? []).map(phrase) : build(node));
  return whenParsed(h("span.phrase", text), text, (tree) => oneLine(tree).map(phrase));
}

/** Clean text on one line, for a title or a list. `decorate` may turn it into elements. */
export function preview(text, limit = Infinity, decorate = (clean) => clean) {
  const shown = (clean) => decorate(excerpt(clean, limit));
  return whenParsed(h("span", shown(text)), text, (tree) => shown(words(oneLine(tree)) || text));
}

/** Resolves to `content` once every text asked for so far has been put in its form. */
export async function formatted(content) {
  await parsing;
  return content;
}

function whenParsed(target, text, contentOf) {
  if (!text || text.length > BATCH_CHARS) return target;
  if (!waiting.length) parsing = parsing.then(parseWaiting).catch(reportError);
  waiting.push({ text, show: (tree) => fill(target, contentOf(tree)) });
  return target;
}

async function parseWaiting() {
  const requests = waiting;
  waiting = [];
  for (const batch of batches(requests)) {
    const texts = batch.map(({ text }) => text.toWellFormed());
    const trees = await call("markdown", { texts }).catch(() => []); // they stay as typed
    trees.forEach((tree, index) => batch[index].show(tree));
  }
}

function* batches(requests) {
  let [batch, size] = [[], 0];
  for (const request of requests) {
    if (size + request.text.length > BATCH_CHARS) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(request);
    size += request.text.length;
  }
  yield batch;
}

function build(node) {
  if (typeof node === "string") return node;
  const children = (node.children ?? []).map(build);
  return (INLINE[node.kind] ?? BLOCKS[node.kind])?.(children, node.detail) ?? children;
}

function withAddress(label, address) {
  return [label, address && address !== label.textContent && h("span.address", ` (${address})`)];
}

/** The inline nodes of all blocks, in a row. Beside prose, code, tables and asides become an ellipsis. */
function oneLine(tree) {
  const hasProse = tree.some(({ kind }) => !BULKY.includes(kind));
  const ends = (line) => PUNCTUATED.test(words(line));
  return lines(tree, hasProse ? BULKY : []).flatMap((line, index, all) =>
    index ? [ends(all[index - 1]) || line[0] === "…" ? " " : " · ", ...line] : line,
  );
}

function lines(nodes, elided) {
  if (nodes.some((node) => !(node.kind in BLOCKS))) return [nodes];
  return nodes.flatMap(({ kind, children = [] }) =>
    elided.includes(kind) ? [["…"]] : lines(children, elided),
  );
}

function words(nodes) {
  const text = (node) => (typeof node === "string" ? node : words(node.children ?? []));
  return nodes.map(text).join("");
}
