"""Loads models and calls them: retries, limits, the cache and prices."""
