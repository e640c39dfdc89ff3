"""Use cases for a skill's author: check, fix, list, show, mv and split."""
