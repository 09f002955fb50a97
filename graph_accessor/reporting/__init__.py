"""The HTML report of `ga.report`.

`build` runs four stages in order: `inputs` names and aligns the graphs, `findings` computes the
results as plain data, `sections` turns them into text, tables and figures, and `html` renders the
page.
"""
