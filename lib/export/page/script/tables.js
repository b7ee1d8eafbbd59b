import { button, element } from "./dom.js";
import { clipText, formatCount } from "./format.js";

/** More rows than this are drawn only on request. */
const FIRST_ROWS = 50;

/**
 * @param {Cell} a
 * @param {Cell} b
 */
function compareCells(a, b) {
  if (a.value === undefined) return a.text.localeCompare(b.text);
  return (a.value ?? -Number.MAX_VALUE) - (b.value ?? -Number.MAX_VALUE);
}

/**
 * @param {Cell} cell
 * @param {TableData["columns"][number]} column
 * @param {Finder} finder
 */
function tableCell({ text, value, name = text }, column, finder) {
  if (value === undefined) {
    const shown = clipText(text, 400);
    const content = finder.has(name) ? button("link", shown, () => finder.find(name)) : shown;
    const made = element("td", "text", content);
    made.title = clipText(name, 2000);
    return made;
  }
  const made = element("td", column.bar ? "number bar" : "number", text);
  if (column.bar) made.style.setProperty("--share", `${Math.min(value ?? 0, 100)}%`);
  return made;
}

/**
 * A table that sorts by whichever heading is clicked, and whose names lead to the timeline.
 * @param {TableData} data
 * @param {Finder} finder
 */
export function sortableTable({ columns, rows, notes }, finder) {
  const sorted = [...rows];
  const body = element("tbody", "");
  const more = button("more", `Show all ${formatCount(rows.length)} rows`, () => {
    more.hidden = true;
    fill();
  });
  more.hidden = rows.length <= FIRST_ROWS;
  const fill = () =>
    body.replaceChildren(
      ...sorted
        .slice(0, more.hidden ? undefined : FIRST_ROWS)
        .map((row) =>
          element("tr", "", ...row.map((cell, i) => tableCell(cell, columns[i], finder))),
        ),
    );

  const headings = columns.map(({ title }, i) => {
    const isText = rows[0][i].value === undefined;
    const heading = element("th", isText ? "text" : "number");
    const sort = () => {
      const order = heading.getAttribute("aria-sort");
      const ascending = order ? order === "descending" : isText;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sorted.sort((a, b) => (ascending ? 1 : -1) * compareCells(a[i], b[i]));
      fill();
    };
    heading.append(button("", title, sort));
    return heading;
  });
  fill();
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
  return element("div", "table", table, more, ...notes.map((note) => element("p", "note", note)));
}
