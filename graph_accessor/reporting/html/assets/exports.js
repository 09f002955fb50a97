// Format a table as CSV or LaTeX. Labels are escaped, so none becomes a formula or a command.

/** @import {Cell, Table} from "./model.js" */

/** Without a byte order mark, Excel does not read a CSV file as UTF-8. */
const BYTE_ORDER_MARK = "\ufeff";
/** A longer LaTeX table uses `longtable`, which can break across pages. */
const MAX_TABULAR_ROWS = 40;

/**
 * The characters that LaTeX interprets, and the first character of the ligatures -- and ''. A row
 * that starts with [ or * would be read as an option of the preceding line break.
 */
const LATEX_SPECIAL_CHARACTERS = /[\\~^<>|–²∞&%$#_{}[\]*`"]|-(?=-)|'(?=')/g;
const LATEX_BACKSLASH_ESCAPED = "&%$#_{}";
/** @type {Record<string, string>} */
const LATEX_REPLACEMENTS = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  "–": "--",
  "²": "\\textsuperscript{2}",
  "∞": "$\\infty$",
};

/**
 * Quote `text` if needed, and prefix an apostrophe if a spreadsheet would run it as a formula.
 * @param {string} text
 */
function escapeCsv(text) {
  const literalText = /^['\s]*[=+\-@]/.test(text) ? `'${text}` : text;
  const needsQuotes = /[",;\t\r\n]/.test(literalText);
  return needsQuotes ? `"${literalText.replaceAll('"', '""')}"` : literalText;
}

/**
 * Return the CSV fields of `cell`: its value, and its note if the column has a note field.
 * @param {Cell} cell
 * @param {boolean} hasNoteField
 */
function formatCsvFields(cell, hasNoteField) {
  const field = cell.kind === "number" ? String(cell.value ?? "") : escapeCsv(cell.text);
  return hasNoteField ? [field, escapeCsv(cell.note.replaceAll("\n", "; "))] : [field];
}

/**
 * Format a table as CSV. Numbers are not rounded, and the notes of a column get their own column.
 * @param {Table} table
 */
export function formatCsv({ columns, rows }) {
  const hasNotes = columns.map((_, i) => rows.some((row) => row[i].note));
  const headings = columns.flatMap((name, i) => (hasNotes[i] ? [name, `${name} (note)`] : [name]));
  const records = rows.map((row) => row.flatMap((cell, i) => formatCsvFields(cell, hasNotes[i])));
  const lines = [headings.map(escapeCsv), ...records].map((fields) => `${fields.join(",")}\r\n`);
  return BYTE_ORDER_MARK + lines.join("");
}

/**
 * Escape `text` for LaTeX. Whitespace and control characters collapse to one space.
 * @param {string} text
 */
function escapeLatex(text) {
  return text.replace(/[\p{Cc}\s]+/gu, " ").replace(LATEX_SPECIAL_CHARACTERS, (character) => {
    if (LATEX_BACKSLASH_ESCAPED.includes(character)) return `\\${character}`;
    return LATEX_REPLACEMENTS[character] ?? `{${character}}`;
  });
}

/** @param {Cell} cell */
function formatLatexCell(cell) {
  let text = escapeLatex(cell.text);
  if (cell.kind === "number") text = text.replace(/^-(?=\d)/, "$-$");
  if (cell.isBest) return `\\textbf{${text}}`;
  return cell.kind === "mark" ? `\\texttt{${text}}` : text;
}

/**
 * Return the LaTeX fields of `row`, followed by a row in small type for each line of its notes.
 * @param {Cell[]} row
 */
function formatLatexRows(row) {
  const noteLinesByCell = row.map((cell) => (cell.note ? cell.note.split("\n") : []));
  const noteRowCount = Math.max(...noteLinesByCell.map((lines) => lines.length));
  const noteRows = Array.from({ length: noteRowCount }, (_, i) =>
    noteLinesByCell.map((lines) => (lines[i] ? `{\\scriptsize ${escapeLatex(lines[i])}}` : "")),
  );
  return [row.map(formatLatexCell), ...noteRows];
}

/** @param {string[]} fields */
function joinLatexFields(fields) {
  return `${fields.join(" & ")} \\\\`;
}

/**
 * Format a table for LaTeX's `booktabs` package, with numeric columns aligned to the right.
 * @param {Table} table
 */
export function formatLatex({ title, columns, rows }) {
  const isLong = rows.length > MAX_TABULAR_ROWS;
  const environment = isLong ? "longtable" : "tabular";
  const packages = isLong ? "booktabs,longtable" : "booktabs";
  const alignments = columns.map((_, i) =>
    ["number", "figure"].includes(rows[0]?.[i].kind) ? "r" : "l",
  );
  return [
    `% ${escapeLatex(title)}. Needs \\usepackage{${packages}}.`,
    `\\begin{${environment}}{${alignments.join("")}}`,
    "\\toprule",
    joinLatexFields(columns.map(escapeLatex)),
    isLong ? "\\midrule\\endhead" : "\\midrule",
    ...rows.flatMap(formatLatexRows).map(joinLatexFields),
    "\\bottomrule",
    `\\end{${environment}}\n`,
  ].join("\n");
}
