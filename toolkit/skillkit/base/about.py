"""The version of skillkit itself."""

__version__ = "0.1.0"
