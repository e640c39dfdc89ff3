"""Where skills, templates and standards come from. `source.py` is the interface, and `kinds/` implements it."""
