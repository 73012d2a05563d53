"""The embedded model. Only `chat` and `heads` can be imported without the `local` extra."""
