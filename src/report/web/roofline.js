// The ops against what the machine allows. The rows are those of dnnlens predict, in its order.

function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.3));
  const scale = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  scale.ticks = Array.from({ length: high - low + 1 }, (_, i) => Number(`1e${low + i}`));
  return scale;
}

const distanceOf = (op) => `${number(op.times_bound)} times its bound`;

function drawRoofline(dots, chief, width) {
  const machine = data.roofline;
  const uses = (pattern) => dots.some((dot) => pattern.test(dot.dtype ?? ""));
  const roofs = ["f32", uses(/^b?f16/) && "bf16", uses(/^[us]8/) && "int8"].filter((type) => type === "f32" || machine[type] > machine.f32);
  const [left, right, bottom] = [58, width - 18, Math.min(340, width * 0.75)];
  const x = logScale([...dots.map((dot) => dot.flops_per_byte), ...roofs.map((type) => machine[type] / machine.gbps)], left, right);
  const y = logScale([...dots.map((dot) => dot.gflops), ...roofs.map((type) => machine[type]), machine.gbps * x.ticks[0]], bottom, 10);
  const weight = (dot) => dot.measured_ms * dot.calls;
  const heaviest = Math.max(...dots.map(weight));
  return svg("svg", { width, height: bottom + 40 },
    bottomAxis(x.ticks, x, 10, bottom, "FLOPs per byte", (left + width) / 2),
    leftAxis(y.ticks, y, left, right, "GFLOP/s", bottom / 2),
    roofs.map((type) => [
      svg("polyline", { class: "roof", points: `${left},${y(machine.gbps * x.ticks[0])} ${x(machine[type] / machine.gbps)},${y(machine[type])} ${right},${y(machine[type])}` }),
      svg("text", { x: right - 2, y: y(machine[type]) - 6, "text-anchor": "end" }, `${type} ${number(machine[type])} GFLOP/s, DRAM ${number(machine.gbps)} GB/s`),
    ]),
    dots.map((dot) => svg("circle", {
      cx: x(dot.flops_per_byte), cy: y(dot.gflops), r: 3 + 13 * Math.sqrt(weight(dot) / heaviest), fill: colour(dot.class), "fill-opacity": 0.7,
      class: dot === chief && dot.gain_ms > 0 ? "dot chief" : "dot",
      tip: lines(opName(dot), `median ${duration(dot.measured_ms)}, ${distanceOf(dot)}`, `${number(dot.gflops)} GFLOP/s; ${duration(dot.gain_ms)} to win`),
    })));
}

function addRoofline() {
  const ops = data.roofline.rows.filter((op) => op.phase === "steady" && op.bound_ms > 0);
  if (!ops.length) return;
  const dots = ops.filter((op) => op.gflops > 0 && op.flops_per_byte > 0);
  const [chief] = ops;
  const parent = section("roofline", "Against the hardware",
    paragraphs(chief.gain_ms > 0
      ? `Most is to win in ${opName(chief)}: ${duration(chief.gain_ms)} over all steady calls. It takes ${distanceOf(chief)}.`
      : "No op is slower than its prediction."),
    muted(`Machine: ${data.text.machine}.${data.roofline.rough ? " These figures are rough until `dnnlens calibrate` has run on the log's machine." : ""}`));
  if (dots.length) {
    chart(parent, "Roofline", (width) => drawRoofline(dots, chief, width));
    const without = ops.length - dots.length;
    fill(parent, {}, [legend([...new Set(dots.map((dot) => dot.class))]),
      muted(`A dot is an op's steady median, sized by its time. Ops that fit in a cache can pass the sloping roof.${
        without ? ` Ops without arithmetic, such as reorders, are only in the table: ${without} of them.` : ""}`)]);
  }
  folded(parent, "Each op, by what there is to win", (details) => table(details, [
    { key: "kind", title: "Op", text: opName, cell: withSwatch },
    { key: "gain_ms", title: "To win, ms", format: milliseconds, tip: "Over all its steady calls, if each took the predicted time." },
    { key: "times_bound", title: "Times bound", format: number },
    { key: "measured_ms", title: "Steady median ms", format: milliseconds },
    { key: "predicted_ms", title: "Predicted ms", format: milliseconds, tip: "What a good kernel takes on this machine." },
    { key: "gflops", title: "GFLOP/s", format: number },
    { key: "limit", title: "Limit" },
  ], ops));
}
