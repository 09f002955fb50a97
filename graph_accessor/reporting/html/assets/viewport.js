// The visible part of a square matrix. All coordinates are in cells.

/** @typedef {{row: number, column: number}} CellPosition */

const MIN_VISIBLE_COUNT = 6;

/**
 * Limit `value` to the range from `minimum` to `maximum`.
 * @param {number} value
 * @param {number} minimum
 * @param {number} maximum
 */
export function clampValue(value, minimum, maximum) {
  return Math.max(minimum, Math.min(maximum, value));
}

/** A square of `visibleCount` rows and columns, within a matrix of `nodeCount` rows and columns. */
export class Viewport {
  /** The index of the first visible row. */
  top = 0;
  /** The index of the first visible column. */
  left = 0;

  /** @param {number} nodeCount */
  constructor(nodeCount) {
    this.nodeCount = nodeCount;
    this.visibleCount = nodeCount;
  }

  get canZoomIn() {
    return this.visibleCount > MIN_VISIBLE_COUNT;
  }

  get isZoomed() {
    return this.visibleCount < this.nodeCount;
  }

  /** @returns {CellPosition} */
  get center() {
    const offset = Math.floor(this.visibleCount / 2);
    return { row: this.top + offset, column: this.left + offset };
  }

  /**
   * Set the first visible row and column, rounded and limited to the matrix.
   * @param {number} top
   * @param {number} left
   */
  setOrigin(top, left) {
    const maxStart = this.nodeCount - this.visibleCount;
    this.top = clampValue(Math.round(top), 0, maxStart);
    this.left = clampValue(Math.round(left), 0, maxStart);
  }

  /**
   * Magnify by `factor`, keeping the center of `anchor` fixed on screen. The factor 0 shows all.
   * @param {number} factor
   * @param {CellPosition} anchor
   */
  zoomAround(factor, anchor) {
    const oldCount = this.visibleCount;
    // Rounding in the direction of the zoom makes even a factor close to 1 take effect.
    const scaledCount = factor > 1 ? Math.floor(oldCount / factor) : Math.ceil(oldCount / factor);
    const newCount = Math.min(this.nodeCount, Math.max(MIN_VISIBLE_COUNT, scaledCount));
    const anchorY = anchor.row + 0.5;
    const anchorX = anchor.column + 0.5;
    const top = anchorY - ((anchorY - this.top) * newCount) / oldCount;
    const left = anchorX - ((anchorX - this.left) * newCount) / oldCount;
    this.visibleCount = newCount;
    this.setOrigin(top, left);
  }

  /** @param {number} row */
  containsRow(row) {
    return row >= this.top && row - this.top < this.visibleCount;
  }

  /** @param {number} column */
  containsColumn(column) {
    return column >= this.left && column - this.left < this.visibleCount;
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  containsCell(row, column) {
    return this.containsRow(row) && this.containsColumn(column);
  }

  /**
   * Pan by the shortest distance that makes the cell at `position` visible.
   * @param {CellPosition} position
   */
  scrollToCell({ row, column }) {
    const lastOffset = this.visibleCount - 1;
    this.setOrigin(
      clampValue(this.top, row - lastOffset, row),
      clampValue(this.left, column - lastOffset, column),
    );
  }
}
