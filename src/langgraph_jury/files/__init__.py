"""Reads users' files into checked records."""
