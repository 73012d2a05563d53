"""A judge as an agent's tool, as a LangSmith evaluator, and to pick the best of N responses."""
