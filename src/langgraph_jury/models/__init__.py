"""The one client to a model."""
