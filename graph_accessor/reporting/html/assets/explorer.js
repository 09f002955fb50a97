// The "Explore" section, in which the reader selects a layer, a lag and a node.

import {
  createButton,
  createDownloadButton,
  createDropdown,
  createElement,
  formatInteger,
  getElement,
} from "./dom.js";
import { drawHeatmap } from "./draw_heatmap.js";
import { drawNeighborhood } from "./draw_neighborhood.js";
import { Heatmap, ZOOM_IN_FACTOR, ZOOM_OUT_FACTOR, ZOOM_TO_FIT_FACTOR } from "./heatmap.js";
import { describeCell, findMaxDegreeNode, searchNodes, selectLag } from "./model.js";
import { MIN_DRAWING_WIDTH, serializeSvg } from "./svg.js";
import { Viewport } from "./viewport.js";

/** @import {Layer, Report} from "./model.js" */

/** page.html states this limit in the element #size-notice. */
const MAX_HEATMAP_NODES = 2000;
const MAX_SIDE_BY_SIDE_NODES = 40;
const MAX_SEARCH_SUGGESTIONS = 20;

// The width of a heatmap in the side-by-side gallery, in CSS pixels.
const MIN_FIGURE_WIDTH = 250;
const FIGURE_WIDTH_PER_NODE = 11;
const FIGURE_LABEL_MARGIN = 110;

/**
 * Create a figure with the static heatmap of `layer`, its caption and a download button.
 * @param {string[]} nodes
 * @param {Layer} layer
 */
function createHeatmapFigure(nodes, layer) {
  const preferredWidth = FIGURE_WIDTH_PER_NODE * nodes.length + FIGURE_LABEL_MARGIN;
  const width = Math.max(MIN_FIGURE_WIDTH, preferredWidth);
  const { svg } = drawHeatmap(nodes, layer, new Viewport(nodes.length), width);
  const getTitle = () => `heatmap ${layer.name}`;
  const downloadButton = createDownloadButton("SVG", "svg", getTitle, () => serializeSvg(svg));
  const caption = createElement(
    "figcaption",
    {},
    createElement("span", {}, layer.caption),
    createElement("span", { class: "toolbar" }, downloadButton),
  );
  return createElement("figure", { style: `--width: ${width}px` }, caption, svg);
}

/** Connects the controls, the heatmap and the neighborhood diagram of the section. */
export class Explorer {
  /** @type {number | null} */
  selectedNode = null;
  /** @type {number | null} Null selects all lags. */
  selectedLag = null;
  /** @type {Heatmap | null} Null if there are too many nodes. */
  heatmap = null;
  searchField = createElement("input", {
    type: "search",
    list: "suggestions",
    autocomplete: "off",
  });
  zoomInButton = createButton("+", () => this.heatmap?.applyZoom(ZOOM_IN_FACTOR), {
    "aria-label": "Zoom in",
  });
  zoomOutButton = createButton("−", () => this.heatmap?.applyZoom(ZOOM_OUT_FACTOR), {
    "aria-label": "Zoom out",
  });
  zoomToFitButton = createButton("Fit", () => this.heatmap?.applyZoom(ZOOM_TO_FIT_FACTOR));

  /**
   * @param {HTMLElement} section
   * @param {Report} report It must have at least one layer.
   * @param {(label: string | null) => void} onSelectNode Receives null if no node is selected.
   */
  constructor(section, report, onSelectNode) {
    this.report = report;
    this.onSelectNode = onSelectNode;
    this.selectedLayer = report.layers[0];
    // The selected layer and the truth, with only their edges at the selected lag.
    this.filteredLayer = this.selectedLayer;
    this.filteredTruth = report.truth;

    const hasHeatmap = report.nodes.length <= MAX_HEATMAP_NODES;
    getElement(".interactive", section).hidden = false;
    getElement("#heatmap-pane").hidden = !hasHeatmap;
    getElement("#size-notice").hidden = hasHeatmap;
    this.addControls();
    this.addToolbarButtons();
    if (hasHeatmap) {
      this.heatmap = new Heatmap(getElement("#heatmap"), report.nodes, this.filteredLayer, {
        onChange: () => this.updateHeatmapStatus(),
        onSelectNode: (node) => this.selectNode(node),
      });
    }
    section.addEventListener("click", (event) => this.selectEventNode(event));
    section.addEventListener("keydown", (event) => {
      // Selecting a node replaces the focused element, so the focus moves to its container.
      if (event.key === "Enter" && this.selectEventNode(event)) getElement("#neighborhood").focus();
    });
    this.renderPanes();
    this.addSideBySideGallery();
  }

  /** Add the menus of layers and lags, the search field and the button that clears the node. */
  addControls() {
    const { layers } = this.report;
    const controls = getElement("#controls");
    const layerNames = layers.map((layer) => layer.name);
    const layerDropdown = createDropdown("Show", layerNames, (index) => {
      this.selectedLayer = layers[index];
      this.renderPanes();
    });
    controls.append(layerDropdown);

    const distinctLags = new Set(layers.flatMap((layer) => layer.edges.map((edge) => edge.lag)));
    const lags = [...distinctLags].sort((left, right) => left - right);
    if (lags.some((lag) => lag !== 0)) {
      const lagDropdown = createDropdown("Lag", ["all", ...lags.map(String)], (index) => {
        this.selectedLag = lags[index - 1] ?? null;
        this.renderPanes();
      });
      controls.append(lagDropdown);
    }
    controls.append(
      this.createSearchControl(),
      createButton("Clear", () => this.selectNode(null)),
    );
  }

  /** Create the labeled search field. An exact label selects its node, and Enter the best match. */
  createSearchControl() {
    const { nodes } = this.report;
    const { searchField } = this;
    const suggestionList = createElement("datalist", { id: "suggestions" });
    searchField.addEventListener("input", () => {
      const query = searchField.value;
      const matches = searchNodes(nodes, query).slice(0, MAX_SEARCH_SUGGESTIONS);
      const options = matches.map((node) => createElement("option", { value: nodes[node] }));
      suggestionList.replaceChildren(...options);
      getElement("#search-error").hidden = matches.length > 0;
      if (!query) this.selectNode(null);
      else if (nodes[matches[0]] === query) this.selectNode(matches[0]);
    });
    searchField.addEventListener("keydown", ({ key }) => {
      if (key !== "Enter" || !searchField.value) return;
      const [bestMatch] = searchNodes(nodes, searchField.value);
      if (bestMatch !== undefined) this.selectNode(bestMatch);
    });
    const labelText = createElement("span", {}, "Find a node");
    return createElement("label", {}, labelText, searchField, suggestionList);
  }

  addToolbarButtons() {
    getElement("#heatmap-pane .toolbar").append(
      this.zoomInButton,
      this.zoomOutButton,
      this.zoomToFitButton,
      this.createDrawingDownloadButton("#heatmap", "heatmap"),
    );
    getElement("#neighborhood-panel .toolbar").append(
      this.createDrawingDownloadButton("#neighborhood", "neighbourhood"),
    );
  }

  /**
   * Create a button that downloads the current drawing within the element that matches `selector`.
   * @param {string} selector
   * @param {string} fileNamePrefix The file name continues with the name of the layer.
   */
  createDrawingDownloadButton(selector, fileNamePrefix) {
    const getTitle = () => `${fileNamePrefix} ${this.selectedLayer.name}`;
    const getContent = () => serializeSvg(getElement(selector).children[0]);
    return createDownloadButton("SVG", "svg", getTitle, getContent);
  }

  /** For small graphs, show all layers that have a caption at once, to compare and print them. */
  addSideBySideGallery() {
    const { nodes } = this.report;
    const layers = this.report.layers.filter((layer) => layer.caption);
    if (layers.length < 2 || nodes.length > MAX_SIDE_BY_SIDE_NODES) return;
    const figures = layers.map((layer) => createHeatmapFigure(nodes, layer));
    getElement("#side-by-side .gallery").append(...figures);
    getElement("#side-by-side").hidden = false;
  }

  /**
   * Select the node whose label in a drawing is the target of `event`.
   * @param {Event} event
   * @returns {boolean} Whether the target is such a label.
   */
  selectEventNode(event) {
    const nodeElement = /** @type {Element} */ (event.target).closest("[data-node]");
    if (!nodeElement) return false;
    this.selectNode(Number(nodeElement.getAttribute("data-node")));
    return true;
  }

  /** @param {number | null} node The index of a node, or null to clear the selection. */
  selectNode(node) {
    const label = node === null ? null : this.report.nodes[node];
    this.selectedNode = node;
    this.searchField.value = label ?? "";
    getElement("#search-error").hidden = true;
    if (this.heatmap) {
      const { viewport } = this.heatmap;
      this.heatmap.selectedNode = node;
      if (node !== null && !viewport.containsRow(node) && !viewport.containsColumn(node)) {
        const centeredStart = node - viewport.visibleCount / 2;
        viewport.setOrigin(centeredStart, centeredStart);
      }
    }
    this.renderPanes();
    this.onSelectNode(label);
  }

  /** Draw the heatmap and the neighborhood for the selected layer, lag and node. */
  renderPanes() {
    const { truth } = this.report;
    this.filteredLayer = selectLag(this.selectedLayer, this.selectedLag);
    this.filteredTruth = truth && selectLag(truth, this.selectedLag);
    getElement("#layer-description").textContent = this.filteredLayer.description;
    getElement("#heatmap-pane h3").textContent = this.filteredLayer.name;
    if (this.heatmap) {
      this.heatmap.layer = this.filteredLayer;
      this.heatmap.renderMatrix();
      this.updateHeatmapStatus();
    }
    this.renderNeighborhood();
  }

  /** Draw the edges of the selected node, or by default of the node with the most edges. */
  renderNeighborhood() {
    const { nodes } = this.report;
    const node = this.selectedNode ?? findMaxDegreeNode(this.filteredLayer, nodes.length);
    const headingSuffix = this.selectedNode === null ? ", which has the most edges" : "";
    getElement("#neighborhood-panel h3").textContent = `Around ${nodes[node]}${headingSuffix}`;
    const container = getElement("#neighborhood");
    const width = Math.max(container.clientWidth, MIN_DRAWING_WIDTH);
    container.replaceChildren(drawNeighborhood(nodes, this.filteredLayer, node, width));
  }

  /** Update the zoom buttons, the number of visible nodes and the details of the cursor's cell. */
  updateHeatmapStatus() {
    if (!this.heatmap) return;
    const { cursor, viewport } = this.heatmap;
    this.zoomInButton.ariaDisabled = String(!viewport.canZoomIn);
    this.zoomOutButton.ariaDisabled = String(!viewport.isZoomed);
    this.zoomToFitButton.ariaDisabled = String(!viewport.isZoomed);
    const visibleText = formatInteger(viewport.visibleCount);
    const statusText = `${visibleText} of ${formatInteger(viewport.nodeCount)} nodes a side.`;
    getElement("#viewport-status").textContent = viewport.isZoomed ? statusText : "";
    if (!cursor) return;
    const [pairLine, ...graphLines] = describeCell(
      this.report.nodes,
      this.filteredLayer,
      this.filteredTruth,
      cursor.row,
      cursor.column,
    );
    getElement("#cell-details").replaceChildren(
      createElement("strong", {}, pairLine),
      ...graphLines.map((line) => createElement("span", {}, line)),
    );
  }
}
