// An interactive heatmap, with a cursor, zoom and panning by mouse, touch and keyboard.

import { createSvgElement } from "./dom.js";
import { drawHeatmap } from "./draw_heatmap.js";
import { BACKWARD_CELL, FORWARD_CELL } from "./model.js";
import { MIN_DRAWING_WIDTH } from "./svg.js";
import { clampValue, Viewport } from "./viewport.js";

/**
 * @import {HeatmapDrawing} from "./draw_heatmap.js"
 * @import {Layer} from "./model.js"
 * @import {CellPosition} from "./viewport.js"
 */

/**
 * @typedef {object} DragState
 * @property {number} x The client coordinates at which the pointer was pressed.
 * @property {number} y
 * @property {number} top The origin of the viewport at that time.
 * @property {number} left
 * @property {boolean} hasMoved Whether the pointer has moved far enough to pan rather than click.
 */

/**
 * @typedef {object} HeatmapCallbacks
 * @property {() => void} onChange Runs after the cursor or the zoom changes.
 * @property {(node: number) => void} onSelectNode Runs when Enter selects a node.
 */

export const ZOOM_IN_FACTOR = 2;
export const ZOOM_OUT_FACTOR = 0.5;
export const ZOOM_TO_FIT_FACTOR = 0;
const ZOOM_FACTOR_PER_WHEEL_PIXEL = 1.004;
const MAX_WHEEL_DELTA = 100;

/** In pixels. If cells are smaller, the cursor snaps to a filled cell within this distance. */
const SNAP_DISTANCE = 8;
const MIN_DRAG_DISTANCE = 5;
/** The minimum size of the cursor's frame and the selection's bands, in pixels. */
const MIN_HIGHLIGHT_SIZE = 6;
const SELECTION_STYLE = { fill: "#3b86bd", opacity: 0.16 };
const CURSOR_STYLE = { fill: "none", stroke: "#000", "stroke-width": 2 };

/** The number of cells that an arrow key moves while Shift is pressed. */
const LARGE_CURSOR_STEP = 10;
/** @type {Record<string, CellPosition>} */
const CURSOR_OFFSET_BY_KEY = {
  ArrowUp: { row: -1, column: 0 },
  ArrowDown: { row: 1, column: 0 },
  ArrowLeft: { row: 0, column: -1 },
  ArrowRight: { row: 0, column: 1 },
};
/** @type {Record<string, number>} */
const ZOOM_FACTOR_BY_KEY = {
  "+": ZOOM_IN_FACTOR,
  "=": ZOOM_IN_FACTOR,
  "-": ZOOM_OUT_FACTOR,
  0: ZOOM_TO_FIT_FACTOR,
};

export class Heatmap {
  /** @type {CellPosition | null} The cell that was last pointed at or moved to. */
  cursor = null;
  /** @type {number | null} The node whose row and column are shaded. */
  selectedNode = null;
  /** @type {DragState | null} */
  drag = null;
  /** The cursor and the selection, which can change without drawing the matrix again. */
  overlay = createSvgElement("g", { class: "overlay", "pointer-events": "none" });

  /**
   * @param {HTMLElement} container
   * @param {string[]} nodes
   * @param {Layer} layer
   * @param {HeatmapCallbacks} callbacks
   */
  constructor(container, nodes, layer, callbacks) {
    this.container = container;
    this.nodes = nodes;
    this.layer = layer;
    this.callbacks = callbacks;
    this.viewport = new Viewport(nodes.length);
    this.drawing = this.renderMatrix();
    container.addEventListener("pointerdown", ({ clientX, clientY }) => {
      const { top, left } = this.viewport;
      this.drag = { x: clientX, y: clientY, top, left, hasMoved: false };
    });
    container.addEventListener("pointermove", (event) => this.handlePointerMove(event));
    container.addEventListener("click", (event) => {
      if (!this.drag?.hasMoved) this.setCursor(this.locatePointer(event));
    });
    container.addEventListener("dblclick", () => this.applyZoom(ZOOM_IN_FACTOR));
    container.addEventListener("keydown", (event) => this.handleKeyDown(event));
    container.addEventListener("wheel", (event) => this.handleWheel(event), { passive: false });
  }

  /**
   * Draw `layer` at the width of the container, replacing the current drawing.
   * @returns {HeatmapDrawing}
   */
  renderMatrix() {
    const maxWidth = Math.max(this.container.clientWidth, MIN_DRAWING_WIDTH);
    this.drawing = drawHeatmap(this.nodes, this.layer, this.viewport, maxWidth);
    this.drawing.svg.append(this.overlay);
    this.container.replaceChildren(this.drawing.svg);
    this.container.classList.toggle("zoomed", this.viewport.isZoomed);
    this.renderOverlay();
    return this.drawing;
  }

  /** Shade the row and the column of the selected node, and draw a frame around the cursor. */
  renderOverlay() {
    const { viewport, selectedNode, cursor } = this;
    const { left, top, cellSize, matrixSize } = this.drawing.layout;
    const size = Math.max(cellSize, MIN_HIGHLIGHT_SIZE);
    const columnToX = (/** @type {number} */ column) =>
      left + (column - viewport.left + 0.5) * cellSize - size / 2;
    const rowToY = (/** @type {number} */ row) =>
      top + (row - viewport.top + 0.5) * cellSize - size / 2;
    const rectangles = [];
    if (selectedNode !== null && viewport.containsRow(selectedNode)) {
      const y = rowToY(selectedNode);
      rectangles.push({ x: left, y, width: matrixSize, height: size, ...SELECTION_STYLE });
    }
    if (selectedNode !== null && viewport.containsColumn(selectedNode)) {
      const x = columnToX(selectedNode);
      rectangles.push({ x, y: top, width: size, height: matrixSize, ...SELECTION_STYLE });
    }
    if (cursor && viewport.containsCell(cursor.row, cursor.column)) {
      const x = columnToX(cursor.column);
      const y = rowToY(cursor.row);
      rectangles.push({ x, y, width: size, height: size, ...CURSOR_STYLE });
    }
    const elements = rectangles.map((attributes) => createSvgElement("rect", attributes));
    this.overlay.replaceChildren(...elements);
  }

  /**
   * Return the cell at the pointer of `event`, or null if it is outside the matrix.
   * @param {MouseEvent} event
   * @returns {CellPosition | null}
   */
  locatePointer(event) {
    const { svg, layout, filledCells } = this.drawing;
    const screenToSvg = svg.getScreenCTM()?.inverse();
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(screenToSvg);
    // From here on, coordinates and distances are in cells.
    const y = this.viewport.top + (point.y - layout.top) / layout.cellSize;
    const x = this.viewport.left + (point.x - layout.left) / layout.cellSize;
    if (!this.viewport.containsCell(y, x)) return null;
    let position = { row: Math.floor(y), column: Math.floor(x) };
    if (layout.cellSize >= SNAP_DISTANCE) return position;
    let minDistance = SNAP_DISTANCE / layout.cellSize;
    for (const { row, column } of filledCells) {
      const distance = Math.hypot(row + 0.5 - y, column + 0.5 - x);
      if (distance < minDistance) {
        position = { row, column };
        minDistance = distance;
      }
    }
    return position;
  }

  /**
   * Move the cursor to `position`. If that is null, the cursor stays where it is.
   * @param {CellPosition | null} position
   */
  setCursor(position) {
    if (!position) return;
    if (position.row === this.cursor?.row && position.column === this.cursor.column) return;
    this.cursor = position;
    this.renderOverlay();
    this.callbacks.onChange();
  }

  /**
   * Move the cursor to `position`, and pan the viewport if that cell is not visible.
   * @param {CellPosition} position
   */
  navigateToCell(position) {
    if (!this.viewport.containsCell(position.row, position.column)) {
      this.viewport.scrollToCell(position);
      this.renderMatrix();
    }
    this.setCursor(position);
  }

  /**
   * Move the cursor by `stepCount` times `offset`. Without a cursor, select the first visible cell.
   * @param {CellPosition} offset
   * @param {number} stepCount
   */
  moveCursor(offset, stepCount) {
    const { viewport, cursor } = this;
    if (!cursor) {
      this.navigateToCell({ row: viewport.top, column: viewport.left });
      return;
    }
    const lastIndex = viewport.nodeCount - 1;
    this.navigateToCell({
      row: clampValue(cursor.row + offset.row * stepCount, 0, lastIndex),
      column: clampValue(cursor.column + offset.column * stepCount, 0, lastIndex),
    });
  }

  /**
   * Move the cursor to the nearest filled cell in row-major order, if there is one.
   * @param {number} direction 1 for the next cell, and -1 for the previous one.
   */
  jumpToFilledCell(direction) {
    const { nodeCount } = this.viewport;
    const cursorIndex = this.cursor ? this.cursor.row * nodeCount + this.cursor.column : -1;
    let minDistance = Infinity;
    const considerCell = (/** @type {number} */ flatIndex) => {
      const distance = direction * (flatIndex - cursorIndex);
      if (distance > 0 && distance < minDistance) minDistance = distance;
    };
    for (const { source, target, cellBits } of this.layer.edges) {
      if (cellBits & FORWARD_CELL) considerCell(source * nodeCount + target);
      if (cellBits & BACKWARD_CELL) considerCell(target * nodeCount + source);
    }
    if (minDistance === Infinity) return;
    const flatIndex = cursorIndex + direction * minDistance;
    this.navigateToCell({ row: Math.floor(flatIndex / nodeCount), column: flatIndex % nodeCount });
  }

  /** Return the first visible of: the cursor, the selected node's diagonal cell, the center. */
  getZoomAnchor() {
    const { viewport, selectedNode, cursor } = this;
    if (cursor && viewport.containsCell(cursor.row, cursor.column)) return cursor;
    if (selectedNode !== null && viewport.containsCell(selectedNode, selectedNode)) {
      return { row: selectedNode, column: selectedNode };
    }
    return viewport.center;
  }

  /** @param {number} factor The magnification, or `ZOOM_TO_FIT_FACTOR` to show all cells. */
  applyZoom(factor) {
    this.viewport.zoomAround(factor, this.getZoomAnchor());
    this.renderMatrix();
    this.callbacks.onChange();
  }

  /**
   * Pan a zoomed matrix while a button is pressed, and otherwise move the cursor.
   * @param {PointerEvent} event
   */
  handlePointerMove(event) {
    const { drag, viewport } = this;
    if (!event.buttons || !drag || !viewport.isZoomed) {
      this.setCursor(this.locatePointer(event));
      return;
    }
    const deltaX = event.clientX - drag.x;
    const deltaY = event.clientY - drag.y;
    if (!drag.hasMoved && Math.hypot(deltaX, deltaY) < MIN_DRAG_DISTANCE) return;
    drag.hasMoved = true;
    this.container.setPointerCapture(event.pointerId);
    const { cellSize } = this.drawing.layout;
    viewport.setOrigin(drag.top - deltaY / cellSize, drag.left - deltaX / cellSize);
    this.renderMatrix();
  }

  /**
   * Zoom if Ctrl or Meta is pressed. A touchpad pinch also sets Ctrl. Otherwise the page scrolls.
   * @param {WheelEvent} event
   */
  handleWheel(event) {
    if (!(event.ctrlKey || event.metaKey) || !event.deltaY) return;
    event.preventDefault();
    this.cursor = this.locatePointer(event) ?? this.cursor;
    const delta = clampValue(event.deltaY, -MAX_WHEEL_DELTA, MAX_WHEEL_DELTA);
    this.applyZoom(ZOOM_FACTOR_PER_WHEEL_PIXEL ** -delta);
  }

  /** @param {KeyboardEvent} event */
  handleKeyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { key, shiftKey } = event;
    if (key in CURSOR_OFFSET_BY_KEY) {
      this.moveCursor(CURSOR_OFFSET_BY_KEY[key], shiftKey ? LARGE_CURSOR_STEP : 1);
    } else if (key in ZOOM_FACTOR_BY_KEY) {
      this.applyZoom(ZOOM_FACTOR_BY_KEY[key]);
    } else if (key === "n" || key === "p") {
      this.jumpToFilledCell(key === "n" ? 1 : -1);
    } else if (key === "Enter" && this.cursor) {
      this.callbacks.onSelectNode(shiftKey ? this.cursor.column : this.cursor.row);
    } else {
      return; // Other keys keep their default action.
    }
    event.preventDefault();
  }
}
