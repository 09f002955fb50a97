"""Render report sections as one self-contained HTML file."""
