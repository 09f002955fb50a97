// Draw the edges of one node as SVG: the node as a tall box on the left, and a row for each edge
// with its line, the neighbor's box and an annotation. All lengths are in CSS pixels.

import { createSvgElement, formatInteger } from "./dom.js";
import { listIncidentEdges } from "./model.js";
import {
  BACKGROUND_COLOR,
  createLabel,
  createSvgRoot,
  MUTED_COLOR,
  measureLabelWidth,
} from "./svg.js";

/** @import {Edge, Layer} from "./model.js" */

/**
 * @typedef {object} NeighborhoodLayout
 * @property {number} width The width of the drawing.
 * @property {number} lineStart The x coordinate at which the edges leave the central node.
 * @property {number} neighborLeft The x coordinate of the neighbors' boxes.
 * @property {number} neighborWidth The width of those boxes.
 */

const MAX_DRAWN_EDGES = 300;
const ROW_HEIGHT = 26;
const EDGE_LENGTH = 50;
const ENDPOINT_LENGTH = 8;
const BOX_HEIGHT = 20;
const BOX_PADDING = 7;
const MIN_LABEL_WIDTH = 12;
const MAX_CENTRAL_WIDTH_FRACTION = 0.22;
const MAX_NEIGHBOR_WIDTH_FRACTION = 0.36;
/** The central node's label stays this close to the top, so it is visible without scrolling. */
const MAX_CENTRAL_LABEL_Y = 130;
const FOOTER_HEIGHT = 20;
const FOOTER_INDENT = 8;
const BOX_STYLE = { rx: 5, fill: "#f4f6f8", stroke: MUTED_COLOR, "stroke-width": 0.7 };
const CENTRAL_BOX_COLOR = "#dce9f4";

/**
 * Draw one endpoint of a horizontal edge. A tail needs no element, so the list may be empty.
 * @param {string} endpoint The first or the last character of a mark.
 * @param {number} x The x coordinate of the line's end.
 * @param {number} y
 * @param {number} direction 1 if the line extends to the right of `x`, and otherwise -1.
 */
function drawEndpoint(endpoint, x, y, direction) {
  const innerX = x + ENDPOINT_LENGTH * direction;
  switch (endpoint) {
    case "o": {
      const centerX = x + (ENDPOINT_LENGTH / 2) * direction;
      return [createSvgElement("circle", { cx: centerX, cy: y, r: 3.2, fill: BACKGROUND_COLOR })];
    }
    case "<":
    case ">":
      return [createSvgElement("path", { d: `M${x} ${y}L${innerX} ${y - 3}v6z` })];
    case "x": {
      const diagonals = `M${x} ${y - 4}L${innerX} ${y + 4}M${x} ${y + 4}L${innerX} ${y - 4}`;
      return [createSvgElement("path", { d: diagonals })];
    }
    case "+":
      return [createSvgElement("path", { d: `M${x + 5 * direction} ${y - 4}v8` })];
    default:
      return [];
  }
}

/**
 * Draw `edge` from `startX` to `endX`. A missing edge is dashed, and has its true mark.
 * @param {Edge} edge
 * @param {string} color
 * @param {number} startX
 * @param {number} endX
 * @param {number} y
 */
function drawEdgeLine(edge, color, startX, endX, y) {
  const [startEndpoint, , endEndpoint] = edge.mark || edge.trueMark || "";
  const dashes = edge.mark ? "none" : "2 2";
  return createSvgElement(
    "g",
    { stroke: color, fill: color, "stroke-width": 1.6 },
    createSvgElement("path", { d: `M${startX} ${y}H${endX}`, "stroke-dasharray": dashes }),
    ...drawEndpoint(startEndpoint, startX, y, 1),
    ...drawEndpoint(endEndpoint, endX, y, -1),
  );
}

/**
 * Return the lag of `edge`, if any, followed by its status in a comparison or else by its note.
 * @param {Layer} layer
 * @param {Edge} edge
 */
function formatEdgeAnnotation(layer, edge) {
  const items = edge.lag ? [`lag ${edge.lag}`] : [];
  if (edge.trueMark === null) {
    if (edge.note) items.push(edge.note);
  } else {
    items.push(layer.styles[edge.styleIndex].name);
    const hasWrongMark = edge.trueMark && edge.mark && edge.trueMark !== edge.mark;
    if (hasWrongMark) items.push(`truly ${edge.trueMark}`);
  }
  return items.join(", ");
}

/**
 * Draw the row of `edge`, centered at `y`. `data-node` makes the neighbor's box select its node.
 * @param {string[]} nodes
 * @param {Layer} layer
 * @param {Edge} edge
 * @param {number} y
 * @param {NeighborhoodLayout} layout
 */
function drawEdgeRow(nodes, layer, edge, y, { width, lineStart, neighborLeft, neighborWidth }) {
  const { color } = layer.styles[edge.styleIndex];
  const line = drawEdgeLine(edge, color, lineStart, neighborLeft - 1, y);
  const bounds = {
    x: neighborLeft,
    y: y - BOX_HEIGHT / 2,
    width: neighborWidth,
    height: BOX_HEIGHT,
  };
  const labelPlacement = { x: neighborLeft + neighborWidth / 2, y, "text-anchor": "middle" };
  const neighbor = createSvgElement(
    "g",
    { "data-node": edge.target, tabindex: 0, role: "button" },
    createSvgElement("rect", { ...bounds, ...BOX_STYLE }),
    createLabel(nodes[edge.target], neighborWidth - 2 * BOX_PADDING, labelPlacement),
  );
  const x = neighborLeft + neighborWidth + BOX_PADDING;
  const annotationText = formatEdgeAnnotation(layer, edge);
  const annotation = createLabel(annotationText, width - x, { x, y, fill: MUTED_COLOR });
  return createSvgElement("g", {}, line, neighbor, annotation);
}

/**
 * Return the width of a padded box that fits any of `labels`, truncated to `maxLabelWidth`.
 * @param {string[]} labels
 * @param {number} maxLabelWidth
 */
function computeBoxWidth(labels, maxLabelWidth) {
  const labelWidths = labels.map((label) => measureLabelWidth(label) + 1);
  return Math.min(Math.max(MIN_LABEL_WIDTH, ...labelWidths), maxLabelWidth) + 2 * BOX_PADDING;
}

/**
 * Draw the box of the central node, which spans all rows, and its label.
 * @param {string} label
 * @param {number} boxWidth
 * @param {number} rowsHeight
 */
function drawCentralNode(label, boxWidth, rowsHeight) {
  const inset = (ROW_HEIGHT - BOX_HEIGHT) / 2;
  const bounds = { x: 1, y: inset, width: boxWidth, height: rowsHeight - 2 * inset };
  const labelPlacement = {
    x: bounds.x + boxWidth / 2,
    y: Math.min(rowsHeight / 2, MAX_CENTRAL_LABEL_Y),
    "text-anchor": "middle",
  };
  return [
    createSvgElement("rect", { ...bounds, ...BOX_STYLE, fill: CENTRAL_BOX_COLOR }),
    createLabel(label, boxWidth - 2 * BOX_PADDING, labelPlacement),
  ];
}

/**
 * Draw up to `MAX_DRAWN_EDGES` edges of the node with the index `node`.
 * @param {string[]} nodes
 * @param {Layer} layer
 * @param {number} node
 * @param {number} width
 */
export function drawNeighborhood(nodes, layer, node, width) {
  const incidentEdges = listIncidentEdges(layer, node);
  const edges = incidentEdges.slice(0, MAX_DRAWN_EDGES);
  const centralWidth = computeBoxWidth([nodes[node]], width * MAX_CENTRAL_WIDTH_FRACTION);
  const neighborLabels = edges.map((edge) => nodes[edge.target]);
  // The central box has a margin of one pixel on each side.
  const lineStart = centralWidth + 2;
  const layout = {
    width,
    lineStart,
    neighborLeft: lineStart + EDGE_LENGTH,
    neighborWidth: computeBoxWidth(neighborLabels, width * MAX_NEIGHBOR_WIDTH_FRACTION),
  };
  const rowsHeight = Math.max(1, edges.length) * ROW_HEIGHT;
  const elements = [
    ...drawCentralNode(nodes[node], centralWidth, rowsHeight),
    ...edges.map((edge, i) => drawEdgeRow(nodes, layer, edge, (i + 0.5) * ROW_HEIGHT, layout)),
  ];

  const omittedCount = incidentEdges.length - edges.length;
  const x = lineStart + FOOTER_INDENT;
  let height = rowsHeight;
  if (edges.length === 0) {
    const y = ROW_HEIGHT / 2;
    elements.push(createLabel(layer.emptyCellLabel, width, { x, y, fill: MUTED_COLOR }));
  } else if (omittedCount > 0) {
    const text = `and ${formatInteger(omittedCount)} more`;
    const y = rowsHeight + FOOTER_HEIGHT / 2;
    elements.push(createLabel(text, width, { x, y, fill: MUTED_COLOR }));
    height += FOOTER_HEIGHT;
  }
  return createSvgRoot(width, height, elements);
}
