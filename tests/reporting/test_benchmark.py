"""The report on the result of `ga.benchmark`."""

import matplotlib.pyplot as plt
import pytest

import graph_accessor as ga


def fail_above_four_nodes(data):
    """Return the empty graph, or raise an error whose message must be escaped in HTML."""
    if data.shape[1] > 4:
        raise ValueError("<singular> matrix")
    return []


@pytest.fixture(scope="module")
def study():
    problems = ga.problems(nodes=[4, 6], rows=200, repeats=3)
    with pytest.warns(ga.GraphWarning, match="3 of 24 runs failed"):
        return ga.benchmark({"fragile": fail_above_four_nodes}, problems)


def test_report_shows_summary_ranking_and_failures_of_study(build_report, study):
    report = build_report(study)
    expected_means = study.summary()["class_shd"].to_dict()
    assert report.get_values("Mean scores", "Class SHD") == expected_means
    means_by_nodes = study.summary(by="nodes")["class_shd"]
    assert report.get_values("Class SHD by nodes", "6") == means_by_nodes.loc[6].to_dict()
    assert report.get_values("Mean ranks", "Mean rank") == study.rank().ranks.to_dict()
    failure_reasons = [row["Reason"].text for row in report.get_rows("Failed runs")]
    assert failure_reasons == ["ValueError: <singular> matrix"] * 3
    assert "no algorithm beats a yardstick" in report.verdict
    assert "3 of 6 for fragile" in report.verdict
    assert list(report.parse_figures()) == ["Class SHD", "Mean ranks"]
    assert not plt.get_fignums()


def test_report_raises_when_study_is_combined_with_truth(build_report, study):
    with pytest.raises(ga.GraphError, match="its own truths"):
        build_report(study, truth=ga.random_dag(4, 3))
