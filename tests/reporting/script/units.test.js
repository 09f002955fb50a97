// Unit tests of the report's modules that do not need a DOM.

import assert from "node:assert/strict";
import { test } from "node:test";
import { formatCsv, formatLatex } from "../../../graph_accessor/reporting/html/assets/exports.js";
import { reverseMark, searchNodes } from "../../../graph_accessor/reporting/html/assets/model.js";
import { sortRows } from "../../../graph_accessor/reporting/html/assets/tables.js";
import { Viewport } from "../../../graph_accessor/reporting/html/assets/viewport.js";

function createCell(text, overrides) {
  return { text, kind: "", value: null, note: "", isBest: false, ...overrides };
}

function createNumberCell(value, overrides) {
  return createCell(value?.toFixed(1) ?? "–", { kind: "number", value, ...overrides });
}

function createTable(rows) {
  return { title: "T", columns: ["=name", "x"], rows };
}

test("formatCsv keeps all digits and escapes labels that look like formulas", () => {
  const table = createTable([
    [createCell('=HYPERLINK("a,b")'), createNumberCell(-0.123456789, { note: "SD 1\nchance 2" })],
    [createCell("\t@a"), createNumberCell(null)],
    [createCell("a;=b"), createCell("-->", { kind: "mark" })],
  ]);
  assert.deepEqual(formatCsv(table).split("\r\n"), [
    "\ufeff'=name,x,x (note)",
    `"'=HYPERLINK(""a,b"")",-0.123456789,"SD 1; chance 2"`,
    `"'\t@a",,`,
    `"a;=b",'-->,`,
    "",
  ]);
});

test("formatLatex escapes labels, sets the best cell in bold and keeps notes", () => {
  const label = "[1] \\input{a_b} $5 & 6%\n#^~";
  const table = createTable([
    [createCell(label), createNumberCell(-1, { isBest: true, note: "SD <1" })],
    [createCell("*"), createCell("-->", { kind: "mark" })],
  ]);
  const lines = formatLatex(table).split("\n");
  assert.equal(lines[1], "\\begin{tabular}{lr}");
  assert.deepEqual(lines.slice(5, 8), [
    String.raw`{[}1{]} \textbackslash{}input\{a\_b\} \$5 \& 6\% \#\textasciicircum{}\textasciitilde{} & \textbf{$-$1.0} \\`,
    String.raw` & {\scriptsize SD \textless{}1} \\`,
    String.raw`{*} & \texttt{{-}-\textgreater{}} \\`,
  ]);
});

test("formatLatex uses longtable when there are more than 40 rows", () => {
  const rows = Array.from({ length: 41 }, () => [createCell("a"), createNumberCell(1)]);
  const latex = formatLatex(createTable(rows));
  assert.match(latex, /\\begin\{longtable\}.*\\endhead.*\\end\{longtable\}/s);
});

test("sortRows orders numbers by value, with null last in both directions", () => {
  const rows = [null, 10, -1, 2].map((value) => [createNumberCell(value)]);
  const sortValues = (direction) => sortRows(rows, 0, direction).map(([cell]) => cell.value);
  assert.deepEqual(sortValues(1), [-1, 2, 10, null]);
  assert.deepEqual(sortValues(-1), [10, 2, -1, null]);
});

test("sortRows orders text in natural sort order", () => {
  const rows = [[createCell("x10")], [createCell("x2")]];
  const texts = sortRows(rows, 0, 1).map(([cell]) => cell.text);
  assert.deepEqual(texts, ["x2", "x10"]);
});

test("reverseMark swaps the endpoints", () => {
  const reversedMarks = ["o->", "<->", "<=>", "+->", ""].map(reverseMark);
  assert.deepEqual(reversedMarks, ["<-o", "<->", "<=>", "<-+", ""]);
});

test("searchNodes orders exact, case-insensitive, prefix and substring matches", () => {
  assert.deepEqual(searchNodes(["mtp53", "tp53bp", "TP53", "raf", "tp53"], "tp53"), [4, 2, 1, 0]);
});

test("zoomAround keeps the anchor visible and the viewport within the matrix", () => {
  const nodeCount = 2000;
  for (const row of [0, 1, 777, 1999]) {
    const column = nodeCount - 1 - row;
    const viewport = new Viewport(nodeCount);
    while (viewport.canZoomIn) {
      viewport.zoomAround(1.3, { row, column });
      assert.ok(viewport.containsCell(row, column));
      assert.ok(Math.min(viewport.top, viewport.left) >= 0);
      assert.ok(Math.max(viewport.top, viewport.left) + viewport.visibleCount <= nodeCount);
    }
    viewport.zoomAround(0, viewport.center);
    assert.deepEqual([viewport.top, viewport.left, viewport.visibleCount], [0, 0, nodeCount]);
  }
});
