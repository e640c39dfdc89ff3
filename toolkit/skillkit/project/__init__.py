"""One project: its settings, policy, lock, records and skills."""
