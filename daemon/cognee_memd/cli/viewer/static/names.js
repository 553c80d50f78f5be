// A view is drawn afresh each time, so no node lasts. Each is given a name that its successor will
// also have: from its `id`, or else from where it is and from its `data-key`, a row's first link or
// its first words. A name holds only a hash and a number, so it may be stored.

const NAMING_CHARS = 40;
const ROWS = "li, tr, article";

/** Each node under `parent` as [name, node], in the order of the page. */
export function* named(parent, scope = 0, counts = new Map()) {
  for (const node of parent.childNodes) {
    const identity = identityOf(node);
    // With its path, a prompt is not taken for the same words in a summary that appears above it.
    const path = hash(node.id || `${scope} ${node.nodeName} ${node.classList?.[0]} ${identity}`);
    const kind = identity || node.firstElementChild ? path : hash(`${path} ${wordsOf(node)}`);
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    const name = `${kind}.${counts.get(kind)}`;
    yield [name, node];
    if (node.nodeName !== "svg") yield* named(node, identity ? name : path, counts);
  }
}

export function hash(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (Math.imul(sum, 31) + text.charCodeAt(at)) | 0;
  return sum;
}

/** Without numbers, "3 steps" is still itself when there are four. */
function wordsOf(node) {
  return node.textContent.slice(0, NAMING_CHARS).replace(/\d[\d.,]*/g, "");
}

function identityOf(node) {
  if (!(node instanceof Element)) return "";
  const link = node.matches(ROWS) ? node.querySelector(":scope > a, :scope > * > a") : node;
  const summary = node.matches("details") && node.firstElementChild.textContent.match(/\p{L}+/gu);
  return node.id || node.dataset.key || link?.getAttribute("href") || summary?.join?.() || "";
}
