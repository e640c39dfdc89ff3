"""The entries of `skills` and `generate`, in the settings or in a policy, which say what skills a project has."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import SkillkitError, UsageError
from skillkit.base.frozen import frozen
from skillkit.base.yamltree import Items, Node, Table
from skillkit.project.origin import is_plain_argument
from skillkit.project.schema import ListOf, ObjectShape, OneOrMore, Shape, TextShape, YesOrNo
from skillkit.skill import ids

# As a declaration's `source`, this word stands for the repository of the project's standards, at their release.
STANDARDS_SOURCE = "$standards"


@frozen
class Declaration:
    """A request for skills from one source.

    Without `select` it means all the source's skills, and without `when` it applies to every project. A project
    can't skip what is `required`. `place` is the file and line where it is written, for messages.
    """

    source: str
    select: tuple[str, ...] = ()
    version: str | None = None
    when: tuple[str, ...] = ()
    place: str = ""
    required: bool = False

    @property
    def shown(self) -> str:
        return strip_credentials(self.source)

    @property
    def follows_standards(self) -> bool:
        return self.source == STANDARDS_SOURCE


@frozen
class Generation:
    """A request that the project generate the skill `id` from a template. The other fields are as in `Declaration`."""

    id: str
    template: str
    when: tuple[str, ...] = ()
    place: str = ""
    required: bool = False

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)


def matches_when(globs: Sequence[str], files: Collection[str]) -> bool:
    """Return whether any of a project's `files` matches the `globs` of an entry's `when`. True if there are no globs.

    Both the files and the globs are relative to the project's root.
    """
    if not globs:
        return True
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines(map(_anchor_at_root, globs))
    return any(patterns.match_file(path) for path in files)


def _anchor_at_root(pattern: str) -> str:
    """Convert a glob into a .gitignore pattern that matches only from the project's root.

    Without a leading slash, a pattern such as `pom.xml` would match at any depth.
    """
    negation = "!" if pattern.startswith("!") else ""
    return f"{negation}/{pattern.removeprefix('!').removeprefix('./').removeprefix('/')}"


def _validate_source(text: str) -> str | None:
    return None if is_plain_argument(text) else "is not a path or a URL"


def _validate_range(text: str) -> str | None:
    from skillkit.base.versions import Range

    try:
        Range.parse(text)
    except UsageError:
        return "is not a version range"
    return None


def _validate_glob(text: str) -> str | None:
    from pathspec import GitIgnoreSpec

    if "\\" in text:
        return "has a backslash, and folders are separated by / on every system"
    if re.search(r"\{.*,.*\}", text):
        return "has {a,b}, which is not expanded; list each pattern"
    if ".." in text.split("/"):
        return "leads out of the project"
    try:
        GitIgnoreSpec.from_lines([_anchor_at_root(text)])
    except (ValueError, re.error):
        return "is not a pattern for paths"
    return None


def _validate_id(text: str) -> str | None:
    try:
        is_valid = ids.parse_id(text) == text
    except SkillkitError:
        is_valid = False
    return None if is_valid else f"is not a skill's id, in which each part has {ids.NAME_RULE}"


def _build_shared_fields() -> dict[str, tuple[Shape, str]]:
    return {
        "when": (OneOrMore(TextShape('"**/build.gradle*"', _validate_glob)), "Only in projects that have such a file."),
        "required": (YesOrNo(), "If true, a project's `skip` doesn't apply to this entry."),
    }


def build_generations_shape() -> ListOf:
    fields: dict[str, tuple[Shape, str]] = {
        "id": (TextShape("build/gradle", _validate_id), "The skill's name, after any category folders."),
        "template": (TextShape("gradle-build"), "What `new -t` takes. A path starts at the project's root."),
    }
    return ListOf(ObjectShape(fields | _build_shared_fields(), needs_values=True, mandatory=("id", "template")))


def build_declarations_shape() -> ListOf:
    fields: dict[str, tuple[Shape, str]] = {
        "source": (
            TextShape("gh:acme/skills", _validate_source),
            "What `install` takes, or `$standards` for the standards' release. A path starts at the project's root.",
        ),
        "select": (
            OneOrMore(TextShape("ui-flows")),
            "Ids, names or categories. Without it, all of the source's skills.",
        ),
        "version": (TextShape('"^2"', _validate_range), "The range of versions to follow."),
    }
    return ListOf(ObjectShape(fields | _build_shared_fields(), shorthand="source", needs_values=True))


def read_declarations(values: Mapping[str, Any], nodes: Node | None, file: str) -> tuple[Declaration, ...]:
    """Return the declarations in `values["skills"]`, a list that was validated against `build_declarations_shape`."""
    return tuple(Declaration(**entry) for entry in _read_entries("skills", values, nodes, file))


def read_generations(values: Mapping[str, Any], nodes: Node | None, file: str) -> tuple[Generation, ...]:
    """Return the entries in `values["generate"]`, a list that was validated against `build_generations_shape`."""
    return tuple(Generation(**entry) for entry in _read_entries("generate", values, nodes, file))


def _read_entries(key: str, values: Mapping[str, Any], nodes: Node | None, file: str) -> Iterator[dict[str, Any]]:
    """Yield the fields of each entry of a list, together with its `place`."""
    listed = nodes.get(key) if isinstance(nodes, Table) else None
    if isinstance(listed, Items):
        for entry, node in zip(values[key], listed.items, strict=True):
            yield {**entry, "place": f"{file}:{node.line}"}
