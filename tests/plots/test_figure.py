"""Behavior that all plotting methods share: Axes, titles, saved files and colors."""

import re
import runpy
from xml.etree import ElementTree

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

import graph_accessor as ga
from graph_accessor.plots.charts.metric_charts import plot_roc_curves
from graph_accessor.plots.figure import FigureOptions
from graph_accessor.plots.heatmap.build_heatmap import plot_heatmap
from graph_accessor.plots.network.build_network import plot_network
from graph_accessor.plots.palette import STATUS_STYLES
from tests.support import ROOT

# This would raise an error if it were parsed as mathtext, and must be escaped in SVG.
SPECIAL_TEXT = r"_$\oops_$ <b>"
TRUTH = ga.graph([(SPECIAL_TEXT, "b"), ("b", "c")])
OPTIONS_BY_METHOD = {
    "plot": {},
    "heatmap": {},
    "plot_roc": {},
    "plot_precision_recall": {},
    "plot_sweep": {},
    "plot_baseline": {"metrics": "f1", "draws": 10},
}


def plot_comparison(method_name, estimate=TRUTH, **options):
    """Call a plotting method of `TRUTH`."""
    method = getattr(TRUTH.causal, method_name)
    return method(estimate, **OPTIONS_BY_METHOD[method_name], **options)


@pytest.mark.parametrize("method_name", OPTIONS_BY_METHOD)
def test_plot_is_reproducible_and_has_no_side_effects(method_name, tmp_path, capfd):
    original_rc_params = dict(mpl.rcParams)
    original_truth = TRUTH.copy()
    for file_name in ("one.svg", "two.svg"):
        plot_comparison(
            method_name, {SPECIAL_TEXT: TRUTH}, title=SPECIAL_TEXT, save=tmp_path / file_name
        )
    svg = (tmp_path / "one.svg").read_text(encoding="utf-8")
    assert svg == (tmp_path / "two.svg").read_text(encoding="utf-8")
    assert "<b>" not in svg
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one.svg", "two.svg"]
    assert dict(mpl.rcParams) == original_rc_params
    assert TRUTH.equals(original_truth)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("method_name", OPTIONS_BY_METHOD)
def test_plot_draws_on_user_axes(method_name):
    ax = Figure().add_subplot()
    assert plot_comparison(method_name, ax=ax, title=SPECIAL_TEXT) is ax
    assert ax.get_title() == SPECIAL_TEXT
    assert ax.has_data()
    assert not plt.get_fignums()


@pytest.mark.parametrize("plot_function", [plot_network, plot_heatmap, plot_roc_curves])
def test_plot_does_not_use_pyplot_when_figure_is_passed(plot_function):
    figure = Figure()
    assert plot_function(TRUTH, TRUTH, FigureOptions(figure=figure)).figure is figure
    assert not plt.get_fignums()


@pytest.mark.parametrize(("file_name", "signature"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_save_selects_format_by_extension(file_name, signature, tmp_path):
    path = tmp_path / file_name
    plot_comparison("plot", save=str(path))
    content = path.read_bytes()
    plot_comparison("plot", save=path)
    assert content == path.read_bytes()
    assert content.startswith(signature)
    assert b"/Type3" not in content


@pytest.mark.parametrize("method_name", OPTIONS_BY_METHOD)
@pytest.mark.parametrize(
    ("file_name", "message"), [("a.csv", ".png, .svg or .pdf"), ("no/a.png", "does not exist")]
)
def test_save_raises_before_drawing_when_path_is_invalid(method_name, file_name, message, tmp_path):
    with pytest.raises(ga.GraphError, match=message):
        plot_comparison(method_name, save=tmp_path / file_name)
    assert not plt.get_fignums()
    assert not list(tmp_path.iterdir())


def test_save_keeps_existing_file_when_rendering_fails(tmp_path):
    path = tmp_path / "a.svg"
    path.write_text("old")
    ax = plt.gca()
    ax.figure.text(0, 0, r"$\oops$")
    with pytest.raises(ValueError, match="oops"):
        plot_comparison("plot", ax=ax, save=path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("method_name", ["plot", "heatmap"])
def test_save_writes_well_formed_svg_when_text_has_control_characters(tmp_path, method_name):
    graph = ga.graph([("a\x0bb", "c\x01")])
    path = tmp_path / "figure.svg"
    getattr(graph.causal, method_name)(title="t\x1b", save=path)
    ElementTree.parse(path)
    assert "a\ufffdb" in path.read_text(encoding="utf-8")


def test_gallery_draws_every_image_of_the_manual():
    gallery = runpy.run_path(str(ROOT / "examples" / "gallery.py"))["list_figures"]()
    manual_page = (ROOT / "docs" / "plots.md").read_text(encoding="utf-8")
    assert {name for name, _, _ in gallery} == set(re.findall(r"images/(\w+)\.png", manual_page))
    for name, method, arguments in gallery:
        assert method(**arguments).figure.axes[0].has_data()
        assert (ROOT / "docs" / "images" / f"{name}.png").exists()


# The matrices of Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
@pytest.mark.parametrize(
    "simulation_matrix",
    [
        [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
        [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    ],
    ids=["protanopia", "deuteranopia"],
)
def test_status_colors_are_distinct_with_color_blindness(simulation_matrix):
    gamma = 2.2
    status_count = 5  # without self-loops
    colors = np.array([to_rgb(style.color) for style in STATUS_STYLES[:status_count]])
    simulated_linear = (colors**gamma @ np.transpose(simulation_matrix)).clip(0, 1)
    simulated = simulated_linear ** (1 / gamma)
    distances = np.linalg.norm(simulated - simulated[:, None], axis=2)
    assert distances[np.triu_indices(status_count, 1)].min() > 0.2
