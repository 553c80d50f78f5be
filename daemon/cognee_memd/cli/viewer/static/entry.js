// Letting a browser in, and taking it to the address that it was turned away from.

import { redeem } from "./api.js";

// In local storage, because the link is often opened in another tab.
const WANTED = "wanted";
const WANTED_MS = 15 * 60_000;

export function noteTurnedAway() {
  localStorage.setItem(WANTED, JSON.stringify({ address: location.hash, time: Date.now() }));
}

/** If the address is a link with a ticket, use that up and leave it out of the history. */
export async function enter() {
  const ticket = location.hash.match(/^#ticket=([\w-]*)/)?.[1];
  if (ticket === undefined) return;
  const wanted = JSON.parse(localStorage.getItem(WANTED));
  localStorage.removeItem(WANTED);
  history.replaceState(null, "", (Date.now() - wanted?.time < WANTED_MS && wanted.address) || "#/");
  await redeem(ticket);
}
