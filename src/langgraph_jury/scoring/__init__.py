"""The arithmetic that turns reviews into an outcome."""
