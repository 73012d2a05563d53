"""Agents built on the public names alone. Each file stands by itself, to be copied."""
