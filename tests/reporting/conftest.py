import pytest

import graph_accessor as ga
from tests.reporting.parsed_report import ParsedReport


@pytest.fixture
def build_report(tmp_path):
    """Return a function that passes its arguments to `ga.report`, and parses the file."""

    def write_and_parse(estimates, **options):
        return ParsedReport(ga.report(estimates, tmp_path / "report.html", **options))

    return write_and_parse
