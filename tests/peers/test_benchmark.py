"""Real discovery tools through the example of `ga.benchmark`."""

import runpy

import pytest

from tests.support import ROOT


def test_benchmark_ranks_pc_ges_and_lingam_above_baselines(tmp_path, monkeypatch):
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    ges = pytest.importorskip("causallearn.search.ScoreBased.GES").ges
    lingam = pytest.importorskip("lingam")
    algorithms = {
        "PC": lambda data: pc(data.to_numpy(), 0.01, show_progress=False),
        "GES": lambda data: ges(data.to_numpy()),
        "DirectLiNGAM": lambda data: lingam.DirectLiNGAM().fit(data),
    }
    monkeypatch.chdir(tmp_path)
    main = runpy.run_path(ROOT / "examples" / "benchmark_study.py")["main"]
    study = main(algorithms)
    assert study.failures.empty
    summary = study.summary(by=["rows", "noise"]).loc[2000]
    for name in algorithms:
        assert (
            summary.loc[("uniform", name), "skeleton_f1"]
            > summary.loc[("uniform", "r2_sort"), "skeleton_f1"]
        )
    # LiNGAM finds directions only where the noise is not Gaussian.
    assert (
        summary.loc[("uniform", "DirectLiNGAM"), "f1"]
        > 0.9
        > summary.loc[("gaussian", "DirectLiNGAM"), "f1"]
    )
    assert main(algorithms).scores.identical(study.scores)  # `seconds` too, so nothing ran again
