/** @typedef {[size: number, name: string][]} Units */

/** @type {Units} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "us"],
  [1, "ns"],
];
/** @type {Units} */
const BYTE_UNITS = [
  [2 ** 40, "TiB"],
  [2 ** 30, "GiB"],
  [2 ** 20, "MiB"],
  [2 ** 10, "KiB"],
  [1, "B"],
];

/** @param {number} value */
export function formatNumber(value) {
  return value >= 1000 ? formatCount(Math.round(value)) : String(Number(value.toPrecision(3)));
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en-US");
}

/**
 * @param {number} value
 * @param {Units} units
 */
function unitFor(value, units) {
  return units.find(([size]) => value >= size) ?? units[units.length - 1];
}

/** @param {number} ns */
export function formatDuration(ns) {
  const [size, name] = unitFor(Math.abs(ns), TIME_UNITS);
  return `${formatNumber(ns / size)} ${name}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const [size, name] = unitFor(bytes, BYTE_UNITS);
  return `${formatNumber(bytes / size)} ${name}`;
}

/**
 * A moment, with enough digits to tell it from one that is `step` away.
 * @param {number} ns
 * @param {number} step
 */
export function formatMoment(ns, step) {
  const [size, name] = unitFor(Math.max(ns, step), TIME_UNITS);
  const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${name}`;
}

/**
 * @param {number} value
 * @param {Quantity} quantity
 */
export function formatQuantity(value, { unit }) {
  if (unit === "B") return formatBytes(value);
  return `${formatNumber(value)}${unit === "%" ? "" : " "}${unit}`;
}

/**
 * @param {string} text
 * @param {number} length
 */
export function clipText(text, length) {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}
