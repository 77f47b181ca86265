// What the report and the diff share. Text from a log only ever enters the page as a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "tip") node.tip = value;
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = (name) => `var(--${name})`;
const muted = (text) => (text ? html("p", { class: "muted" }, text) : null);
const swatch = (name) => html("span", { class: "swatch", style: `background:${colour(name)}` });
const legend = (names) => html("div", { class: "legend" }, names.map((name) => html("span", {}, swatch(name), name)));
const baseName = (path) => path.split("/").pop();

function number(value) {
  if (value === null || !Number.isFinite(value)) return "-";
  return Math.abs(value) >= 100 ? Math.round(value).toString() : value === 0 ? "0" : value.toPrecision(3);
}

const duration = (ms) => (ms === null ? "-" : Math.abs(ms) >= 1000 ? `${number(ms / 1000)} s` : `${number(ms)} ms`);
const percent = (value) => (value === null ? "-" : `${value.toFixed(1)}%`);

function section(id, title, ...children) {
  return main.appendChild(html("section", { id }, title && html("h2", {}, title), ...children));
}

function figures(pairs) {
  return html("div", { class: "figures" },
    pairs.map(([value, name]) => html("div", {}, html("b", {}, value), html("span", { class: "muted" }, name))));
}

// Adds a chart that `draw(width)` makes, and makes it again when the width changes.
function chart(parent, draw) {
  const holder = parent.appendChild(html("div", { class: "chart" }));
  let width = 0;
  holder.redraw = () => holder.replaceChildren(draw((width = holder.clientWidth)));
  holder.redraw();
  addEventListener("resize", () => holder.clientWidth !== width && holder.redraw());
  return holder;
}

function linearTicks(top, pixels) {
  const rough = top / Math.max(2, Math.floor(pixels / 80));
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).find((s) => s >= rough);
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => Number((i * step).toPrecision(6)));
}

// A horizontal axis under a plot that spans from `top` down to `bottom`.
function bottomAxis(ticks, x, top, bottom, title, middle) {
  return svg("g", {},
    ticks.flatMap((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom + 4 }),
      svg("text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, String(tick)),
    ]),
    svg("text", { x: middle, y: bottom + 34, "text-anchor": "middle" }, title));
}

// `groups` are {name, bars: [{value, colour, label, tip}]}.
function barChart(parent, groups, title) {
  const top = Math.max(1e-9, ...groups.flatMap((group) => group.bars.map((bar) => bar.value)));
  const bars = groups[0].bars.length;
  const pitch = bars * 17 + 9;
  chart(parent, (width) => {
    const left = Math.min(width * 0.36, 14 + 7 * Math.max(...groups.map((group) => group.name.length)));
    const x = (value) => left + (value / top) * (width - left - 112);
    const bottom = groups.length * pitch;
    const fitted = (name) => (name.length * 7 > left ? `${name.slice(0, left / 7 - 2)}\u2026` : name);
    return svg("svg", { width, height: bottom + 40, role: "img", "aria-label": title },
      bottomAxis(linearTicks(top, x(top) - left), x, 0, bottom, title, (left + x(top)) / 2),
      groups.flatMap((group, row) => [
        svg("text", { class: "strong", x: left - 8, y: (row + 0.5) * pitch + 3, "text-anchor": "end", tip: group.name }, fitted(group.name)),
        ...group.bars.flatMap((bar, i) => [
          svg("rect", { x: left, y: row * pitch + 3 + i * 17, width: Math.max(1, x(bar.value) - left), height: 16, rx: 2, fill: colour(bar.colour), tip: bar.tip }),
          svg("text", { x: x(bar.value) + 6, y: row * pitch + 15 + i * 17 }, bar.label),
        ]),
      ]));
  });
}

// `columns` are {key, title, format, cell}; those with a format are numbers.
function table(parent, columns, rows, sortKey) {
  const search = html("input", { type: "search", placeholder: "Filter: words that a row must have", "aria-label": "Filter" });
  const count = html("span", { class: "muted" });
  const body = html("tbody", {});
  let order = { key: sortKey, sign: -1 };
  const headings = columns.map((column) => {
    const heading = html("th", { class: column.format ? "number" : "" }, html("button", {}, column.title));
    heading.addEventListener("click", () => {
      order = { key: column.key, sign: order.key === column.key ? -order.sign : column.format ? -1 : 1 };
      show();
    });
    return heading;
  });

  function compare(left, right) {
    const [a, b] = [left[order.key], right[order.key]];
    if (a === null || b === null) return (a === null) - (b === null);
    return order.sign * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  }

  function cell(row, column) {
    if (column.format) return html("td", { class: "number" }, column.format(row[column.key]));
    return html("td", {}, column.cell ? column.cell(row) : row[column.key] ?? "");
  }

  function show() {
    const words = search.value.toLowerCase().split(" ");
    const kept = rows.filter((row) => {
      const text = Object.values(row).filter((value) => typeof value === "string").join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    if (order.key) kept.sort(compare);
    body.replaceChildren(...kept.map((row) => html("tr", {}, columns.map((column) => cell(row, column)))));
    count.textContent = `${kept.length} of ${rows.length} rows`;
    headings.forEach((heading, i) =>
      heading.setAttribute("aria-sort", columns[i].key !== order.key ? "none" : order.sign > 0 ? "ascending" : "descending"));
  }

  search.addEventListener("input", show);
  parent.append(search, count, html("div", { class: "scroller" }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body)));
  show();
}

function showTooltip(event) {
  const tooltip = document.getElementById("tooltip");
  tooltip.hidden = !event.target.tip;
  if (tooltip.hidden) return;
  tooltip.textContent = event.target.tip;
  tooltip.style.left = "0";
  tooltip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
  const below = event.clientY + 16;
  tooltip.style.top = `${below + tooltip.offsetHeight > innerHeight ? event.clientY - tooltip.offsetHeight - 8 : below}px`;
}

addEventListener("pointermove", showTooltip);
addEventListener("pointerdown", showTooltip);
