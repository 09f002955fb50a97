"""Matrix conventions and result objects of other libraries."""
