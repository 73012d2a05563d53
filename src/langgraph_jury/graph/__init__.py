"""What all our graphs share: the builder, prompts, steps and the budget of calls."""
