"""Create, decorate and save matplotlib figures."""

import os
from collections.abc import Sequence
from io import BytesIO
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import LayoutEngine
from matplotlib.legend import Legend
lazy import matplotlib.pyplot as plt

from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    MUTED_COLOR,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    TITLE_FONT_SIZE,
)
from graph_accessor.plots.text import (
    LITERAL_TEXT_OPTIONS,
    replace_invalid_xml_characters,
    wrap_title,
)
from graph_accessor.utils.atomic_write import validate_output_path, write_atomically
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

type SavePath = str | os.PathLike[str] | None

POINTS_PER_INCH = 72.0
# The figure height that charts reserve for a title, a legend row and a line of a caption.
TITLE_HEIGHT_INCHES = 0.3
LEGEND_ROW_HEIGHT_INCHES = 0.19
CAPTION_LINE_HEIGHT_INCHES = 0.14
# Axis limits for values in [0, 1], padded so that a curve at 0 or 1 is not hidden by the frame.
UNIT_INTERVAL_LIMITS = (-0.02, 1.02)

_MAX_TITLE_WIDTH_FRACTION = 0.8  # of the width of the Axes

# The supported file formats. Dates are omitted, so that the same figure gives the same bytes.
_METADATA_BY_FORMAT: dict[str, Any] = {
    "png": None,
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
# A fixed salt makes SVG ids reproducible. Font type 42 is TrueType: journals reject matplotlib's
# default Type 3 fonts.
_SAVE_RC_PARAMS: Any = {"svg.hashsalt": "graph", "pdf.fonttype": 42}
# The default resolution gives about `_TARGET_PIXEL_COUNT` pixels, within these bounds.
_MIN_DPI = 100.0
_MAX_DPI = 200.0
_TARGET_PIXEL_COUNT = 2.5e6
# Much faster than the default level, and the file is only slightly larger.
_PNG_COMPRESSION_LEVEL = 3


class FigureOptions(NamedTuple):
    """The output options of a plot. Without `ax` and `figure`, it creates a pyplot figure.

    Attributes
    ----------
    ax : Axes or None
        The user's Axes to draw on.
    title : str or None
    save_path : str, path-like or None
        The file to write. Its extension selects the format.
    figure : Figure or None
        An empty figure to resize and draw on.
    column_count : int or None
        The number of panels in each row of a grid. By default it is chosen to fit a page.
    """

    ax: Axes | None = None
    title: str | None = None
    save_path: SavePath = None
    figure: Figure | None = None
    column_count: int | None = None

    def check_values(self) -> None:
        """Raise GraphError for an option that would otherwise fail only after drawing."""
        _check_axes(self.ax)
        _check_save_path(self.save_path)
        if self.column_count is None:
            return
        if not isinstance(self.column_count, Integral) or self.column_count <= 0:
            raise GraphError(
                "columns= must be a positive integer such as 3, "
                f"got {format_value(self.column_count)}."
            )


def build_figure_options(
    ax: Axes | None, title: str | None, save: SavePath, columns: int | None = None
) -> FigureOptions:
    """Validate the output keywords of a plotting method, before anything is computed or drawn."""
    options = FigureOptions(ax=ax, title=title, save_path=save, column_count=columns)
    options.check_values()
    return options


def _check_axes(ax: object) -> None:
    """Raise GraphError unless `ax` is None or a single Axes."""
    if ax is not None and not isinstance(ax, Axes):
        raise GraphError(f"ax= must be one matplotlib Axes, got a {type(ax).__name__}.")


def _get_file_format(path: str | os.PathLike[str]) -> str:
    """Return the extension of `path` in lowercase, without the dot."""
    return Path(path).suffix[1:].lower()


def _check_save_path(path: SavePath) -> None:
    """Raise GraphError unless `path` is None or a writable path with a supported extension."""
    if path is None:
        return
    if not isinstance(path, str | os.PathLike) or _get_file_format(path) not in _METADATA_BY_FORMAT:
        raise GraphError(
            f"cannot save a figure as {path!r}. The file name must end in .png, .svg or .pdf."
        )
    validate_output_path(path)


def prepare_figure(
    figure: Figure | None, size_inches: tuple[float, float], layout_engine: str | LayoutEngine
) -> Figure:
    """Configure and return `figure`, or if it is None a pyplot figure, which notebooks show."""
    if figure is None:
        return plt.figure(figsize=size_inches, layout=layout_engine, facecolor=BACKGROUND_COLOR)
    figure.set(size_inches=size_inches, layout_engine=layout_engine, facecolor=BACKGROUND_COLOR)
    return figure


def apply_chart_style(ax: Axes) -> None:
    """Give the spines and ticks of `ax` the style that all charts share."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED_COLOR)
    ax.tick_params(color=MUTED_COLOR, labelcolor=TEXT_COLOR, labelsize=SMALL_FONT_SIZE)


def prepare_chart_axes(options: FigureOptions, size_inches: tuple[float, float]) -> Axes:
    """Return `options.ax`, or else the only Axes of a figure of `size_inches`, in the chart style.

    That figure uses constrained layout, which keeps the labels from being clipped.
    """
    ax = options.ax
    if ax is None:
        figure = prepare_figure(options.figure, size_inches, "constrained")
        ax = figure.add_subplot(facecolor=BACKGROUND_COLOR)
    apply_chart_style(ax)
    return ax


def add_legend(
    parent: Axes | Figure, handles: Sequence[Any], labels: Sequence[str], **legend_options: Any
) -> Legend:
    """Add a legend whose `labels` are literal text. `legend_options` go to `parent.legend`."""
    defaults: dict[str, Any] = {
        "frameon": False,
        "fontsize": SMALL_FONT_SIZE,
        "labelcolor": TEXT_COLOR,
    }
    # matplotlib drops labels that start with "_", so the labels replace placeholders afterward.
    placeholders = ["name"] * len(labels)
    legend = parent.legend(handles, placeholders, **(defaults | legend_options))
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL_TEXT_OPTIONS)
    return legend


def finalize_chart(ax: Axes, options: FigureOptions, *, crop: bool = False) -> Axes:
    """Set the title and save the figure as `options` request, and return `ax`."""
    if options.title is not None:
        max_width = _MAX_TITLE_WIDTH_FRACTION * ax.bbox.width * POINTS_PER_INCH / ax.figure.dpi
        title = wrap_title(options.title, max_width)
        ax.set_title(title, fontsize=TITLE_FONT_SIZE, color=TEXT_COLOR, **LITERAL_TEXT_OPTIONS)
    save_figure(get_root_figure(ax), options.save_path, crop=crop)
    return ax


def get_root_figure(ax: Axes) -> Figure:
    """Return the top-level figure of `ax`, which may be in a subfigure."""
    assert ax.figure is not None
    return ax.figure.figure


def render_figure(figure: Figure, file_format: str, *, crop: bool = False) -> bytes:
    """Return `figure` as the contents of a "png", "svg" or "pdf" file.

    `crop` fits the image to the drawn artists. It is for a user's figure, whose margins may be
    too small for them.
    """
    dpi = mpl.rcParams["savefig.dpi"]
    if dpi == "figure":
        target_dpi = (_TARGET_PIXEL_COUNT / figure.get_size_inches().prod()) ** 0.5
        dpi = round(min(_MAX_DPI, max(_MIN_DPI, target_dpi)))
    save_options: dict[str, Any] = {"dpi": dpi, "metadata": _METADATA_BY_FORMAT[file_format]}
    if crop:
        save_options["bbox_inches"] = "tight"
    if file_format == "png":
        save_options["pil_kwargs"] = {"compress_level": _PNG_COMPRESSION_LEVEL}
    with mpl.rc_context(_SAVE_RC_PARAMS), BytesIO() as buffer:
        figure.savefig(buffer, format=file_format, **save_options)
        content = buffer.getvalue()
    if file_format == "svg":
        return replace_invalid_xml_characters(content.decode()).encode()
    return content


def save_figure(figure: Figure, path: SavePath, *, crop: bool = False) -> None:
    """Write `figure` atomically, in the format of the extension of `path`, unless it is None."""
    if path is None:
        return
    _check_save_path(path)
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(render_figure(figure, _get_file_format(path), crop=crop))
