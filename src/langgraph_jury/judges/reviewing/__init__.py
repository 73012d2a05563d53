"""The review step that all judges share: showing a pair, reading the reply, making a verdict."""
