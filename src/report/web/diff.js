// The report of two runs, before and after.

const unit = `ms per steady ${data.basis}`;
const signed = (format) => (value) => (value > 0 ? "+" : "") + format(value);
const verdictCell = (row) => html("span", { class: row.verdict ?? "muted" }, row.verdict ?? "cannot tell");

function addOutcome() {
  const names = [data.before, data.after].map((side) => baseName(side.name));
  document.title = `dnnlens: ${names.join(" to ")}`;
  main.append(html("h1", {}, `What changed: ${names.join(" to ")}`));
  section("verdict", null,
    html("p", { class: "verdict" }, data.outcome ?? "Neither run has a call."),
    figures(data.account.map((line) => [`${number(line.before_steady_ms)} \u2192 ${number(line.after_steady_ms)}`, `${line.label}, ${unit}`])),
    html("p", {}, data.totals),
    data.environment_changes && html("p", {}, `The environment differs: ${data.environment_changes}`),
    muted(data.method));
}

function addBars() {
  const lines = [...data.rows.slice(0, 12), ...data.account.filter((line) => line.label.startsWith("unlogged"))];
  const groups = lines.filter((line) => line.before_steady_ms > 0 || line.after_steady_ms > 0).map((line) => ({
    name: line.label,
    bars: [["before", "unlogged"], ["after", "matmul"]].map(([side, shade]) => {
      const value = Math.max(0, line[`${side}_steady_ms`]);
      return { value, colour: shade, label: `${side} ${number(value)}`, tip: `${line.label}, ${side}\n${number(value)} ${unit}` };
    }),
  }));
  if (groups.length) barChart(section("bars", "Before and after"), groups, unit);
}

function addChanges() {
  const rows = data.rows.flatMap((row) => row.shapes.map((shape) => ({ ...shape, row: row.label })));
  table(section("ops", "Changes by shape", muted(`In ${unit}. Each group lists its 50 biggest changes at most.`)), [
    { key: "row", title: "Group" },
    { key: "label", title: "Op" },
    { key: "before_steady_ms", title: "Before", format: number },
    { key: "after_steady_ms", title: "After", format: number },
    { key: "change_ms", title: "Change", format: signed(number) },
    { key: "change_pct", title: "%", format: signed(percent) },
    { key: "verdict", title: "Verdict", cell: verdictCell },
    { key: "changed", title: "What changed" },
  ], rows, null);
}

[addOutcome, addBars, addChanges].forEach((add) => add());
