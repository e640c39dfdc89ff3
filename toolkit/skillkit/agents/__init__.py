"""Facts about coding agents: where each looks for skills, and what it can take. `all_agents.py` has a row for each."""
