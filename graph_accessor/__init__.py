"""Evaluate causal graphs through `.causal` on pandas DataFrames and xarray DataArrays."""

from graph_accessor.accessor.causal import CausalAccessor, causal, register
from graph_accessor.benchmarking.problem import Problem
from graph_accessor.benchmarking.problem_grid import Problems, problems
from graph_accessor.benchmarking.study import Study, benchmark
from graph_accessor.effects.effect_metrics import ate_error, pehe
from graph_accessor.effects.effect_result import Effect
from graph_accessor.effects.possible_effects import PossibleEffects
from graph_accessor.ensemble.incompatibility import incompatibility
from graph_accessor.ensemble.resample import resample
from graph_accessor.io.from_object import graph
from graph_accessor.io.read import read
from graph_accessor.labeled.from_edges import from_edges
from graph_accessor.labeled.reindex import align
from graph_accessor.labeled.stacking import stack
from graph_accessor.observations.folds import Fold
from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.rank_tests.friedman import Omnibus
from graph_accessor.rank_tests.performance_profile import PerformanceProfile, performance_profile
from graph_accessor.rank_tests.rank import Ranking, rank
from graph_accessor.reporting.build import report
from graph_accessor.simulation.random_dag import random_dag
from graph_accessor.structure.knowledge import Knowledge
from graph_accessor.utils.errors import (
    CandidatePairsRequiredError,
    GraphError,
    GraphReadError,
    GraphWarning,
    NodeMismatchError,
    SamplingDesignError,
    UnsupportedViewError,
    UnthresholdedScoresError,
)
lazy from graph_accessor.diagnostics.falsify import Falsification
lazy from graph_accessor.mechanisms.edge_strength import EdgeStrength
lazy from graph_accessor.mechanisms.fitted import Fitted

__version__ = "0.2.0"

__all__ = [
    "CandidatePairsRequiredError",
    "CausalAccessor",
    "EdgeStrength",
    "Effect",
    "Falsification",
    "Fitted",
    "Fold",
    "GraphError",
    "GraphReadError",
    "GraphWarning",
    "Knowledge",
    "NodeMismatchError",
    "Omnibus",
    "PerformanceProfile",
    "PossibleEffects",
    "Problem",
    "Problems",
    "Ranking",
    "SamplingDesign",
    "SamplingDesignError",
    "Study",
    "UnsupportedViewError",
    "UnthresholdedScoresError",
    "align",
    "ate_error",
    "benchmark",
    "causal",
    "from_edges",
    "graph",
    "incompatibility",
    "pehe",
    "performance_profile",
    "problems",
    "random_dag",
    "rank",
    "read",
    "register",
    "report",
    "resample",
    "stack",
]

register()
