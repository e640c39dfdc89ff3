"""Use cases around templates: new skills, standards and their roll-out."""
