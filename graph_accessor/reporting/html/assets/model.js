// Decode the data that html/payload.py embeds in the page, and query it. No function uses the DOM.

/**
 * @typedef {object} Cell A table cell, as `TableCell` in sections/elements.py.
 * @property {string} text The displayed text.
 * @property {string} kind "number", "figure" (numeric text), "mark", "node" or "".
 * @property {number | null} value The sort key, if any.
 * @property {string} note Smaller text below `text`.
 * @property {string} tag A category by which the table can be filtered, or "".
 * @property {boolean} isBest Whether the cell is the best of its column.
 */

/** @typedef {{title: string, columns: string[], rows: Cell[][]}} Table */

/** @typedef {{name: string, color: string, symbol: string}} Style A legend entry. */

/**
 * @typedef {object} Edge
 * @property {number} source The index of the first node.
 * @property {number} target The index of the second node.
 * @property {number} lag The number of time steps by which `source` precedes `target`.
 * @property {number} styleIndex The index into the layer's `styles`.
 * @property {number} cellBits The heatmap cells that it fills: `FORWARD_CELL | BACKWARD_CELL`.
 * @property {string} mark The mark from `source` to `target`, or "" for a missing edge.
 * @property {string | null} trueMark The mark in the truth. It is null outside a comparison.
 * @property {string} note Additional text, such as the weight.
 */

/**
 * @typedef {object} Layer One selectable heatmap, as `HeatmapLayer` in html/explorer.py.
 * @property {string} name The entry in the menu of layers.
 * @property {string} graphName The graph to which the marks belong.
 * @property {string} caption The caption in the side-by-side gallery, or "" to omit it there.
 * @property {string} description A note below the heatmap.
 * @property {string} emptyCellLabel What an empty cell means.
 * @property {Style[]} styles
 * @property {Edge[]} edges
 */

/**
 * @typedef {object} Report
 * @property {Table[]} tables The tables that have rows, in page order.
 * @property {string[]} nodes The node labels.
 * @property {Layer[]} layers
 * @property {Layer | undefined} truth The layer of the true graph, if any.
 */

/** The bit of the heatmap cell in row `source` and column `target`. */
export const FORWARD_CELL = 1;
/** The bit of the heatmap cell in row `target` and column `source`. */
export const BACKWARD_CELL = 2;

/** @type {Record<string, string>} */
const REVERSED_ARROWHEADS = { "<": ">", ">": "<" };

/**
 * Expand a serialized table, whose `rows` contain indices into its distinct `cells`.
 * @param {{title: string, columns: string[], cells: any[][], rows: number[][]}} serializedTable
 * @returns {Table}
 */
function deserializeTable({ title, columns, cells, rows }) {
  const distinctCells = cells.map(([text, kind, value, note, tag, isBest]) => {
    return { text, kind, value, note, tag, isBest };
  });
  return { title, columns, rows: rows.map((row) => row.map((index) => distinctCells[index])) };
}

/**
 * @param {{name: string, graph: string, caption: string, about: string, blank: string,
 *   styles: string[][], rows: any[][]}} serializedLayer
 * @returns {Layer}
 */
function deserializeLayer({ name, graph, caption, about, blank, styles, rows }) {
  return {
    name,
    graphName: graph,
    caption,
    description: about,
    emptyCellLabel: blank,
    styles: styles.map(([name, color, symbol]) => ({ name, color, symbol })),
    edges: rows.map(([source, target, lag, styleIndex, cellBits, mark, trueMark, note]) => {
      return { source, target, lag, styleIndex, cellBits, mark, trueMark, note };
    }),
  };
}

/** @param {string} base64 */
export function decodeBase64(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/**
 * Decode the page's payload, which is zlib-compressed JSON in Base64.
 * @param {string} base64
 * @returns {Promise<Report>}
 */
export async function decodePayload(base64) {
  const compressedStream = new Blob([decodeBase64(base64)]).stream();
  const jsonStream = compressedStream.pipeThrough(new DecompressionStream("deflate"));
  const payload = await new Response(jsonStream).json();
  const layers = payload.layers.map(deserializeLayer);
  return {
    tables: payload.tables.map(deserializeTable),
    nodes: payload.nodes,
    layers,
    truth: payload.hasTruth ? layers.at(-1) : undefined,
  };
}

/**
 * Return `mark` as it reads from the other endpoint, such as "<-o" for "o->".
 * @param {string} mark
 */
export function reverseMark(mark) {
  const characters = [...mark].reverse();
  return characters.map((character) => REVERSED_ARROWHEADS[character] ?? character).join("");
}

/**
 * Return `layer` with only its edges at `lag`, or unchanged if `lag` is null.
 * @param {Layer} layer
 * @param {number | null} lag
 */
export function selectLag(layer, lag) {
  if (lag === null) return layer;
  return { ...layer, edges: layer.edges.filter((edge) => edge.lag === lag) };
}

/**
 * Return the edges of the cell at `row` and `column`. An edge at lag 0 belongs to both its cells.
 * @param {Layer} layer
 * @param {number} row
 * @param {number} column
 */
function findCellEdges(layer, row, column) {
  return layer.edges.filter(
    ({ source, target, lag }) =>
      (source === row && target === column) || (lag === 0 && source === column && target === row),
  );
}

/**
 * Describe the cell at `row` and `column`, with every mark read from the row's node.
 * @param {string[]} nodes
 * @param {Layer} layer
 * @param {Layer | undefined} truth
 * @param {number} row
 * @param {number} column
 * @returns {string[]} A line that names the pair, one for `truth` if any, and one for `layer`.
 */
export function describeCell(nodes, layer, truth, row, column) {
  /**
   * @param {Edge} edge
   * @param {string} mark
   */
  function formatEdge(edge, mark, note = "") {
    const orientedMark = edge.source === row ? mark : reverseMark(mark);
    let text = mark ? `${nodes[row]} ${orientedMark} ${nodes[column]}` : "no edge";
    if (edge.lag) text += ` at lag ${edge.lag}`;
    return note ? `${text} (${note})` : text;
  }

  const edges = findCellEdges(layer, row, column);
  const isComparison = edges.some((edge) => edge.trueMark !== null);
  const lines = [`From ${nodes[row]} to ${nodes[column]}`];
  if (truth && truth.name !== layer.name) {
    const trueTexts = isComparison
      ? edges.map((edge) => formatEdge(edge, edge.trueMark ?? ""))
      : findCellEdges(truth, row, column).map((edge) => formatEdge(edge, edge.mark));
    lines.push(`${truth.graphName}: ${trueTexts.join("; ") || "no edge"}`);
  }
  const edgeTexts = edges.map((edge) => {
    const note = isComparison ? layer.styles[edge.styleIndex].name : edge.note;
    return formatEdge(edge, edge.mark, note);
  });
  lines.push(`${layer.graphName}: ${edgeTexts.join("; ") || layer.emptyCellLabel}`);
  return lines;
}

/**
 * Return the same edge with `source` and `target` swapped.
 * @param {Edge} edge
 * @returns {Edge}
 */
function flipEdge(edge) {
  const forwardBit = edge.cellBits & BACKWARD_CELL ? FORWARD_CELL : 0;
  const backwardBit = edge.cellBits & FORWARD_CELL ? BACKWARD_CELL : 0;
  return {
    ...edge,
    source: edge.target,
    target: edge.source,
    cellBits: forwardBit | backwardBit,
    mark: reverseMark(edge.mark),
    trueMark: edge.trueMark && reverseMark(edge.trueMark),
  };
}

/**
 * Return the sort key of `edge`: 0 if it points to its source, 1 if to its target, and else 2.
 * @param {Edge} edge
 */
function getDirectionOrder(edge) {
  if (edge.cellBits === BACKWARD_CELL) return 0;
  return edge.cellBits === FORWARD_CELL ? 1 : 2;
}

/**
 * List the edges of `node`, with `node` as their source: its causes, its effects, then the others.
 * @param {Layer} layer
 * @param {number} node
 */
export function listIncidentEdges(layer, node) {
  return layer.edges
    .filter((edge) => edge.source === node || edge.target === node)
    .map((edge) => (edge.source === node ? edge : flipEdge(edge)))
    .sort(
      (left, right) =>
        getDirectionOrder(left) - getDirectionOrder(right) ||
        left.target - right.target ||
        left.lag - right.lag,
    );
}

/**
 * Return the index of the first node with the most edges.
 * @param {Layer} layer
 * @param {number} nodeCount
 */
export function findMaxDegreeNode(layer, nodeCount) {
  const degrees = new Uint32Array(nodeCount);
  for (const { source, target } of layer.edges) {
    degrees[source] += 1;
    if (source !== target) degrees[target] += 1;
  }
  return degrees.indexOf(degrees.reduce((maximum, degree) => Math.max(maximum, degree)));
}

/**
 * Return the indices of the `nodes` whose label contains `query`, ignoring case, best match first.
 * @param {string[]} nodes
 * @param {string} query
 */
export function searchNodes(nodes, query) {
  const normalizedQuery = query.trim().toLowerCase();
  const exactMatches = [];
  const caseInsensitiveMatches = [];
  const prefixMatches = [];
  const substringMatches = [];
  for (const [node, label] of nodes.entries()) {
    const matchIndex = label.toLowerCase().indexOf(normalizedQuery);
    if (matchIndex < 0) continue;
    if (label === query) exactMatches.push(node);
    else if (label.length === normalizedQuery.length) caseInsensitiveMatches.push(node);
    else if (matchIndex === 0) prefixMatches.push(node);
    else substringMatches.push(node);
  }
  return [...exactMatches, ...caseInsensitiveMatches, ...prefixMatches, ...substringMatches];
}
