// The steps of the program's loop, and the strip that has a bar for each.
import { firstAbove } from "./curves.js";
import { freshContext } from "./dom.js";
import { formatDuration } from "./format.js";

/** @import { Theme } from "./colors.js" */
/** @import { View } from "./view.js" */

/** A step that is this many times as long as the typical one fills the strip's height. */
const TALLEST_STEP = 2.5;

/**
 * @param {Loop} loop
 * @param {number} step
 * @returns {Span}
 */
export function stepSpan({ starts, ends }, step) {
  return { from: starts[step], to: ends[step] };
}

/**
 * The step that is exactly this span; -1 if there is none.
 * @param {Loop | null} loop
 * @param {Span | null} span
 */
export function stepOf(loop, span) {
  if (!loop || !span) return -1;
  const step = firstAbove(loop.starts, span.from) - 1;
  return loop.starts[step] === span.from && loop.ends[step] === span.to ? step : -1;
}

/**
 * Such as "Step 3 (warm-up)".
 * @param {Loop} loop
 * @param {number} step
 */
export function stepName({ firstNumber, warmUp, typical }, step) {
  const remark = step < warmUp ? " (warm-up)" : step === typical ? " (typical)" : "";
  return `Step ${firstNumber + step}${remark}`;
}

/**
 * Chooses the step after or before the chosen one, or else the one where the timeline is.
 * @param {View} view
 * @param {number} distance in steps
 */
export function moveByStep(view, distance) {
  const { loop } = view.model;
  if (!loop) return;
  const chosen = stepOf(loop, view.span);
  const step = chosen < 0 ? firstAbove(loop.ends, (view.from + view.to) / 2) : chosen + distance;
  view.cover(stepSpan(loop, Math.min(Math.max(step, 0), loop.count - 1)));
}

/**
 * Of the steps that share a pixel, the longest, so that a slow one is always seen.
 * @param {Loop} loop
 * @param {number} x
 * @param {number} width
 */
function stepAtPixel({ count, times }, x, width) {
  const pixel = Math.min(Math.max(Math.floor(x), 0), width - 1);
  let longest = Math.floor((pixel * count) / width);
  for (let step = longest; step + 1 <= ((pixel + 1) * count) / width; step++) {
    if (times[step] > times[longest]) longest = step;
  }
  return longest;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {Loop} loop
 * @param {Theme} theme
 */
export function drawSteps(canvas, { span }, loop, theme) {
  const context = freshContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const room = width / loop.count;
  const barWidth = Math.max(room - (room > 3 ? 1 : 0), 1);
  for (let bar = 0; bar < Math.min(loop.count, width); bar++) {
    const step = room < 1 ? stepAtPixel(loop, bar, width) : bar;
    const share = loop.times[step] / (TALLEST_STEP * loop.times[loop.typical]) || 0;
    const covered = span && loop.starts[step] < span.to && loop.ends[step] > span.from;
    context.fillStyle = step < loop.warmUp ? theme.muted : share > 1 ? theme.warning : theme.accent;
    context.globalAlpha = covered ? 1 : 0.4;
    const rise = Math.max(Math.min(share, 1) * (height - 3), 2);
    context.fillRect(bar * Math.max(room, 1), height - rise, barWidth, rise);
  }
  context.globalAlpha = 1;
  const chosen = stepOf(loop, span);
  context.strokeStyle = theme.text;
  if (chosen >= 0)
    context.strokeRect(chosen * room + 0.5, 0.5, Math.max(barWidth - 1, 1), height - 1);
  canvas.ariaValueNow = String(Math.max(chosen, 0));
  canvas.ariaValueText = chosen < 0 ? "No step is chosen" : stepName(loop, chosen);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {View} view
 * @param {Loop} loop
 */
export function handleSteps(canvas, view, loop) {
  const point = (/** @type {PointerEvent} */ event) => {
    const step = stepAtPixel(loop, event.offsetX, canvas.clientWidth);
    canvas.title = `${stepName(loop, step)}: ${formatDuration(loop.times[step])}`;
    if (event.buttons === 1) view.cover(stepSpan(loop, step));
  };
  canvas.addEventListener("pointerdown", point);
  canvas.addEventListener("pointermove", point);
  canvas.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "ArrowLeft") moveByStep(view, -1);
    else if (event.key === "ArrowRight") moveByStep(view, 1);
    else if (event.key === "Home") view.cover(stepSpan(loop, 0));
    else if (event.key === "End") view.cover(stepSpan(loop, loop.count - 1));
    else return;
    event.preventDefault();
  });
  canvas.ariaValueMax = String(loop.count - 1);
}
