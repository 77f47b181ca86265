// What every page is made of. Text from a log only ever enters the page as a text node.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const tooltip = document.getElementById("tooltip");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "tip") node.tip = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const colour = (name) => `var(--${name})`;
const swatch = (name) => html("span", { class: "swatch", style: `background:${colour(name)}` });

// The shortest ends of the paths that tell them apart.
function shortNames(paths) {
  const parts = paths.map((path) => path.split("/").filter(Boolean));
  const ends = (length) => parts.map((part, index) => part.slice(-length).join("/") || paths[index]);
  let length = 1;
  while (new Set(ends(length)).size < new Set(paths).size && parts.some((part) => part.length > length)) length++;
  return ends(length);
}

// A long name or shape may break between its parts, but not within a number.
const breakable = (text) => (typeof text === "string" ? text.split(/(?<=[:._]|\dx)(?=\w)/).flatMap((piece, index) => [index && html("wbr", {}), piece]) : text);
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const lines = (...texts) => texts.filter(Boolean).join("\n");

// A row's text as the terminal shows it.
const shown = (row, key) => row.shown?.[key] ?? row[key] ?? "";
const opName = (row) => `${shown(row, "kind")} ${shown(row, "shape")}`;

const orDash = (format) => (value) => (Number.isFinite(value) ? format(value) : "-");
const number = orDash((value) => (Math.abs(value) >= 100 ? String(Math.round(value)) : value === 0 ? "0" : value.toPrecision(3)));
const duration = orDash((ms) => (Math.abs(ms) >= 1000 ? `${(ms / 1000).toFixed(3)} s` : `${number(ms)} ms`));
const milliseconds = orDash((ms) => ms.toFixed(ms !== 0 && Math.abs(ms) < 0.0005 ? 5 : 3));
const percent = orDash((value) => `${value.toFixed(1)}%`);
const count = orDash(String);

const TERMS = new Map(Object.entries({
  pass: "One forward call of the model: an inference, a prefill or a decode step. In training, a step.",
  steady: "After warm-up and prefill: the work that recurs for as long as the program runs.",
  "warm-up": "The first passes, which are slower while caches fill and kernels are made.",
  "set-up": "Calls before the first pass, such as packing the weights.",
  prefill: "The pass that reads a whole prompt.",
  decode: "A pass that generates one token.",
  pattern: "A kind of pass, such as prefill or decode.",
  stack: "The layers of one kind.",
  prologue: "The ops of a pass before its first layer.",
  epilogue: "The ops of a pass after its last layer.",
  reorder: "A copy of a tensor into another memory layout or data type. It computes nothing.",
  tile: "One of the small products, per head and block, that fused attention logs.",
  logged: "Within a call that oneDNN or MKL printed.",
  unlogged: "Wall time in which no logged call was running.",
  gap: "Unlogged time just before an op.",
  idle: "Time between the passes in which the program waited for work.",
  sample: "The function that the program was running at one instant.",
  bound: "An op's time at the machine's peak rates of arithmetic and memory.",
  "within noise": "The times vary too much to show a change, or to rule one out.",
  framework: "The framework's own code around the ops, such as dispatch.",
  interpreter: "Python itself.",
  communication: "Exchanging tensors with other ranks, and waiting for them.",
  data: "Getting a batch from a data loader.",
  threading: "Starting threads, and waiting for them.",
  logging: "Writing this log. A normal run does not have it.",
  unknown: "Time that neither the log nor a sample names.",
}));
const TERM = new RegExp(`(\`[^\`]+\`|(?<![\\w.-])(?:${[...TERMS.keys()].join("|")})(?:e?s)?(?![\\w-]))`, "i");

function meaningOf(word) {
  const lower = word.toLowerCase();
  return TERMS.get(lower) ?? TERMS.get(lower.replace(/s$/, "")) ?? TERMS.get(lower.replace(/es$/, ""));
}

// Marks `code`, and the first use of each term, which explains itself when it is pointed at or focused.
function prose(text) {
  const explained = new Set();
  return text.split(TERM).map((piece, index) => {
    if (index % 2 === 0) return piece;
    if (piece.startsWith("`")) return html("code", {}, piece.slice(1, -1));
    const tip = meaningOf(piece);
    if (explained.has(tip)) return piece;
    explained.add(tip);
    return html("dfn", { tabindex: 0, tip }, piece);
  });
}

const paragraphs = (text, style = "") => (text ? text.split("\n").map((line) => html("p", { class: style }, prose(line))) : null);
const muted = (text) => paragraphs(text, "muted");
const legend = (names) => html("div", { class: "legend" }, names.map((name) => html("span", {}, swatch(name), prose(name))));

function section(id, title, ...children) {
  return main.appendChild(html("section", { id }, title && html("h2", {}, title), children));
}

// Links that show when they have the focus, and spare a keyboard the many terms and charts.
function addSkipLinks() {
  const targets = [[document.querySelector("#ops input"), "Filter the ops"], ...[...document.querySelectorAll("h2")].map((title) => [title, title.textContent])];
  main.prepend(html("nav", { "aria-label": "Skip to" }, targets.filter(([target]) => target).map(([target, name]) => {
    const link = html("button", {}, name);
    if (target.tagName === "H2") target.tabIndex = -1;
    link.addEventListener("click", () => target.focus());
    return link;
  })));
}

function block(parent, id, title, ...children) {
  return parent.appendChild(html("div", { id }, html("h3", {}, prose(title)), children));
}

// What is folded away is made when it is first opened, since a chart needs to know its width.
function folded(parent, title, build) {
  const details = parent.appendChild(html("details", { class: "more" }, html("summary", {}, title)));
  details.addEventListener("toggle", () => build(details), { once: true });
}

function showTip(text, x, y) {
  tooltip.hidden = !text;
  if (!text) return;
  tooltip.textContent = text;
  tooltip.style.left = "0";
  tooltip.style.left = `${Math.max(4, Math.min(x + 12, document.documentElement.clientWidth - tooltip.offsetWidth - 8))}px`;
  tooltip.style.top = `${y + 16 + tooltip.offsetHeight > innerHeight ? y - tooltip.offsetHeight - 8 : y + 16}px`;
}

// Scrolling to a node must not take away the tip that it has just got.
let tipOwner = null;

function showTipOf(node) {
  const box = node.getBoundingClientRect();
  showTip(node.tip, Math.max(0, box.left), box.bottom - 8);
  tipOwner = { node, box };
}

function hideTip() {
  tooltip.hidden = true;
  tipOwner = null;
}

function hideTipIfMoved() {
  const box = tipOwner?.node.getBoundingClientRect();
  if (!box || box.top !== tipOwner.box.top || box.left !== tipOwner.box.left) hideTip();
}

// A tap moves the focus, which hides any tip, and only then clicks.
for (const type of ["pointermove", "click"]) {
  addEventListener(type, (event) => {
    if (!event.pointerType) return;
    tipOwner = null;
    showTip(event.target.tip, event.clientX, event.clientY);
  });
}
addEventListener("focusin", ({ target }) => {
  if (!target.tip) return;
  target.scrollIntoView({ block: "nearest", inline: "nearest" });
  showTipOf(target);
});
addEventListener("focusout", hideTip);
addEventListener("scroll", hideTipIfMoved, true);
addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
