"""The accessor method that writes a graph to a file."""

from os import PathLike

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.io.write import write_graph
from graph_accessor.labeled.graph import Graph


class FileMethods(AccessorBase):
    """File output."""

    def write(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        convention: str | None = None,
        weights: Graph | None = None,
    ) -> None:
        """Write this graph to a file, for `ga.read` or another tool.

        The file is replaced atomically.

        Parameters
        ----------
        path : str or path
            The file. Its suffix selects the format: .csv, .tsv, .xlsx, .parquet, .txt (Tetrad),
            .dagitty, .dot, .gml, .graphml, .sif, .cyjs or .json (Cytoscape), .mmd (Mermaid), or
            .nc.
        format : str, optional
            For a tabular file, "matrix" or "edges". The default is a matrix, unless the graph is an
            edge table or a stack, has lags, or `weights` is given. To override the suffix: "csv",
            "tsv", "excel", "parquet", "tetrad", "dagitty", "dot", "gml", "graphml", "sif",
            "cytoscape", "mermaid" or "netcdf".
        convention : str, optional
            The tool for which a matrix is written, as in `to_numpy`.
        weights : DataFrame or DataArray, optional
            A second graph on the same nodes that supplies the edge weights, such as for a graph of
            marks.

        Raises
        ------
        GraphError
            If the format cannot represent the graph, such as weights in Tetrad text.

        Examples
        --------
        >>> path = getfixture("tmp_path") / "graph.csv"
        >>> ga.graph([("x", "y", "o->")]).causal.write(path, format="edges")
        >>> print(path.read_text())
        cause,effect,mark
        x,y,o->
        """
        write_graph(self._graph, path, format, convention, weights)
