"""Background knowledge: Tetrad's files, violations, and the orientations that it implies."""

import numpy as np
import pytest

import graph_accessor as ga
from tests.algorithms.brute_force import list_consistent_extensions
from tests.graphs import read_sachs_truth, sample_dag
from tests.structure.latent_cases import build_case_graph, load_reference_cases, to_edge_set
from tests.support import get_shared_path


def list_rows(table):
    return table.to_numpy().tolist()


def read_knowledge_text(directory, text):
    path = directory / "knowledge.txt"
    path.write_text(text, encoding="utf-8")
    return ga.Knowledge.read(path)


def test_orient_matches_reference_cases():
    mpdag_cases = [case for case in load_reference_cases("adjustment") if case["kind"] == "mpdag"]
    for case in mpdag_cases:
        knowledge = ga.Knowledge(required=[(edge[0], edge[-1]) for edge in case["required_edges"]])
        oriented = build_case_graph(case["cpdag"], case["nodes"]).causal.orient(knowledge)
        assert to_edge_set(oriented) == to_edge_set(case["graph"])


def test_orient_returns_union_of_consistent_dags_or_raises_when_there_is_none():
    rng = np.random.default_rng(0)
    error_count = 0
    for _ in range(150):
        cpdag = sample_dag(rng, 5, 0.7).causal.cpdag()
        adjacency = cpdag.to_numpy(bool)
        labels = cpdag.index
        required, forbidden = rng.permutation(np.argwhere(adjacency | adjacency.T))[:2]
        # The required cause has no tier, so the rules do not contradict each other.
        early, late = rng.permutation([node for node in range(5) if node != required[0]])[:2]
        knowledge = ga.Knowledge(
            tiers=[[labels[early]], [labels[late]]],
            required=[labels[required]],
            forbidden=[labels[forbidden]],
        )
        consistent_dags = [
            dag
            for dag in list_consistent_extensions(adjacency)
            if dag[*required] and not dag[*forbidden] and not dag[late, early]
        ]
        if consistent_dags:
            oriented = cpdag.causal.orient(knowledge).to_numpy(bool)
            np.testing.assert_array_equal(oriented, np.any(consistent_dags, axis=0))
        else:
            error_count += 1
            with pytest.raises(ga.GraphError, match=r"knowledge|required"):
                cpdag.causal.orient(knowledge)
    # Both branches must be exercised.
    assert 10 < error_count < 120


@pytest.mark.parametrize(
    ("mark", "tier_count", "forbidden_count", "required_count"),
    [
        ("-->", 0, 1, 0),
        ("<--", 1, 1, 1),
        ("---", 0, 1, 0),
        ("<=>", 1, 2, 0),
        ("<->", 0, 0, 1),
        ("<-o", 0, 0, 1),
        ("o-o", 0, 0, 0),
        ("<-+", 1, 1, 1),
    ],
)
def test_violations_lists_edge_only_when_every_orientation_violates_rule(
    mark, tier_count, forbidden_count, required_count
):
    find_violations = ga.graph([("a", "b", mark)]).causal.violations
    assert len(find_violations(ga.Knowledge(tiers=[["a"], ["b"]]))) == tier_count
    assert len(find_violations(ga.Knowledge(forbidden=[("a", "b"), ("b", "a")]))) == forbidden_count
    assert len(find_violations(ga.Knowledge(required=[("a", "b")]))) == required_count


def test_violations_of_stack_names_each_run_and_warns_of_missing_run():
    graph = ga.graph([("a", "b"), ("b", "c")])
    stack = ga.stack({"forward": graph, "reversed": graph.T}, dim="run")
    knowledge = ga.Knowledge(tiers=[["a"], ["b"]], required=[("a", "c")])
    expected = [
        ["forward", "a", "c", "", "required"],
        ["reversed", "a", "c", "", "required"],
        ["reversed", "b", "a", "-->", "tiers"],
    ]
    assert list_rows(stack.causal.violations(knowledge)) == expected
    incomplete_stack = stack.reindex(run=["forward", "crashed", "reversed"])
    with pytest.warns(ga.GraphWarning, match="crashed"):
        violations = incomplete_stack.causal.violations(knowledge)
    assert list_rows(violations) == expected


def test_knowledge_read_parses_tier_flags_wildcards_and_groups(tmp_path):
    knowledge = read_knowledge_text(
        tmp_path,
        '/knowledge\naddtemporal\n\n1*- "a b" c z\n2 x*\n4 z\n\nforbiddirect\nx1 x2\nx2 z\n'
        "forbiddengroup\nx1 x2\nx3\nrequiredirect\nx2 z",
    )
    assert knowledge.tiers == [["a b", "c"], ["x*"], ["z"]]
    assert knowledge.required == [("x2", "z")]
    # By the flags * and -, the tier order, the forbidden edge and the forbidden group.
    violating_edges = [("a.b", "c"), ("c", "z"), ("x1", "c"), ("x1", "x2"), ("x2", "x3")]
    graph = ga.graph([*violating_edges, ("x2", "z"), ("a.b", "x3")])
    violations = graph.causal.violations(knowledge)
    assert sorted(zip(violations["cause"], violations["effect"], strict=True)) == violating_edges


SACHS_REQUIRED_EDGES = (
    "raf mek, pka jnk, erk akt, pka akt, mek erk, plc pkc, pip3 pip2, pip3 akt, pkc pka, "
    "plc pip2, pkc jnk, pka mek, pka p38, pka raf, pip2 pkc, pkc mek, pip3 plc, pka erk, "
    "pkc p38, pkc raf"
)
# For each file: its tiers, required edges and forbidden edges, as `split_groups` parses them.
TETRAD_KNOWLEDGE = {
    "abalone": (
        "Rings Sex, ShkW ShlW VisW, WhW",
        "",
        "Diam Sex, Len Sex, Hei Sex, Diam Rings, Len Rings, Hei Rings",
    ),
    "adult": (
        "nat-count race sex, "
        "Income age cap-gain cap-loss educ hrs-wk mar-stat occup relat workclass educ-num fnlwgt",
        "",
        "",
    ),
    # The first tier is marked with '*', which forbids every edge within it.
    "airfoil-self-noise": (
        "Chord Attack Velocity, Frequency Displacement, Pressure",
        "",
        "Chord Attack, Chord Velocity, Attack Chord, Attack Velocity, Velocity Chord, "
        "Velocity Attack",
    ),
    "auto-mpg": (
        "modelyear origin weight, cylinders, displacement, horsepower, acceleration mpg",
        "",
        "",
    ),
    "sachs.2005": ("", SACHS_REQUIRED_EDGES, ""),
    "tiers": (
        "cd3_cd28 icam2 aktinhib g0076 psitect u0126 ly pma b2camp, "
        "raf mek plc pip2 pip3 erk akt pka pkc p38 jnk",
        "",
        "",
    ),
}


def split_groups(text):
    """Parse "a b, c" as [["a", "b"], ["c"]]."""
    return [group.split() for group in text.split(",") if group]


@pytest.mark.parametrize("name", TETRAD_KNOWLEDGE)
def test_knowledge_read_returns_rules_of_tetrad_file(name):
    tiers, required, forbidden = map(split_groups, TETRAD_KNOWLEDGE[name])
    knowledge = ga.Knowledge.read(get_shared_path(f"wild/knowledge/{name}.knowledge.txt"))
    assert knowledge.tiers == tiers
    assert knowledge.required == list(map(tuple, required))
    assert knowledge.forbidden == list(map(tuple, forbidden))


def test_orient_recovers_sachs_truth_from_tetrad_knowledge():
    knowledge = ga.Knowledge.read(get_shared_path("wild/knowledge/sachs.2005.knowledge.txt"))
    truth = read_sachs_truth()
    assert truth.causal.violations(knowledge).empty
    assert truth.causal.shd(truth.causal.cpdag().causal.orient(knowledge)) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "line 1"),
        ("addtemporal\nfirst a", "line 2"),
        ("forbiddirect\na b c", "3 names"),
        ("requiredgroup\na b\nforbiddirect\na b", "line 2"),
        ("addtemporal\n1 a\n2 b\nrequiredirect\nb a", "violates the tiers"),
    ],
)
def test_knowledge_read_raises_when_file_is_invalid(tmp_path, text, message):
    with pytest.raises(ga.GraphError, match=f"knowledge.txt.*{message}"):
        read_knowledge_text(tmp_path, text)


def test_violations_raises_when_unknown_name_may_be_misspelled():
    graph = ga.graph([("pain", "age")])
    with pytest.raises(ga.GraphError, match="'Age'"):
        graph.causal.violations(ga.Knowledge(tiers=[["Age"], ["pain"]]))


def test_violations_warns_of_unknown_name_when_every_node_is_named():
    graph = ga.graph([("pain", "age")])
    with pytest.warns(ga.GraphWarning, match="'sex'"):
        assert len(graph.causal.violations(ga.Knowledge(tiers=[["age", "sex"], ["pain"]]))) == 1


def test_knowledge_raises_when_tiers_are_not_nested():
    with pytest.raises(ga.GraphError, match="tiers must be a list of lists"):
        ga.Knowledge(tiers=["age", "pain"])
