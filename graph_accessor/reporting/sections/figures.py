"""Render matplotlib figures as SVG images that are embedded in the page."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure

from graph_accessor.plots.figure import FigureOptions, render_figure
from graph_accessor.reporting.error_handling import summarize_error
from graph_accessor.reporting.sections.elements import ImageGallery, SvgImage
from graph_accessor.utils.errors import GraphError

_CSS_PIXELS_PER_INCH = 96

type DrawFunction = Callable[[FigureOptions], object]


@contextmanager
def use_report_style() -> Iterator[None]:
    """Draw with matplotlib's default style, independently of the user's `rcParams`.

    Labels are saved as SVG text, which the browser renders with its own fonts. Matplotlib's
    warnings about missing glyphs and unsupported scripts therefore do not apply.
    """
    with matplotlib.style.context(["default", {"svg.fonttype": "none"}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Glyph .* missing|Matplotlib currently does not")
        yield


def render_svg_image(caption: str, figure: Figure) -> SvgImage:
    """Render `figure` as an SVG image. Call this within `use_report_style`."""
    encoded_svg = b64encode(render_figure(figure, "svg")).decode()
    width = round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)
    return SvgImage(caption, f"data:image/svg+xml;base64,{encoded_svg}", width)


def build_image_gallery(
    title: str, draw_by_caption: Mapping[str, DrawFunction], description: str = ""
) -> ImageGallery:
    """Build a gallery with an image for each caption, or a note if drawing raises GraphError."""
    images = []
    notes = []
    for caption, draw_figure in draw_by_caption.items():
        try:
            with use_report_style():
                figure = Figure()
                draw_figure(FigureOptions(figure=figure))
                images.append(render_svg_image(caption, figure))
        except GraphError as error:
            notes.append(f"{caption}: {summarize_error(error)}")
    return ImageGallery(title, images, description, notes)
