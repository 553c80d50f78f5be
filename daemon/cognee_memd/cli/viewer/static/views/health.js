// The daemon's state, its hooks' latency and its syncs.

import { call } from "../api.js";
import { h } from "../dom.js";
import { clock, count, date, daysAgo, moment, number, shortDay } from "../format.js";
import { badge, facts, heading, prose } from "../parts.js";
import { key, logDots, stackedBars } from "../plots.js";
import { href, refresh } from "../route.js";

const DAYS = 14;
const HOOKS = ["Prompts", "Tool calls", "Others"];
const TRIGGERS = { final: "At exit", auto: "Automatic", manual: "Manual" };
const STATES = { done: "good", failed: "bad", queued: "warn", running: "accent" };

export async function health() {
  const [status, timings, syncs] = await Promise.all(
    ["status", "latency", "browse.syncs"].map((method) => call(method)),
  );
  const again = h("button.link", { id: "again", type: "button", onclick: refresh }, "Refresh");
  return [
    heading("Health", facts(`Version ${status.version}`, `${status.mode} mode`, again)),
    status.problems.map(({ message, fix }) =>
      h("section.note.bad", h("h2.label", "Problem"), h("p", prose(message)), h("p", prose(fix))),
    ),
    h(
      "dl.tiles",
      tile("Turns", number(status.stored.turns)),
      tile("Live sessions", number(status.sessions.length)),
      tile("Waiting to send", number(status.pending)),
      tile("On disk", `${number(status.disk_bytes / 1e6)} MB`),
      tile("Capture", status.capture ? "On" : "Off"),
      tile("Search", status.embeddings?.state === "ready" ? "Hybrid" : "Keywords"),
      status.mode !== "embedded" && status.server && serverTiles(status.server),
    ),
    panel("Hook latency", "Inside the daemon, without the hook's own start-up.", latency(timings)),
    panel("Syncs", `Finished in this dataset, over ${DAYS} days.`, syncHistory(syncs)),
  ];
}

function tile(name, value) {
  return h("div", h("dt", name), h("dd", value));
}

function serverTiles({ state, set_aside: setAside, pending_deletes: deletes }) {
  return [
    tile("Server", state),
    setAside > 0 && tile("Set aside", number(setAside)),
    deletes > 0 && tile("Waiting to delete", number(deletes)),
  ];
}

function panel(title, note, content) {
  return h("section.panel", h("h2", title), h("p.muted", note), content);
}

function table(titles, rows) {
  const head = h("tr", titles.map((title) => h("th", { scope: "col" }, title)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  return h("table", h("thead", head), h("tbody", body));
}

function latency(timings) {
  if (!timings.length) return h("p.blank", "No hook has fired since the daemon started.");
  const points = timings.map(({ time, kind, ms }) => ({
    value: ms,
    series: kind === "prompt" ? 0 : kind.includes("tool") ? 1 : 2,
    label: `${kind} at ${clock(time)}: ${number(ms)} ms`,
  }));
  const rows = HOOKS.flatMap((name, series) => {
    const sorted = points.filter((each) => each.series === series).map(({ value }) => value);
    sorted.sort((a, b) => a - b);
    if (!sorted.length) return [];
    const at = (share) => `${number(sorted[Math.ceil(share * sorted.length) - 1])} ms`;
    return [[key(series, name), number(sorted.length), at(0.5), at(0.95), at(1)]];
  });
  const ends = [timings[0], timings.at(-1)].map(({ time }) => `${shortDay(time)}, ${clock(time)}`);
  return [
    logDots(`Latency of the last ${count(timings.length, "hook")}`, points, "ms", ends),
    table(["Hook", "Count", "Median", "95th pct", "Slowest"], rows),
  ];
}

function syncHistory({ finished, latest }) {
  if (!latest.length) return h("p.blank", "None yet. A session is synced when it ends.");
  const onDay = Map.groupBy(finished, ({ time }) => date(time).toDateString());
  const days = Array.from({ length: DAYS }, (_, index) => daysAgo(DAYS - 1 - index));
  const total = (rows, trigger) =>
    rows.reduce((sum, row) => sum + (row.trigger === trigger ? row.count : 0), 0);
  const columns = days.map((day) => {
    const rows = onDay.get(day.toDateString()) ?? [];
    const values = Object.keys(TRIGGERS).map((trigger) => total(rows, trigger));
    return { values, label: `${shortDay(day)}: ${count(values.reduce((a, b) => a + b), "sync")}` };
  });
  const legend = Object.values(TRIGGERS).map((name, series) =>
    key(series, `${name}: ${number(columns.reduce((sum, { values }) => sum + values[series], 0))}`),
  );
  const rows = latest.map(({ session, trigger, state, time, error }) => [
    h("a", { href: href("session", { session }) }, moment(time)),
    TRIGGERS[trigger],
    [badge(STATES[state], state), error && h("p.muted", error)],
  ]);
  return [
    stackedBars("Syncs finished each day", columns, [shortDay(days[0]), "Today"]),
    h("p.legend", legend),
    table(["Latest", "Trigger", "State"], rows),
  ];
}
