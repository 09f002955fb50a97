"""Reading NumPy and Matrix Market arrays."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import graph_accessor as ga
from tests.io.helpers import list_edge_tuples


def test_read_array_file_requires_convention(tmp_path):
    # In LiNGAM's convention the row is the effect, so this is a --> b.
    matrix = np.array([[0, 0], [0.5, 0]])
    np.save(tmp_path / "g.npy", matrix)
    np.savez_compressed(tmp_path / "g.npz", B=matrix)
    np.savez(tmp_path / "labeled.npz", B=matrix, names=["a", "b"])
    scipy.sparse.save_npz(tmp_path / "sparse.npz", scipy.sparse.csr_array(matrix))
    scipy.io.mmwrite(tmp_path / "dense.mtx", matrix)
    scipy.io.mmwrite(tmp_path / "sparse.mtx", scipy.sparse.coo_array(matrix))
    for path in tmp_path.iterdir():
        assert list_edge_tuples(ga.read(path, convention="lingam", nodes=["a", "b"])) == [
            ("a", "b", 0.5)
        ]
        with pytest.raises(ga.GraphError, match="Add convention="):
            ga.read(path)


@pytest.mark.parametrize(("file_name", "save_array"), [("g.npy", np.save), ("g.npz", np.savez)])
def test_read_numpy_raises_when_file_has_pickled_objects(tmp_path, file_name, save_array):
    save_array(tmp_path / file_name, np.array([[None]]))
    with pytest.raises(ga.GraphError, match="holds pickled"):
        ga.read(tmp_path / file_name, convention="lingam")


def test_read_numpy_raises_when_file_has_several_matrices(tmp_path):
    np.savez(tmp_path / "g.npz", B=np.eye(2), W=np.eye(2))
    with pytest.raises(ga.GraphError, match="'B', 'W'"):
        ga.read(tmp_path / "g.npz", convention="lingam")
