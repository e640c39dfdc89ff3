"""The commands that work with templates and standards: `new`, `attach`, `init` and `template`."""
