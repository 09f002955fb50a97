"""One module for each graph file format."""
