"""Run every bench_NAME.py, or those named: python -m tests.benchmarks metrics plots"""

import importlib
import sys
from pathlib import Path

all_names = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
for name in sys.argv[1:] or all_names:
    print(f"\n== {name}", flush=True)
    importlib.import_module(f"tests.benchmarks.bench_{name}").main()
