// Tables. On a phone only the first columns are in view, so each has a name and then its chief number.

const FILTER_FROM_ROWS = 20;

// `columns` are {key, title, format, cell, text, wraps}; those with a format are numbers. A column that is empty is left out.
// A `tree` keeps its order, and is shown whole.
function table(parent, allColumns, rows, { sortKey = null, tree = false } = {}) {
  const valueOf = (row, column) => (column.format ? row[column.key] ?? null : column.text?.(row) ?? shown(row, column.key));
  const columns = allColumns.filter((column, index) => index === 0 || rows.some((row) => ![null, ""].includes(valueOf(row, column))));
  const search = html("input", { type: "search", placeholder: "Filter: words that a row must have", "aria-label": "Filter" });
  const tally = html("span", { class: "muted" });
  const body = html("tbody", {});
  let order = { column: columns.find((column) => column.key === sortKey), sign: -1 };

  const headings = columns.map((column) => {
    const tip = column.tip ?? meaningOf(column.title.match(TERM)?.[0] ?? "");
    const heading = html("th", { class: column.format ? "number" : "" },
      html(tree ? "span" : "button", tip ? { tip, class: "term", tabindex: 0 } : {}, column.title));
    heading.querySelector("button")?.addEventListener("click", () => {
      order = { column, sign: order.column === column ? -order.sign : column.format ? -1 : 1 };
      show();
    });
    return heading;
  });
  const scroller = html("div", { class: tree ? "scroller whole" : "scroller", tabindex: 0 }, html("table", {}, html("thead", {}, html("tr", {}, headings)), body));

  function compare(left, right) {
    const [a, b] = [left, right].map((row) => valueOf(row, order.column));
    if (a === null || b === null) return (a === null) - (b === null);
    return order.sign * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  }

  function cell(row, column) {
    const value = valueOf(row, column);
    return html("td", { class: column.format ? "number" : column.wraps ? "wraps" : "" }, column.format ? column.format(value) : column.cell?.(row, value) ?? breakable(value));
  }

  function show() {
    const words = search.value.toLowerCase().split(" ");
    const kept = rows.filter((row) => {
      const text = columns.filter((column) => !column.format).map((column) => valueOf(row, column)).join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
    if (order.column) kept.sort(compare);
    body.replaceChildren(...kept.map((row) => html("tr", {}, columns.map((column) => cell(row, column)))));
    scroller.scrollTop = 0;
    tally.textContent = `${kept.length} of ${rows.length} rows`;
    headings.forEach((heading, i) =>
      heading.setAttribute("aria-sort", columns[i] !== order.column ? "none" : order.sign > 0 ? "ascending" : "descending"));
  }

  search.addEventListener("input", show);
  if (!tree && rows.length >= FILTER_FROM_ROWS) parent.append(search, tally);
  parent.append(scroller);
  show();
}

const withSwatch = (row, text) => [swatch(row.class), breakable(text)];
