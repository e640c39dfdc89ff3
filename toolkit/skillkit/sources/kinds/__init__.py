"""The kinds of source, each with a module. `all_kinds.py` says how to add one."""
