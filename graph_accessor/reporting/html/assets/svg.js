// The SVG elements that heatmaps and neighborhoods share. A drawing uses no style sheet, so it
// looks the same when it is saved as a file. All lengths are in CSS pixels.

import { createSvgElement } from "./dom.js";

/** @import {Attributes} from "./dom.js" */

export const TEXT_COLOR = "#1f2429";
export const MUTED_COLOR = "#565e66";
export const BACKGROUND_COLOR = "#fff";
export const FONT_SIZE = 11;
export const MIN_DRAWING_WIDTH = 240;
const FONT_FAMILY = "system-ui, Helvetica, Arial, sans-serif";
/** The most characters that a truncated label keeps on each side of its ellipsis. */
const MAX_KEPT_CHARACTERS = 60;

const measurementContext = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
measurementContext.font = `${FONT_SIZE}px ${FONT_FAMILY}`;

/** @param {string} text */
export function measureTextWidth(text) {
  return measurementContext.measureText(text).width;
}

/**
 * Replace the characters that XML forbids by U+FFFD, and tabs and line breaks by spaces.
 * @param {string} text
 */
function sanitizeXmlText(text) {
  return text
    .toWellFormed()
    .replace(/[\t\n\r]/g, " ")
    .replace(/[\p{Cc}\ufffe\uffff]/gu, "\ufffd");
}

/**
 * Return the width of `text` as `createLabel` draws it without truncation.
 * @param {string} text
 */
export function measureLabelWidth(text) {
  return measureTextWidth(sanitizeXmlText(text));
}

/**
 * Create a vertically centered text element. If `text` is wider than `maxWidth`, its middle is
 * replaced by an ellipsis, and a tooltip shows the full text.
 * @param {string} text
 * @param {number} maxWidth
 * @param {Attributes} attributes
 */
export function createLabel(text, maxWidth, attributes) {
  const fullText = sanitizeXmlText(text);
  const characters = [...fullText];
  let displayedText = fullText;
  let keptCount = Math.min(Math.floor(characters.length / 2), MAX_KEPT_CHARACTERS);
  while (keptCount > 0 && measureTextWidth(displayedText) > maxWidth) {
    const prefix = characters.slice(0, keptCount).join("");
    const suffix = characters.slice(-keptCount).join("");
    displayedText = `${prefix}…${suffix}`;
    keptCount -= 1;
  }
  const label = createSvgElement("text", { dy: "0.35em", ...attributes }, displayedText);
  if (displayedText !== fullText) label.append(createSvgElement("title", {}, fullText));
  return label;
}

/**
 * Create the root element of a drawing, with an opaque background behind `children`.
 * @param {number} width
 * @param {number} height
 * @param {SVGElement[]} children
 */
export function createSvgRoot(width, height, children) {
  const attributes = {
    width,
    height,
    viewBox: `0 0 ${width} ${height}`,
    "font-family": FONT_FAMILY,
    "font-size": FONT_SIZE,
    fill: TEXT_COLOR,
  };
  const background = createSvgElement("rect", { width, height, fill: BACKGROUND_COLOR });
  return createSvgElement("svg", attributes, background, ...children);
}

/**
 * Return the file content of `svg`, without the overlay that marks the cursor and the selection.
 * @param {Element} svg
 */
export function serializeSvg(svg) {
  const copy = /** @type {Element} */ (svg.cloneNode(true));
  copy.querySelector(".overlay")?.remove();
  return new XMLSerializer().serializeToString(copy);
}
