"""Use cases around other people's skills: install, restore, update, status and remove."""
