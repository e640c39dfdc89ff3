"""`skillkit.yaml`: reading it, and editing one key while everything else stays as people wrote it."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from skillkit.base import paths, yamltree
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError
from skillkit.base.frozen import frozen
from skillkit.base.text import decode
from skillkit.base.yamltree import Node, Table
from skillkit.project import schema
from skillkit.project.declaration import (
    Declaration,
    Generation,
    build_declarations_shape,
    build_generations_shape,
    read_declarations,
    read_generations,
)
from skillkit.project.policy import AgentName, Policy, build_policy_shape
from skillkit.project.schema import AnswerShape, ChoiceShape, ListOf, MapOf, MismatchError, ObjectShape, TextShape

SETTINGS_FILE = "skillkit.yaml"
FORMAT_VERSION = 1
CANNOT_EDIT_SETTINGS = f"skillkit can't safely edit {SETTINGS_FILE}, because of how its YAML is laid out"

INITIAL_SETTINGS = f"""\
# Settings for skillkit. Every key is optional.
version: {FORMAT_VERSION}

# skills-dir: .agent/skills    # where new and installed skills go
# catalogues: [https://skills.example.com]
# defaults: {{license: MIT}}     # answers for `skillkit new`
# policy:
#   require: [license]
#   rules: {{description-no-trigger: error}}
"""


@frozen
class WantedStandards:
    """The standards that a project's settings ask for. `records.StandardsPin` has the version that was pinned."""

    source: str
    version: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (strip_credentials(self.source), self.version)))


@frozen
class Settings:
    skills_dir: str | None = None
    agents: tuple[str, ...] = ()
    copy: bool = False
    standards: WantedStandards | None = None
    skills: tuple[Declaration, ...] = ()
    generate: tuple[Generation, ...] = ()
    skip: tuple[str, ...] = ()
    catalogues: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    ignore: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    exclude_projects: tuple[str, ...] = ()
    policy: Policy | None = None
    nodes: Table | None = field(default=None, compare=False, repr=False)


def _normalize_folder(folder: str) -> str:
    return posixpath.normpath(folder.replace("\\", "/"))


def _validate_folder(text: str) -> str | None:
    folder = _normalize_folder(text)
    if not paths.is_safe(folder) or folder.startswith("~"):
        return "is not a folder inside the project"
    reserved = re.match(r"(?i)\.(git|skillkit)(?=/|$)", folder)
    return f"is in {reserved[0]}/, which can't hold skills or projects" if reserved else None


def _validate_skip(text: str) -> str | None:
    return None if paths.is_safe(text.removesuffix("/")) else "is not a skill's name, id or category"


class _FormatVersion:
    def read(self, node: Node, name: str) -> str:
        text = TextShape(str(FORMAT_VERSION)).read(node, name)
        if text != str(FORMAT_VERSION):
            message = f"the file has format version {text!r}, but this skillkit reads only version {FORMAT_VERSION}"
            hint = f"upgrade skillkit; or if that number is a mistake, write `version: {FORMAT_VERSION}`"
            raise MismatchError(node, message, hint)
        return text

    def to_json_schema(self) -> dict[str, Any]:
        return {"const": FORMAT_VERSION}


def build_settings_shape(rule_names: Sequence[str] = ()) -> ObjectShape:
    standards = ObjectShape(
        {
            "source": (
                TextShape("https://git.example.com/platform/standards"),
                "A folder or git source, with any #ref.",
            ),
            "version": (TextShape('"^1"'), "The range of release tags to follow."),
        },
        shorthand="source",
    )
    ignore = MapOf(TextShape("ui-flows/resize"), ListOf(TextShape("broken-link")))
    return ObjectShape(
        {
            "version": (_FormatVersion(), "This file's format version."),
            "skills-dir": (
                TextShape(".agents/skills", _validate_folder),
                "The folder that new and installed skills go to.",
            ),
            "agents": (
                ListOf(AgentName()),
                "The agents that skills are linked for, each by its name or its skills folder.",
            ),
            "link-mode": (
                ChoiceShape(["symlink", "copy"]),
                "Whether agents get a `symlink` to each skill, or a `copy`.",
            ),
            "standards": (
                standards,
                "The `source` of the organisation's standards, and the `version` range to follow.",
            ),
            "skills": (
                build_declarations_shape(),
                "The skills that `skillkit sync` installs, in addition to those that the standards declare.",
            ),
            "generate": (
                build_generations_shape(),
                "The skills that `skillkit sync` generates, in addition to those that the standards declare.",
            ),
            "skip": (
                ListOf(TextShape("review", _validate_skip)),
                "The skills that `skillkit sync` should not install or generate in this project, by name, id or "
                "category.",
            ),
            "catalogues": (
                ListOf(TextShape("https://skills.example.com")),
                "The catalogues in which `install NAME` and `search` look for skills.",
            ),
            "defaults": (MapOf(TextShape("license"), AnswerShape()), "The default answers to templates' questions."),
            "ignore": (
                ignore,
                "The rules that `check` ignores, as RULE or RULE:FILE, for each skill id, name or pattern.",
            ),
            "exclude-projects": (
                ListOf(TextShape("tests/fixtures", _validate_folder)),
                "Folders whose nested projects `check` and `status` leave out, such as test data.",
            ),
            "policy": (
                build_policy_shape(rule_names),
                "The project's own policy. It can tighten standards, not loosen them.",
            ),
        }
    )


def parse_settings(data: bytes, shown: str = SETTINGS_FILE) -> Settings:
    values, nodes = schema.load(data, shown, build_settings_shape(), "the settings")
    return Settings(
        skills_dir=_normalize_folder(values["skills-dir"]) if "skills-dir" in values else None,
        agents=values.get("agents", ()),
        copy=values.get("link-mode") == "copy",
        standards=WantedStandards(**values["standards"]) if "standards" in values else None,
        skills=read_declarations(values, nodes, shown),
        generate=read_generations(values, nodes, shown),
        skip=tuple(word.removesuffix("/") for word in values.get("skip", ())),
        catalogues=values.get("catalogues", ()),
        defaults=values.get("defaults", {}),
        ignore=values.get("ignore", {}),
        exclude_projects=tuple(map(_normalize_folder, values.get("exclude-projects", ()))),
        policy=Policy.from_values(values["policy"], nodes.get("policy"), shown)
        if nodes and "policy" in values
        else None,
        nodes=nodes,
    )


def set_standards(data: bytes | None, standards: WantedStandards) -> bytes:
    """Return the settings file with `standards` set."""
    value = yamltree.format_scalar(standards.source)
    if standards.version:
        value = f"{{source: {value}, version: {yamltree.quote_scalar(standards.version)}}}"
    return edit_settings(data, {"standards": value})


def edit_settings(data: bytes | None, changes: Mapping[str, str | None]) -> bytes:
    """Return the settings file with top-level keys set, each to one line of YAML. A value of None deletes the key."""
    from skillkit.base import yaml_edit

    text, encoding = decode(INITIAL_SETTINGS.encode() if data is None else data)
    try:
        for key, value in changes.items():
            text = yaml_edit.delete_key(text, [key]) if value is None else yaml_edit.set_value(text, [key], value)
        parse_settings(text.encode())
    except (SkillkitError, yamltree.YamlError):
        wanted = "; ".join(f"{key}: {value}" if value else f"no {key}" for key, value in changes.items())
        raise SkillkitError(CANNOT_EDIT_SETTINGS, f"make this change by hand: {wanted}") from None
    return encoding.encode(text)
