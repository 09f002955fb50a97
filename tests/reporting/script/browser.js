// End-to-end tests of the report in a headless browser. test_browser.py writes the pages, and runs
// this file with the environment variables below.

import assert from "node:assert/strict";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const { PAGE_DIRECTORY, DOWNLOAD_DIRECTORY, BROWSER, BROWSER_PATH } = process.env;
/** The node labels of special_labels.html, which contain markup and control characters. */
const SPECIAL_LABELS = JSON.parse(readFileSync(join(PAGE_DIRECTORY, "labels.json"), "utf8"));
const CHROME_ONLY = { skip: BROWSER !== "chrome" && "Firefox cannot emulate print media" };
const DOWNLOAD_POLL_INTERVAL_MS = 25;
const MAX_DOWNLOAD_POLLS = 400;
const PHONE_WIDTH = 360;
const DESKTOP_WIDTH = 1280;
/** The width of an A4 page without its margins, in CSS pixels. */
const PRINT_WIDTH = 680;
const LAUNCH_OPTIONS = {
  chrome: {
    args: [
      ...["--disable-gpu", "--disable-quic", "--disable-component-update"],
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
    downloadBehavior: { policy: "allow", downloadPath: DOWNLOAD_DIRECTORY },
  },
  firefox: {
    extraPrefsFirefox: {
      "browser.download.folderList": 2,
      "browser.download.dir": DOWNLOAD_DIRECTORY,
      "browser.download.alwaysOpenPanel": false,
    },
  },
};

const browser = await puppeteer.launch({
  browser: BROWSER,
  executablePath: BROWSER_PATH,
  ...LAUNCH_OPTIONS[BROWSER],
});
const page = await browser.newPage();

// Every test fails on a console message, an uncaught error, a dialog or a network request.
const unexpectedEvents = [];
for (const eventName of ["console", "pageerror", "dialog"]) {
  page.on(eventName, (event) => unexpectedEvents.push(event));
}
page.on("request", (request) => {
  if (!/^(file|data|blob):/.test(request.url())) unexpectedEvents.push(request.url());
});
afterEach(() => assert.deepEqual(unexpectedEvents.splice(0), []));
after(() => browser.close());

async function openPage(name, width = 1200) {
  await page.setViewport({ width, height: 900 });
  await page.goto(pathToFileURL(join(PAGE_DIRECTORY, `${name}.html`)).href);
  await page.waitForSelector("body.ready");
}

function getTexts(selector) {
  return page.$$eval(selector, (elements) => elements.map((element) => element.textContent));
}

/** Return the text of the elements that match `selector`, joined by "|" if there are several. */
async function getText(selector) {
  return (await getTexts(selector)).join("|");
}

/** Return the lines that describe the cursor's cell: its pair, and then each graph's mark. */
function getCellDetails() {
  return getTexts("#cell-details > *");
}

/** Return a selector for the article of the table `title`, or for a `descendant` of it. */
function buildTableSelector(title, descendant = "") {
  return `article:has([aria-label="${title}"] table) ${descendant}`;
}

/** Return the concatenated node labels of each visible row of the table `title`, such as "ab". */
function getRowPairs(title) {
  return page.$$eval(buildTableSelector(title, "tbody tr"), (rows) =>
    rows.map((row) => [...row.querySelectorAll(".node")].map((cell) => cell.textContent).join("")),
  );
}

async function clickButton(containerSelector, label) {
  const selector = `${containerSelector} button`;
  const buttons = await page.$$(selector);
  const labels = await getTexts(selector);
  await buttons[labels.indexOf(label)].click();
}

/** Return the screen `[x, y]` of a cell's center, if `visibleCount` rows are visible. */
function locateCell(row, column, visibleCount) {
  // This function runs in the browser.
  const computeCenter = (frame, row, column, visibleCount) => {
    frame.scrollIntoView({ block: "center" });
    const { x, y, width } = frame.getBBox();
    const center = new DOMPoint(
      x + ((column + 0.5) * width) / visibleCount,
      y + ((row + 0.5) * width) / visibleCount,
    );
    const screenPoint = center.matrixTransform(frame.getScreenCTM());
    return [Math.round(screenPoint.x), Math.round(screenPoint.y)];
  };
  return page.$eval("#heatmap svg > rect[fill=none]", computeCenter, row, column, visibleCount);
}

async function moveMouseToCell(row, column, visibleCount, options) {
  const [x, y] = await locateCell(row, column, visibleCount);
  await page.mouse.move(x, y, options);
}

/** Return the topmost fill color at the center of a cell. */
async function getCellColor(row, column, visibleCount) {
  const point = await locateCell(row, column, visibleCount);
  return page.evaluate(([x, y]) => {
    const fills = document.elementsFromPoint(x, y).map((element) => element.getAttribute("fill"));
    return fills.find((fill) => fill?.startsWith("#"));
  }, point);
}

async function pressKeys(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Click a download button, wait for the file `fileName`, and return its content. */
async function downloadFile(containerSelector, buttonLabel, fileName) {
  const path = join(DOWNLOAD_DIRECTORY, fileName);
  await clickButton(containerSelector, buttonLabel);
  for (let pollCount = 0; pollCount < MAX_DOWNLOAD_POLLS; pollCount++) {
    if (statSync(path, { throwIfNoEntry: false })?.size) break;
    await setTimeout(DOWNLOAD_POLL_INTERVAL_MS);
  }
  const content = readFileSync(path, "utf8");
  rmSync(path);
  return content;
}

/** Download an SVG file, assert that it has no injected markup, and return its full labels. */
async function downloadSvgLabels(containerSelector, fileName) {
  const source = await downloadFile(containerSelector, "SVG", fileName);
  const { labels, invalidElementCount } = await page.evaluate((source) => {
    const svg = new DOMParser().parseFromString(source, "image/svg+xml");
    return {
      // The last child of a truncated label is its tooltip.
      labels: [...svg.querySelectorAll("text")].map((text) => text.lastChild.textContent),
      invalidElementCount: svg.querySelectorAll("parsererror, script, img").length,
    };
  }, source);
  assert.equal(invalidElementCount, 0);
  return labels;
}

/** Return the start of the markup of each element that overflows horizontally. */
function findClippedElements() {
  return page.evaluate(() => {
    const isClipped = (element) =>
      element.getBoundingClientRect().right > innerWidth + 1 ||
      (element.matches("html, .table-container") && element.scrollWidth > element.clientWidth + 1);
    const elements = document.querySelectorAll("html, .table-container, table, svg, img, p, dd");
    return [...elements].filter(isClipped).map((element) => element.outerHTML.slice(0, 90));
  });
}

test("hovering over either cell of a pair shows its marks in the selected layer", async () => {
  await openPage("small");
  await moveMouseToCell(1, 2, 4);
  assert.deepEqual(await getCellDetails(), [
    "From b to c",
    "the truth: b --> c",
    "one: b <-- c (reversed)",
  ]);
  await moveMouseToCell(2, 1, 4);
  assert.deepEqual(await getCellDetails(), [
    "From c to b",
    "the truth: c <-- b",
    "one: c --> b (reversed)",
  ]);
  await page.select("#controls select", "two against the truth");
  assert.equal((await getCellDetails())[2], "two: no edge (missing)");
  await moveMouseToCell(0, 2, 4);
  assert.deepEqual(await getCellDetails(), ["From a to c", "the truth: no edge", "two: no edge"]);
});

test("each cell has the color of its status", async () => {
  await openPage("small");
  assert.equal(await getCellColor(0, 1, 4), "#17456f"); // correct
  assert.equal(await getCellColor(1, 2, 4), "#eda410"); // reversed
  assert.equal(await getCellColor(0, 3, 4), "#c8401e"); // extra
  assert.equal(await getCellColor(3, 0, 4), "#fff"); // no edge
});

test("the keyboard moves the cursor, jumps between edges and selects a node", async () => {
  await openPage("small");
  await page.focus("#heatmap");
  await pressKeys("ArrowUp", "ArrowUp", "ArrowRight");
  assert.equal((await getCellDetails())[0], "From a to b");
  await pressKeys("n", "n");
  assert.equal((await getCellDetails())[0], "From b to c");
  await pressKeys("p");
  assert.equal((await getCellDetails())[0], "From a to d");
  await pressKeys("ArrowDown", "Enter");
  assert.equal(await getText("#neighborhood-panel h3"), "Around b");
});

test("clicking a node label shows its neighborhood and filters the tables", async () => {
  await openPage("small");
  assert.deepEqual(await getRowPairs("Wrong edges"), ["bc", "ad", "cd"]);
  await page.click('#heatmap [data-node="2"]');
  assert.deepEqual(await getTexts("#neighborhood text"), [
    "c",
    "b",
    "reversed, truly <--",
    "d",
    "correct",
  ]);
  assert.deepEqual(await getRowPairs("Wrong edges"), ["bc", "cd"]);
  assert.match(await getText(buildTableSelector("Wrong edges", ".row-count")), /^2 of 3 rows/);
  await page.click('#neighborhood [data-node="1"]');
  assert.deepEqual(await getRowPairs("Wrong edges"), ["bc"]);
  assert.ok((await getRowPairs("Edge frequencies")).every((pair) => pair.includes("b")));
  await clickButton(buildTableSelector("Wrong edges"), "Show all nodes");
  await clickButton(buildTableSelector("Wrong edges", "tbody"), "a");
  assert.deepEqual(await getRowPairs("Wrong edges"), ["ad"]);
  await clickButton("#controls", "Clear");
  assert.equal((await getRowPairs("Wrong edges")).length, 3);
});

test("tables can be filtered and sorted, and exports contain the matching rows", async () => {
  await openPage("small");
  const tableSelector = buildTableSelector("Wrong edges");
  await page.select(`${tableSelector} [aria-label=In]`, "two");
  assert.deepEqual(await getRowPairs("Wrong edges"), ["bc", "cd"]);
  // The second click reverses the sort order.
  await clickButton(tableSelector, "From");
  await clickButton(tableSelector, "From");
  assert.deepEqual(await getRowPairs("Wrong edges"), ["cd", "bc"]);
  await page.select(`${tableSelector} [aria-label=Kind]`, "missing");
  assert.equal(
    await downloadFile(tableSelector, "CSV", "wrong-edges.csv"),
    "\ufeffFrom,To,Truth,one,one (note),two,two (note)\r\nb,c,'-->,<--,reversed,none,missing\r\n",
  );
  const latex = await downloadFile(buildTableSelector("Errors"), "LaTeX", "errors.tex");
  assert.match(latex, /\none & 2 & \\textbf\{0\}/);
});

test("with 2,000 nodes the cursor snaps to an edge, and zoom and drag update labels", async () => {
  await openPage("large");
  const [edgeX, edgeY] = await locateCell(1500, 300, 2000);
  await page.mouse.move(edgeX + 2, edgeY - 2);
  assert.equal((await getCellDetails())[2], "estimate: g1500 --> g300 (extra)");

  // Halving 2,000 rows seven times leaves 15.
  await page.focus("#heatmap");
  await pressKeys(...Array(7).fill("+"));
  const getRowLabels = () => getTexts("#heatmap text[text-anchor=end]");
  const labelsBeforeDrag = await getRowLabels();
  assert.equal(labelsBeforeDrag.length, 15);
  assert.ok(labelsBeforeDrag.includes("g1500"));

  await moveMouseToCell(9, 7, 15);
  await page.mouse.down();
  await moveMouseToCell(4, 7, 15, { steps: 3 });
  await page.mouse.up();
  assert.equal((await getRowLabels())[0], labelsBeforeDrag[5]);

  await page.click('[aria-label="Zoom out"]');
  assert.match(await getText("#viewport-status"), /^30 of 2,000/);
  await clickButton("#heatmap-pane", "Fit");
  await moveMouseToCell(9, 7, 15);
  const [clickX, clickY] = await locateCell(9, 7, 15);
  await page.mouse.click(clickX, clickY, { count: 2 });
  assert.match(await getText("#viewport-status"), /^1,000 of/);
});

test("the wheel zooms only while Ctrl is pressed", async () => {
  await openPage("large");
  // `dispatchEvent` returns false if the page prevents the default action, which is to scroll.
  const dispatchWheelEvent = (element, ctrlKey) =>
    element.dispatchEvent(new WheelEvent("wheel", { deltaY: -100, ctrlKey, cancelable: true }));
  assert.equal(await page.$eval("#heatmap", dispatchWheelEvent, false), true);
  assert.equal(await getText("#viewport-status"), "");
  assert.equal(await page.$eval("#heatmap", dispatchWheelEvent, true), false);
  assert.match(await getText("#viewport-status"), /^1,341 of/); // 2,000 / 1.004 ** 100
});

test("above 2,000 nodes, search and export include rows that are not in the HTML", async () => {
  await openPage("above_heatmap_limit");
  assert.equal(await page.$("#heatmap svg"), null);
  const tableSelector = buildTableSelector("Wrong edges");
  await clickButton(tableSelector, "Show more");
  assert.equal((await getRowPairs("Wrong edges")).length, 400);
  const csv = await downloadFile(tableSelector, "CSV", "wrong-edges.csv");
  // The header, 2,499 reversed edges, and the empty string after the last line break.
  assert.equal(csv.split("\n").length, 2 + 2499);
  await page.type("#controls input", "zz");
  assert.equal(await page.$eval("#search-error", (element) => element.hidden), false);
  await clickButton("#controls", "Clear");
  await page.type("#controls input", "G2400\n");
  assert.equal(await getText("#neighborhood-panel h3"), "Around g2400");
  assert.deepEqual(await getRowPairs("Wrong edges"), ["g2399g2400", "g2400g2401"]);
});

test("selecting a lag filters the edges", async () => {
  await openPage("lagged");
  await moveMouseToCell(0, 1, 2);
  assert.equal((await getCellDetails())[1], "estimate: x --> y at lag 1; x --> y at lag 2");
  await page.select("[aria-label=Lag]", "2");
  assert.equal((await getCellDetails())[1], "estimate: x --> y at lag 2");
  await moveMouseToCell(1, 0, 2);
  assert.equal((await getCellDetails())[1], "estimate: no edge");
});

test("labels are escaped in the page and in every downloaded figure", async () => {
  await openPage("special_labels");
  assert.equal(await page.title(), SPECIAL_LABELS[0]);
  // Only the payload and the page's own script match.
  assert.equal((await page.$$("script, b")).length, 2);
  const tableLabels = await getTexts(buildTableSelector("Edge frequencies", ".node"));
  assert.deepEqual(new Set(tableLabels), new Set(SPECIAL_LABELS));
  const imageWidths = await page.$$eval("img", (images) => images.map((img) => img.naturalWidth));
  assert.ok(imageWidths.length > 0);
  assert.ok(imageWidths.every((width) => width > 0));

  // XML forbids the vertical tab.
  const expectedLabels = SPECIAL_LABELS.map((label) => label.replace("\x0b", "\ufffd"));
  const findMissingLabels = (labels) => expectedLabels.filter((label) => !labels.includes(label));
  const fileNameSuffix = "b-bold-consensus-against-the-truth.svg";
  const heatmapLabels = await downloadSvgLabels("#heatmap-pane", `heatmap-${fileNameSuffix}`);
  assert.deepEqual(findMissingLabels(heatmapLabels), []);
  const networkLabels = await downloadSvgLabels(
    "figure:has(img[alt^=Networks])",
    "networks-the-truth.svg",
  );
  assert.deepEqual(findMissingLabels(networkLabels), []);
  const neighborhoodLabels = await downloadSvgLabels(
    "#neighborhood-panel",
    `neighbourhood-${fileNameSuffix}`,
  );
  assert.ok(neighborhoodLabels.some((label) => expectedLabels.includes(label)));
  const galleryLabels = await downloadSvgLabels("#side-by-side", `heatmap-${fileNameSuffix}`);
  assert.ok(galleryLabels.includes("cause"));
});

test("no element is clipped at the width of a phone or a desktop", async () => {
  for (const width of [PHONE_WIDTH, DESKTOP_WIDTH]) {
    await openPage("special_labels", width);
    assert.deepEqual(await findClippedElements(), []);
  }
});

test("no element is clipped or scrolls in print", CHROME_ONLY, async () => {
  await openPage("special_labels", PRINT_WIDTH);
  await page.emulateMediaType("print");
  const clippedElements = await findClippedElements();
  const hasScrollingTable = await page.$$eval(".table-container", (containers) =>
    containers.some((container) => container.scrollHeight > container.clientHeight + 1),
  );
  await page.emulateMediaType();
  assert.deepEqual(clippedElements, []);
  assert.equal(hasScrollingTable, false);
});

test("tapping a cell shows its marks", async () => {
  await openPage("small", PHONE_WIDTH);
  const [x, y] = await locateCell(0, 3, 4);
  await page.touchscreen.tap(x, y);
  await page.waitForSelector("#cell-details strong");
  assert.equal((await getCellDetails())[2], "one: a --> d (extra)");
});
