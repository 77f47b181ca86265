// The report of two runs, before and after; or of several commands, each against the first.

const signed = (format) => (value) => (value > 0 ? "+" : "") + format(value);
const unitOf = (diff) => `mean ms per ${diff.basis} after warm-up`;
const causeList = (causes) => causes.length && html("ul", { class: "causes" }, causes.map((cause) => html("li", {}, prose(cause.sentence))));

const VERDICT_COLUMN = { key: "verdict_words", title: "Verdict", cell: (row, text) => html("span", { class: row.verdict ?? "muted" }, prose(text)) };
const CHANGE_COLUMNS = [
  VERDICT_COLUMN,
  { key: "change_ms", title: "Change", format: signed(milliseconds) },
  { key: "change_pct", title: "%", format: signed(percent) },
  { key: "before_steady_ms", title: "Before", format: milliseconds },
  { key: "after_steady_ms", title: "After", format: milliseconds },
];

function addAccount(parent, diff) {
  table(parent, [{ key: "label", title: sentence(unitOf(diff)).slice(0, -1), cell: (_, text) => prose(text) }, ...CHANGE_COLUMNS], diff.account, { tree: true });
  table(parent, [{ key: "label", title: "Kind of op" }, ...CHANGE_COLUMNS, { key: "changed", title: "What changed", wraps: true }], diff.rows);
  if (diff.patterns.length) table(parent, [{ key: "label", title: "A pass of each pattern" }, ...CHANGE_COLUMNS], diff.patterns, { tree: true });
}

function addBars(parent, diff) {
  const unlogged = diff.unlogged_classes.length
    ? diff.unlogged_classes.map((row) => ({ label: `unlogged ${row.class}`, before_steady_ms: row.before_ms, after_steady_ms: row.after_ms }))
    : diff.account.filter((line) => line.label.startsWith("unlogged"));
  const groups = [...diff.rows.slice(0, 12), ...unlogged.slice(0, 6)].filter((line) => line.before_steady_ms > 0 || line.after_steady_ms > 0).map((line) => ({
    name: line.label,
    bars: [["before", "unlogged"], ["after", "matmul"]].map(([side, shade]) => {
      const value = Math.max(0, line[`${side}_steady_ms`]);
      return { value, colour: shade, label: `${side} ${number(value)}`, tip: `${line.label}, ${side}\n${number(value)} ${unitOf(diff)}` };
    }),
  }));
  if (groups.length) barChart(parent, unitOf(diff), groups);
}

function addChanges(parent, diff) {
  fill(parent, {}, [muted(`In ${unitOf(diff)}. Each group lists its 50 biggest changes at most.`)]);
  table(parent, [
    { key: "label", title: "Op", text: (shape) => (shape.label.includes(shape.group) ? shape.label : `${shape.group} ${shape.label}`) },
    ...CHANGE_COLUMNS,
    { key: "changed", title: "What changed", wraps: true },
  ], diff.rows.flatMap((row) => row.shapes.map((shape) => ({ ...shape, group: row.label }))));
}

function showDiff() {
  const names = shortNames([data.before.name, data.after.name]).join(" to ");
  document.title = `dnnlens: ${names}`;
  main.append(html("h1", {}, `What changed: ${names}`));
  section("lead", null,
    paragraphs(data.outcome || "Neither run has a call.", "verdict"), causeList(data.causes),
    data.environment_changes && paragraphs(`The environment differs: ${data.environment_changes}`));
  if (!data.rows.length) return;
  const parent = section("bars", "Before and after");
  addAccount(parent, data);
  addBars(parent, data);
  fill(parent, {}, [muted(lines(data.totals, data.method))]);
  addChanges(section("ops", "Changes by shape"), data);
}

function showComparison() {
  const [first, ...others] = data.commands;
  document.title = "dnnlens: compare";
  main.append(html("h1", {}, `${data.commands.length} commands, compared`));
  const lead = section("lead", null, paragraphs(data.outcome, "verdict"), others.length === 1 && causeList(others[0].causes));
  table(lead, [
    { key: "name", title: "Name" },
    { key: "pass_ms", title: "Median ms", format: milliseconds },
    { key: "ratio", title: "Ratio", format: number, tip: "Its time over that of the first command." },
    VERDICT_COLUMN,
    { key: "ratio_low", title: "From", format: number },
    { key: "ratio_high", title: "To", format: number },
    { key: "threads", title: "Threads", format: count },
    { key: "efficiency_pct", title: "Efficiency", format: percent, tip: "The speed-up over the growth in threads." },
    { key: "runs", title: "Runs", format: count },
    { key: "command", title: "Command" },
  ], data.commands, { tree: true });
  fill(lead, {}, [muted(data.method), first.status && html("pre", {}, first.output)]);
  others.forEach((command, index) => {
    const parent = section(`command-${index + 2}`, `${command.name} against ${first.name}`, html("pre", {}, command.command),
      command.status && [paragraphs(`It failed with status ${command.status}.`), html("pre", {}, command.output)],
      others.length > 1 && causeList(command.causes), paragraphs(command.caveat));
    if (!command.diff?.rows.length) return;
    addAccount(parent, command.diff);
    addBars(parent, command.diff);
    folded(parent, "Changes by shape", (details) => addChanges(details, command.diff));
  });
}

if (data.commands) showComparison();
else showDiff();
addSkipLinks();
