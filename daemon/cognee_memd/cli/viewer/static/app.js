// Draws the view that the address names, and the frame around it.

import { call, unasked } from "./api.js";
import { button, fill, h, icon, refill } from "./dom.js";
import { enter, noteTurnedAway } from "./entry.js";
import { follow, isReaderBusy, problemsBadge } from "./live.js";
import { formatted } from "./markdown.js";
import { heading, lead } from "./parts.js";
import * as place from "./place.js";
import { learnProjects } from "./projects.js";
import { current, go, href, refresh, rewrite } from "./route.js";
import { slipIn } from "./steady.js";
import { file, files } from "./views/files.js";
import { health } from "./views/health.js";
import { injections } from "./views/injections.js";
import { marked } from "./views/marked.js";
import { project } from "./views/project.js";
import { search } from "./views/search.js";
import { session, timeline } from "./views/timeline.js";
import { turn } from "./views/turn.js";

const VIEWS = { project, timeline, session, turn, search, files, file, injections, marked, health };
// Label, icon, and the views that it stands for: the first is where it leads.
const SECTIONS = [
  ["Project", "reason", ["project"]],
  ["Timeline", "timeline", ["timeline", "session", "turn"]],
  ["Files", "file", ["files", "file"]],
  ["Injected", "injections", ["injections"]],
  ["Marked", "pin", ["marked"]],
  ["Health", "health", ["health"]],
];

const byId = (id) => document.getElementById(id);
const main = byId("main");
const usualProjects = new Map(); // by dataset: Project leads to the same one while agents work on
let shownEntry; // of the browser's history
let shown; // its markup, and its error if it is one
let drawings = 0;

async function navigate() {
  await enter();
  savePlace();
  if (!history.state) history.replaceState(Math.random(), "");
  document.querySelector("dialog")?.close();
  const choosing = document.activeElement.matches("select"); // arrow keys change it step by step
  const { view, params } = current();
  drawSections(view);
  byId("query").value = params.query ?? "";
  // No captured text: a browser keeps titles in its history, out of reach of `forget`.
  document.title = `${sectionOf(view)?.[0] ?? "Search"} · cognee-memd`;
  const known = savedPlace();
  const page = await drawAsked(known);
  if (!page) return;
  if (page.error?.isTurnedAway) noteTurnedAway();
  show(page);
  const hasFocus = place.returnTo(choosing ? { ...known, focus: null } : known);
  if (shownEntry && !choosing && !hasFocus) main.focus({ preventScroll: true });
  shownEntry = history.state;
}

async function redraw() {
  const page = await drawAsked(placeNow());
  if (!page) return;
  showInPlace(page);
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

/** Bring the page up to date, unasked. Return false if the reader is in the way. */
async function update({ mode }) {
  // A search would ask the server again, which can cost a model call.
  if (current().view === "search" && mode !== "embedded") return true;
  const isInTheWay = () => isReaderBusy() || main.ariaBusy === "true";
  if (isInTheWay()) return false;
  const page = await unasked(() => draw(placeNow()));
  if (page?.error?.isOutage) throw page.error;
  if (!page || isInTheWay()) return false;
  if (page.markup === shown.markup) byId("held").hidden = true;
  else if (shown.error) showInPlace(page);
  else showUnasked(page);
  return true;
}

/** A fault's page has no place of its own: the reader's is kept for when the view is back. */
function savePlace() {
  if (shownEntry && !shown.error) place.save(shownEntry);
}

function savedPlace() {
  return place.saved().get(history.state) ?? place.TOP;
}

function placeNow() {
  return shown?.error ? savedPlace() : place.whereabouts();
}

function drawAsked(where) {
  main.ariaBusy = "true";
  return draw(where);
}

/** The view, out of sight and unfolded as `where` has it. Null if a later drawing overtook it. */
async function draw(where) {
  const drawing = ++drawings;
  const address = location.hash;
  const scopes = await call("browse.scopes").catch(() => null); // the view reports the fault
  if (drawing !== drawings || address !== location.hash) return null;
  if (scopes) takeIn(scopes);
  const page = { box: h("div") };
  const content = await contentOf(current())
    .then(formatted)
    .catch((error) => failure((page.error = error)));
  page.markup = fill(page.box, content).innerHTML;
  place.unfold(page.box, where);
  await formatted();
  return drawing === drawings ? page : null;
}

/** Write into the address what it left open, so that it shows the same later and elsewhere. */
function takeIn(scopes) {
  const { dataset, usual_project: usual, projects } = scopes;
  const { view, params } = current();
  let { of } = params;
  if (view === "project" && !params.project) {
    const isKnown = (id) => projects.some((each) => each.id === id);
    of ??= [usualProjects.get(dataset)].find(isKnown) ?? usual;
    usualProjects.set(dataset, of);
  }
  rewrite({ dataset, of });
  drawSections(view);
  drawChoices(scopes, view, params.project);
}

function show({ box, markup, error }) {
  main.replaceChildren(...box.childNodes);
  main.ariaBusy = "false";
  shown = { markup, error };
  byId("held").hidden = true;
}

function showInPlace(page) {
  const where = placeNow();
  savePlace();
  show(page);
  place.returnTo(where);
}

function showUnasked({ box, markup, error }) {
  savePlace();
  const isWhole = slipIn([...box.childNodes]);
  shown = isWhole ? { markup, error } : {};
  byId("held").hidden = isWhole;
}

async function contentOf({ view, params }) {
  if (Object.hasOwn(VIEWS, view)) return VIEWS[view](params);
  return heading("There is no such page", lead("Choose a section, or search."));
}

function failure(error) {
  const title = error.title ?? "The page could not be drawn";
  // Every other link keeps the dataset and the project, which may be what is wrong.
  const home = !error.isOutage && h("a.button", { href: "#/" }, "Go to the first page");
  const ways = h("div.actions", button("button.button", "Try again", refresh), home);
  const onwards = error.isTurnedAway && lead("It will bring you back to this page.");
  return h("div.empty", { role: "alert" }, heading(title, lead(error.message), onwards), ways);
}

function sectionOf(view) {
  return SECTIONS.find(([, , views]) => views.includes(view));
}

/** The links last, so that one that has the focus keeps it. */
function drawSections(view) {
  for (const [index, link] of [...byId("sections").children].entries()) {
    const [, , views] = SECTIONS[index];
    link.href = href(views[0]);
    link.ariaCurrent = views.includes(view) ? "page" : null;
  }
}

function sectionLink([label, picture, views]) {
  return h("a", icon(picture), label, views[0] === "health" && problemsBadge);
}

function drawChoices({ dataset, datasets, projects }, view, project) {
  const option = (value, label, selected) => h("option", { value, selected }, label);
  const labels = learnProjects(projects);
  refill(byId("dataset"), datasets.map((name) => option(name, name, name === dataset)));
  refill(
    byId("project"),
    option("", view === "project" ? "Current project" : "All projects", !project),
    projects.map(({ id }) => option(id, labels.get(id), id === project)),
    project && !labels.has(project) && option(project, project, true),
  );
}

function changeScope(scope) {
  const { view, params } = current();
  go(href(sectionOf(view)?.[2][0] ?? view, { query: params.query, ...scope }));
}

function applyTheme(scheme) {
  document.documentElement.style.colorScheme = byId("theme").value = scheme;
  localStorage.setItem("theme", scheme);
}

byId("dataset").onchange = ({ target }) => changeScope({ dataset: target.value, project: "" });
byId("project").onchange = ({ target }) => changeScope({ project: target.value });
byId("theme").onchange = ({ target }) => applyTheme(target.value);
byId("held").onclick = refresh;
byId("skip").onclick = () => main.focus();
byId("search").onsubmit = (event) => {
  event.preventDefault();
  go(href("search", { query: byId("query").value.trim() }));
};
addEventListener("keydown", (event) => {
  const typing = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("query").focus();
  byId("query").select();
});
addEventListener("hashchange", navigate);
addEventListener("refresh", redraw);
addEventListener("pagehide", savePlace);

fill(byId("sections"), SECTIONS.map(sectionLink));
history.scrollRestoration = "manual";
applyTheme(localStorage.getItem("theme") ?? "light dark");
navigate().then(() => follow(update));
