"""The rules, by subject. Importing a module registers its rules, so add a new module to `all_rules.py`."""
