# What every project that pins these standards is held to. A project can tighten this, but not loosen it.

# The template that plain `skillkit new` uses.
default-template: team

# Frontmatter keys and headings that each of a project's own skills must have. Installed skills are exempt.
require: [metadata.owner, metadata.version]
sections: [When to use, Steps, Support]

# Regular expressions that values must match.
patterns:
  metadata.owner: "^@"

# The skills that `skillkit sync` gives every project. $standards is this repository, at the release that a project
# uses. A project can skip any skill that is not required.
# skills:
#   - {source: $standards, select: [ui-flows, testing]}
#   - {source: $standards, select: [security], required: true}

# The licences that own and installed skills may have.
# licenses: [Apache-2.0, MIT]

# The categories that skills may be in; * matches anything.
# categories: [ui-flows, testing, "migrations/*"]

# Limits on context cost, in characters.
# budget: {listing-chars: 8000, body-chars: 20000}

# A grade per rule: error, warning or off. `skillkit check --explain all` lists the rules.
# rules: {description-no-trigger: error}

# Where skills may be installed from, and who must have signed archives and catalogues.
# sources: ["https://git.example.com/platform/*"]
# signers: ["platform@example.com ssh-ed25519 AAAA..."]
