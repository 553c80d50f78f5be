// One verdict on the daemon, then what memory costs, the hooks' latency and the syncs.

import { call } from "../api.js";
import { h } from "../dom.js";
import { clock, count, date, daysAgo, moment, number, shortDay } from "../format.js";
import { badge, capitalised, facts, heading, prose } from "../parts.js";
import { key, logDots, stackedBars } from "../plots.js";
import { href } from "../route.js";
import { table } from "../tables.js";

const DAYS = 14;
const MODES = {
  embedded: "Memory on this machine only",
  local: "With a cognee server on this machine",
  cloud: "With a remote cognee server",
};
const SERVER_STATES = {
  ok: "Working",
  stopped: "Not started",
  installing: "Installing",
  starting: "Starting",
  busy: "Busy",
  unreachable: "Out of reach",
  not_responding: "Not answering",
  wrong_cognee_key: "Key refused",
};
const COSTS = [
  ["With prompts", ["prompt"]],
  ["At a start or compaction", ["brief", "anchor"]],
  ["At tool calls", ["error", "file", "guard"]],
];
const HOOKS = ["Prompts", "Tool calls", "Others"];
const TRIGGERS = { final: "At exit", auto: "Automatic", manual: "Manual" };
const STATES = { done: "good", failed: "bad", queued: "warn", running: "accent" };

export async function health({ project }) {
  // The problems must show even when the database, which the plots read, is one of them.
  const [report, timings, syncs, stats] = await Promise.all([
    call("browse.health", { project }),
    call("latency"),
    call("browse.syncs").catch(() => null),
    call("stats", { project, days: DAYS }).catch(() => null),
  ]);
  const { status, turns, live } = report;
  const { dataset, mode, server } = status;
  const chosen = project && h("b", report.project);
  const known = (value) => (value === null ? "Unknown" : number(value));
  const where = `in this ${project ? "project" : "dataset"}, over ${DAYS} days`;
  return [
    heading("Health", facts(chosen, `Version ${status.version}`, MODES[mode], h("code", dataset))),
    verdict(report),
    status.problems.map(({ message, fix }) =>
      h("section.note.bad", h("p", prose(sentence(message))), h("p", h("b", "To do: "), prose(`${fix}.`))),
    ),
    h(
      "dl.tiles",
      tile("Dataset's turns", known(turns)),
      tile("Live sessions", known(live)),
      tile("Waiting to send", number(status.pending)),
      tile("On disk, in all", `${number(status.disk_bytes / 1e6)} MB`),
      tile("Capture", status.capture ? "On" : "Off"),
      tile("Search by", status.embeddings?.state === "ready" ? "Meaning too" : "Keywords"),
      mode !== "embedded" && server && serverTiles(server),
    ),
    status.reader && reader(report, stats, project),
    stats && panel("What memory costs", `Characters injected ${where}.`, cost(stats)),
    panel("Hook latency", "Inside the daemon, without the hook's own start-up.", latency(timings)),
    syncs && panel("Syncs", `Finished in this dataset, over ${DAYS} days.`, syncHistory(syncs)),
  ];
}

function verdict({ verdict: name, project, status: { problems, notes } }) {
  const [tone, title, text] = {
    problems: [
      "bad",
      `${count(problems.length, "problem needs", "problems need")} your attention`,
      "A problem leaves this page by itself once it is cured.",
    ],
    off: ["warn", "Capture is off", "Your settings keep new work from being stored."],
    "off here": [
      "warn",
      `Capture is off in ${project}`,
      "Its `.cognee-memd.conf` keeps new work from being stored. What is stored is still recalled.",
    ],
    unconnected: [
      "warn",
      "No agent is connected",
      "Install an agent, run `cognee-memd setup`, and send a prompt in a new chat." +
        " A plugin or an MCP client counts once it has been used.",
    ],
    well: [
      "good",
      "All is well",
      "The daemon reports no problem. `cognee-memd doctor` also checks your agents' hooks.",
    ],
  }[name];
  const said = prose([text, ...notes.map(sentence)].join(" "));
  return h(`section.note.overall.${tone}`, h("h2", title), h("p", said));
}

function reader({ status, reader_barred_by: barredBy }, stats, project) {
  const { name, model, daily_calls: cap, today } = status.reader;
  const isOn = name !== "off";
  const on = `\`${[name, model].filter(Boolean).join("`, `")}\`. Its calls count for all projects.`;
  const off = barredBy
    ? `Off here, because \`${barredBy}\` says so.`
    : "Off. A reader is a model that draws lessons from each chat: `cognee-memd learn --help`.";
  const row = (label, { calls, input_tokens: sent, output_tokens: got }, most = "") => [
    label,
    number(calls) + most,
    ...[sent, got].map(number),
  ];
  const rows = [row("Today", today, ` of ${number(cap)}`)];
  if (stats) rows.push(row(`${DAYS} days`, stats.reader_total));
  const hasRun = isOn || stats?.reader_total.calls > 0;
  return panel("The reader", prose(isOn ? on : off), [
    hasRun && table(["When", "Calls", "Tokens in", "Tokens out"], rows),
    h("p.backlog", prose(backlog(status.reader, project ? "project" : "dataset"))),
  ]);
}

function backlog({ name, daily_calls: cap, today, queued, unread_chats: unread }, scope) {
  const until = today.calls < cap ? "" : " until tomorrow";
  const sentences = [
    `${count(unread, `chat in this ${scope} is`, `chats in this ${scope} are`)} unread.`,
    queued > 0 && `${count(queued, "chat is", "chats are")} queued${until}.`,
    name !== "off" && unread > queued && "To catch up, run `cognee-memd learn` in a project.",
  ];
  return sentences.filter(Boolean).join(" ");
}

/** An address or a path keeps its case. */
function sentence(text) {
  return `${/^[a-z]+ /.test(text) ? capitalised(text) : text}.`;
}

function cost({ days, occasions, total }) {
  if (!total.blocks) return h("p.blank", "Nothing was injected in these days.");
  const sum = (tallies, names, field) => names.reduce((all, name) => all + tallies[name][field], 0);
  const dayOf = ({ day }) => shortDay(`${day}T12:00`);
  const columns = days.map((day) => ({
    values: COSTS.map(([, names]) => sum(day.occasions, names, "characters")),
    label: `${dayOf(day)}: ${count(day.total.characters, "character")}`,
  }));
  const rows = COSTS.map(([title, names], series) => {
    const all = (field) => number(sum(occasions, names, field));
    const credited = `${all("credited")} of ${all("with_memories")}`;
    return [key(series, title), all("blocks"), all("characters"), credited];
  });
  return [
    stackedBars("Characters injected each day", columns, [dayOf(days[0]), "Today"]),
    table(["When", "Blocks", "Characters", "Credited"], rows),
  ];
}

function tile(name, value) {
  return h("div", h("dt", name), h("dd", value));
}

function serverTiles({ state, set_aside: setAside, pending_deletes: deletes }) {
  return [
    tile("Server", SERVER_STATES[state] ?? "Failing"),
    setAside > 0 && tile("Set aside", number(setAside)),
    deletes > 0 && tile("Waiting to delete", number(deletes)),
  ];
}

function panel(title, note, content) {
  return h("section.panel", h("h2", title), h("p.muted", note), content);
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
