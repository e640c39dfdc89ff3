"""Finding what a skill can do. `find.py` and `new.py` are the way in; each other module detects a kind or two."""
