"""Many pairs: the worker pool, the run folder, resuming."""
