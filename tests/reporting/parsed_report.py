"""Parse a report: its text from the HTML, and its tables and heatmaps from the JSON payload."""

import json
import zlib
from base64 import b64decode
from typing import NamedTuple
from xml.etree.ElementTree import fromstring

import numpy as np
from bs4 import BeautifulSoup

from graph_accessor.reporting.sections.elements import TableCell


class LayerEdge(NamedTuple):
    """A row of a heatmap layer in the payload. `source` and `target` are node indices."""

    source: int
    target: int
    lag: int
    style_index: int
    cell_bits: int
    mark: str
    true_mark: str | None
    note: str


class ParsedReport:
    """The contents of the report at `path`.

    Attributes
    ----------
    soup
        The HTML document.
    payload
        The decoded data of the page's script.
    verdict
        The text that opens the page.
    findings
        The verdict, followed by the findings of all sections.
    articles
        The HTML element of each table or gallery, by title.
    """

    def __init__(self, path):
        self.path = path
        self.soup = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
        self.payload = json.loads(zlib.decompress(b64decode(self.soup.find(id="payload").string)))
        self.verdict = self.soup.find(id="verdict").text
        self.findings = " ".join(tag.text for tag in self.soup.select("#verdict, #findings dd"))
        self.articles = {
            article.h3.contents[0].strip(): article
            for article in self.soup.select("article:has(h3)")
        }

    def get_rows(self, title):
        """Return each row of the table `title`, as a dict of its cells by column name."""
        (table,) = [table for table in self.payload["tables"] if table["title"] == title]
        cells = [TableCell(*fields) for fields in table["cells"]]
        return [
            {column: cells[index] for column, index in zip(table["columns"], row, strict=True)}
            for row in table["rows"]
        ]

    def get_row_texts(self, title):
        """Return each row of the table `title`, as a list of the texts of its cells."""
        return [[cell.text for cell in row.values()] for row in self.get_rows(title)]

    def get_cells(self, title, column):
        """Return the cells of one column, by the text of the first cell in their row."""
        return {next(iter(row.values())).text: row[column] for row in self.get_rows(title)}

    def get_values(self, title, column):
        """Return the values of `get_cells`, with NaN for a cell without one."""
        cells = self.get_cells(title, column)
        return {name: np.nan if cell.value is None else cell.value for name, cell in cells.items()}

    def get_best_names(self, title, column):
        """Return the names of the rows whose cell in `column` is starred."""
        return [name for name, cell in self.get_cells(title, column).items() if cell.is_best]

    def get_notes(self, title):
        """Return the text below the table `title`."""
        return " ".join(note.text for note in self.articles[title].select(".note"))

    def get_layer_edges(self, name):
        (layer,) = [layer for layer in self.payload["layers"] if layer["name"] == name]
        return [LayerEdge(*row) for row in layer["rows"]]

    def parse_figures(self):
        """Return the `text` elements of each SVG image, by caption."""
        elements_by_caption = {}
        for figure in self.soup.select("figure"):
            _, encoded_svg = figure.img["src"].split(",")
            svg = fromstring(b64decode(encoded_svg))
            elements_by_caption[figure.figcaption.text] = svg.findall(".//{*}text")
        return elements_by_caption
