"""`python -m graph_accessor` is the command `graph-accessor`."""

from graph_accessor.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
