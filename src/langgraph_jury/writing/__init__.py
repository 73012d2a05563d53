"""Constrained writing."""
