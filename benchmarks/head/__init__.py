"""Fits the default judge's head: `extract` runs the model once, and `fit` needs no model."""
