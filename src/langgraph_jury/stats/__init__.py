"""Statistics, as pure functions of records."""
