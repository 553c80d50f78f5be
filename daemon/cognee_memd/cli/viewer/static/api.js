// Calls the daemon through the viewer's server.

import { current } from "./route.js";

// Local storage belongs to this port alone, and lets a link open in a new tab.
const TOKEN = "token";
const NO_ANSWER = 0;
const TITLES = {
  [NO_ANSWER]: "The viewer has stopped",
  401: "This browser has not been let in",
  503: "The daemon has stopped",
};

let isUnasked = false;

export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.title = TITLES[status] ?? "That did not work";
    this.isOutage = status in TITLES;
    this.isTurnedAway = status === 401;
    this.isDaemonDown = status === 503;
    this.isCutOff = this.isOutage && !this.isDaemonDown; // from the viewer's server
  }
}

/** Trade the link's ticket for the token. With a used ticket, an earlier token may still serve. */
export async function redeem(ticket) {
  await post("/open", ticket, {}).then((token) => localStorage.setItem(TOKEN, token), () => {});
}

export function call(method, params = {}, options = { mayStart: !isUnasked }) {
  const { dataset } = current().params;
  return post(`/rpc/${method}`, localStorage.getItem(TOKEN), { dataset, ...params }, options);
}

/** The calls that `work` makes start no daemon: someone may have stopped it on purpose. */
export function unasked(work) {
  isUnasked = true;
  return work().finally(() => (isUnasked = false));
}

async function post(path, secret, params, { mayStart = true, signal } = {}) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  if (!mayStart) headers.Prefer = "no-start";
  let response, body;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(params), signal });
    body = await response.json();
  } catch {
    throw new Failure(NO_ANSWER, "Run `cognee-memd ui` to start it again.");
  }
  if (response.ok) return body;
  throw new Failure(response.status, `${body.error[0].toUpperCase()}${body.error.slice(1)}.`);
}
