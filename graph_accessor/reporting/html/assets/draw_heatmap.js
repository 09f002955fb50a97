// Draw the visible part of a layer as an SVG matrix, with causes as rows and effects as columns.
// All lengths are in CSS pixels.

import { createSvgElement, formatInteger } from "./dom.js";
import { BACKWARD_CELL, FORWARD_CELL } from "./model.js";
import {
  BACKGROUND_COLOR,
  createLabel,
  createSvgRoot,
  FONT_SIZE,
  MIN_DRAWING_WIDTH,
  MUTED_COLOR,
  measureLabelWidth,
  measureTextWidth,
  TEXT_COLOR,
} from "./svg.js";

/**
 * @import {Layer, Style} from "./model.js"
 * @import {CellPosition, Viewport} from "./viewport.js"
 */

/**
 * @typedef {object} HeatmapLayout
 * @property {number} left The x coordinate of the matrix.
 * @property {number} top The y coordinate of the matrix.
 * @property {number} matrixSize The side length of the matrix.
 * @property {number} cellSize The side length of one cell.
 * @property {number} labelWidth The maximum width of a node label.
 * @property {boolean} hasHorizontalColumnLabels Whether column labels fit without rotation.
 */

/** @typedef {CellPosition & {styleIndex: number}} FilledCell */

/**
 * @typedef {object} HeatmapDrawing
 * @property {SVGSVGElement} svg
 * @property {HeatmapLayout} layout
 * @property {FilledCell[]} filledCells The cells that are drawn, to which the cursor can snap.
 */

const GRID_COLOR = "#e1e4e8";
const FRAME_COLOR = "#a4aab0";
/** A color whose green channel exceeds this value is light, and gets dark symbols. */
const LIGHT_GREEN_THRESHOLD = 150;

/** A smaller filled cell is enlarged to this size, so that it stays visible. */
const MIN_SQUARE_SIZE = 2.5;
const MAX_CELL_SIZE = 56;
const MIN_CELL_SIZE_FOR_GRID = 7;
const MIN_CELL_SIZE_FOR_SYMBOL = 9;
const SYMBOL_RADIUS_FRACTION = 0.24;
const MAX_SYMBOL_RADIUS = 5.5;

/** Only this many of the longest labels are measured, since there can be thousands. */
const MEASURED_LABEL_COUNT = 20;
const MAX_LABEL_WIDTH_FRACTION = 0.24;
/** The distance between labels if cells are too small to label every node. */
const SPARSE_LABEL_SPACING = 18;
const LABEL_GAP = 5;
const HORIZONTAL_LABEL_OFFSET = 9;
/** The margin that an axis title needs outside the node labels, and the title's position in it. */
const AXIS_TITLE_MARGIN = 21;
const AXIS_TITLE_OFFSET = 7;

const LEGEND_GAP = 10;
const LEGEND_LEFT = 2;
const LEGEND_SWATCH_SIZE = 13;
const LEGEND_TEXT_OFFSET = 17;
const LEGEND_ENTRY_GAP = 13;
const LEGEND_LINE_HEIGHT = 18;
const LEGEND_LAST_LINE_HEIGHT = 16;

/**
 * The symbols that distinguish styles without color. Each is a list of polylines, as alternating
 * x and y coordinates from -1 to 1.
 * @type {Record<string, number[][]>}
 */
const SYMBOL_POLYLINES = {
  tick: [[-1, 0, -0.35, 0.7, 1, -0.8]],
  back: [
    [1, 0, -1, 0],
    [-0.25, -0.7, -1, 0, -0.25, 0.7],
  ],
  ring: [[0, -1, 1, 0, 0, 1, -1, 0, 0, -1]],
  plus: [
    [-1, 0, 1, 0],
    [0, -1, 0, 1],
  ],
  minus: [[-1, 0, 1, 0]],
};

/**
 * Draw squares in `style`, as one path for their fill and, if they are large, one for the symbols.
 * @param {Style} style
 * @param {number[][]} corners The `[x, y]` of each top left corner.
 * @param {number} size The side length.
 */
function drawSquares(style, corners, size) {
  const sizeText = size.toFixed(2);
  const squareCommands = corners.map(
    ([x, y]) => `M${x.toFixed(2)} ${y.toFixed(2)}h${sizeText}v${sizeText}h-${sizeText}z`,
  );
  const squarePath = createSvgElement("path", { d: squareCommands.join(""), fill: style.color });
  if (size < MIN_CELL_SIZE_FOR_SYMBOL || !style.symbol) return [squarePath];

  const radius = Math.min(size * SYMBOL_RADIUS_FRACTION, MAX_SYMBOL_RADIUS);
  const symbolCommands = corners.flatMap((corner) =>
    SYMBOL_POLYLINES[style.symbol].map((polyline) => {
      const coordinates = polyline.map((offset, i) => corner[i % 2] + size / 2 + offset * radius);
      return `M${coordinates.map((coordinate) => coordinate.toFixed(2)).join(" ")}`;
    }),
  );
  const greenChannel = Number.parseInt(style.color.slice(3, 5), 16);
  const symbolPath = createSvgElement("path", {
    d: symbolCommands.join(""),
    fill: "none",
    stroke: greenChannel > LIGHT_GREEN_THRESHOLD ? TEXT_COLOR : BACKGROUND_COLOR,
    "stroke-width": Math.max(1, radius / 3.5),
  });
  return [squarePath, symbolPath];
}

/**
 * Draw an entry with the edge count for each style that occurs in `layer`, wrapped at `width`.
 * @param {Layer} layer
 * @param {number} width
 * @param {number} top The y coordinate of the first line.
 */
function drawLegend(layer, width, top) {
  const edgeCounts = layer.styles.map(() => 0);
  for (const edge of layer.edges) edgeCounts[edge.styleIndex] += 1;
  const elements = [];
  let x = LEGEND_LEFT;
  let y = top;
  for (const [styleIndex, style] of layer.styles.entries()) {
    if (edgeCounts[styleIndex] === 0) continue;
    const text = `${style.name} (${formatInteger(edgeCounts[styleIndex])})`;
    const textWidth = measureTextWidth(text);
    if (x > LEGEND_LEFT && x + LEGEND_TEXT_OFFSET + textWidth > width) {
      x = LEGEND_LEFT;
      y += LEGEND_LINE_HEIGHT;
    }
    elements.push(
      ...drawSquares(style, [[x, y]], LEGEND_SWATCH_SIZE),
      createLabel(text, width, { x: x + LEGEND_TEXT_OFFSET, y: y + LEGEND_SWATCH_SIZE / 2 }),
    );
    x += LEGEND_TEXT_OFFSET + LEGEND_ENTRY_GAP + textWidth;
  }
  return { elements, bottom: y + LEGEND_LAST_LINE_HEIGHT };
}

/**
 * List the visible cells that the edges of `layer` fill. Cells that are too small to distinguish
 * are grouped in square blocks, and each block keeps the cell with the highest style index.
 * @param {Layer} layer
 * @param {Viewport} viewport
 * @param {number} cellSize
 */
function listFilledCells(layer, viewport, cellSize) {
  const cellsPerBlock = Math.max(1, Math.floor(MIN_SQUARE_SIZE / cellSize));
  /** @type {Map<number, FilledCell>} */
  const cellByBlock = new Map();

  /**
   * @param {number} row
   * @param {number} column
   * @param {number} styleIndex
   */
  function addCell(row, column, styleIndex) {
    if (!viewport.containsCell(row, column)) return;
    const blockKey =
      Math.floor(row / cellsPerBlock) * viewport.nodeCount + Math.floor(column / cellsPerBlock);
    const currentStyleIndex = cellByBlock.get(blockKey)?.styleIndex ?? -1;
    if (styleIndex > currentStyleIndex) cellByBlock.set(blockKey, { row, column, styleIndex });
  }

  for (const { source, target, cellBits, styleIndex } of layer.edges) {
    if (cellBits & FORWARD_CELL) addCell(source, target, styleIndex);
    if (cellBits & BACKWARD_CELL) addCell(target, source, styleIndex);
  }
  return [...cellByBlock.values()];
}

/**
 * @param {string[]} nodes
 * @param {Viewport} viewport
 * @param {number} maxWidth
 * @returns {HeatmapLayout}
 */
function computeHeatmapLayout(nodes, viewport, maxWidth) {
  const labelsByLength = nodes.toSorted((left, right) => right.length - left.length);
  const labelWidths = labelsByLength.slice(0, MEASURED_LABEL_COUNT).map(measureLabelWidth);
  const labelWidth = Math.min(Math.max(...labelWidths) + 1, maxWidth * MAX_LABEL_WIDTH_FRACTION);
  const left = Math.ceil(labelWidth) + AXIS_TITLE_MARGIN;
  // One pixel is reserved for the right side of the frame.
  const matrixSize = Math.min(maxWidth - left - 1, MAX_CELL_SIZE * viewport.visibleCount);
  const cellSize = matrixSize / viewport.visibleCount;
  // Horizontal labels need 2 pixels of padding on each side.
  const hasHorizontalColumnLabels = labelWidth + 4 < cellSize;
  const top = hasHorizontalColumnLabels ? FONT_SIZE + AXIS_TITLE_MARGIN : left;
  return { left, top, matrixSize, cellSize, labelWidth, hasHorizontalColumnLabels };
}

/**
 * @param {FilledCell[]} filledCells
 * @param {Style[]} styles
 * @param {Viewport} viewport
 * @param {HeatmapLayout} layout
 */
function drawFilledCells(filledCells, styles, viewport, { left, top, matrixSize, cellSize }) {
  const squareSize = Math.max(cellSize, MIN_SQUARE_SIZE);
  // The corners are spread so that an enlarged square in the last row or column ends at the frame.
  const cornerRange = matrixSize - squareSize;
  const lastOffset = Math.max(1, viewport.visibleCount - 1);
  return styles.flatMap((style, styleIndex) => {
    const corners = filledCells
      .filter((cell) => cell.styleIndex === styleIndex)
      .map(({ row, column }) => [
        left + ((column - viewport.left) * cornerRange) / lastOffset,
        top + ((row - viewport.top) * cornerRange) / lastOffset,
      ]);
    return corners.length > 0 ? drawSquares(style, corners, squareSize) : [];
  });
}

/**
 * Draw the grid lines, if the cells are large enough, and the frame.
 * @param {Viewport} viewport
 * @param {HeatmapLayout} layout
 */
function drawGrid(viewport, { left, top, matrixSize, cellSize }) {
  const lineCount = cellSize < MIN_CELL_SIZE_FOR_GRID ? 0 : viewport.visibleCount;
  const lineCommands = Array.from({ length: lineCount }, (_, i) => {
    const offset = i * cellSize;
    return `M${left} ${top + offset}h${matrixSize}M${left + offset} ${top}v${matrixSize}`;
  });
  const bounds = { x: left, y: top, width: matrixSize, height: matrixSize };
  return [
    createSvgElement("path", { d: lineCommands.join(""), stroke: GRID_COLOR, "stroke-width": 0.6 }),
    createSvgElement("rect", { ...bounds, fill: "none", stroke: FRAME_COLOR }),
  ];
}

/**
 * Draw the labels of the visible rows and columns. `data-node` makes a label select its node.
 * @param {string[]} nodes
 * @param {Viewport} viewport
 * @param {HeatmapLayout} layout
 */
function drawNodeLabels(nodes, viewport, layout) {
  const { left, top, cellSize, labelWidth } = layout;
  const step = cellSize >= FONT_SIZE - 1 ? 1 : Math.ceil(SPARSE_LABEL_SPACING / cellSize);
  const labels = [];
  for (let i = 0; i < viewport.visibleCount; i += step) {
    const row = viewport.top + i;
    const column = viewport.left + i;
    const offset = (i + 0.5) * cellSize;
    const rowPlacement = { x: left - LABEL_GAP, y: top + offset, "text-anchor": "end" };
    /** @type {import("./dom.js").Attributes} */
    const columnPlacement = layout.hasHorizontalColumnLabels
      ? { x: left + offset, y: top - HORIZONTAL_LABEL_OFFSET, "text-anchor": "middle" }
      : { transform: `translate(${left + offset} ${top - LABEL_GAP})rotate(-90)` };
    labels.push(
      createLabel(nodes[row], labelWidth, { ...rowPlacement, "data-node": row }),
      createLabel(nodes[column], labelWidth, { ...columnPlacement, "data-node": column }),
    );
  }
  return labels;
}

/**
 * @param {HeatmapLayout} layout
 * @param {number} maxWidth
 */
function drawAxisTitles({ left, top, matrixSize }, maxWidth) {
  const style = { "text-anchor": "middle", fill: MUTED_COLOR };
  const rowTransform = `translate(${AXIS_TITLE_OFFSET} ${top + matrixSize / 2})rotate(-90)`;
  return [
    createLabel("effect", maxWidth, { x: left + matrixSize / 2, y: AXIS_TITLE_OFFSET, ...style }),
    createLabel("cause", maxWidth, { transform: rowTransform, ...style }),
  ];
}

/**
 * Draw the part of `layer` within `viewport`, with labels and a legend, at most `maxWidth` wide.
 * @param {string[]} nodes
 * @param {Layer} layer
 * @param {Viewport} viewport
 * @param {number} maxWidth
 * @returns {HeatmapDrawing}
 */
export function drawHeatmap(nodes, layer, viewport, maxWidth) {
  const layout = computeHeatmapLayout(nodes, viewport, maxWidth);
  const filledCells = listFilledCells(layer, viewport, layout.cellSize);
  const width = Math.max(layout.left + layout.matrixSize + 1, MIN_DRAWING_WIDTH);
  const legend = drawLegend(layer, width, layout.top + layout.matrixSize + LEGEND_GAP);
  const svg = createSvgRoot(width, legend.bottom, [
    ...drawFilledCells(filledCells, layer.styles, viewport, layout),
    ...drawGrid(viewport, layout),
    ...drawNodeLabels(nodes, viewport, layout),
    ...drawAxisTitles(layout, maxWidth),
    ...legend.elements,
  ]);
  return { svg, layout, filledCells };
}
