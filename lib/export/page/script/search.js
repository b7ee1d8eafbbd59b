import { firstAbove } from "./curves.js";

/**
 * Marks the events whose name holds `query`, in any letter case, and returns their number.
 * @param {Model} model
 * @param {string} query empty to end the search
 */
export function markMatches(model, query) {
  const wanted = query.toLowerCase();
  const matching = Uint8Array.from(model.types, ({ name, label }) =>
    Number(name.toLowerCase().includes(wanted) || label.toLowerCase().includes(wanted)),
  );
  let total = 0;
  for (const lane of model.lanes) {
    lane.matchesBefore = null;
    if (!query) continue;
    const before = (lane.matchesBefore = new Uint32Array(lane.types.length + 1));
    for (let i = 0; i < lane.types.length; i++) before[i + 1] = before[i] + matching[lane.types[i]];
    total += before[lane.types.length];
  }
  return total;
}

/**
 * The match after or before a place in the order of start, then lane, then index. Wraps around.
 * @param {Model} model
 * @param {EventRef | number} place an event, or a time
 * @param {1 | -1} direction
 * @returns {EventRef | null}
 */
export function nextMatch(model, place, direction) {
  const current = typeof place === "number" ? null : place;
  const time = typeof place === "number" ? place : place.lane.starts[place.index];
  const currentLane = current ? model.lanes.indexOf(current.lane) : -1;
  /** @type {EventRef | null} */
  let best = null;
  let bestDistance = Infinity;
  for (const [number, lane] of model.lanes.entries()) {
    const before = lane.matchesBefore;
    if (!before) continue;
    // Times are whole nanoseconds, so a half decides on which side of the place ties fall.
    let boundary = firstAbove(lane.starts, number < currentLane ? time : time - 0.5);
    if (current?.lane === lane) boundary = current.index + (direction > 0 ? 1 : 0);
    const rank = before[boundary] + (direction > 0 ? 0 : -1);
    if (rank < 0 || rank >= before[before.length - 1]) continue;
    const index = firstAbove(before, rank) - 1;
    const distance = direction * lane.starts[index];
    if (distance < bestDistance || (distance === bestDistance && direction < 0)) {
      [best, bestDistance] = [{ lane, index }, distance];
    }
  }
  return best || !Number.isFinite(time) ? best : nextMatch(model, -direction * Infinity, direction);
}
