// Numbers, times and names, in words.

const HOSTS = new Map([
  ["agent", "Saved by an agent"],
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
  ["copilot", "Copilot CLI"],
  ["cursor", "Cursor"],
  ["gemini", "Gemini CLI"],
  ["import", "Imported"],
  ["opencode", "OpenCode"],
  ["remember", "Note"],
]);

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const SHORT_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

/** From an ISO time, or from seconds since the epoch. */
export const date = (time) => new Date(typeof time === "number" ? time * 1000 : time);
export const clock = (time) => CLOCK.format(date(time));
export const moment = (time) => MOMENT.format(date(time));
/** A server's document has no time, which arrives as "" or as the start of 1970. */
export const knownMoment = (time) => date(time) > 0 && moment(time);
export const shortDay = (time) => SHORT_DAY.format(date(time));
export const hostName = (host) => HOSTS.get(host) ?? host;
export const number = (value) => value.toLocaleString(undefined, { maximumFractionDigits: 1 });
export const count = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;

export function daysAgo(days) {
  const then = new Date();
  then.setDate(then.getDate() - days);
  return then;
}

export function day(time) {
  const name = DAY.format(date(time));
  return ["Today", "Yesterday"].find((_, days) => DAY.format(daysAgo(days)) === name) ?? name;
}

export function excerpt(text, limit) {
  const letters = [...text.trim().replace(/\s+/g, " ")];
  if (letters.length <= limit) return letters.join("");
  return `${letters.slice(0, limit).join("").replace(/ \S{0,20}$/, "")}…`;
}
