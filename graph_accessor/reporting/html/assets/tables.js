// Sort, filter and export tables. The rows are rendered again from the payload, which can contain
// more of them than the HTML.

import {
  createButton,
  createDownloadButton,
  createDropdown,
  createElement,
  formatInteger,
  getElement,
} from "./dom.js";
import { formatCsv, formatLatex } from "./exports.js";

/** @import {Cell, Table} from "./model.js" */

/**
 * @typedef {object} RowFilter The conditions that a row must meet.
 * @property {string | null} node A node cell has this label.
 * @property {number | null} columnIndex The cell in this column has a tag.
 * @property {string | null} tag That cell, or without `columnIndex` any cell, has this tag.
 */

const INITIAL_ROW_LIMIT = 100;
const ROW_LIMIT_GROWTH_FACTOR = 4;
/** Compares digits by their numeric value, so "x2" precedes "x10". */
const NATURAL_COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * Return `rows` sorted by one column: by value with null last, or by text if it has no values.
 * @param {Cell[][]} rows
 * @param {number} columnIndex
 * @param {number} direction 1 for ascending order, and -1 for descending order.
 */
export function sortRows(rows, columnIndex, direction) {
  if (rows.every((row) => row[columnIndex].value === null)) {
    return rows.toSorted(
      (left, right) =>
        direction * NATURAL_COLLATOR.compare(left[columnIndex].text, right[columnIndex].text),
    );
  }
  return rows.toSorted((left, right) => {
    const leftValue = left[columnIndex].value;
    const rightValue = right[columnIndex].value;
    if (leftValue === null || rightValue === null) {
      return Number(leftValue === null) - Number(rightValue === null);
    }
    return direction * (leftValue - rightValue);
  });
}

/**
 * Create the markup of `render_cell` in page.html, with a button for a node.
 * @param {Cell} cell
 * @param {number} columnIndex
 * @param {string} columnName The label of the cell in the card layout.
 */
function createCellElement(cell, columnIndex, columnName) {
  const element = columnIndex === 0 ? createElement("th", { scope: "row" }) : createElement("td");
  element.className = cell.isBest ? `${cell.kind} best` : cell.kind;
  element.dataset.label = columnName;
  if (cell.tag) element.dataset.tag = cell.tag;
  if (cell.isBest) {
    element.append(createElement("span", { role: "img", "aria-label": "best" }, "★ "));
  }
  if (cell.kind === "node") element.append(createElement("button", { type: "button" }, cell.text));
  else element.append(cell.text);
  if (cell.note) element.append(createElement("small", {}, cell.note));
  return element;
}

/**
 * @param {Cell[]} row
 * @param {string[]} columns
 */
function createRowElement(row, columns) {
  return createElement("tr", {}, ...row.map((cell, i) => createCellElement(cell, i, columns[i])));
}

/** Adds sorting, filters, paging and export buttons to one table of the page. */
export class TableView {
  /** @type {RowFilter} */
  filter = { node: null, columnIndex: null, tag: null };
  /** The maximum number of rows that are rendered. */
  rowLimit = INITIAL_ROW_LIMIT;

  /**
   * @param {HTMLElement} article The element that contains the HTML table and its heading.
   * @param {Table} table
   * @param {(label: string | null) => void} onSelectNode Receives null to clear the selection.
   */
  constructor(article, table, onSelectNode) {
    this.table = table;
    this.sortedRows = table.rows;
    this.hasNodeCells = table.rows[0].some((cell) => cell.kind === "node");
    this.container = getElement(".table-container", article);
    this.body = getElement("tbody", article);
    this.rowCountStatus = getElement(".row-count", article);
    this.showMoreButton = createButton("Show more", () =>
      this.renderRows(this.rowLimit * ROW_LIMIT_GROWTH_FACTOR),
    );
    this.clearNodeButton = createButton("Show all nodes", () => onSelectNode(null));
    this.rowCountStatus.after(
      createElement("p", { class: "toolbar" }, this.showMoreButton, this.clearNodeButton),
    );
    this.body.addEventListener("click", ({ target }) => {
      if (target instanceof HTMLButtonElement) onSelectNode(target.textContent);
    });
    this.addExportButtons(getElement(".toolbar", article));
    if (table.rows.length > 1) this.addSortButtons([...article.querySelectorAll("thead th")]);
    this.addTagFilters();
    this.renderRows();
  }

  /**
   * Add buttons to `toolbar` that export all rows that match the filter, in their current order.
   * @param {HTMLElement} toolbar
   */
  addExportButtons(toolbar) {
    const getTitle = () => this.table.title;
    const getFilteredTable = () => ({ ...this.table, rows: this.filterRows() });
    toolbar.append(
      createDownloadButton("CSV", "csv", getTitle, () => formatCsv(getFilteredTable())),
      createDownloadButton("LaTeX", "tex", getTitle, () => formatLatex(getFilteredTable())),
    );
  }

  /**
   * Turn each of the column `headings` into a button that toggles the sort order.
   * @param {Element[]} headings
   */
  addSortButtons(headings) {
    for (const [columnIndex, heading] of headings.entries()) {
      const toggleOrder = () => {
        const wasAscending = heading.ariaSort === "ascending";
        for (const otherHeading of headings) otherHeading.ariaSort = null;
        heading.ariaSort = wasAscending ? "descending" : "ascending";
        this.sortedRows = sortRows(this.sortedRows, columnIndex, wasAscending ? -1 : 1);
        this.renderRows();
      };
      heading.replaceChildren(createButton(this.table.columns[columnIndex], toggleOrder));
    }
  }

  /** Add a drop-down list of the tags, if any, and one of the columns if several have tags. */
  addTagFilters() {
    const { columns, rows } = this.table;
    const taggedIndices = [...columns.keys()].filter((i) => rows.some((row) => row[i].tag));
    if (taggedIndices.length === 0) return;
    const distinctTags = new Set(rows.flatMap((row) => taggedIndices.map((i) => row[i].tag)));
    const tags = [...distinctTags].filter(Boolean).sort();
    // In both lists, the option at index 0 clears the condition.
    const tagDropdown = createDropdown("Kind", ["any", ...tags], (index) =>
      this.updateFilter({ tag: tags[index - 1] ?? null }),
    );
    const toolbar = createElement("p", { class: "toolbar" }, tagDropdown);
    if (taggedIndices.length > 1) {
      const options = ["any graph", ...taggedIndices.map((i) => columns[i])];
      const columnDropdown = createDropdown("In", options, (index) =>
        this.updateFilter({ columnIndex: taggedIndices[index - 1] ?? null }),
      );
      toolbar.append(columnDropdown);
    }
    this.container.before(toolbar);
  }

  /** @param {Partial<RowFilter>} changes */
  updateFilter(changes) {
    Object.assign(this.filter, changes);
    this.renderRows();
  }

  /** Return the rows that match the filter, in their current order. */
  filterRows() {
    const { node, columnIndex, tag } = this.filter;
    const matchesNode = (/** @type {Cell} */ cell) => cell.kind === "node" && cell.text === node;
    const matchesTag = (/** @type {Cell} */ cell) => (tag ? cell.tag === tag : cell.tag !== "");
    return this.sortedRows.filter((row) => {
      if (node !== null && !row.some(matchesNode)) return false;
      if (columnIndex !== null) return matchesTag(row[columnIndex]);
      return tag === null || row.some(matchesTag);
    });
  }

  /** Render the first `rowLimit` rows that match the filter, and update the controls. */
  renderRows(rowLimit = INITIAL_ROW_LIMIT) {
    const matchingRows = this.filterRows();
    const visibleRows = matchingRows.slice(0, rowLimit);
    const rowElements = visibleRows.map((row) => createRowElement(row, this.table.columns));
    this.body.replaceChildren(...rowElements);
    this.rowLimit = rowLimit;
    this.showMoreButton.hidden = matchingRows.length <= rowLimit;
    this.clearNodeButton.hidden = this.filter.node === null;
    this.rowCountStatus.textContent = this.formatRowCount(matchingRows.length);
    this.updateLayout();
  }

  /**
   * Return the status text on how many rows match and are shown, or "" if all are shown.
   * @param {number} matchCount
   */
  formatRowCount(matchCount) {
    const { node } = this.filter;
    const totalCount = this.table.rows.length;
    const matchText = formatInteger(matchCount);
    const sentences = [];
    if (matchCount < totalCount || node !== null) {
      const predicate = node === null ? "match" : `match and have ${node}`;
      sentences.push(`${matchText} of ${formatInteger(totalCount)} rows ${predicate}.`);
    }
    if (matchCount > this.rowLimit) {
      const limitText = formatInteger(this.rowLimit);
      sentences.push(`The first ${limitText} are shown; exports have ${matchText}.`);
    }
    return sentences.join(" ");
  }

  /** Switch to the layout with a card for each row if the table is wider than its container. */
  updateLayout() {
    const { container } = this;
    // The width must be measured in the table layout. One pixel of overflow is rounding error.
    container.classList.remove("cards");
    container.classList.toggle("cards", container.scrollWidth > container.clientWidth + 1);
  }
}
