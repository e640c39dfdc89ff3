"""How files change: three-way merges, plans, and the transaction that applies them."""
