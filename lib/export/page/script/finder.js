// Leads from what a tab names to its place on the timeline, or to another tab.
import { byId } from "./dom.js";
import { nextMatch } from "./search.js";
import { stepSpan } from "./steps.js";

/** @import { View } from "./view.js" */

/**
 * @param {Overview} overview
 * @param {View} view
 * @returns {Finder}
 */
export function makeFinder({ tables, kernels }, view) {
  const { model } = view;
  /** @type {Set<string> | undefined} made when it is needed, since there may be a million */
  let names;
  const titles = new Map(tables.map(({ report, title }) => [report, title]));
  if (kernels.length > 0) titles.set("sections", "Kernel sections");
  const showTimeline = () => byId("timeline").scrollIntoView({ block: "nearest" });
  return {
    has(name) {
      names ??= new Set(
        model.types.map((type) => type[type.category === "range" ? "rowName" : "name"]),
      );
      return name !== "" && names.has(name);
    },
    find(query) {
      // The same search again goes on to its next match.
      const place = (query === view.query && view.selected) || (view.span?.from ?? 0);
      view.search(query);
      const match = nextMatch(model, place, 1);
      if (match) view.reveal(match);
      showTimeline();
    },
    showIdle(moment) {
      view.search("");
      view.revealIdle(moment);
      showTimeline();
    },
    stepAction(number, pid) {
      const { loop } = model;
      if (!loop || (pid && pid.value !== loop.pid)) return null;
      const step = number - loop.firstNumber;
      if (step < 0 || step >= loop.count) return null;
      return () => {
        view.cover(stepSpan(loop, step));
        showTimeline();
      };
    },
    titleOf: (tab) => titles.get(tab),
    openTab(choices) {
      // A finding is about the whole run, and so are its figures.
      view.setSpan(null);
      view.choose({ sort: "", ...choices });
      byId(`tab-${choices.tab}`).focus();
    },
  };
}
