// What is shown: the window of time, the strips and their scroll, and the selection.
import { firstAbove } from "./curves.js";
import { isGpuWork, linkedEvents, timeSpan } from "./model.js";

export const LABEL_WIDTH = 210;
export const RULER_HEIGHT = 26;
const HEADING_HEIGHT = 26;
const LANE_HEIGHT = 22;
const CURVE_HEIGHT = 34;
const ROW_PADDING = 3;
const MIN_SPAN_NS = 20;
/** How far from an event, in pixels, the pointer still picks it. */
const PICK_SLACK = 3;
/** Copies that would make the first view this many times wider are left out of it. */
const FAR_COPIES = 5;

export class View {
  /**
   * @param {Model} model
   * @param {() => void} changed
   */
  constructor(model, changed) {
    this.model = model;
    this.changed = changed;
    this.duration = Math.max(model.data.duration, MIN_SPAN_NS);
    // In a trace of many days, doubles run out of digits before nanoseconds.
    this.minSpan = Math.max(MIN_SPAN_NS, this.duration / 2 ** 40);
    this.from = 0;
    this.to = this.duration;
    this.width = LABEL_WIDTH + 1;
    this.height = 1;
    this.scroll = 0;
    this.contentHeight = 0;
    /** @type {Strip[]} */
    this.strips = [];
    /** @type {EventRef | null} */
    this.selected = null;
    /** @type {EventRef[]} */
    this.linked = [];
    /** @type {[number, number] | null} the times that a drag is marking */
    this.marked = null;
    this.layOut();
  }

  get nsPerPixel() {
    return (this.to - this.from) / Math.max(1, this.width - LABEL_WIDTH);
  }

  /** @param {number} time */
  xOf(time) {
    return LABEL_WIDTH + (time - this.from) / this.nsPerPixel;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - LABEL_WIDTH) * this.nsPerPixel;
  }

  /** @param {Strip} strip */
  yOf(strip) {
    return RULER_HEIGHT + strip.top - this.scroll;
  }

  layOut() {
    const { groups, data } = this.model;
    this.strips = [];
    let top = 0;
    const add = (/** @type {Omit<Strip, "top">} */ strip) => {
      this.strips.push({ ...strip, top });
      top += strip.height;
    };
    for (const group of groups) {
      const owner = data.processes.length > 1 ? `  ·  ${data.processes[group.process]}` : "";
      add({ group, label: group.name + owner, height: HEADING_HEIGHT, last: false });
      for (const { name, lanes, curve } of group.collapsed ? [] : group.rows) {
        top += ROW_PADDING;
        if (curve) add({ group, label: name, height: CURVE_HEIGHT, curve, last: true });
        lanes.forEach((lane, i) =>
          add({
            group,
            label: i ? "" : name,
            height: LANE_HEIGHT,
            lane,
            last: i === lanes.length - 1,
          }),
        );
        top += ROW_PADDING;
      }
    }
    this.contentHeight = top;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  show(from, to) {
    const span = Math.min(Math.max(to - from, this.minSpan), this.duration);
    this.from = Math.min(Math.max((from + to - span) / 2, 0), this.duration - span);
    this.to = this.from + span;
    this.changed();
  }

  /** Start-up often dwarfs the work, so the page opens on the kernels and the copies near them. */
  showGpuWork() {
    const work = timeSpan(this.model, isGpuWork);
    const kernels = timeSpan(this.model, ({ category }) => category === "kernel");
    if (!work) return;
    const copiesAreFar = kernels && work.to - work.from > FAR_COPIES * (kernels.to - kernels.from);
    const { from, to } = copiesAreFar ? kernels : work;
    this.show(from - (to - from) / 20, to + (to - from) / 20);
  }

  /**
   * @param {number} factor above 1 to zoom in
   * @param {number} fixed the time that keeps its place
   */
  zoom(factor, fixed = (this.from + this.to) / 2) {
    const scale = Math.max(1 / factor, this.minSpan / (this.to - this.from));
    this.show(fixed - (fixed - this.from) * scale, fixed + (this.to - fixed) * scale);
  }

  /**
   * @param {number} right in pixels
   * @param {number} down
   */
  pan(right, down) {
    const most = Math.max(0, this.contentHeight - (this.height - RULER_HEIGHT));
    this.scroll = Math.min(Math.max(this.scroll + down, 0), most);
    this.show(this.from + right * this.nsPerPixel, this.to + right * this.nsPerPixel);
  }

  /** @param {Group} group */
  toggle(group) {
    group.collapsed = !group.collapsed;
    this.layOut();
    this.pan(0, 0);
  }

  /** @param {EventRef | null} event */
  select(event) {
    this.selected = event;
    this.linked = event ? linkedEvents(this.model, event) : [];
    this.changed();
  }

  /**
   * Selects an event and brings it to the middle, at a size that can be read.
   * @param {EventRef} event
   */
  reveal(event) {
    const { lane, index } = event;
    const holder = this.model.groups.find(({ rows }) =>
      rows.some((row) => row.lanes.includes(lane)),
    );
    if (holder?.collapsed) this.toggle(holder);
    const top = this.strips.find((strip) => strip.lane === lane)?.top ?? 0;
    const room = this.height - RULER_HEIGHT - LANE_HEIGHT;
    if (top < this.scroll || top > this.scroll + room) this.pan(0, top - room / 2 - this.scroll);
    const margin = 2 * Math.max(lane.ends[index] - lane.starts[index], 500);
    this.show(lane.starts[index] - margin, lane.ends[index] + margin);
    this.select(event);
  }

  /** @param {number} y */
  stripAt(y) {
    if (y < RULER_HEIGHT) return undefined;
    return this.strips.find((strip) => y >= this.yOf(strip) && y < this.yOf(strip) + strip.height);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {EventRef | null}
   */
  eventAt(x, y) {
    const lane = this.stripAt(y)?.lane;
    if (!lane || x < LABEL_WIDTH) return null;
    const time = this.timeAt(x);
    const next = firstAbove(lane.starts, time);
    const behind = next > 0 ? time - lane.ends[next - 1] : Infinity;
    const ahead = next < lane.starts.length ? lane.starts[next] - time : Infinity;
    if (Math.min(behind, ahead) > PICK_SLACK * this.nsPerPixel) return null;
    return { lane, index: behind <= ahead ? next - 1 : next };
  }
}
