"""The embedded model. Only `chat` can be imported without the `local` extra."""
