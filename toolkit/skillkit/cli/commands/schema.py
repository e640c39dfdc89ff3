"""`skillkit schema`."""

import json

import click

from skillkit.cli import options
from skillkit.cli.session import Session
from skillkit.lint.engine import build_context
from skillkit.lint.frontmatter_schema import build_frontmatter_schema
from skillkit.lint.rules.all_rules import RULES
from skillkit.project.policy import POLICY_FILE, build_policy_shape
from skillkit.project.settings import SETTINGS_FILE, build_settings_shape

_DIALECT = "https://json-schema.org/draft/2020-12/schema"


@options.subcommand(
    "schema", "skillkit schema skill > skill.schema.json", "skillkit schema policy > policy.schema.json"
)
@click.argument("which", type=click.Choice(["settings", "policy", "skill"]))
def command(session: Session, which: str) -> int:
    """Print a JSON Schema for an editor.

    There is one for the settings, one for a policy, and one for a skill's frontmatter, which includes what this
    project's policy requires.
    """
    if which == "skill":
        schema = build_frontmatter_schema(build_context(session.project))
    elif which == "settings":
        schema = {"$schema": _DIALECT, "title": SETTINGS_FILE, **build_settings_shape(list(RULES)).to_json_schema()}
    else:
        schema = {"$schema": _DIALECT, "title": POLICY_FILE, **build_policy_shape(list(RULES)).to_json_schema()}
    session.console.print_result(json.dumps(schema, indent=2))
    session.console.emit(schema)
    return 0
