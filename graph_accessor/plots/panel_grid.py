"""Arrange the panels of a heatmap or network plot with their titles, legend and colorbar.

All text is measured before the figure is created. That avoids the extra draws of matplotlib's
layout engines, and gives each panel exactly the size at which its labels fit. Lengths are in
points, and y points up. From top to bottom, a figure has:

- the figure title, if it is a grid;
- the rows of panels. Above each panel is a header, with a title and a subtitle. Right of the
  panels is the colorbar, or the legend of a single panel;
- the legend, if it is a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from graph_accessor.plots.figure import (
    POINTS_PER_INCH,
    FigureOptions,
    add_legend,
    get_root_figure,
    prepare_figure,
    save_figure,
)
from graph_accessor.plots.palette import (
    BACKGROUND_COLOR,
    FONT_SIZE,
    MUTED_COLOR,
    SMALL_FONT_SIZE,
    TEXT_COLOR,
    TITLE_FONT_SIZE,
)
from graph_accessor.plots.text import (
    LINE_HEIGHT,
    LITERAL_TEXT_OPTIONS,
    measure_max_text_width,
    wrap_text,
    wrap_title,
)
from graph_accessor.utils.errors import GraphError

# The default number of columns is chosen to fit a page of this size.
_PAGE_WIDTH = 700.0
_PAGE_HEIGHT = 600.0
_TYPICAL_HEADER_HEIGHT = 32.0

_FIGURE_MARGIN = 8.0
_FIGURE_TITLE_PADDING = 6
_PANEL_SPACING = 16.0

_MIN_HEADER_WIDTH = 150.0  # headers of narrower panels are wrapped at this width
_HEADER_PADDING = 4
_TEXT_BLOCK_PADDING = 3
_TITLE_OFFSET = 7  # from the top of the space for the subtitle to the title's baseline
_SUBTITLE_OFFSET = 2  # from the top of that space to the top of the subtitle
_SUBTITLE_SEPARATOR = "  ·  "

_COLORBAR_WIDTH = 8.0
_COLORBAR_WIDTH_WITH_LABELS = 68.0
_COLORBAR_OFFSET = 10  # from the right edge of the panels
_MAX_COLORBAR_HEIGHT = 130.0

_LEGEND_ROW_HEIGHT = 15.0
_LEGEND_PADDING = 8
_LEGEND_ENTRY_PADDING_EM = 2.4  # in multiples of the font size

# In fractions of the user's Axes: the colorbar's (x, y, width, height), and the smallest width
# that the Axes keep when they shrink for a legend.
_INSET_COLORBAR_BOUNDS = (1.04, 0.2, 0.035, 0.6)
_MIN_AXES_WIDTH_FRACTION = 0.5


class PanelTitle(NamedTuple):
    """The text above a panel.

    Attributes
    ----------
    name : str
        The title, which may be empty.
    subtitle_rows : sequence of sequences of str
        Rows of short texts, such as "SHD 3". Lines break only between texts.
    """

    name: str
    subtitle_rows: Sequence[Sequence[str]] = ()


class LegendSpec(NamedTuple):
    """The legend or the colorbar that all panels share. The default is neither.

    Attributes
    ----------
    handles, labels : sequence
        The entries of the legend.
    color_scale : ScalarMappable or None
        The scale of the colorbar.
    colorbar_label : str
    handle_length : float
        The length of a legend handle, in multiples of the font size.
    """

    handles: Sequence[Any] = ()
    labels: Sequence[str] = ()
    color_scale: ScalarMappable | None = None
    colorbar_label: str = ""
    handle_length: float = 3.2

    @property
    def width(self) -> float:
        """The width of the colorbar or of one legend column, including labels."""
        if self.color_scale is not None:
            return _COLORBAR_WIDTH_WITH_LABELS
        if not self.labels:
            return 0.0
        handle_width = (self.handle_length + _LEGEND_ENTRY_PADDING_EM) * SMALL_FONT_SIZE
        return measure_max_text_width(self.labels, SMALL_FONT_SIZE) + handle_width


class _Header(NamedTuple):
    """A `PanelTitle` after wrapping. Either text may have several lines, or be empty."""

    title: str
    subtitle: str


class _GridGeometry(NamedTuple):
    """The measurements of a figure of panels, in points.

    Attributes
    ----------
    figure_width, figure_height : float
    figure_title : str
        The wrapped title, which may be empty.
    grid_top : float
        The y coordinate of the top edge of the first row of panels, below their headers.
    grid_width, grid_height : float
        The extent of all panels, without tick labels and the headers of the first row.
    column_width : float
        The width of a panel, or of the widest header if that is greater.
    row_pitch : float
        The vertical distance between the top edges of two consecutive rows.
    subtitle_height : float
        The height of the tallest subtitle.
    legend_column_count : int
        The number of columns of a legend below the panels.
    """

    figure_width: float
    figure_height: float
    figure_title: str
    grid_top: float
    grid_width: float
    grid_height: float
    column_width: float
    row_pitch: float
    subtitle_height: float
    legend_column_count: int

    def add_axes(self, figure: Figure, x: float, y: float, width: float, height: float) -> Axes:
        """Add Axes to `figure` whose lower left corner is at (`x`, `y`)."""
        bounds = (
            x / self.figure_width,
            y / self.figure_height,
            width / self.figure_width,
            height / self.figure_height,
        )
        return figure.add_axes(bounds, facecolor=BACKGROUND_COLOR)


def _measure_text_height(text: str, font_size: float) -> float:
    """Return the height of `text` including padding, or 0 if it is empty."""
    if not text:
        return 0.0
    line_count = text.count("\n") + 1
    return line_count * font_size * LINE_HEIGHT + _TEXT_BLOCK_PADDING


def _choose_column_count(panel_count: int, panel_size: tuple[float, float]) -> int:
    """Return the number of columns at which the grid best fits a page, with few empty cells."""
    panel_width, panel_height = panel_size
    cell_width = panel_width + _PANEL_SPACING
    cell_height = panel_height + (_PANEL_SPACING + _TYPICAL_HEADER_HEIGHT)

    def compute_cost(row_count: int) -> float:
        column_count = ceil(panel_count / row_count)
        page_overflow = max(
            1, column_count * cell_width / _PAGE_WIDTH, row_count * cell_height / _PAGE_HEIGHT
        )
        return page_overflow * row_count * column_count / panel_count

    best_row_count = min(range(1, panel_count + 1), key=compute_cost)
    return ceil(panel_count / best_row_count)


@dataclass(kw_only=True)
class PanelGrid:
    """Empty Axes of equal size, one for each title, with their headers and legend.

    Construction creates the figure. Draw on `axes`, then call `finalize_figure`.

    Attributes
    ----------
    figure_options : FigureOptions
    titles : sequence of PanelTitle
    legend : LegendSpec
    panel_size : (float, float)
        The width and height of each Axes. The user's Axes keep their size instead.
    is_grid : bool
        Whether the result is the Figure rather than a single Axes. False on the user's Axes.
    default_column_count : int or None
        The number of columns, unless `figure_options` sets it. None chooses it to fit a page.
    left_margin, bottom_margin : float
        The space for tick labels left of the first column and below the last row.
    column_count : int
    axes : list of Axes
        The panels, row by row.
    """

    figure_options: FigureOptions
    titles: Sequence[PanelTitle]
    legend: LegendSpec
    panel_size: tuple[float, float]
    is_grid: bool
    default_column_count: int | None = None
    left_margin: float = 0.0
    bottom_margin: float = 0.0

    def __post_init__(self) -> None:
        panel_count = len(self.titles)
        user_ax = self.figure_options.ax
        if user_ax is not None and panel_count > 1:
            raise GraphError(
                f"ax= holds one panel, but this figure has {panel_count}. Omit ax=, or select one "
                "graph and one lag."
            )
        column_count = (
            self.figure_options.column_count
            or self.default_column_count
            or _choose_column_count(panel_count, self.panel_size)
        )
        self.column_count = min(panel_count, column_count)
        if user_ax is None:
            self.axes = self._create_axes()
        else:
            self.is_grid = False
            self._configure_user_axes(user_ax)
            self.axes = [user_ax]

    def is_first_in_row(self, panel_index: int) -> bool:
        """Return whether no panel is left of this one."""
        return panel_index % self.column_count == 0

    def is_last_in_column(self, panel_index: int) -> bool:
        """Return whether no panel is below this one."""
        return panel_index + self.column_count >= len(self.titles)

    def finalize_figure(self) -> Axes | Figure:
        """Save the figure if requested. Return it if `is_grid`, and otherwise its only panel."""
        figure = get_root_figure(self.axes[0])
        is_user_figure = self.figure_options.ax is not None
        save_figure(figure, self.figure_options.save_path, crop=is_user_figure)
        return figure if self.is_grid else self.axes[0]

    @property
    def _title_font_size(self) -> float:
        """The font size of panel titles, which in a grid are smaller than the figure title."""
        return FONT_SIZE + 1 if self.is_grid else TITLE_FONT_SIZE

    @property
    def _has_bottom_legend(self) -> bool:
        return self.is_grid and bool(self.legend.labels)

    def _wrap_header(self, panel_title: PanelTitle, max_width: float) -> _Header:
        """Wrap the title and subtitle of a panel into lines of at most `max_width`."""
        title = panel_title.name
        subtitle_rows = list(panel_title.subtitle_rows)
        if not self.is_grid and self.figure_options.title is not None:
            # A single panel shows the user's title, and its name moves to the subtitle.
            if title:
                subtitle_rows.insert(0, [title])
            title = str(self.figure_options.title)
        title_lines = wrap_text(title.split(" "), " ", max_width, self._title_font_size)
        subtitle_lines = []
        for row in subtitle_rows:
            subtitle_lines += wrap_text(row, _SUBTITLE_SEPARATOR, max_width, SMALL_FONT_SIZE)
        return _Header("\n".join(title_lines), "\n".join(subtitle_lines))

    def _draw_header(self, ax: Axes, header: _Header, subtitle_height: float) -> None:
        """Draw `header` above `ax`, with a space of `subtitle_height` below the title."""
        if header.title:
            ax.set_title(
                header.title,
                y=1,
                pad=subtitle_height + _TITLE_OFFSET,
                size=self._title_font_size,
                color=TEXT_COLOR,
                **LITERAL_TEXT_OPTIONS,
            )
        if header.subtitle:
            ax.annotate(
                header.subtitle,
                xy=(0.5, 1),
                xycoords="axes fraction",
                xytext=(0, subtitle_height + _SUBTITLE_OFFSET),
                textcoords="offset points",
                ha="center",
                va="top",
                size=SMALL_FONT_SIZE,
                color=MUTED_COLOR,
                linespacing=1.2,
                **LITERAL_TEXT_OPTIONS,
            )

    def _configure_user_axes(self, ax: Axes) -> None:
        """Add the header and the legend to the user's Axes, which shrink to leave space for it."""
        bounds = ax.get_position(original=True)
        width_pixels = bounds.transformed(ax.figure.transSubfigure).width
        width = width_pixels * POINTS_PER_INCH / ax.figure.dpi
        width_fraction = max(_MIN_AXES_WIDTH_FRACTION, 1 - self.legend.width / width)
        # A layout engine would make that space itself.
        if width_fraction < 1 and get_root_figure(ax).get_layout_engine() is None:
            ax.set_position((bounds.x0, bounds.y0, bounds.width * width_fraction, bounds.height))
            ax.set_in_layout(True)  # `set_position` has reset it
        header = self._wrap_header(self.titles[0], width * width_fraction)
        self._draw_header(ax, header, _measure_text_height(header.subtitle, SMALL_FONT_SIZE))
        if self.legend.color_scale is not None:
            self._draw_colorbar(ax.inset_axes(_INSET_COLORBAR_BOUNDS), self.legend.color_scale)
        self._draw_side_legend(ax)

    def _measure_grid(self, headers: Sequence[_Header]) -> _GridGeometry:
        """Return the size of the figure and of its parts."""
        panel_width, panel_height = self.panel_size
        titles = [header.title for header in headers]
        subtitles = [header.subtitle for header in headers]
        title_height = max(_measure_text_height(text, self._title_font_size) for text in titles)
        subtitle_height = max(_measure_text_height(text, SMALL_FONT_SIZE) for text in subtitles)
        header_height = subtitle_height + title_height + _HEADER_PADDING
        column_width = max(
            panel_width,
            measure_max_text_width(titles, self._title_font_size),
            measure_max_text_width(subtitles, SMALL_FONT_SIZE),
        )
        row_count = ceil(len(headers) / self.column_count)
        row_pitch = panel_height + header_height + _PANEL_SPACING
        grid_width = self.column_count * (column_width + _PANEL_SPACING) - _PANEL_SPACING
        grid_height = row_count * row_pitch - _PANEL_SPACING - header_height

        legend_width = self.legend.width
        figure_width = 2 * _FIGURE_MARGIN + self.left_margin + grid_width
        if not self._has_bottom_legend:
            figure_width += legend_width
        figure_title = ""
        if self.is_grid and self.figure_options.title:
            figure_title = wrap_title(self.figure_options.title, figure_width - 2 * _FIGURE_MARGIN)
        figure_width = max(
            figure_width,
            measure_max_text_width([figure_title], TITLE_FONT_SIZE) + 2 * _FIGURE_MARGIN,
            legend_width + 2 * _FIGURE_MARGIN,
        )

        entry_count = len(self.legend.labels)
        content_width = figure_width - 2 * _FIGURE_MARGIN
        legend_column_count = max(1, int(content_width // max(legend_width, 1)))
        content_height = grid_height + self.bottom_margin
        if self._has_bottom_legend:
            legend_row_count = ceil(entry_count / legend_column_count)
            legend_height = _LEGEND_ROW_HEIGHT * legend_row_count + _LEGEND_PADDING
            grid_top = _FIGURE_MARGIN + legend_height + content_height
        else:
            legend_height = _LEGEND_ROW_HEIGHT * (entry_count + 1)
            grid_top = _FIGURE_MARGIN + max(content_height, legend_height)
        figure_height = grid_top + header_height
        if figure_title:
            figure_title_height = _measure_text_height(figure_title, TITLE_FONT_SIZE)
            figure_height += figure_title_height + _FIGURE_TITLE_PADDING
        figure_height += _FIGURE_MARGIN

        return _GridGeometry(
            figure_width=figure_width,
            figure_height=figure_height,
            figure_title=figure_title,
            grid_top=grid_top,
            grid_width=grid_width,
            grid_height=grid_height,
            column_width=column_width,
            row_pitch=row_pitch,
            subtitle_height=subtitle_height,
            legend_column_count=legend_column_count,
        )

    def _create_axes(self) -> list[Axes]:
        """Create the figure with its title, headers and legend, and return the panels."""
        panel_width, panel_height = self.panel_size
        header_width = max(panel_width, _MIN_HEADER_WIDTH)
        headers = [self._wrap_header(panel_title, header_width) for panel_title in self.titles]
        geometry = self._measure_grid(headers)
        size_inches = (
            geometry.figure_width / POINTS_PER_INCH,
            geometry.figure_height / POINTS_PER_INCH,
        )
        figure = prepare_figure(self.figure_options.figure, size_inches, layout_engine="none")

        grid_left = _FIGURE_MARGIN + self.left_margin
        axes = []
        for panel_index, header in enumerate(headers):
            row, column = divmod(panel_index, self.column_count)
            column_left = grid_left + column * (geometry.column_width + _PANEL_SPACING)
            x = column_left + (geometry.column_width - panel_width) / 2
            y = geometry.grid_top - panel_height - row * geometry.row_pitch
            ax = geometry.add_axes(figure, x, y, panel_width, panel_height)
            self._draw_header(ax, header, geometry.subtitle_height)
            axes.append(ax)

        if geometry.figure_title:
            figure.suptitle(
                geometry.figure_title,
                y=1 - _FIGURE_MARGIN / geometry.figure_height,
                size=TITLE_FONT_SIZE,
                color=TEXT_COLOR,
                **LITERAL_TEXT_OPTIONS,
            )
        if self.legend.color_scale is not None:
            colorbar_height = min(_MAX_COLORBAR_HEIGHT, geometry.grid_height)
            x = grid_left + geometry.grid_width + _COLORBAR_OFFSET
            y = geometry.grid_top - (geometry.grid_height + colorbar_height) / 2
            colorbar_ax = geometry.add_axes(figure, x, y, _COLORBAR_WIDTH, colorbar_height)
            self._draw_colorbar(colorbar_ax, self.legend.color_scale)
        if self._has_bottom_legend:
            self._draw_legend(
                figure, loc="lower center", ncols=geometry.legend_column_count, columnspacing=1.4
            )
        else:
            self._draw_side_legend(axes[0])
        return axes

    def _draw_side_legend(self, ax: Axes) -> None:
        """Draw the legend right of `ax`, if it has any entries."""
        if self.legend.labels:
            self._draw_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))

    def _draw_legend(self, parent: Axes | Figure, **position_options: Any) -> None:
        add_legend(
            parent,
            self.legend.handles,
            self.legend.labels,
            # These five are in multiples of the font size.
            borderpad=0.2,
            borderaxespad=0.8,
            labelspacing=0.6,
            handlelength=self.legend.handle_length,
            handleheight=1.2,
            **position_options,
        )

    def _draw_colorbar(self, ax: Axes, color_scale: ScalarMappable) -> None:
        """Fill `ax` with a vertical colorbar."""
        colorbar = get_root_figure(ax).colorbar(color_scale, cax=ax)
        ax.spines["outline"].set_visible(False)
        ax.tick_params(
            labelsize=SMALL_FONT_SIZE, labelcolor=TEXT_COLOR, color=MUTED_COLOR, length=2
        )
        ax.locator_params(axis="y", nbins=5)
        ax.ticklabel_format(axis="y", scilimits=(-2, 4))
        ax.yaxis.get_offset_text().set(size=SMALL_FONT_SIZE, color=TEXT_COLOR, ha="left")
        colorbar.set_label(
            self.legend.colorbar_label, size=FONT_SIZE, color=TEXT_COLOR, **LITERAL_TEXT_OPTIONS
        )
