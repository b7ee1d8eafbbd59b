// Puts the timeline's parts together.
import { readTheme } from "./colors.js";
import { detailsContent } from "./details.js";
import { byId } from "./dom.js";
import { drawOverview, drawTimeline } from "./draw.js";
import { formatCount, formatDuration } from "./format.js";
import { handleKeys, handleOverview, handlePointer, ZOOM_STEP } from "./input.js";
import { markMatches, nextMatch } from "./search.js";
import { RULER_HEIGHT, View } from "./view.js";

/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 300;

/**
 * The address ends in #FROM-TO, in nanoseconds, so that a view can be shared.
 * @param {View} view
 */
function showAddressedWindow(view) {
  const times = /^#(\d+)-(\d+)$/.exec(location.hash);
  if (times) view.show(Number(times[1]), Number(times[2]));
  else view.showGpuWork();
}

/**
 * @param {HTMLInputElement} box
 * @param {View} view
 * @returns {(query: string) => void} searches, and goes to the first match
 */
function connectSearch(box, view) {
  const update = () => {
    const count = markMatches(view.model, box.value);
    byId("matches").textContent =
      box.value && `${formatCount(count)} ${count === 1 ? "match" : "matches"}`;
    view.changed();
  };
  const step = (/** @type {1 | -1} */ direction) => {
    const match = nextMatch(view.model, view.selected ?? Math.ceil(view.from), direction);
    if (match) view.reveal(match);
  };
  box.addEventListener("input", update);
  box.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    box.value = "";
    update();
    byId("tracks").focus();
  });
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  return (query) => {
    box.value = query;
    update();
    step(1);
    byId("timeline").scrollIntoView({ block: "nearest" });
  };
}

/**
 * @param {Model} model
 * @returns {(name: string) => void} finds a name on the timeline
 */
export function startTimeline(model) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("tracks"));
  const overview = /** @type {HTMLCanvasElement} */ (byId("whole-run"));
  const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
  const details = byId("details");
  let theme = readTheme();
  let frame = 0;
  let addressTimer = 0;
  /** @type {EventRef | null} */
  let described = null;

  const view = new View(model, () => (frame ||= requestAnimationFrame(render)));

  function render() {
    frame = 0;
    if (described !== view.selected) {
      described = view.selected;
      details.replaceChildren(...(described ? detailsContent(view, described) : []));
      details.hidden = !described;
    }
    view.width = canvas.clientWidth;
    view.height = canvas.clientHeight;
    drawTimeline(canvas, view, theme);
    drawOverview(overview, view, theme);
    byId("window").textContent =
      `${formatDuration(view.to - view.from)} of ${formatDuration(view.duration)}`;
    clearTimeout(addressTimer);
    addressTimer = setTimeout(
      () => history.replaceState(null, "", `#${Math.round(view.from)}-${Math.round(view.to)}`),
      ADDRESS_DELAY_MS,
    );
  }

  byId("stage").style.setProperty("--content", `${view.contentHeight + RULER_HEIGHT}px`);
  handlePointer(canvas, byId("tooltip"), view);
  handleOverview(overview, view);
  handleKeys(canvas, searchBox, view);
  byId("zoom-in").addEventListener("click", () => view.zoom(ZOOM_STEP));
  byId("zoom-out").addEventListener("click", () => view.zoom(1 / ZOOM_STEP));
  byId("zoom-all").addEventListener("click", () => view.show(0, view.duration));
  window.addEventListener("hashchange", () => showAddressedWindow(view));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    theme = readTheme();
    view.changed();
  });
  new ResizeObserver(() => view.changed()).observe(canvas);
  showAddressedWindow(view);
  view.changed();
  return connectSearch(searchBox, view);
}
