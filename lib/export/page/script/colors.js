const KERNEL_COLORS = [
  0x4c7df0, 0x2aa7c9, 0x7c6cf0, 0x3d9be9, 0x9d6fe0, 0x3558b8, 0x5865c9, 0xc46bc9, 0x6fa3f7,
  0x2b84a8,
];
const RANGE_COLORS = [
  0xb7c9e2, 0xbfdcc8, 0xe6d3ac, 0xd6c4e6, 0xe8c3bd, 0xb3dade, 0xd3dbab, 0xebc4da, 0xc5c6ee,
  0xf0cfa8, 0xa9d8c0,
];

/** @type {[RegExp, number][]} The first that matches a call's or a copy's name gives its colour. */
const ACTIVITY_COLORS = [
  [/Synchronize|Wait/, 0xe8826f],
  [/Launch/, 0x8497b8],
  [/HtoD|HtoA/, 0x3fb46f],
  [/DtoH|AtoH/, 0xf0923b],
  [/Memcpy|DtoD|PtoP/, 0xe3b93c],
  [/Memset|memset/, 0xa3b84a],
  [/[Aa]lloc|Free/, 0xb58fd6],
  [/fault/, 0xe0607e],
];
/** @type {[RegExp, number][]} The same for a thread's state. */
const STATE_COLORS = [
  [/computing/, 0xbfdcc8],
  [/core|quota|garbage/, 0xe8c3bd],
  [/GIL|lock/, 0xf0cfa8],
  [/file|network|workers/, 0xd6c4e6],
  [/sleeping/, 0xb7c9e2],
];
const OTHER_COLOR = 0xaab2c0;

/** @type {Map<number, {fill: string, ink: string}>} */
const knownColors = new Map();

/**
 * The same name gets the same colour in every page.
 * @param {number[]} colors
 * @param {string} name
 */
function colorByName(colors, name) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return colors[(hash >>> 8) % colors.length];
}

/**
 * The colour of an event, and one for text that can be read on it.
 * @param {Category} category
 * @param {string} name
 * @param {number} argb what the program asked for, or 0
 */
export function eventColors(category, name, argb) {
  let rgb;
  if (argb !== 0) rgb = argb & 0xffffff;
  else if (category === "kernel") rgb = colorByName(KERNEL_COLORS, name);
  else if (category === "range") rgb = colorByName(RANGE_COLORS, name);
  else {
    const table = category === "state" ? STATE_COLORS : ACTIVITY_COLORS;
    rgb = table.find(([pattern]) => pattern.test(name))?.[1] ?? OTHER_COLOR;
  }
  let colors = knownColors.get(rgb);
  if (!colors) {
    const brightness = 0.299 * (rgb >> 16) + 0.587 * ((rgb >> 8) & 255) + 0.114 * (rgb & 255);
    const fill = `#${rgb.toString(16).padStart(6, "0")}`;
    knownColors.set(rgb, (colors = { fill, ink: brightness > 145 ? "#151a23" : "#ffffff" }));
  }
  return colors;
}

/** The style sheet's colours, for drawing on a canvas. */
export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const get = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
  return {
    text: get("text"),
    muted: get("muted"),
    line: get("line"),
    grid: get("grid"),
    surface: get("surface"),
    raised: get("raised"),
    accent: get("accent"),
    curve: get("curve"),
    warning: get("warning"),
    font: get("font"),
  };
}

/** @typedef {ReturnType<typeof readTheme>} Theme */
