"""Three-way merges of a skill's files. Nothing here touches a project."""
