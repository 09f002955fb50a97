"""The graph model, on which all algorithms and metrics work.

The `labeled` subpackage parses a DataFrame or DataArray into a `GraphBatch`: one or more graphs on
the same nodes and lags. Within a batch, a node is an integer index into `batch.nodes`, and one
NumPy call processes all graphs. Read the modules in this order:

marks
    The kinds of edges, such as "-->" and "<->", as one-byte codes with lookup tables.
edge_array
    `EdgeArray`, the columnar list of edges, and the merging of raw edges into canonical ones.
batch
    `GraphBatch`, the abstract class that the rest of the package uses.
edge_list_batch, mark_matrix_batch, matrix_batch, square_matrix_batch, rectangular_matrix_batch
    Its implementations, which differ only in storage.
score_detection
    The rules that tell edge scores, which need a threshold, from weights.
dense_conversion
    The conversion between batches and arrays shaped (graphs, lags, causes, effects).
confusion, candidate_pairs, dense_kernels
    The counts of true and false positives, their restriction to some pairs, and fast paths.
preconditions
    Errors that apply to only some graphs of a batch.
"""
