"""One skill: its id, its SKILL.md, its files, and how skills are found."""
