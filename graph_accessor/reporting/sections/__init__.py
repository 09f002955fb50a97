"""The text, tables and figures of each report section."""
