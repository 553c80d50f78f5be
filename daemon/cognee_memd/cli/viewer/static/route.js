// The address holds all that a view needs, so reload, back and new tabs work: #/view?name=value

export function current() {
  const [view, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view: view || "project", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** The address of a view, in the dataset and project that are chosen now. */
export function href(view, params = {}) {
  const { dataset, project } = current().params;
  const given = Object.entries({ dataset, project, ...params }).filter(([, value]) => value);
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** This view, with some of its parameters changed. */
export function here(changes) {
  const { view, params } = current();
  return href(view, { ...params, ...changes });
}

export function go(address) {
  if (address === location.hash) refresh();
  else location.hash = address;
}

/** Draw this view again, keeping the scroll position and the focus. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
