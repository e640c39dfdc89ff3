"""One module per command. Each parses, calls a use case and prints."""
