"""Facts about coding agents: where each looks for skills, and what it can read. `all_agents.py` has a row for each."""
