"""Measure, wrap and sanitize text without drawing it. Lengths are in points."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

from graph_accessor.plots.palette import FONT_SIZE, TITLE_FONT_SIZE

# Pass these wherever a user's text is drawn, so that "$" and "_" are not parsed as math.
LITERAL_TEXT_OPTIONS: dict[str, Any] = {"parse_math": False, "usetex": False}

LINE_HEIGHT = 1.25  # a multiple of the font size

_MEASUREMENT_FONT_SIZE = 100
# Font hinting widens text on a screen by up to this factor.
_HINTING_WIDTH_FACTOR = 1.06
# `wrap_text` balances lines by repeatedly multiplying the width by this factor, down to a minimum.
_WRAP_SHRINK_FACTOR = 0.92
_MIN_WRAP_WIDTH = 20

_INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def replace_invalid_xml_characters(text: str) -> str:
    """Replace each character that is invalid in XML, and hence in SVG, by U+FFFD."""
    return _INVALID_XML_CHARACTER.sub("\ufffd", text)


@lru_cache(maxsize=4096)
def _measure_line_width(line: str, font_cache_key: object) -> float:
    """Return the width of `line` at font size 1 in the default font.

    `font_cache_key` identifies that font, so that changing it in `rcParams` misses the cache.
    """
    font = FontProperties(size=_MEASUREMENT_FONT_SIZE)
    width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
    return float(width) / _MEASUREMENT_FONT_SIZE


def measure_text_sizes(
    texts: Sequence[str], font_size: float = FONT_SIZE
) -> list[tuple[float, float]]:
    """Return the width and height of each text, which may have several lines."""
    font_cache_key = (findfont(FontProperties()), *mpl.rcParams["font.family"])
    sizes = []
    for text in texts:
        lines = text.split("\n")
        width = font_size * max(_measure_line_width(line, font_cache_key) for line in lines)
        sizes.append((width, font_size * LINE_HEIGHT * len(lines)))
    return sizes


def measure_max_text_width(texts: Sequence[str], font_size: float = FONT_SIZE) -> float:
    """Return the width of the widest text, including a margin for font hinting."""
    widths = [width for width, _ in measure_text_sizes(texts, font_size)]
    return _HINTING_WIDTH_FACTOR * max(widths, default=0.0)


def _wrap_greedily(
    tokens: Sequence[str], separator: str, max_width: float, font_size: float
) -> list[str]:
    """Join `tokens` into lines, filling each line before starting the next."""
    lines: list[str] = []
    for token in tokens:
        if lines:
            extended_line = lines[-1] + separator + token
            if measure_max_text_width([extended_line], font_size) <= max_width:
                lines[-1] = extended_line
                continue
        lines.append(token)
    return lines


def wrap_text(
    tokens: Sequence[str], separator: str, max_width: float, font_size: float
) -> list[str]:
    """Join `tokens` with `separator` into the fewest lines, with widths as equal as possible.

    Tokens are never split, so a line exceeds `max_width` only if it is a single token.
    """
    lines = _wrap_greedily(tokens, separator, max_width, font_size)
    while len(lines) > 1 and max_width > _MIN_WRAP_WIDTH:
        max_width *= _WRAP_SHRINK_FACTOR
        narrower_lines = _wrap_greedily(tokens, separator, max_width, font_size)
        if len(narrower_lines) > len(lines):
            break
        lines = narrower_lines
    return lines


def wrap_title(title: object, max_width: float) -> str:
    """Wrap `title` at spaces. The `wrap` option of matplotlib would parse "$" as math."""
    return "\n".join(wrap_text(str(title).split(" "), " ", max_width, TITLE_FONT_SIZE))
