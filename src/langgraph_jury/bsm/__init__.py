"""The general Branch-Solve-Merge graph."""
