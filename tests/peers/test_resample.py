"""Real discovery tools behind `ga.resample`."""

import pytest

import graph_accessor as ga
from tests.observations.designs import LAGGED_CHAIN, sample_dated_series, sample_visits

TRUTH = ga.graph([("a", "c", 1.0), ("b", "c", -1.0), ("c", "d", 0.8)])
DATA = TRUTH.causal.sample(1500, noise="uniform")


def test_resample_accepts_result_objects_and_bare_arrays():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    ges = pytest.importorskip("causallearn.search.ScoreBased.GES").ges
    lingam = pytest.importorskip("lingam")
    algorithms = {
        "pc": lambda sample: pc(sample.to_numpy(), 0.001, show_progress=False),
        "ges": lambda sample: ges(sample.to_numpy()),
        "lingam": lambda sample: lingam.DirectLiNGAM().fit(sample),
        "matrix": lambda sample: lingam.DirectLiNGAM().fit(sample).adjacency_matrix_,
    }
    runs = ga.resample(
        DATA, algorithms, scheme="subsample", runs=5, convention={"matrix": "lingam"}, n_jobs=2
    )
    assert TRUTH.causal.shd(runs.causal.consensus("run")).values.tolist() == [0] * 4


@pytest.mark.parametrize(
    "data",
    [sample_dated_series(), sample_visits(60, missed_fraction=0).set_index(["patient", "month"])],
    ids=["dated rows", "panel"],
)
def test_resample_preserves_the_links_that_pcmci_finds(data):
    data_processing = pytest.importorskip("tigramite.data_processing")
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    def run_pcmci(sample):
        search = PCMCI(data_processing.DataFrame(sample.to_numpy(float)), ParCorr())
        results = search.run_pcmci(tau_min=1, tau_max=1, pc_alpha=0.01, alpha_level=0.001)
        return ga.graph(results, nodes=list(sample.columns))

    runs = ga.resample(data.sample(frac=1, random_state=0), run_pcmci, runs=5)
    assert (LAGGED_CHAIN.causal.recall(runs) == 1).all()
