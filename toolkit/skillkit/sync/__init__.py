"""`skillkit sync`: bringing a project up to its standards and its declared skills, in one plan."""
