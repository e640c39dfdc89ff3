"""How a project changes: a plan, and the transaction that applies it."""
