// Two small plots. Every figure in them is also given as text.

import { h, svg } from "./dom.js";
import { number } from "./format.js";

const HEIGHT = 120;
const TOP = 6;

const across = (index, total) => `${((index + 0.5) / total) * 100}%`;

/** `points` are {value, series, label}, oldest first. One slow hook must not flatten the rest. */
export function logDots(title, points, unit, ends) {
  const most = Math.max(...points.map(({ value }) => value));
  const powers = Math.max(1, Math.ceil(Math.log10(most)));
  const y = (value) => height((Math.log10(Math.max(value, 0.1)) + 1) / (powers + 1));
  const ticks = Array.from({ length: powers + 2 }, (_, index) => 10 ** (index - 1));
  const dots = points.map(({ value, series, label }, index) => {
    const place = { cx: across(index, points.length), cy: y(value), r: 2.5 };
    return svg(`circle.series-${series}`, place, svg("title", label));
  });
  return frame(title, ticks.map((tick) => [y(tick), `${number(tick)} ${unit}`]), dots, ends);
}

/** `columns` are {values, label}, with one value for each series. */
export function stackedBars(title, columns, ends) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const tallest = Math.max(1, ...columns.map(({ values }) => sum(values)));
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(tallest)) - 1); // for round ticks
  const most = step * Math.ceil(tallest / step);
  const y = (value) => height(value / most);
  const width = `${60 / columns.length}%`;
  const bars = columns.map(({ values, label }, index) => {
    const x = across(index - 0.3, columns.length);
    const pieces = values.map((value, series) => {
      const top = y(sum(values.slice(0, series + 1)));
      return svg(`rect.series-${series}`, { x, width, y: top, height: y(0) - y(value) });
    });
    return svg("g", svg("title", label), pieces);
  });
  return frame(title, [0, most / 2, most].map((tick) => [y(tick), number(tick)]), bars, ends);
}

export function key(series, name) {
  return h("span.key", h(`i.series-${series}`), name);
}

function height(share) {
  return HEIGHT - share * (HEIGHT - TOP);
}

function frame(title, ticks, shapes, [first, last]) {
  const grid = ticks.map(([y, label]) => [
    svg("line", { x1: 0, x2: "100%", y1: y, y2: y }),
    svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, label),
  ]);
  const below = HEIGHT + 18;
  return h(
    "div.plot",
    svg(
      "svg",
      { role: "img", "aria-label": title, width: "100%", height: below + 4 },
      grid,
      shapes,
      svg("text", { x: 0, y: below }, first),
      svg("text", { x: "100%", y: below, "text-anchor": "end" }, last),
    ),
  );
}
