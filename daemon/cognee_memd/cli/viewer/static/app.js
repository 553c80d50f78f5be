// Draws the view that the address names, and the frame around it.

import { call, redeem, unasked } from "./api.js";
import { fill, h, icon, refill } from "./dom.js";
import { follow, isReaderBusy, problemsBadge } from "./live.js";
import { formatted } from "./markdown.js";
import { heading, lead } from "./parts.js";
import * as place from "./place.js";
import { learnProjects } from "./projects.js";
import { current, go, href, refresh } from "./route.js";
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
let shownEntry; // of the browser's history
let shownMarkup;
let drawings = 0;

async function navigate() {
  const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
  if (ticket) {
    history.replaceState(null, "", "#/project");
    await redeem(ticket);
  }
  if (shownEntry) place.save(shownEntry);
  if (!history.state) history.replaceState(Math.random(), "");
  document.querySelector("dialog")?.close();
  const choosing = document.activeElement.matches("select"); // arrow keys change it step by step
  const { view, params } = current();
  drawSections(view);
  byId("query").value = params.query ?? "";
  // No captured text: a browser keeps titles in its history, out of reach of `forget`.
  document.title = `${sectionOf(view)?.[0] ?? "Search"} · cognee-memd`;
  const known = place.saved().get(history.state) ?? place.TOP;
  const page = await drawAsked(known);
  if (!page) return;
  show(page);
  const hasFocus = place.returnTo(choosing ? { ...known, focus: null } : known);
  if (shownEntry && !choosing && !hasFocus) main.focus({ preventScroll: true });
  shownEntry = history.state;
}

async function redraw() {
  const page = await drawAsked(place.whereabouts());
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
  const page = await unasked(() => draw(place.whereabouts()));
  if (page?.error?.isOutage) throw page.error;
  if (!page || isInTheWay()) return false;
  if (page.markup !== shownMarkup) place.keepingInput(() => showInPlace(page));
  return true;
}

function drawAsked(where) {
  main.ariaBusy = "true";
  return draw(where);
}

/** The view, out of sight and unfolded as `where` has it. Null if a later drawing overtook it. */
async function draw(where) {
  const drawing = ++drawings;
  const { view, params } = current();
  const page = { box: h("div") };
  const [content, scopes] = await Promise.all([
    contentOf(view, params).then(formatted).catch((error) => failure((page.error = error))),
    call("browse.scopes").catch(() => null), // the view reports the fault
  ]);
  if (drawing !== drawings) return null;
  if (scopes) drawChoices(scopes, view, params.project);
  page.markup = fill(page.box, content).innerHTML;
  place.unfold(page.box, where);
  await formatted();
  return drawing === drawings ? page : null;
}

function show({ box, markup }) {
  main.replaceChildren(...box.childNodes);
  main.ariaBusy = "false";
  shownMarkup = markup;
}

function showInPlace(page) {
  const where = place.whereabouts();
  show(page);
  place.returnTo(where);
}

async function contentOf(view, params) {
  if (Object.hasOwn(VIEWS, view)) return VIEWS[view](params);
  return heading("There is no such page", lead("Choose a section, or search."));
}

function failure(error) {
  const retry = h("button.button", { type: "button", onclick: refresh }, "Try again");
  const title = error.title ?? "The page could not be drawn";
  return h("div.empty", { role: "alert" }, heading(title, lead(error.message)), retry);
}

function sectionOf(view) {
  return SECTIONS.find(([, , views]) => views.includes(view));
}

function drawSections(view) {
  const links = SECTIONS.map(([label, picture, views]) => {
    const attributes = { href: href(views[0]), "aria-current": views.includes(view) && "page" };
    return h("a", attributes, icon(picture), label, views[0] === "health" && problemsBadge);
  });
  fill(byId("sections"), links);
}

function drawChoices({ dataset, datasets, projects }, view, project) {
  const option = (value, label, selected) => h("option", { value, selected }, label);
  const labels = learnProjects(projects);
  refill(byId("dataset"), datasets.map((name) => option(name, name, name === dataset)));
  refill(
    byId("project"),
    option("", view === "project" ? "Current project" : "All projects", !project),
    projects.map(({ id }) => option(id, labels.get(id), id === project)),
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
addEventListener("pagehide", () => shownEntry && place.save(shownEntry));

history.scrollRestoration = "manual";
applyTheme(localStorage.getItem("theme") ?? "light dark");
navigate().then(() => follow(update));
