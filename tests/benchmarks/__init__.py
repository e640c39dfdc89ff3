"""skillkit against its peers, and against itself at ten times the size: `python -m tests.benchmarks`."""
