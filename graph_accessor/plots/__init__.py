"""Heatmaps, network plots and charts. Imported on first use, since matplotlib loads slowly.

Lengths are in points (1/72 inch) unless a name or a comment gives another unit. Font sizes, line
widths and marker sizes are in points too, as everywhere in matplotlib.
"""
