"""Graph algorithms on node indices. Labels serve only to break ties and to format messages.

Most functions process a whole `GraphBatch` at once. Where an algorithm does not apply to some of
its graphs, it does not raise but also returns a list of `PreconditionFailure`, and its result for
those graphs is undefined. `adjacency`, `bitsets` and `reachability` describe the data layout that
the other modules share.
"""
