"""The commands for other people's skills, such as `install`, `update`, `status` and `remove`."""
