"""Copier templates as files."""

from tests.support.skills import write_files

SKILL_JINJA = "---\nname: {{ name }}\ndescription: {{ description | to_json }}\n---\n"


def template(tmp_path, config="", body="", files=None):
    """Writing it again makes a newer version."""
    return write_files(
        tmp_path / "template", {"copier.yml": config, "SKILL.md.jinja": SKILL_JINJA + body, **(files or {})}
    )
