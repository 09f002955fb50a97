"""Read and write graph files, and convert the result objects of other libraries."""
