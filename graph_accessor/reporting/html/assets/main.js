// The entry point: decode the payload, and make the tables, explorer and images interactive.

import { createDownloadButton, getElement } from "./dom.js";
import { Explorer } from "./explorer.js";
import { decodeBase64, decodePayload } from "./model.js";
import { TableView } from "./tables.js";

const report = await decodePayload(getElement("#payload").textContent);

/**
 * Select a node in the explorer, which then calls `filterTablesByNode`.
 * @param {string | null} label Null clears the selection.
 */
function selectNodeByLabel(label) {
  explorer?.selectNode(label === null ? null : report.nodes.indexOf(label));
}

/** @param {string | null} label Null clears the filter. */
function filterTablesByNode(label) {
  for (const tableView of tableViews) {
    if (tableView.hasNodeCells) tableView.updateFilter({ node: label });
  }
}

/**
 * Add a download button to the caption of `image`, whose source is an SVG file as a data URI.
 * @param {HTMLImageElement} image
 */
function addImageDownloadButton(image) {
  const getTitle = () => image.alt;
  const getContent = () => decodeBase64(image.src.split(",")[1]);
  const toolbar = getElement(".toolbar", image.closest("figure") ?? undefined);
  toolbar.append(createDownloadButton("SVG", "svg", getTitle, getContent));
}

const tableArticles = [...document.querySelectorAll("article")].filter((article) =>
  article.querySelector("table"),
);
const tableViews = report.tables.map(
  (table, index) => new TableView(tableArticles[index], table, selectNodeByLabel),
);
const explorer =
  report.layers.length > 0
    ? new Explorer(getElement("#explore"), report, filterTablesByNode)
    : null;
for (const image of document.images) addImageDownloadButton(image);

// On a phone, scrolling hides the address bar and so changes the height. Only the width matters.
let pageWidth = innerWidth;
addEventListener("resize", () => {
  if (pageWidth === innerWidth) return;
  pageWidth = innerWidth;
  for (const tableView of tableViews) tableView.updateLayout();
  explorer?.renderPanes();
});

// The browser tests wait for this class.
document.body.classList.add("ready");
