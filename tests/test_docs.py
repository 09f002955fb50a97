"""The documentation's code blocks and the examples run, and print what is documented."""

import os
import re
import runpy
import shlex
import shutil
from importlib.util import find_spec

import pytest

from graph_accessor.cli import main
from tests import catalog
from tests.support import ROOT

PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
EXAMPLE_OUTPUT_DIRECTORY = ROOT / "tests" / "data" / "example_output"
EXAMPLE_FILES = {
    "benchmark_study": {"benchmark.png", "ranking.png"},
    "demo": {"sachs_heatmaps.png", "sachs_report.html", "sachs_truth.png"},
    "effects": {"effects_ranking.png"},
    "gallery": {path.name for path in ROOT.glob("docs/images/*.png")} - {"report.png"},
    "gene_network": {"genes_precision.png", "genes_roc.png"},
    "hidden_causes": {"alarm_fci.png", "alarm_hidden.png"},
    "no_truth_study": {"consensus.png"},
    "sachs_experiments": set(),
}


def run_shell_block(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("graph-accessor "):
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
        elif line.startswith("cd "):
            os.chdir(line.removeprefix("cd "))


def run_page(page_path, capsys):
    """Run a page's blocks in one namespace. A `text` block is the output of the block before it."""
    namespace = {"__name__": "__main__"}
    for language, code in CODE_BLOCK.findall(page_path.read_text(encoding="utf-8")):
        output = capsys.readouterr().out
        requirement = re.match(r"# needs: (\w+)", code)
        if language == "text":
            assert output.split() == code.split()
        elif language == "python" and (requirement is None or find_spec(requirement[1])):
            exec(compile(code, str(page_path), "exec"), namespace)
        elif language == "sh" and "graph-accessor " in code:
            run_shell_block(code)


@pytest.fixture
def directory_with_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.filterwarnings("ignore::graph_accessor.GraphWarning")
@pytest.mark.usefixtures("directory_with_examples")
@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_code_blocks_print_the_documented_output(page_path, capsys):
    run_page(page_path, capsys)


@pytest.mark.parametrize("code", ["pass", "print(2)", "print(1, 2)"])
def test_run_page_fails_when_output_differs(code, tmp_path, capsys):
    page_path = tmp_path / "page.md"
    page_path.write_text(f"```python\n{code}\n```\n\n```text\n1\n```\n")
    with pytest.raises(AssertionError):
        run_page(page_path, capsys)


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("examples/*.py")))
def test_example_prints_and_writes_the_expected_output(
    name, directory_with_examples, capsys, monkeypatch
):
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(f"examples/{name}.py", run_name="__main__")
    expected = (EXAMPLE_OUTPUT_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8")
    # "..." in the expected output matches what varies between runs, such as a duration.
    pattern = r"[^&]*?".join(re.escape(text) for text in " ".join(expected.split()).split("..."))
    output = capsys.readouterr().out
    assert re.fullmatch(pattern, " ".join(output.split())), output
    paths = directory_with_examples.glob("*/*")
    assert {path.name for path in paths if path.suffix in (".png", ".html")} == EXAMPLE_FILES[name]


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(page_path):
    text = CODE_BLOCK.sub("", page_path.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [target for target in targets if not (page_path.parent / target).exists()] == []


def test_readme_links_to_every_page():
    readme = PAGE_PATHS[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGE_PATHS[1:] if f"(docs/{path.name})" not in readme] == []


@pytest.mark.parametrize("name", catalog.BUILDER_BY_PAGE)
def test_generated_pages_are_current(name):
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    assert text == catalog.regenerate_page(name, text), "run python -m tests.catalog"
