"""`skillkit new --from`: making a skill of a rule, a command, or a section of AGENTS.md."""
