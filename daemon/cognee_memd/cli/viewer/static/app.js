// Draws the view that the address names, and the frame around it.

import { call, redeem } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { formatted } from "./markdown.js";
import { heading, lead } from "./parts.js";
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
const scrolled = new Map(); // by history entry
let shownEntry;
let drawings = 0;

async function navigate() {
  const ticket = location.hash.match(/^#ticket=([\w-]+)/)?.[1];
  if (ticket) {
    history.replaceState(null, "", "#/project");
    await redeem(ticket);
  }
  scrolled.set(shownEntry, scrollY);
  if (!history.state) history.replaceState(Math.random(), "");
  document.querySelector("dialog")?.close();
  const choosing = document.activeElement.matches("select"); // arrow keys change it step by step
  if (!(await draw())) return;
  if (shownEntry && !choosing) main.focus({ preventScroll: true });
  shownEntry = history.state;
  scrollTo(0, scrolled.get(shownEntry) ?? 0);
}

async function redraw() {
  if (!(await draw())) return;
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

/** Return false if a later drawing has overtaken this one. */
async function draw() {
  const drawing = ++drawings;
  const { view, params } = current();
  main.ariaBusy = "true";
  drawSections(view);
  byId("query").value = params.query ?? "";
  const [content, scopes] = await Promise.all([
    contentOf(view, params).then(formatted).catch(failure),
    call("browse.scopes").catch(() => null), // the view reports the fault
  ]);
  if (drawing !== drawings) return false;
  if (scopes) drawChoices(scopes, params.project);
  const focused = document.activeElement.id;
  fill(main, content);
  if (focused) byId(focused)?.focus({ preventScroll: true });
  main.ariaBusy = "false";
  // No captured text: a browser keeps titles in its history, out of reach of `forget`.
  document.title = `${sectionOf(view)?.[0] ?? "Search"} · cognee-memd`;
  return true;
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
    return h("a", attributes, icon(picture), label);
  });
  fill(byId("sections"), links);
}

function drawChoices({ dataset, datasets, projects }, project) {
  const option = (value, label, selected) => h("option", { value, selected }, label);
  const labels = learnProjects(projects);
  fill(byId("dataset"), datasets.map((name) => option(name, name, name === dataset)));
  fill(
    byId("project"),
    option("", "All projects", !project),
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

history.scrollRestoration = "manual";
applyTheme(localStorage.getItem("theme") ?? "light dark");
navigate();
