"""Where skills, templates and standards come from. `source.py` is the interface, and each kind has a module."""
