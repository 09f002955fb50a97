"""The pandas and xarray adapter: parse, align, apply a kernel and build the result."""
