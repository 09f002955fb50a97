"""Run discovery algorithms repeatedly, and summarize the resulting stacks of graphs."""
