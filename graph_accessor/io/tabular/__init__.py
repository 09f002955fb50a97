"""Adjacency matrices, edge tables and data tables in CSV, Excel and Parquet."""
