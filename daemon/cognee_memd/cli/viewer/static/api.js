// Calls the daemon through the viewer's server.

import { current } from "./route.js";

// Local storage belongs to this port alone, and lets a link open in a new tab.
const TOKEN = "token";

export class Failure extends Error {
  constructor(title, message, isCutOff) {
    super(message);
    this.title = title;
    this.isCutOff = isCutOff; // from the viewer's server
  }
}

/** Trade the link's ticket for the token. With a used ticket, an earlier token may still serve. */
export async function redeem(ticket) {
  await post("/open", ticket, {}).then((token) => localStorage.setItem(TOKEN, token), () => {});
}

export function call(method, params = {}) {
  const { dataset } = current().params;
  return post(`/rpc/${method}`, localStorage.getItem(TOKEN), { dataset, ...params });
}

async function post(path, secret, params) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  let response;
  try {
    response = await fetch(path, { method: "POST", headers, body: JSON.stringify(params) });
  } catch {
    throw new Failure("The viewer has stopped", "Run `cognee-memd ui` to start it again.", true);
  }
  const body = await response.json();
  if (response.ok) return body;
  const title = response.status === 401 ? "This browser has not been let in" : "That did not work";
  throw new Failure(title, `${body.error[0].toUpperCase()}${body.error.slice(1)}.`, response.status === 401);
}
