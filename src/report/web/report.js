// The report of one log.

const sentence = (text) => text[0].toUpperCase() + text.slice(1) + ".";

function findingNode(finding, open) {
  const remedy = finding.remedy.split("\n").map((line) =>
    (line.startsWith("  ") ? html("pre", {}, line.trim()) : html("p", {}, line)));
  return html("details", { class: finding.severity, ...(open && { open: "" }) },
    html("summary", {}, html("b", {}, `${finding.severity}: ${finding.id}`), finding.title),
    html("ul", {}, finding.evidence.map((fact) => html("li", {}, fact))), remedy);
}

function addVerdict() {
  const { onednn, mkl, span_ms: span, unlogged_ms: unlogged } = data.totals;
  const chief = data.findings.find((finding) => finding.severity !== "note");
  const name = data.input.files.slice(0, 3).map(baseName).join(", ");
  document.title = `dnnlens: ${name}`;
  main.append(html("h1", {}, `Where the time went: ${name}`), muted(data.text.environment));
  section("verdict", null,
    html("p", { class: "verdict" }, chief ? sentence(chief.title) : "Nothing is wrong that this log can show."),
    figures([
      [(onednn.calls + mkl.calls).toLocaleString("en"), "calls"],
      [duration(onednn.ms + mkl.ms), "logged"],
      [duration(unlogged), span === null ? "unlogged: no timestamps" : `unlogged, ${percent((100 * unlogged) / (span || 1))}`],
      [duration(span), "end to end"],
    ]),
    data.text.structure && html("p", {}, data.text.structure),
    data.input.damaged ? muted(`${data.input.damaged} damaged records are not counted.`) : null,
    data.findings.map((finding) => findingNode(finding, finding === chief)));
}

function addClasses() {
  const times = Object.entries({ ...data.classes, unlogged: data.totals.unlogged_ms }).filter(([, ms]) => ms > 0);
  if (!times.length) return;
  const total = data.totals.span_ms ?? data.totals.busy_ms;
  const groups = times.sort((a, b) => b[1] - a[1]).map(([name, ms]) => {
    const label = `${duration(ms)}, ${percent((100 * ms) / total)}`;
    return { name, bars: [{ value: ms, colour: name, label, tip: `${name}\n${label}` }] };
  });
  barChart(section("classes", "Time by class", muted(data.text.coverage)), groups, "ms in the whole log");
}

// Gives overlapping calls lanes of their own, and finds the layers and the gaps.
function layOut(timeline) {
  const lanes = [];
  const layers = [];
  const gaps = [];
  let frontier = 0;
  const calls = timeline.calls.map(([name, start, ms, layer]) => {
    let lane = lanes.findIndex((free) => free <= start + 1e-6);
    if (lane < 0) lane = Math.min(lanes.length, 7);
    lanes[lane] = start + ms;
    const last = layers[layers.length - 1];
    if (layer >= 0 && last?.layer !== layer) layers.push({ layer, start: frontier });
    if (start > frontier) gaps.push({ start: frontier, ms: start - frontier, before: timeline.names[name].label });
    frontier = Math.max(frontier, start + ms);
    if (layer >= 0) layers[layers.length - 1].end = frontier;
    return { ...timeline.names[name], start, ms, lane };
  });
  return { calls, layers, gaps, laneCount: lanes.length, end: frontier };
}

function drawTimeline(timeline, { calls, layers, gaps, laneCount, end }, width) {
  const x = (ms) => 10 + (Math.max(0, ms) / end) * (width - 30);
  // In a crowded timeline, widening the shortest calls would paint over the rest.
  const thinnest = calls.length * 8 > width ? 0.05 : 1;
  const top = layers.length ? 28 : 2;
  const bottom = top + laneCount * 36;
  const box = (start, ms, y, height, more) => svg("rect", { x: x(start), width: Math.max(thinnest, x(start + ms) - x(start)), y, height, ...more });
  const caption = (start, ms, y, ...texts) => {
    const text = texts.find((candidate) => candidate.length * 6.6 < x(start + ms) - x(start));
    return text && svg("text", { class: "strong", x: x(start + ms / 2), y, "text-anchor": "middle", "pointer-events": "none" }, text);
  };
  return svg("svg", { width, height: bottom + 40, role: "img", "aria-label": timeline.title },
    svg("pattern", { id: "hatch", width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 7, height: 7, fill: colour("card") }), svg("rect", { width: 3, height: 7, fill: colour("matmul"), opacity: 0.35 })),
    bottomAxis(linearTicks(end, width), x, 0, bottom, timeline.has_gaps ? "ms" : "ms of logged calls", Math.min(width / 2, 200)),
    layers.flatMap(({ layer, start, end: stop }) => [
      box(start, stop - start, 2, 22, { fill: colour("neutral"), stroke: colour("card"), rx: 3, tip: `layer ${layer}\n${duration(stop - start)}` }),
      caption(start, stop - start, 17, `layer ${layer}`, `${layer}`),
    ]),
    gaps.map((gap) => box(gap.start, gap.ms, top, 34, { fill: colour("unlogged"), opacity: 0.55, tip: `unlogged: ${duration(gap.ms)}\nbefore ${gap.before}` })),
    timeline.inferred.flatMap(({ start, ms, roles, gflop }) => [
      box(start, ms, top, 34, { fill: "url(#hatch)", tip: `Inferred, not logged: ${roles}\n${number(gflop)} GFLOP in a gap of ${duration(ms)}: ${number((1000 * gflop) / ms)} GFLOP/s` }),
      caption(start, ms, top + 21, roles, `${number(gflop)} GFLOP`),
    ]),
    calls.map((call) => box(call.start, call.ms, top + call.lane * 36, 34, { fill: colour(call.class), tip: `${call.label}\n${duration(call.ms)} at ${duration(call.start)}` })));
}

function addTimeline() {
  const { timeline } = data;
  const layout = layOut(timeline);
  if (!(layout.end > 0)) return;
  const zoom = html("input", { type: "range", min: 0, max: 6, step: 0.5, value: 0 });
  const remarks = [
    data.text.projection,
    timeline.has_gaps ? null : "The log has no timestamps, so its calls are laid end to end.",
    timeline.inferred.length ? "Hatched gaps hold matmuls that are inferred from the logged shapes." : null,
    timeline.cut ? `Only the first ${timeline.calls.length} calls are drawn.` : null,
  ];
  const parent = section("timeline", timeline.title, muted(remarks.filter(Boolean).join(" ")), html("label", { class: "muted" }, "Zoom ", zoom));
  const holder = chart(parent, (width) => drawTimeline(timeline, layout, width * 2 ** zoom.value));
  zoom.addEventListener("input", holder.redraw);
  parent.append(legend([...new Set(layout.calls.map((call) => call.class)), ...(layout.gaps.length ? ["unlogged"] : [])]));
}

// Blue at half the usual time, red at twice.
function heat(ratio) {
  const strength = Math.min(1, Math.abs(Math.log2(ratio || 1)));
  return `color-mix(in srgb, ${colour(ratio > 1 ? "reorder" : "matmul")} ${Math.round(100 * strength)}%, ${colour("neutral")})`;
}

function addHeatMap() {
  const rows = data.heat_map;
  if (rows.length < 2) return;
  const usual = data.usual_layer_ms;
  const parent = section("heat-map", "Passes by layers",
    muted("Each layer's time against the steady median of its stack."), (data.text.notes ?? "").split("\n").map(muted));
  chart(parent, (available) => {
    const left = 84;
    const cell = Math.max(3, Math.min(64, (available - left) / usual.length));
    const height = Math.max(3, Math.min(20, 420 / rows.length));
    const bottom = rows.length * height;
    const every = (index, size, room) => index % Math.ceil(room / size) === 0;
    return svg("svg", { width: left + cell * usual.length, height: bottom + 36, role: "img", "aria-label": "Passes by layers" },
      rows.flatMap((row, y) => [
        every(y, height, 14) ? svg("text", { x: left - 6, y: y * height + Math.max(10, height / 2 + 4), "text-anchor": "end" },
          ["warm-up", "prefill"].includes(row.phase) ? `${row.phase} ${row.pass}` : `pass ${row.pass}`) : null,
        ...row.layers.map((ms, layer) => svg("rect", {
          x: left + layer * cell, y: y * height, width: cell - (cell > 6), height: height - (height > 6), style: `fill:${heat(ms / usual[layer])}`,
          tip: `pass ${row.pass} (${row.phase}), layer ${layer}\n${duration(ms)}, ${number(ms / usual[layer])} times the usual`,
        })),
      ]),
      usual.map((_, layer) => (every(layer, cell, 26) ? svg("text", { x: left + (layer + 0.5) * cell, y: bottom + 14, "text-anchor": "middle" }, `${layer}`) : null)),
      svg("text", { x: left + (cell * usual.length) / 2, y: bottom + 31, "text-anchor": "middle" }, "layer"));
  });
  parent.append(html("div", { class: "legend" }, [[0.5, "half or less"], [1, "usual"], [1.4, "1.4 times"], [2, "twice or more"]].map(([ratio, name]) =>
    html("span", {}, html("span", { class: "swatch", style: `background:${heat(ratio)}` }), name))));
}

function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.3));
  const scale = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  scale.ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return scale;
}

function addRoofline() {
  const { machine } = data;
  const dots = data.ops.filter((op) => op.gflops > 0 && op.gbps > 0).map((op) => ({ ...op, intensity: op.gflops / op.gbps }));
  if (!dots.length) return;
  const uses = (pattern) => dots.some((dot) => pattern.test(dot.dtype ?? ""));
  const roofs = ["f32", uses(/^b?f16/) && "bf16", uses(/^[us]8/) && "int8"].filter((type) => type === "f32" || machine[type] > machine.f32);
  const parent = section("roofline", "Roofline",
    muted(`A dot per op, sized by its total time. Roof: ${machine.label}. Ops that fit in a cache can pass its sloping part.`));
  chart(parent, (width) => {
    const [left, bottom] = [58, Math.min(340, width * 0.75)];
    const x = logScale([...dots.map((dot) => dot.intensity), ...roofs.map((type) => machine[type] / machine.gbps)], left, width - 18);
    const y = logScale([...dots.map((dot) => dot.gflops), ...roofs.map((type) => machine[type]), machine.gbps * x.ticks[0]], bottom, 10);
    return svg("svg", { width, height: bottom + 40, role: "img", "aria-label": "Roofline" },
      bottomAxis(x.ticks, x, 10, bottom, "FLOPs per byte", (left + width) / 2),
      y.ticks.flatMap((tick) => [
        svg("line", { class: "grid", x1: left, x2: width - 18, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
      ]),
      svg("text", { transform: `translate(11,${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, "GFLOP/s"),
      roofs.flatMap((type) => [
        svg("polyline", { class: "roof", points: `${left},${y(machine.gbps * x.ticks[0])} ${x(machine[type] / machine.gbps)},${y(machine[type])} ${width - 18},${y(machine[type])}` }),
        svg("text", { x: width - 20, y: y(machine[type]) - 6, "text-anchor": "end" }, `${type} ${number(machine[type])} GFLOP/s, DRAM ${number(machine.gbps)} GB/s`),
      ]),
      dots.map((dot) => svg("circle", {
        cx: x(dot.intensity), cy: y(dot.gflops), r: 3 + 13 * Math.sqrt(dot.ms / dots[0].ms), fill: colour(dot.class), "fill-opacity": 0.7, stroke: colour("card"),
        tip: `${dot.kind} ${dot.shape}\n${duration(dot.ms)} in ${dot.calls} calls\n${number(dot.gflops)} GFLOP/s, ${number(dot.gbps)} GB/s`,
      })));
  });
  parent.append(legend([...new Set(dots.map((dot) => dot.class))]));
}

function addOps() {
  const milliseconds = (ms) => ms.toFixed(3);
  const parent = section("ops", "Ops", data.op_count > data.ops.length ? muted(`The costliest ${data.ops.length} of ${data.op_count}.`) : null);
  table(parent, [
    { key: "kind", title: "Kind", cell: (op) => [swatch(op.class), op.kind] },
    { key: "shape", title: "Shape" },
    { key: "calls", title: "Calls", format: String },
    { key: "ms", title: "Total ms", format: milliseconds },
    { key: "share", title: "Share", format: percent },
    { key: "median", title: "Median ms", format: milliseconds },
    { key: "p95", title: "P95 ms", format: milliseconds },
    { key: "gflops", title: "GFLOP/s", format: number },
    { key: "gbps", title: "GB/s", format: number },
    { key: "impl", title: "Kernel" },
    { key: "dtype", title: "Types" },
    { key: "layout", title: "Layouts" },
  ], data.ops, "ms");
}

addVerdict();
if (data.ops.length) [addClasses, addTimeline, addHeatMap, addRoofline, addOps].forEach((add) => add());
