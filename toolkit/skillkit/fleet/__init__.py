"""The commands that work on other repositories: `fleet status`, `fleet sync` and `contribute`."""
