// The ops against what the machine allows. The rows are those of dnnlens predict, in its order.

const OPS_DRAWN = 12;

function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.3));
  const scale = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  scale.ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return scale;
}

const distanceOf = (op) => `${number(op.times_bound)} times its bound`;
const boundRate = (op) => op.gflops * op.times_bound;
const tipOf = (op) => lines(opName(op), `median ${duration(op.measured_ms)}, ${distanceOf(op)}`, op.gflops > 0 && `${number(op.gflops)} GFLOP/s`, `${duration(op.gain_ms)} could be saved`);

function drawRoofline(dots, chief, width) {
  const machine = data.roofline;
  const uses = (pattern) => dots.some((dot) => pattern.test(dot.dtype ?? ""));
  const roofs = ["f32", uses(/^b?f16/) && "bf16", uses(/^[us]8/) && "int8"].filter((type) => type === "f32" || machine[type] > machine.f32);
  const [left, right, bottom] = [58, width - 18, Math.min(340, width * 0.75)];
  const x = logScale([...dots.map((dot) => dot.flops_per_byte), ...roofs.map((type) => machine[type] / machine.gbps)], left, right);
  const y = logScale([...dots.flatMap((dot) => [dot.gflops, boundRate(dot)]), ...roofs.map((type) => machine[type]), machine.gbps * x.ticks[0]], bottom, 10);
  const weight = (dot) => dot.measured_ms * dot.calls;
  const heaviest = Math.max(...dots.map(weight));
  return svg("svg", { width, height: bottom + 40 },
    bottomAxis(x.ticks, x, 10, bottom, "FLOPs per byte", (left + width) / 2),
    leftAxis(y.ticks, y, left, right, "GFLOP/s", bottom / 2),
    roofs.map((type) => [
      svg("polyline", { class: "roof", points: `${left},${y(machine.gbps * x.ticks[0])} ${x(machine[type] / machine.gbps)},${y(machine[type])} ${right},${y(machine[type])}` }),
      svg("text", { x: right - 2, y: y(machine[type]) - 6, "text-anchor": "end" }, `${type} ${number(machine[type])} GFLOP/s, DRAM ${number(machine.gbps)} GB/s`),
    ]),
    dots.map((dot) => {
      const [at, bound] = [x(dot.flops_per_byte), y(boundRate(dot))];
      return [svg("line", { class: "stem", x1: at, x2: at, y1: y(dot.gflops), y2: bound }), svg("line", { class: "bound", x1: at - 5, x2: at + 5, y1: bound, y2: bound })];
    }),
    [...dots].sort((a, b) => weight(b) - weight(a)).map((dot) => svg("circle", {
      cx: x(dot.flops_per_byte), cy: y(dot.gflops), r: 3 + 5 * Math.sqrt(weight(dot) / heaviest), fill: colour(dot.class), "fill-opacity": 0.7,
      class: dot === chief && dot.gain_ms > 0 ? "dot chief" : "dot",
      tip: tipOf(dot),
    })));
}

function addRoofline() {
  const ops = data.roofline.rows.filter((op) => op.phase === "steady" && op.bound_ms > 0);
  if (!ops.length) return;
  const drawn = ops.slice(0, OPS_DRAWN);
  const [chief] = ops;
  // A tiny op is always far from its bound, and not worth naming.
  const furthest = drawn.filter((op) => op.gain_ms >= chief.gain_ms / 100).reduce((most, op) => (op.times_bound > most.times_bound ? op : most), chief);
  const dots = drawn.filter((op) => op.gflops > 0 && op.flops_per_byte > 0);
  const parent = section("roofline", "Against the hardware",
    paragraphs(chief.gain_ms > 0
      ? `The most time could be saved in ${opName(chief)}: ${duration(chief.gain_ms)} over all calls after warm-up. It takes ${distanceOf(chief)}.${
        furthest === chief ? "" : ` Of the ops that could save at least a hundredth of that, ${opName(furthest)} is the furthest from the hardware, at ${distanceOf(furthest)}.`}`
      : "No op is slower than its prediction."),
    muted(`Machine: ${data.text.machine}.${data.roofline.rough ? " These figures are rough until `dnnlens calibrate` has run on the log's machine." : ""}`));
  barChart(parent, "ms that could be saved", drawn.map((op) => ({ name: opName(op), bars: [{ value: Math.max(0, op.gain_ms), colour: op.class, label: `${number(op.times_bound)}\u00d7 bound`, tip: tipOf(op) }] })));
  if (ops.length > drawn.length) fill(parent, {}, [muted(`The charts have the ${drawn.length} ops that could save the most, of ${ops.length}.`)]);
  if (dots.length) {
    chart(parent, "Roofline", (width) => drawRoofline(dots, chief, width));
    const without = drawn.length - dots.length;
    fill(parent, {}, [legend([...new Set(dots.map((dot) => dot.class))]),
      muted(`A dot is an op's median after warm-up, sized by its time. The dash above it is its bound, which lies above the roof if its tensors fit in a cache, or if it can skip the arithmetic on its padding.${
        without ? ` Ops without arithmetic, such as reorders, have a bar but no dot.` : ""}`)]);
  }
  folded(parent, "Each op, by the time that it could save", (details) => table(details, [
    { key: "kind", title: "Op", text: opName, cell: withSwatch },
    { key: "gain_ms", title: "Could save, ms", format: milliseconds, tip: "Over all its calls after warm-up, if each took the predicted time." },
    { key: "times_bound", title: "Times bound", format: number },
    { key: "measured_ms", title: "Median ms", format: milliseconds },
    { key: "predicted_ms", title: "Predicted ms", format: milliseconds, tip: "What a good kernel takes on this machine." },
    { key: "gflops", title: "GFLOP/s", format: number },
    { key: "limit", title: "Limit" },
  ], ops));
}
