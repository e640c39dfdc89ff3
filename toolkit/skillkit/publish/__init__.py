"""Use cases that share skills: archives, catalogues and search."""
