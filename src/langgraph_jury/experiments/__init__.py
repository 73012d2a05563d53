"""Whole jobs made of runs: comparing systems, and measuring judges."""
