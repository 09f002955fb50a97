"""The directory in which `ga.benchmark` saves its runs.

The manifest `study.json` holds the format version, the seeds and the option values of the problems.
Each run is the file `runs/<problem key>-<digest of algorithm name>-<algorithm fingerprint>.json`.
The runs of an algorithm's earlier code therefore remain, and are reused if that code is restored.
"""

import json
import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

from graph_accessor.benchmarking.hashing import compute_digest
from graph_accessor.benchmarking.problem import Problem
from graph_accessor.benchmarking.problem_grid import Problems
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.labeled.matrix_entries import edges_to_entries, entries_to_edges
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.utils.atomic_write import write_atomically
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value, join_truncated

STORE_FORMAT = "graph-accessor study"
STORE_VERSION = 1
_MANIFEST_NAME = "study.json"


class CompletedRun(NamedTuple):
    """The outcome of a run that did not fail.

    Attributes
    ----------
    edges
        The nonzero entries of the estimated matrix. Node indices are the columns of the data.
    seconds
        The run time of the algorithm.
    """

    edges: EdgeArray
    seconds: float


type RunOutcome = CompletedRun | TaskFailure


def _outcome_to_json(outcome: RunOutcome) -> dict[str, Any]:
    """Serialize `outcome`. A change of the keys requires incrementing `STORE_VERSION`."""
    if isinstance(outcome, TaskFailure):
        failure = {
            "summary": outcome.summary,
            "traceback": outcome.traceback,
            "timeout": outcome.timeout,
        }
        return {"failure": failure}
    lags, sources, targets, values = edges_to_entries(outcome.edges)
    entries = {"lag": lags, "cause": sources, "effect": targets, "value": values}
    return {"cells": entries, "seconds": outcome.seconds}


def _json_to_outcome(record: dict[str, Any]) -> RunOutcome:
    """Invert `_outcome_to_json`."""
    if "failure" in record:
        failure = record["failure"]
        return TaskFailure(failure["summary"], failure["traceback"], failure["timeout"])
    entries = record["cells"]
    edges = entries_to_edges(entries["lag"], entries["cause"], entries["effect"], entries["value"])
    return CompletedRun(edges, record["seconds"])


def _write_json(path: Path, content: dict[str, Any]) -> None:
    """Write `content` atomically. A label that JSON cannot represent is written as a string."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, default=str) + "\n", encoding="utf-8")


def _format_algorithm_infix(algorithm_name: Hashable) -> str:
    """Return the part of a run's file name between the problem key and the fingerprint."""
    return f"-{compute_digest(format_value(algorithm_name))}-"


class RunStore:
    """The store in the directory `path`, which is created if it does not exist.

    The constructor raises GraphError if the directory holds a study with other `problems` or
    another `seed`. `fingerprints` has the current fingerprint of each algorithm by name.
    """

    def __init__(
        self, path: object, problems: Problems, seed: int, fingerprints: dict[Hashable, str]
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise GraphError(f"store must be the path of a directory, got {format_value(path)}.")
        self._directory = Path(path).expanduser().resolve()
        self._runs_directory = self._directory / "runs"
        self._suffix_by_algorithm = {
            name: f"{_format_algorithm_infix(name)}{fingerprint}.json"
            for name, fingerprint in fingerprints.items()
        }
        self._manifest: dict[str, Any] = {
            "format": STORE_FORMAT,
            "version": STORE_VERSION,
            "seed": int(seed),
            "problems_seed": problems.seed,
            "options": {
                name: [format_value(value) for value in values]
                for name, values in problems.options.items()
            },
        }
        try:
            stored_manifest = self._read_manifest()
            if stored_manifest is not None:
                self._check_seeds(stored_manifest)
                self._manifest["options"] = self._merge_options(stored_manifest["options"])
            self._runs_directory.mkdir(parents=True, exist_ok=True)
            # The runs that were stored before this call of `ga.benchmark`.
            self._file_names = set(os.listdir(self._runs_directory))
        except OSError as error:
            raise GraphError(f"cannot use {path} as a store: {error.strerror}.") from error

    def _build_mismatch_error(self, reason: str) -> GraphError:
        return GraphError(
            f"the store {self._directory} {reason}. Pass another directory as store=."
        )

    def _read_manifest(self) -> dict[str, Any] | None:
        """Return the stored manifest, or None for an unused directory.

        Raise GraphError if the directory is not a store of a supported version.
        """
        manifest_path = self._directory / _MANIFEST_NAME
        if not manifest_path.exists():
            visible_paths = self._directory.glob("[!.]*")
            if any(path != self._runs_directory for path in visible_paths):
                raise self._build_mismatch_error("contains other files")
            return None
        try:
            manifest = json.loads(manifest_path.read_bytes())
        except ValueError:
            manifest = None
        if not isinstance(manifest, dict) or manifest.get("format") != STORE_FORMAT:
            raise self._build_mismatch_error(
                f"has a {_MANIFEST_NAME} that is corrupt or was not written by ga.benchmark"
            )
        if manifest.get("version") != STORE_VERSION:
            raise self._build_mismatch_error(
                f"has version {manifest.get('version')}, but this release reads {STORE_VERSION}"
            )
        return manifest

    def _check_seeds(self, stored_manifest: dict[str, Any]) -> None:
        for key, function_name in (("seed", "benchmark"), ("problems_seed", "problems")):
            if stored_manifest[key] != self._manifest[key]:
                raise self._build_mismatch_error(
                    f"was created with {function_name}(seed={stored_manifest[key]})"
                )

    def _merge_options(self, stored_options: dict[str, list[str]]) -> dict[str, list[str]]:
        """Return the union of the stored and the current values of each option.

        Raise GraphError unless they share a value for every option, as grids of one study do.
        """
        options: dict[str, list[str]] = self._manifest["options"]
        if stored_options.keys() != options.keys():
            raise self._build_mismatch_error("was created with another kind of problems")
        for name, stored_values in stored_options.items():
            if set(stored_values).isdisjoint(options[name]):
                raise self._build_mismatch_error(
                    f"was created with other problems: {name} is {join_truncated(stored_values)} "
                    f"in the store and {join_truncated(options[name])} in this call. To add a "
                    "value, list it together with a stored one"
                )
        return {
            name: list(dict.fromkeys(stored_options[name] + values))
            for name, values in options.items()
        }

    def write_manifest(self) -> None:
        """Write the manifest. Call it after `check_problems`, so that an error leaves it intact."""
        _write_json(self._directory / _MANIFEST_NAME, self._manifest)

    def has_algorithm_changed(self, algorithm_name: Hashable) -> bool:
        """Return whether the algorithm has stored runs, and none with its current fingerprint."""
        infix = _format_algorithm_infix(algorithm_name)
        suffix = self._suffix_by_algorithm[algorithm_name]
        file_names = [name for name in self._file_names if infix in name]
        return bool(file_names) and not any(name.endswith(suffix) for name in file_names)

    def check_problems(self, problems: list[Problem]) -> None:
        """Raise GraphError if a stored run has the key of a problem, but another truth or data."""
        # One run of each problem suffices, from any algorithm.
        file_name_by_key = {name.partition("-")[0]: name for name in self._file_names}
        for problem in problems:
            if problem.key in file_name_by_key:
                self._read_run(file_name_by_key[problem.key], problem)

    def _get_file_name(self, problem: Problem, algorithm_name: Hashable) -> str:
        return problem.key + self._suffix_by_algorithm[algorithm_name]

    def _read_run(self, file_name: str, problem: Problem) -> RunOutcome | None:
        """Return the outcome in a file, or None if it is unreadable. It must be for `problem`."""
        try:
            with open(f"{self._runs_directory}{os.sep}{file_name}", "rb") as file:
                record = json.load(file)
            stored_fingerprint = record["fingerprint"]
            outcome = _json_to_outcome(record)
        except ValueError, KeyError, TypeError, FileNotFoundError:
            return None  # The file may be truncated by a power failure, so the run is repeated.
        if stored_fingerprint != problem.fingerprint:
            raise self._build_mismatch_error(
                f"was created with another truth or other data for {problem}"
            )
        return outcome

    def load_run(self, problem: Problem, algorithm_name: Hashable) -> RunOutcome | None:
        """Return the stored outcome of the algorithm's current code on `problem`, or None."""
        file_name = self._get_file_name(problem, algorithm_name)
        return self._read_run(file_name, problem) if file_name in self._file_names else None

    def delete_run(self, problem: Problem, algorithm_name: Hashable) -> None:
        """Delete the file of a run, if it exists."""
        path = self._runs_directory / self._get_file_name(problem, algorithm_name)
        path.unlink(missing_ok=True)

    def save_run(self, problem: Problem, algorithm_name: Hashable, outcome: RunOutcome) -> None:
        """Write the file of a run atomically."""
        record: dict[str, Any] = {
            "algorithm": algorithm_name,
            "problem": problem.settings,
            "fingerprint": problem.fingerprint,
        }
        if isinstance(outcome, CompletedRun):
            truth = problem.ground_truth
            record["nodes"] = truth.nodes[: truth.observed_count]
        record |= _outcome_to_json(outcome)
        _write_json(self._runs_directory / self._get_file_name(problem, algorithm_name), record)
