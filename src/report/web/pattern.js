// One kind of pass: its timeline, its modules or its layer op by op, and its layers side by side.

const STACKS_OPEN = 2;

function addModules(parent, modules) {
  const leaves = modules.filter((row, index) => !(modules[index + 1]?.depth > row.depth));
  const top = leaves.reduce((most, row) => (row.wall_ms > most.wall_ms ? row : most));
  const lead = top.wall_ms > 0 && paragraphs(`The costliest module is \`${top.module}\`${top.part === "own" ? ", in its own code" : ""}: ${duration(top.wall_ms)}, or ${percent(top.share_pct)} of a pass.`);
  table(block(parent, "modules", "Module by module", lead, muted("Means per pass, so that a module's parts add up to it. A * stands for all such siblings together.")), [
    { key: "module", title: "Module", cell: (row, text) => html("span", { class: "branch", style: `--depth:${row.depth}`, tip: row.module }, breakable(text)) },
    { key: "wall_ms", title: "Mean ms", format: milliseconds },
    { key: "share_pct", title: "Share", format: percent },
    { key: "logged_ms", title: "Logged ms", format: milliseconds },
    { key: "unlogged_ms", title: "Unlogged ms", format: milliseconds },
    { key: "mostly", title: "Top op" },
    { key: "type", title: "Type" },
  ], modules, { tree: true });
}

function addSlots(parent, slots) {
  table(parent, [
    { key: "role", title: "Op", text: (row) => [row.role, shown(row, "kind")].filter((text, i) => text && (i === 0 || text !== row.role)).join(": ") },
    { key: "median_ms", title: "Median ms", format: milliseconds },
    { key: "share_pct", title: "Share", format: percent },
    { key: "shape", title: "Shape", cell: (_, text) => prose(text) },
    { key: "reorder_ms", title: "Its reorders, ms", format: milliseconds },
    { key: "gap_ms", title: "Gap before, ms", format: milliseconds },
    { key: "gap_holds", title: "In the gap" },
  ], slots.map((slot) => ({ ...slot, reorder_ms: slot.reorder_ms || null })));
}

function addStacks(parent, { stacks, outside_layers: outside, parts }) {
  const own = block(parent, "slots", stacks.length ? "One layer, op by op" : "Op by op", muted(stacks.length ? "Shares are of the layer." : ""));
  const cost = (index) => parts.find((part) => part.stack === index && part.layer === null)?.share_pct ?? 0;
  stacks.map((stack, index) => ({ ...stack, index })).sort((a, b) => cost(b.index) - cost(a.index)).forEach((stack, rank) => {
    const title = `Stack ${stack.index}, from layer ${stack.first_layer}${cost(stack.index) ? `: ${percent(cost(stack.index))} of the pass` : ""}`;
    if (rank >= STACKS_OPEN) return folded(own, title, (details) => addSlots(details, stack.positions));
    if (stacks.length > 1) own.append(html("h4", {}, prose(title)));
    return addSlots(own, stack.positions);
  });
  if (!stacks.length) addSlots(own, outside);
  else if (outside.length) folded(own, "Outside the layers, with shares of the pass", (details) => addSlots(details, outside));
}

// Blue at half the median time, red at twice.
function heat(ratio) {
  const strength = Math.min(1, Math.abs(Math.log2(ratio || 1)));
  return `color-mix(in srgb, ${colour(ratio > 1 ? "reorder" : "matmul")} ${Math.round(100 * strength)}%, ${colour("neutral")})`;
}

// `usual` has, for each layer, the time of its stack's median layer.
function addHeatMap(parent, passes, usual, total) {
  if (passes.length < total) fill(parent, {}, [muted(`These are the first ${passes.length} of ${total} passes.`)]);
  chart(parent, "Passes by layers", (available) => {
    const left = 84;
    const cell = Math.max(3, Math.min(64, (available - left) / usual.length));
    const height = Math.max(3, Math.min(20, 420 / passes.length));
    const bottom = passes.length * height;
    const every = (index, size, room) => index % Math.ceil(room / size) === 0;
    return svg("svg", { width: left + cell * usual.length, height: bottom + 36 },
      passes.map((row, y) => [
        every(y, height, 14) && svg("text", { x: left - 6, y: y * height + Math.max(10, height / 2 + 4), "text-anchor": "end" },
          `${row.phase === "warm-up" ? row.phase : "pass"} ${row.pass}`),
        row.layers.map((ms, layer) => svg("rect", {
          x: left + layer * cell, y: y * height, width: cell - (cell > 6), height: height - (height > 6), style: `fill:${heat(ms / usual[layer])}`,
          tip: `pass ${row.pass} (${row.phase}), layer ${layer}\n${duration(ms)}, against ${duration(usual[layer])} for its stack's median layer`,
        })),
      ]),
      usual.map((_, layer) => every(layer, cell, 26) && svg("text", { x: left + (layer + 0.5) * cell, y: bottom + 14, "text-anchor": "middle" }, `${layer}`)),
      svg("text", { x: left + (cell * usual.length) / 2, y: bottom + 31, "text-anchor": "middle" }, "layer"));
  }, usual.length);
  parent.append(html("div", { class: "legend" }, [[0.5, "half or less"], [1, "the time of its stack's median layer"], [2, "twice or more"]].map(([ratio, name]) =>
    html("span", {}, html("span", { class: "swatch", style: `background:${heat(ratio)}` }), name))));
}

function addLayerTimes(parent, pattern, view) {
  const layers = pattern.parts.filter((part) => part.layer !== null).sort((a, b) => a.layer - b.layer);
  const medians = view.heat_map.usual_ms;
  const slowest = layers.find((part) => part.layer === pattern.slowest_layer);
  if (layers.length < 2 || !slowest) return;
  const among = pattern.stacks[slowest.stack]?.layers > 1 ? `, ${number(slowest.times_usual)} times that of its stack` : "";
  const own = block(parent, "layer-times", "Layer by layer",
    paragraphs(`Layer ${slowest.layer} has the longest median, ${duration(medians[slowest.layer])}${among}.`), muted(view.projection));
  columnChart(own, "layer", "median ms", layers.map((part) => ({
    name: `${part.layer}`, value: medians[part.layer], colour: part === slowest ? "reorder" : "matmul",
    tip: lines(`layer ${part.layer}: ${duration(medians[part.layer])}`, `${percent(part.share_pct)} of the pass`, part.unlogged_ms !== null && `${duration(part.unlogged_ms)} unlogged`),
  })));
  const usual = medians.map((ms, layer) => ms / (layers.find((part) => part.layer === layer)?.times_usual || 1));
  if (view.heat_map.passes.length > 1) folded(own, "Each layer in each pass", (details) => addHeatMap(details, view.heat_map.passes, usual, pattern.passes));
}

function addPattern() {
  const { stream, views } = data;
  const parent = section("pattern", stream.patterns.length ? "Inside a pass" : "Inside the log");
  const body = html("div", {});
  const buttons = views.length < 2 ? [] : views.map((_, index) => html("button", {}, stream.patterns[index].name));

  function choose(index) {
    const [pattern, view] = [stream.patterns[index] ?? stream, views[index]];
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
    body.replaceChildren();
    addTimeline(body, view.timeline);
    if (pattern.modules?.length) addModules(body, pattern.modules);
    if (pattern.stacks.length || pattern.outside_layers.length) addStacks(body, pattern);
    addLayerTimes(body, pattern, view);
    fill(body, {}, [muted(view.stragglers)]);
  }

  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  parent.append(html("div", { class: "choices" }, buttons), body);
  choose(Math.max(0, views.findIndex((view) => view.main)));
}
