// Which lessons are new since the last visit.
//
// The daemon is told at once that they were shown. This tab goes on marking them, through reloads
// too, until it is closed or the reader dismisses them.

import { call } from "../api.js";
import { current } from "../route.js";

const nameOf = ({ id }) => `new ${current().params.dataset ?? ""} ${id}`;

/** Nothing is new at the first visit, and nothing that the user has saved or confirmed. */
export async function newIn(page) {
  const name = nameOf(page);
  const versions = page.lessons.map(({ version }) => version);
  const seen = new Set(page.seen ?? versions);
  const unseen = versions.filter((version) => !seen.has(version));
  const marked = new Set([...(JSON.parse(sessionStorage.getItem(name)) ?? []), ...unseen]);
  sessionStorage.setItem(name, JSON.stringify([...marked]));
  if (unseen.length || !page.seen) {
    await call("browse.seen", { project: page.id, versions }).catch(() => {}); // they stay new
  }
  return page.lessons.filter(
    ({ version, part, confirmed }) => marked.has(version) && part === "holds" && !confirmed,
  );
}

export function dismiss(page) {
  sessionStorage.removeItem(nameOf(page));
}
