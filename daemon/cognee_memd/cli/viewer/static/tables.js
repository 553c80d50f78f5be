// Tables that fit. Where there is no room for columns, text.css lists each row's cells by name.

import { h } from "./dom.js";

export function fitted(parts) {
  const built = h("table", parts);
  const names = [...built.querySelectorAll("th")].map((cell) => cell.textContent);
  for (const cell of built.querySelectorAll("td")) {
    if (names[cell.cellIndex]) cell.dataset.column = names[cell.cellIndex];
  }
  return h("div.wide", { tabindex: 0 }, built);
}

export function table(titles, rows) {
  const head = h("tr", titles.map((title) => h("th", { scope: "col" }, title)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  return fitted([h("thead", head), h("tbody", body)]);
}
