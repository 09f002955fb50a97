"""Run tasks in threads, in worker processes or on a dask cluster.

The package's own functions run in threads: see `threads.map_in_threads`. User functions, which
may crash or hang, run through `tasks.map_in_workers`, which chooses between the calling process,
`worker_pool` and `dask_backend`.
"""
