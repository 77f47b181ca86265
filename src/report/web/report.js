// The report of one log.

const isCommand = (line) => line.startsWith("  ");
const remedyNodes = (remedy) => remedy.map((line) => (isCommand(line) ? html("pre", {}, line.trim()) : paragraphs(line)));

// Its first commands with the paragraph that leads to them, or else its first paragraph.
function briefRemedy(finding) {
  const remedy = finding.remedy.split("\n");
  const command = remedy.findIndex(isCommand);
  const end = remedy.findIndex((line, index) => index > Math.max(0, command) && !isCommand(line));
  return remedyNodes(remedy.slice(Math.max(0, command - 1), end < 0 ? undefined : end));
}

// As in the terminal, the classes are those of one pattern's passes, or else of the whole time.
const [WALL_MS, WALL_SHARE] = data.wall.pattern ? ["ms_per_pass", "pass_share_pct"] : ["ms", "share_pct"];
const wallClasses = data.wall.classes.filter((row) => row[WALL_SHARE] > 0);

function drawWall(width) {
  let at = 0;
  return svg("svg", { width, height: 34 }, wallClasses.map((row) => {
    const from = at;
    const share = percent(row[WALL_SHARE]);
    const time = `${duration(row[WALL_MS])}${data.wall.pattern ? " per pass" : ""}`;
    at += (width * row[WALL_SHARE]) / 100;
    return [
      svg("rect", { x: from, width: at - from, height: 34, fill: colour(row.class), tip: lines(`${row.class}: ${time}, ${share}`, row.mostly && `Its largest part is ${row.mostly}.`) }),
      caption(from, at, 22, row.class === "unknown" ? "strong" : "on-colour", `${row.class} ${share}`, row.class),
    ];
  }));
}

function addLead() {
  const chief = data.findings.find((finding) => finding.severity !== "note");
  const files = shortNames(data.input.files);
  const name = files.length > 3 ? `${files.length} logs` : files.join(", ");
  document.title = `dnnlens: ${name}`;
  main.append(html("h1", {}, `Where the time went: ${name}`));
  const parent = section("lead", null, paragraphs(data.text.wall_stream), paragraphs(data.text.wall));
  if (wallClasses.length) chart(parent, "Time by class", drawWall);
  fill(parent, {}, [
    paragraphs(sentence(`${data.text.wall_stream ? "over all the streams, " : ""}${chief?.title ?? data.text.all_clear}`), "verdict"),
    chief && briefRemedy(chief),
    data.input.damaged && muted(`${data.input.damaged} damaged records are not counted.`),
  ]);
}

function addWall() {
  const classColumn = { key: "class", title: "Class", cell: (row, text) => withSwatch(row, prose(text)) };
  const parent = section("wall", "Time by class");
  table(parent, [
    classColumn,
    { key: WALL_SHARE, title: "Share", format: percent },
    { key: WALL_MS, title: data.wall.pattern ? "Mean ms per pass" : "Total ms", format: milliseconds },
    { key: "mostly", title: "Top op or function" },
    { key: "from", title: "From" },
  ], wallClasses);
  fill(parent, {}, [muted(data.text.wall_rest)]);
  folded(parent, data.wall.pattern && data.wall.parts.length > 1 ? "The largest ops and functions, with the time that the table leaves out" : "The largest ops and functions", (details) => table(details, [
    { key: "name", title: "Op or function", text: (row) => row.name ?? row.class, cell: withSwatch },
    { key: "share_pct", title: "Share", format: percent },
    { key: "ms", title: "Total ms", format: milliseconds },
    { key: "class", title: "Class" },
    { key: "library", title: "Library" },
    { key: "source", title: "From" },
  ], data.wall.rows));
  fill(parent, {}, [muted(lines(data.text.wall_basis, data.text.coverage, data.text.environment))]);
}

function addFindings() {
  if (!data.findings.length) return;
  section("findings", "Findings", data.findings.map((finding) =>
    html("details", { class: finding.severity, ...(finding.severity !== "note" && { open: "" }) },
      html("summary", {}, html("b", {}, `${finding.severity}: ${finding.id}`), finding.title),
      html("ul", {}, finding.evidence.map((fact) => html("li", {}, prose(fact)))), remedyNodes(finding.remedy.split("\n")))));
}

function passTip(pass, ms) {
  const size = [["batch", pass.batch], ["length", pass.length], ["tokens", pass.tokens]].filter(([, value]) => value !== null);
  return lines(`pass ${pass.pass}, ${pass.phase}: ${duration(ms)}`, pass.pattern, pass.tid && `thread ${pass.tid} of pid ${pass.pid}`, size.map((fact) => fact.join(" ")).join(", "),
    pass.usual_ms !== null && `the median for its size is ${duration(pass.usual_ms)}`);
}

function addRequests() {
  const { patterns, first_passes: first, passes: total } = data.stream;
  const parent = section("requests", "Passes", paragraphs(data.text.structure), muted(data.text.basis));
  if (patterns.some((pattern) => pattern.passes !== null)) {
    table(parent, [
      { key: "name", title: "Pattern", cell: (_, text) => prose(text) },
      { key: "p50_ms", title: "Median ms", format: milliseconds },
      { key: "mean_ms", title: "Mean ms", format: milliseconds },
      { key: "p90_ms", title: "P90", format: milliseconds },
      { key: "p99_ms", title: "P99", format: milliseconds },
      { key: "max_ms", title: "Max", format: milliseconds },
      { key: "pass_busy_ms", title: "Logged, median ms", format: milliseconds },
      { key: "passes", title: "Count", format: count },
      { key: "layers_per_pass", title: "Layers", format: count },
    ], patterns);
    fill(parent, {}, [muted("These times leave out each pattern's warm-up.")]);
  }
  const passes = first.filter((pass) => pass.pass !== null);
  if (passes.length < 2) return;
  const shades = ["matmul", "convolution", "attention", "activation", "softmax", "norm"];
  const shadeOf = (pass) => (pass.phase === "warm-up" ? "unlogged" : shades[patterns.findIndex((pattern) => pattern.name === pass.pattern) % shades.length]);
  columnChart(parent, passes.length < total ? `the first ${passes.length} passes` : "pass", passes[0].wall_ms === null ? "logged ms" : "ms", passes.map((pass) => {
    const value = pass.wall_ms ?? pass.logged_ms;
    return { name: `${pass.pass}`, value, colour: shadeOf(pass), tip: passTip(pass, value) };
  }));
  const kinds = new Map(passes.map((pass) => [pass.phase === "warm-up" ? pass.phase : pass.pattern, shadeOf(pass)]));
  parent.append(html("div", { class: "legend" }, [...kinds].map(([name, shade]) => html("span", {}, swatch(shade), prose(name)))));
}

function addWorkers() {
  const workers = data.stream.workers.filter((worker) => worker.passes !== 0);
  if (workers.length < 2) return;
  const waits = [["communication_ms", "Communication ms"], ["data_ms", "Data ms"], ["cpu_wait_ms", "CPU wait ms"], ["gil_wait_ms", "GIL wait ms"]];
  const parent = section("workers", "Workers");
  table(parent, [
    { key: "pid", title: "Process", text: (worker) => (worker.rank === null ? `pid ${worker.pid}` : `rank ${worker.rank} (pid ${worker.pid})`) },
    { key: "mean_ms", title: "Mean pass ms", format: milliseconds },
    { key: "passes", title: "Count", format: count },
    { key: "threads", title: "Threads", format: count },
    ...waits.filter(([key]) => workers.some((worker) => worker[key] > 0)).map(([key, title]) => ({ key, title, format: milliseconds })),
    { key: "command", title: "Command" },
  ], workers);
  fill(parent, {}, [muted("Communication, data and waits are each process's totals divided by its passes. They include the time between passes, and waits within logged calls.")]);
}

function addOps() {
  const cut = data.op_count > data.ops.length ? ` These are the costliest ${data.ops.length} of ${data.op_count}.` : "";
  table(section("ops", "Ops", muted(`All calls, set-up and warm-up included. Shares are of the logged time, and rates are at the median.${cut}`)), [
    { key: "kind", title: "Op", text: opName, cell: withSwatch },
    { key: "ms", title: "Total ms", format: milliseconds },
    { key: "share_pct", title: "Share", format: percent },
    { key: "calls", title: "Calls", format: count },
    { key: "median_ms", title: "Median ms", format: milliseconds },
    { key: "p95_ms", title: "P95 ms", format: milliseconds },
    { key: "gflops", title: "GFLOP/s", format: number },
    { key: "gbps", title: "GB/s", format: number },
    { key: "impl", title: "Kernel" },
    { key: "dtype", title: "Types" },
    { key: "layout", title: "Layouts" },
  ], data.ops, { sortKey: "ms" });
}

addLead();
if (wallClasses.length) addWall();
addFindings();
if (data.stream) [addRequests, addWorkers, addPattern].forEach((add) => add());
if (data.ops.length) [addRoofline, addOps].forEach((add) => add());
addSkipLinks();
