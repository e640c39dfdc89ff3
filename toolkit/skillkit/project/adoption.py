"""What the lock records about an adopted skill, which was put in place before skillkit took it over."""

import enum
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from skillkit.base import jsonfile, paths
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import expect
from skillkit.base.tree import File, Tree
from skillkit.skill.document import parse_document
from skillkit.skill.first_source import FirstSource


class Certainty(enum.StrEnum):
    """How certain skillkit is that the pinned version is the one that the other tool installed."""

    KNOWN = "known"
    GUESSED = "guessed"
    UNKNOWN = "unknown"


@frozen
class AdoptedPlace:
    """Where an adopted skill is. Updates leave the skill in that place.

    `home` is its skills folder. `linked_in` and `copied_in` are the other skills folders that had a link to it or a
    plain copy of it. `keeps_name` means that the `name` in SKILL.md differs from the folder's name, and must not be
    rewritten to match.
    """

    home: str | None = None
    linked_in: tuple[str, ...] = ()
    copied_in: tuple[str, ...] = ()
    keeps_name: bool = False

    def to_json(self) -> dict[str, Any]:
        return jsonfile.drop_empty(
            {
                "home": self.home,
                "linked-in": list(self.linked_in),
                "copied-in": list(self.copied_in),
                "keeps-name": self.keeps_name,
            }
        )

    @classmethod
    def from_json(cls, value: object) -> "AdoptedPlace":
        raw: Mapping[str, Any] = expect(value, dict, "place")
        return cls(
            _parse_skills_folder(raw["home"]) if "home" in raw else None,
            tuple(map(_parse_skills_folder, jsonfile.read_optional_list(raw, "linked-in"))),
            tuple(map(_parse_skills_folder, jsonfile.read_optional_list(raw, "copied-in"))),
            raw.get("keeps-name") is True,
        )


@frozen
class Adoption:
    """How an adopted skill's files differ from its pinned version. The first update discards this record.

    The tool that installed the skill made these differences, so they don't count as edits: some files were `left_out`,
    some were made `not_executable`, and some got new `frontmatter`.

    `copied_from` is set if the skill was adopted from a mirror, but was copied from the source that the mirror follows.
    The base for merging is then in that source, and not at the lock entry's pin.
    """

    certainty: Certainty = Certainty.KNOWN
    left_out: tuple[str, ...] = ()
    not_executable: tuple[str, ...] = ()
    frontmatter: Mapping[str, str] = field(default_factory=dict)
    copied_from: FirstSource | None = None

    def as_installed(self, upstream: Tree) -> Tree:
        """Return upstream's files with the changes that the other tool made when it installed them."""
        files = dict(upstream.without(self.left_out).items())
        for path in files.keys() & self.not_executable:
            files[path] = files[path].with_executable(False)
        for path in files.keys() & self.frontmatter.keys():
            files[path] = _replace_frontmatter(files[path], self.frontmatter[path])
        return Tree(files)

    def to_json(self) -> dict[str, Any]:
        return jsonfile.drop_empty(
            {
                "base": None if self.certainty is Certainty.KNOWN else self.certainty.value,
                "left-out": list(self.left_out),
                "not-executable": list(self.not_executable),
                "frontmatter": dict(self.frontmatter),
                "copied-from": self.copied_from and self.copied_from.to_json(),
            }
        )

    @classmethod
    def from_json(cls, value: object) -> "Adoption":
        raw: Mapping[str, Any] = expect(value, dict, "adopted")
        frontmatter = expect(raw.get("frontmatter", {}), dict, "frontmatter")
        return cls(
            Certainty(expect(raw.get("base", Certainty.KNOWN), str, "base")),
            tuple(map(jsonfile.read_safe_path, jsonfile.read_optional_list(raw, "left-out"))),
            tuple(map(jsonfile.read_safe_path, jsonfile.read_optional_list(raw, "not-executable"))),
            {jsonfile.read_safe_path(path): expect(text, str, "frontmatter") for path, text in frontmatter.items()},
            FirstSource.from_json(raw["copied-from"]) if "copied-from" in raw else None,
        )


def is_skills_folder(folder: str) -> bool:
    """Return whether the lock may name `folder` as an adopted skill's skills folder.

    Anyone can edit a lock, so a path in it must not be able to reach a place such as `.git/hooks`.
    """
    parts = paths.fold_name(folder).split("/")
    return paths.is_safe(folder) and parts[-1] in ("skills", ".skills") and {".git", ".skillkit"}.isdisjoint(parts)


def _parse_skills_folder(value: object) -> str:
    folder = expect(value, str, "a skills folder")
    if not is_skills_folder(folder):
        raise ValueError(f"{folder!r} is not a skills folder")
    return folder


def _replace_frontmatter(file: File, frontmatter: str) -> File:
    """Replace a file's frontmatter as `gh skill` does, with no blank line before the body and a line end after it."""
    body = parse_document(file).body.lstrip("\r\n")
    if body and not body.endswith("\n"):
        body += "\n"
    return file.with_content(f"---\n{frontmatter}---\n{body}".encode())
