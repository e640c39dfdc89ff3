"""The kinds of source, each with a module."""
