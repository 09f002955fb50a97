"""Colors, line styles and font sizes shared by all plots.

Colors that must be distinguished also differ in lightness and in a line style or symbol, so that
they remain distinct with color blindness and in grayscale. A dashed line style is matplotlib's
`(offset, (on, off, ...))`, in multiples of the line width.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, ListedColormap, Normalize

from graph_accessor.utils.types import Array

TEXT_COLOR = "#1f2429"
MUTED_COLOR = "#565e66"
GRID_COLOR = "#e1e4e8"
BACKGROUND_COLOR = "#ffffff"
NODE_FILL_COLOR = "#f4f6f8"

GRAY = "#a4aab0"
NAVY = "#17456f"
BLUE = "#3b86bd"
LIGHT_BLUE = "#a9cbe6"
RED = "#c8401e"
AMBER = "#eda410"
PURPLE = "#9673cf"
GREEN = "#1b9e77"

# In points.
TITLE_FONT_SIZE = 11.0
FONT_SIZE = 9.0
SMALL_FONT_SIZE = 8.0
GRID_LINE_WIDTH = 0.6

SERIES_COLORS = (NAVY, AMBER, RED, BLUE, PURPLE, GREEN, MUTED_COLOR)
_SERIES_LINE_STYLES = ("solid", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))

# Gradients from weak to strong. White means no edge, so both start with a tint that shows the sign.
_POSITIVE_GRADIENT = ("#d3e3f1", "#6fa8d2", "#2f74ad", NAVY)
_NEGATIVE_GRADIENT = ("#fadfce", "#eb9a6e", RED, "#8a2310")
_COLORS_PER_GRADIENT = 48


class EdgeStyle(NamedTuple):
    """The appearance of one category of edges, in a network and in a heatmap.

    Attributes
    ----------
    name : str
        The legend label.
    color : matplotlib color
        The color of the line or the cell.
    line_style : matplotlib line style
    line_width : float
        In points.
    symbol : str
        The symbol in a heatmap cell: "tick", "back", "ring", "plus", "minus", or "" for none.
    """

    name: str
    color: Any
    line_style: Any = "solid"
    line_width: float = 1.0
    symbol: str = ""


# In the order of `confusion.STATUS_NAMES`, followed by self-loops, which no metric counts.
STATUS_STYLES = (
    EdgeStyle("correct", NAVY, "solid", line_width=1.7, symbol="tick"),
    EdgeStyle("reversed", AMBER, (0, (5, 1.3)), line_width=1.6, symbol="back"),
    EdgeStyle("other mark", PURPLE, (0, (4, 1.2, 1, 1.2)), line_width=1.5, symbol="ring"),
    EdgeStyle("extra", RED, (0, (3, 2)), line_width=0.9, symbol="plus"),
    EdgeStyle("missing", GRAY, (0, (1, 1.3)), line_width=1.6, symbol="minus"),
    EdgeStyle("self-loop, not scored", MUTED_COLOR, "solid", line_width=0.7),
)


def get_series_style(series_index: int) -> dict[str, Any]:
    """Return the color and line style of one curve of a chart. The first 28 are distinct."""
    return {
        "color": SERIES_COLORS[series_index % len(SERIES_COLORS)],
        "linestyle": _SERIES_LINE_STYLES[series_index % len(_SERIES_LINE_STYLES)],
    }


def _sample_gradient(gradient: Sequence[str], min_intensity: float) -> Array:
    """Return evenly spaced RGBA colors of `gradient`, from `min_intensity` to 1."""
    colormap = LinearSegmentedColormap.from_list("", gradient)
    return colormap(np.linspace(min_intensity, 1, _COLORS_PER_GRADIENT))


def build_weight_color_scale(weights: Array, *, min_intensity: float = 0.0) -> ScalarMappable:
    """Return a color scale centered on zero, or its positive half if no weight is negative.

    `min_intensity` is the fraction of the lightest colors to omit, in which a thin line would be
    invisible.
    """
    min_weight = float(np.min(weights, initial=0))
    max_weight = float(np.max(weights, initial=0))
    limit = max(-min_weight, max_weight) or 1.0
    positive_colors = _sample_gradient(_POSITIVE_GRADIENT, min_intensity)
    if min_weight < 0:
        negative_colors = _sample_gradient(_NEGATIVE_GRADIENT, min_intensity)
        colormap = ListedColormap([*negative_colors[::-1], *positive_colors])
        return ScalarMappable(Normalize(-limit, limit), colormap)
    if 0.5 <= limit <= 1:
        # Frequencies keep the range [0, 1] even if no edge occurs in every run.
        limit = 1.0
    return ScalarMappable(Normalize(0, limit), ListedColormap(positive_colors))
