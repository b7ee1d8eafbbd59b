import { eventColors } from "./colors.js";
import { busyCurve, makeCurve } from "./curves.js";
import { ColumnReader } from "./unpack.js";

/**
 * @param {ColumnReader} columns
 * @param {number} group
 * @param {number} count
 * @returns {Lane}
 */
function readLane(columns, group, count) {
  const { starts, ends } = columns.spans(count);
  const types = new Uint32Array(columns.plain(count));
  const correlations = columns.deltas(count);
  const paths = new Uint32Array(columns.plain(count));
  const amounts = columns.plain(count);
  const merged = columns.plain(count);
  const idle = columns.plain(count);
  const busyBefore = new Float64Array(count + 1);
  for (let i = 0; i < count; i++) busyBefore[i + 1] = busyBefore[i] + ends[i] - starts[i] - idle[i];
  return {
    group,
    starts,
    ends,
    types,
    correlations,
    paths,
    amounts,
    merged,
    busyBefore,
    matchesBefore: null,
  };
}

/**
 * @param {ColumnReader} columns
 * @param {Quantity} quantity
 * @param {number} count
 */
function readCurve(columns, quantity, count) {
  const { starts, ends } = columns.spans(count);
  const values = columns.deltas(count).map((steps) => steps * quantity.resolution);
  return makeCurve(starts, ends, values, quantity);
}

/** @param {EventType} type */
export function isGpuWork({ category }) {
  return category === "kernel" || category === "copy";
}

/**
 * @param {TimelineData} data
 * @param {Uint8Array} bytes the columns of each of `data.tracks`
 * @returns {Model}
 */
export function buildModel(data, bytes) {
  const types = data.types.map(([category, name, label, color, instant, details]) => ({
    category,
    name: data.texts[name],
    label: data.texts[label],
    ...eventColors(category, data.texts[label], color),
    instant,
    details: data.details[details],
  }));
  /** @type {Group[]} */
  const groups = data.groups.map((group) => ({ ...group, rows: [], collapsed: false }));
  const columns = new ColumnReader(bytes);
  const lanes = [];
  for (const { group, name, rank, count, quantity } of data.tracks) {
    const { rows } = groups[group];
    let row = rows.find((other) => other.rank === rank && other.name === name);
    if (!row) rows.push((row = { name, rank, lanes: [], curve: null }));
    if (quantity) {
      row.curve = readCurve(columns, quantity, count);
    } else {
      lanes.push(readLane(columns, group, count));
      row.lanes.push(lanes[lanes.length - 1]);
    }
  }

  const devices = [];
  let busy = null;
  for (const group of groups) {
    const streams = group.rows
      .flatMap((row) => row.lanes)
      .filter((lane) => isGpuWork(types[lane.types[0]]));
    if (streams.length > 0) {
      devices.push(streams);
      busy = busyCurve([streams], data.duration);
      group.rows.push({ name: "GPU busy", rank: -1, lanes: [], curve: busy });
    }
    group.rows.sort((a, b) => a.rank - b.rank);
  }
  if (devices.length > 1) busy = busyCurve(devices, data.duration);
  groups.sort((a, b) => a.process - b.process || a.rank - b.rank);
  return { data, types, groups, lanes, busy };
}

/**
 * @param {Model} model
 * @param {EventRef} event
 */
export function typeOf(model, { lane, index }) {
  return model.types[lane.types[index]];
}

/**
 * The ranges that were open at an event's launch, outermost first.
 * @param {Model} model
 * @param {EventRef} event
 */
export function rangesOf({ data }, { lane, index }) {
  const names = [];
  for (let path = lane.paths[index]; path !== 0; path = data.paths[path][0]) {
    names.unshift(data.texts[data.paths[path][1]]);
  }
  return names;
}

/**
 * The GPU work of a call, or the call of some GPU work, in order of time.
 * @param {Model} model
 * @param {EventRef} event
 */
export function linkedEvents(model, event) {
  const correlation = event.lane.correlations[event.index];
  const { groups } = model.data;
  const { process, device } = groups[event.lane.group];
  /** @type {EventRef[]} */
  const linked = [];
  if (correlation === 0) return linked;
  for (const lane of model.lanes) {
    if (groups[lane.group].process !== process || groups[lane.group].device === device) continue;
    let index = -1;
    while ((index = lane.correlations.indexOf(correlation, index + 1)) >= 0)
      linked.push({ lane, index });
  }
  return linked.sort((a, b) => a.lane.starts[a.index] - b.lane.starts[b.index]);
}
