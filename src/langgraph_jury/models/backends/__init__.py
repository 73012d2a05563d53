"""What differs between kinds of model: the client, its options and the remedies."""
