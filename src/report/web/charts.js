// What the charts share: axes, bars, redrawing, and reading their marks by keyboard.

const CHARACTER_PIXELS = 6.8;

// The arrow keys step through the marks that have a tip. In a grid, Up and Down move by a row of `columns`.
function addKeyboard(holder, columns) {
  let at = -1;
  const unmark = () => holder.querySelector(".current")?.classList.remove("current");
  holder.addEventListener("blur", unmark);
  holder.addEventListener("keydown", (event) => {
    const marks = [...holder.querySelectorAll("rect, circle")].filter((node) => node.tip);
    const within = (index) => (marks[index] ? index : at);
    const next = { ArrowRight: at + 1, ArrowLeft: at - 1, ArrowDown: at < 0 ? 0 : within(at + columns), ArrowUp: within(at - columns), Home: 0, End: marks.length - 1 }[event.key];
    if (next === undefined || !marks.length) return;
    event.preventDefault();
    at = Math.max(0, Math.min(marks.length - 1, next));
    unmark();
    marks[at].classList.add("current");
    marks[at].scrollIntoView({ block: "nearest", inline: "nearest" });
    showTipOf(marks[at]);
  });
}

// Adds a chart that `draw(width)` makes, and makes it again when the width changes.
function chart(parent, name, draw, columns = 1) {
  const holder = parent.appendChild(html("div", { class: "chart", tabindex: 0, role: "group", "aria-label": `${name}. The arrow keys read its values.` }));
  let width = 0;
  holder.redraw = () => holder.replaceChildren(draw((width = holder.clientWidth)));
  holder.redraw();
  addEventListener("resize", () => holder.clientWidth && holder.clientWidth !== width && holder.redraw());
  addKeyboard(holder, columns);
  return holder;
}

function linearTicks(top, pixels, apart = 80) {
  const rough = top / Math.max(2, Math.floor(pixels / apart));
  const step = [1, 2, 5, 10].map((m) => m * 10 ** Math.floor(Math.log10(rough))).findLast((s, i, steps) => s <= top && !(steps[i - 1] >= rough));
  return Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => Number((i * step).toPrecision(6)));
}

// A horizontal axis under a plot that spans from `top` down to `bottom`.
function bottomAxis(ticks, x, top, bottom, title, middle) {
  return svg("g", {},
    ticks.map((tick) => [
      svg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top, y2: bottom + 4 }),
      svg("text", { x: x(tick), y: bottom + 17, "text-anchor": "middle" }, String(tick)),
    ]),
    svg("text", { x: middle, y: bottom + 34, "text-anchor": "middle" }, title));
}

function leftAxis(ticks, y, left, right, title, middle) {
  return svg("g", {},
    ticks.map((tick) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
    ]),
    svg("text", { transform: `translate(11,${middle}) rotate(-90)`, "text-anchor": "middle" }, title));
}

// The first of the texts that fits between two x, or nothing.
function caption(from, to, y, style, ...texts) {
  const text = texts.find((candidate) => candidate && candidate.length * CHARACTER_PIXELS + 4 < to - from);
  return text && svg("text", { class: `caption ${style}`, x: (from + to) / 2, y, "text-anchor": "middle" }, text);
}

// `groups` are {name, bars: [{value, colour, label, tip}]}.
function barChart(parent, title, groups) {
  const top = Math.max(1e-9, ...groups.flatMap((group) => group.bars.map((bar) => bar.value)));
  const pitch = groups[0].bars.length * 17 + 9;
  chart(parent, title, (width) => {
    const left = Math.min(width * 0.36, 14 + 7 * Math.max(...groups.map((group) => group.name.length)));
    const x = (value) => left + (value / top) * (width - left - 90);
    const bottom = groups.length * pitch;
    const fitted = (name) => (name.length * 7 > left ? `${name.slice(0, left / 7 - 3)}\u2026` : name);
    return svg("svg", { width, height: bottom + 40 },
      bottomAxis(linearTicks(top, x(top) - left), x, 0, bottom, title, (left + x(top)) / 2),
      groups.map((group, row) => [
        svg("text", { class: "strong", x: left - 8, y: (row + 0.5) * pitch + 3, "text-anchor": "end", tip: lines(group.name, meaningOf(group.name)) }, fitted(group.name)),
        group.bars.map((bar, i) => [
          svg("rect", { x: left, y: row * pitch + 3 + i * 17, width: Math.max(1, x(bar.value) - left), height: 16, rx: 2, fill: colour(bar.colour), tip: bar.tip }),
          svg("text", { x: x(bar.value) + 6, y: row * pitch + 15 + i * 17 }, bar.label),
        ]),
      ]));
  });
}

// `columns` are {name, value, colour, tip}, side by side.
function columnChart(parent, title, unit, columns) {
  const top = Math.max(1e-9, ...columns.map((column) => column.value));
  chart(parent, title, (available) => {
    const [left, bottom] = [58, 130];
    const pitch = Math.max(2, Math.min(56, (available - left - 8) / columns.length));
    const right = left + pitch * columns.length;
    const y = (value) => bottom - (value / top) * (bottom - 10);
    return svg("svg", { width: right + 8, height: bottom + 36 },
      leftAxis(linearTicks(top, bottom, 30), y, left, right, unit, bottom / 2),
      columns.map((column, i) => [
        svg("rect", { x: left + i * pitch, y: y(column.value), width: pitch * 0.85, height: bottom - y(column.value), fill: colour(column.colour), tip: column.tip }),
        i % Math.ceil(30 / pitch) === 0 && svg("text", { x: left + (i + 0.42) * pitch, y: bottom + 15, "text-anchor": "middle" }, column.name),
      ]),
      svg("text", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }, title));
  });
}
