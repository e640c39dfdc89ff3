"""What every layer needs and none owns: errors, file trees, YAML, atomic writes and git."""
