"""Coverage-guided fuzzing of everything that reads other people's input: `python -m tests.fuzz TARGET [FLAG]...`."""
