// The address holds all that a view needs, so reload, back and new tabs work: #/view?name=value

const COUNT = /^[1-9]\d{0,14}$/;
// What a parameter must look like, in every view or in one. Any other parameter is free text.
const FORMS = new Map([
  ["offset", COUNT],
  ["before", COUNT],
  ["timeline before", /^-?\d{1,15}(\.\d+)?_\d{1,15}$/],
]);
const TEXT = /^[^\0]+$/;

/** A parameter that is blank or makes no sense is left out, so a view shows what it usually does. */
export function current() {
  const [, named, query] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  const view = named || "project";
  const formOf = (name) => FORMS.get(`${view} ${name}`) ?? FORMS.get(name) ?? TEXT;
  const sound = [...new URLSearchParams(query)].filter(([name, value]) => formOf(name).test(value));
  return { view, params: Object.fromEntries(sound) };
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

/** Change this view's address, with no new step in the browser's history. */
export function rewrite(changes) {
  if (here(changes) !== location.hash) history.replaceState(history.state, "", here(changes));
}

/** The same page in another form: the reader stays in place, and a reload shows it so. */
export function amend(changes) {
  rewrite(changes);
  refresh();
}

/** Draw this view again, keeping the scroll position and the focus. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}
