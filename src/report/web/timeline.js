// One pass, call by call.

const MOST_LANES = 8;

// Gives overlapping calls lanes of their own.
function layOut(timeline) {
  const lanes = [];
  const layers = timeline.layers.map(([layer, start, end]) => ({ layer, start, end }));
  let end = layers.at(-1)?.end ?? 0;
  const calls = timeline.blocks.map(([name, start, ms, gap]) => {
    let lane = lanes.findIndex((free) => free <= start + 1e-6);
    if (lane < 0) lane = Math.min(lanes.length, MOST_LANES - 1);
    lanes[lane] = start + ms;
    end = Math.max(end, start + ms);
    return { ...timeline.names[name], start, ms, gap, lane };
  });
  return { calls, layers, laneCount: lanes.length, end };
}

function drawTimeline(timeline, { calls, layers, laneCount, end }, width) {
  const x = (ms) => 10 + (Math.max(0, ms) / end) * (width - 30);
  // In a crowded timeline, widening the shortest calls would paint over the rest.
  const thinnest = calls.length * 8 > width ? 0.05 : 1;
  const top = layers.length ? 28 : 2;
  const bottom = top + laneCount * 36;
  const box = (from, to, y, height, more) => svg("rect", { x: x(from), width: Math.max(thinnest, x(to) - x(from)), y, height, ...more });

  function gapBefore(call) {
    const from = call.start - call.gap;
    const look = call.inferred
      ? { fill: "url(#hatch)", tip: `Inferred, not logged: ${call.inferred}\n${number(call.inferred_gflop)} GFLOP in a gap of ${duration(call.gap)}` }
      : { fill: colour("unlogged"), opacity: 0.55, tip: lines(`unlogged: ${duration(call.gap)}`, `before ${call.label}`, call.gap_holds && `usually ${call.gap_holds}`) };
    return [box(from, call.start, top, 34, look), caption(x(from), x(call.start), top + 21, "strong", call.inferred, call.gap_holds, call.gap_holds?.split(",")[0], "unlogged")];
  }

  function callBox(call) {
    const [y, stop] = [top + call.lane * 36, call.start + call.ms];
    const name = call.module?.split(".").findLast((part) => part !== "*") ?? call.role;
    return [
      box(call.start, stop, y, 34, { fill: colour(call.class), tip: lines(call.module ?? call.role, call.label, `${duration(call.ms)} at ${duration(call.start)}`) }),
      caption(x(call.start), x(stop), y + 21, "on-colour", name && name !== call.label && `${name}: ${call.label}`, name || call.label, call.label.split(" ")[0]),
    ];
  }

  return svg("svg", { width, height: bottom + 40 },
    svg("pattern", { id: "hatch", width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 7, height: 7, fill: colour("card") }), svg("rect", { width: 3, height: 7, fill: colour("matmul"), opacity: 0.35 })),
    bottomAxis(linearTicks(end, width), x, 0, bottom, timeline.has_gaps ? "ms" : "ms of logged calls", Math.min(width / 2, 200)),
    calls.map((call) => [call.gap > 0 && gapBefore(call), callBox(call)]),
    layers.map(({ layer, start, end: stop }) => [
      box(start, stop, 2, 22, { fill: colour("neutral"), stroke: colour("card"), rx: 3, tip: `layer ${layer}, in this pass\n${duration(stop - start)}` }),
      caption(x(start), x(stop), 17, "strong", `layer ${layer}`, `${layer}`),
    ]));
}

function addTimeline(parent, timeline) {
  const layout = layOut(timeline);
  if (!(layout.end > 0)) return;
  const zoom = html("input", { type: "range", min: 0, max: 8, step: 0.5, value: 0 });
  const remarks = [
    !timeline.has_gaps && "The log has no timestamps, so its calls are laid end to end.",
    layout.calls.some((call) => call.inferred) && "Hatched gaps hold matmuls that are inferred from the logged shapes.",
    timeline.cut && `Only the first ${layout.calls.length} calls are drawn.`,
  ];
  const own = block(parent, "timeline", timeline.title, muted(remarks.filter(Boolean).join(" ")), html("label", { class: "muted" }, "Zoom ", zoom));
  const holder = chart(own, timeline.title, (width) => drawTimeline(timeline, layout, width * 2 ** zoom.value));
  zoom.addEventListener("input", () => {
    const middle = (holder.scrollLeft + holder.clientWidth / 2) / holder.scrollWidth;
    holder.redraw();
    holder.scrollLeft = middle * holder.scrollWidth - holder.clientWidth / 2;
  });
  own.append(legend([...new Set(layout.calls.map((call) => call.class)), ...(layout.calls.some((call) => call.gap > 0) ? ["unlogged"] : [])]));
}
