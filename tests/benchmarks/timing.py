"""Timers, and the result line that every benchmark prints."""

import time
import tracemalloc

from threadpoolctl import threadpool_limits


def measure_seconds(function, time_limit=1.0):
    """Return the minimum time of `function`, called for `time_limit` seconds and at least once."""
    min_seconds = float("inf")
    deadline = time.perf_counter() + time_limit
    while True:
        start = time.perf_counter()
        function()
        end = time.perf_counter()
        min_seconds = min(min_seconds, end - start)
        if end > deadline:
            return min_seconds


def measure_cpu_seconds(function):
    """Call `function` with one thread for each library, and return its CPU time and its result."""
    with threadpool_limits(1):
        start = time.process_time()
        result = function()
        return time.process_time() - start, result


def measure_peak_bytes(function):
    tracemalloc.start()
    function()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes


def _measure_alternately(functions, round_count=4, timeout=8.0):
    """Return the minimum time of each callable in `functions`, and any other entry unchanged.

    Alternating exposes all of them equally to a machine's slow periods.
    """
    min_seconds = [float("inf") if callable(function) else function for function in functions]
    deadline = time.perf_counter() + timeout
    for _ in range(round_count):
        for i, function in enumerate(functions):
            if callable(function):
                min_seconds[i] = min(min_seconds[i], measure_seconds(function, 0.3))
        if time.perf_counter() > deadline:
            break
    return min_seconds


def _format_duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def format_target_status(is_met):
    return "met" if is_met else "MISSED"


def compare_timings(name, subject, peer=None, *, target=None):
    """Print the time of `subject` beside that of `peer`, and return it.

    Each is a function or a time in seconds. `target` is the minimum of the peer's time over the
    subject's, so "within 5x of the peer" is 1 / 5.
    """
    subject_seconds, peer_seconds = _measure_alternately([subject, peer])
    line = f"{name:<62} {_format_duration(subject_seconds):>9}"
    if peer_seconds is not None:
        speedup = peer_seconds / subject_seconds
        line += f"  peer {_format_duration(peer_seconds):>9}  {speedup:8.2f}x"
        if target is not None:
            line += f"  target {target:.3g}x {format_target_status(speedup >= target)}"
    print(line, flush=True)
    return subject_seconds
