// A project's name, with as much of its path as tells it from another of the same name.

import { fill, h } from "./dom.js";

let labels = new Map();
const unsure = []; // names that were drawn before the latest list of projects came

/** Take in the dataset's projects. Return their labels, by id. */
export function learnProjects(projects) {
  const named = Map.groupBy(projects, ({ name }) => name);
  labels = new Map(projects.map((each) => [each.id, labelOf(each, named.get(each.name))]));
  for (const redraw of unsure.splice(0)) redraw();
  return labels;
}

export function projectName(id, name) {
  const element = h("span");
  const draw = () => fill(element, labels.get(id) ?? name);
  unsure.push(draw);
  return draw();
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
