"""What all the layers share: errors, file trees, YAML, atomic writes and git."""
