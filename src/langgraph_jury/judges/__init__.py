"""The judges, their prompts and the tally."""
