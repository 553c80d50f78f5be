// A project's name, with as much of its path as tells it from another of the same name.

import { h } from "./dom.js";

let labels = new Map();

/** Take in the dataset's projects. Return their labels, by id. */
export function learnProjects(projects) {
  const named = Map.groupBy(projects, ({ name }) => name);
  labels = new Map(projects.map((each) => [each.id, labelOf(each, named.get(each.name))]));
  return labels;
}

export function projectName(id, name) {
  return h("span", labels.get(id) ?? name);
}

function labelOf({ id, name }, namesakes) {
  if (namesakes.length === 1) return name || id;
  const ending = (path, parts) => path.split("/").slice(-parts).join("/");
  const isShared = (parts) =>
    namesakes.some((other) => other.id !== id && ending(other.id, parts) === ending(id, parts));
  let parts = 2;
  while (isShared(parts)) parts++;
  return `${name} (${ending(id, parts)})`;
}
