"""Limits on compressed files."""

import gzip
import zipfile

import numpy as np
import pytest

import graph_accessor as ga
from graph_accessor.io import compression
from tests.io.helpers import read_text, write_file


def test_read_raises_when_compressed_file_exceeds_limit_or_is_truncated(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "MAX_UNCOMPRESSED_BYTES", 10_000)
    # The empty last member makes the file declare an uncompressed size of 0.
    write_file(
        tmp_path, gzip.compress(b"from,to\n" + b"a,b\n" * 9000) + gzip.compress(b""), "g.csv.gz"
    )
    np.savez_compressed(tmp_path / "g.npz", np.eye(100))
    with zipfile.ZipFile(tmp_path / "g.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/workbook.xml", " " * 90_000)
    for path in tmp_path.iterdir():
        with pytest.raises(ga.GraphError, match=r"uncompressed size .* exceeds the limit"):
            ga.read(path)
    with pytest.raises(ga.GraphError, match="not a valid gzip"):
        read_text(tmp_path, gzip.compress(b"from,to\na,b\n")[:-6])
