"""`skillkit.yaml`: reading it, and editing one key while everything else stays as people wrote it."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skillkit.agents.table import AGENTS
from skillkit.base import paths, yamltree
from skillkit.base.errors import SkillkitError
from skillkit.base.text import decode, newline_of
from skillkit.base.yamltree import Scalar, Table
from skillkit.project import schema
from skillkit.project.declaration import Declaration, declarations_in, declarations_shape
from skillkit.project.policy import Policy, policy_shape
from skillkit.project.schema import Answer, Choice, ListOf, MapOf, Record, Text

SETTINGS_FILE = "skillkit.yaml"
FORMAT_VERSION = 1

STARTER = f"""\
# Settings for skillkit. Every key is optional.
version: {FORMAT_VERSION}

# skills-dir: .agent/skills    # where new and installed skills go
# catalogues: [https://skills.example.com]
# defaults: {{license: MIT}}     # answers for `skillkit new`
# policy:
#   require: [license]
#   rules: {{description-no-trigger: error}}
"""


class WantedStandards(NamedTuple):
    """The standards that a project asks for. What that resolved to is in `records.StandardsPin`."""

    source: str
    version: str | None = None


@dataclass(frozen=True)
class Settings:
    skills_dir: str | None = None
    agents: tuple[str, ...] = ()
    copy: bool = False
    standards: WantedStandards | None = None
    skills: tuple[Declaration, ...] = ()
    catalogues: tuple[str, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    ignore: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    exclude_projects: tuple[str, ...] = ()
    policy: Policy | None = None
    nodes: Table | None = field(default=None, compare=False, repr=False)


def _tidy(folder: str) -> str:
    return posixpath.normpath(folder.replace("\\", "/"))


def _bad_folder(text: str) -> str | None:
    inside = paths.is_safe(_tidy(text)) and not re.match(r"(?i)~|\.(git|skillkit)(/|$)", _tidy(text))
    return None if inside else "is not a folder inside the project"


def _bad_version(text: str) -> str | None:
    return None if text == str(FORMAT_VERSION) else "is a format version that this skillkit doesn't read; upgrade it"


class _FormatVersion(Text):
    def schema(self) -> dict[str, Any]:
        return {"const": FORMAT_VERSION}


def settings_shape(rule_names: Sequence[str] = ()) -> Record:
    standards = Record(
        {
            "source": (Text("https://git.example.com/platform/standards"), "A folder or git source, with any #ref."),
            "version": (Text('"^1"'), "The range of release tags to follow."),
        },
        shorthand="source",
    )
    ignore = MapOf(Text("ui-flows/resize"), ListOf(Text("broken-link")))
    return Record(
        {
            "version": (_FormatVersion("1", _bad_version), "This file's format version."),
            "skills-dir": (Text(".agents/skills", _bad_folder), "Where new and installed skills go."),
            "agents": (ListOf(Choice(list(AGENTS))), "The agents that skills are linked for."),
            "link-mode": (Choice(["symlink", "copy"]), "How skills are put where those agents look."),
            "standards": (standards, "The organisation's standards."),
            "skills": (declarations_shape(), "The skills that `skillkit sync` installs, besides the standards'."),
            "catalogues": (ListOf(Text("https://skills.example.com")), "Where `install NAME` and `search` look."),
            "defaults": (MapOf(Text("license"), Answer()), "Answers to templates' questions."),
            "ignore": (ignore, "Per skill id, name or pattern, the rules to ignore, as RULE or RULE:FILE."),
            "exclude-projects": (
                ListOf(Text("tests/fixtures", _bad_folder)),
                "Folders whose nested projects `check` and `status` leave out, such as test data.",
            ),
            "policy": (
                policy_shape(rule_names),
                "The project's own policy. It can tighten standards, not loosen them.",
            ),
        }
    )


def parse_settings(data: bytes, shown: str = SETTINGS_FILE) -> Settings:
    values, nodes = schema.load(data, shown, settings_shape(), "the settings")
    return Settings(
        skills_dir=_tidy(values["skills-dir"]) if "skills-dir" in values else None,
        agents=values.get("agents", ()),
        copy=values.get("link-mode") == "copy",
        standards=WantedStandards(**values["standards"]) if "standards" in values else None,
        skills=declarations_in(values, nodes, shown),
        catalogues=values.get("catalogues", ()),
        defaults=values.get("defaults", {}),
        ignore=values.get("ignore", {}),
        exclude_projects=tuple(map(_tidy, values.get("exclude-projects", ()))),
        policy=Policy.of(values["policy"], nodes.get("policy"), shown) if nodes and "policy" in values else None,
        nodes=nodes,
    )


def edit_settings(data: bytes | None, changes: Mapping[str, str | None]) -> bytes:
    """Set top-level keys to values written as one line of YAML, or delete those given as None."""
    text, encoding = decode(STARTER.encode() if data is None else data)
    try:
        for name, value in changes.items():
            text = _with_key(text, name, value)
        parse_settings(text.encode())
    except (SkillkitError, yamltree.YamlError):
        wanted = "; ".join(f"{name}: {value}" if value else f"no {name}" for name, value in changes.items())
        raise SkillkitError(f"the layout of {SETTINGS_FILE} can't be edited safely", f"set by hand: {wanted}") from None
    return encoding.encode(text)


def _with_key(text: str, name: str, value: str | None) -> str:
    root, newline = yamltree.parse(text), newline_of(text)
    pairs = root.pairs if isinstance(root, Table) else ()
    indent = text[text.rfind("\n", 0, root.start) + 1 : root.start] if pairs and root else ""
    for key, node in pairs:
        if key.text == name:
            return _replace_entry(text, key, node, f"{name}: {value}" if value else None, indent)
    if value is None:
        return text
    ending = re.search(r"(?m)^\.\.\.\s*\Z", text)
    head, tail = (text[: ending.start()], ending[0]) if ending else (text, "")
    return head + (newline if head and not head.endswith("\n") else "") + f"{indent}{name}: {value}{newline}" + tail


def _replace_entry(text: str, key: Scalar, node: yamltree.Node, entry: str | None, indent: str) -> str:
    """Comments among the lines of the old value move above the new one."""
    start, newline = key.start - len(indent), newline_of(text)
    comments = re.findall(r"(?m)(?:^|\s)(#(?: .*?)?)\r?$", text[key.end : text.rfind("\n", 0, node.end) + 1])
    kept = "".join(f"{indent}{comment}{newline}" for comment in comments)
    rest = text[node.end :]
    if entry is None:
        return text[:start] + kept + re.sub(r"\A[ \t]*(\r?\n)?", "", rest)
    return text[:start] + kept + indent + entry + rest
