"""Writing skills as plugins, which agents install without skillkit."""
