import { byId, element } from "./dom.js";
import { buildModel } from "./model.js";
import { showHeading, showReports } from "./panels.js";
import { startTimeline } from "./timeline.js";
import { unpackBytes, unpackJson } from "./unpack.js";

/**
 * The tables' names that events have too. There may be a million event names, but few rows.
 * @param {TableData[]} tables
 * @param {Model} model
 */
function namesOnTimeline(tables, { types }) {
  const listed = new Set(
    tables.flatMap(({ rows }) => rows.flat()).map(({ name, text }) => name ?? text),
  );
  return new Set(types.map(({ name }) => name).filter((name) => name && listed.has(name)));
}

async function openPage() {
  const [overview, timeline, columns] = await Promise.all([
    unpackJson("overview-data"),
    unpackJson("timeline-data"),
    unpackBytes("column-data"),
  ]);
  showHeading(overview);
  const model = buildModel(timeline, columns);
  const names = namesOnTimeline(overview.tables, model);
  showReports(overview, { has: (name) => names.has(name), find: startTimeline(model) });
  // The timeline has asked for a frame already, so by this one it is drawn.
  requestAnimationFrame(() => (document.body.dataset.state = "ready"));
}

openPage().catch((error) => {
  const text =
    `This page cannot be shown (${error}). The file may have been cut short, or the browser may ` +
    "be older than Chrome 99, Firefox 113 or Safari 16.4.";
  byId("notices").append(element("li", "warning", text));
  document.body.dataset.state = "failed";
  console.error(error);
});
