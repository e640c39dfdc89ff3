"""Use cases that get skills in front of agents: link and doctor."""
