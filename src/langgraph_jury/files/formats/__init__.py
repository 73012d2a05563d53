"""Readers for CSV, JSON and Excel."""
