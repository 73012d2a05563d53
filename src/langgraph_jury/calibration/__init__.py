"""Fits a judge's merge and confidence to people's labels."""
