"""`skillkit.lock`: which skills skillkit installed, from where, and exactly what it wrote."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from skillkit.base import jsonfile, paths
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.tree import FileHash
from skillkit.project.adoption import AdoptedPlace, Adoption, Certainty
from skillkit.project.origin import Origin, pin_from_json
from skillkit.skill import ids
from skillkit.skill.document import SKILL_MD
from skillkit.skill.first_source import FirstSource

LOCK_FILE = "skillkit.lock"
FORMAT_VERSION = 2

_ROOT = "."


@frozen
class LockEntry:
    """The lock's record of one installed skill.

    `digest` covers the files as upstream has them, and `files` covers them as they were installed. The two differ only
    in the `name` line of a skill that the user renamed. `accepted` holds the files as they were at `skillkit accept`.

    `upstream_folder` identifies the skill in its source, though early locks lack it. `namesakes` are the source's other
    folders with a skill of the same name, which must not be mistaken for this skill if its folder disappears.
    `previous_owners_of_name` are the new names of the source's skills that once had this name, and were renamed before
    this skill was locked.

    `submodules` are the other repositories that its files came from. The policy applies to those too.

    `is_synced` means that `sync` installed the skill because it was declared or required, and will remove it once it no
    longer is.

    An adopted skill has a `place`. Until its next update it also has an `adoption`, which lists further differences
    between `files` and upstream.

    `first_source` is set if `origin` is a mirror. `outside_licence` is the licence in the file that the skill's
    `license` points to, if that file stayed behind in the source.
    """

    id: str
    upstream_id: str
    origin: Origin
    pin: str
    digest: str
    files: Mapping[str, FileHash]
    range: str | None = None
    tag: str | None = None
    version: str | None = None
    signer: str | None = None
    accepted: Mapping[str, FileHash] | None = None
    upstream_folder: str | None = None
    namesakes: tuple[str, ...] = ()
    submodules: tuple[Origin, ...] = ()
    place: AdoptedPlace | None = None
    adoption: Adoption | None = None
    previous_owners_of_name: tuple[str, ...] = ()
    is_synced: bool = False
    first_source: FirstSource | None = None
    outside_licence: str | None = None

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)

    @property
    def upstream_name(self) -> str:
        return ids.extract_name(self.upstream_id)

    @property
    def is_renamed(self) -> bool:
        return self.name != self.upstream_name and not (self.place and self.place.keeps_name)

    @property
    def follows_category(self) -> bool:
        """Whether an update moves the skill to another category when upstream does.

        False if the user installed the skill under another id, or adopted it.
        """
        return self.place is None and paths.is_same_name(self.id, self.upstream_id)

    @property
    def certainty(self) -> Certainty:
        return self.adoption.certainty if self.adoption else Certainty.KNOWN

    def describe_first_source(self, *, is_patched: bool) -> FirstSource:
        """Return where the skill originally came from, to record when this project offers it to others as a mirror.

        `is_patched` says that this project has edited the skill.
        """
        if self.first_source:
            return replace(self.first_source, is_patched=is_patched or self.first_source.is_patched)
        folder = self.upstream_folder or ""
        return FirstSource(self.origin.kind.value, self.origin.location, self.pin, folder, self.tag, is_patched)

    def choose_written_name(self, name: str, upstream_name: str) -> str:
        """Return the `name` to write in the skill's SKILL.md.

        Usually that is `name`, the name of its folder. A skill that was adopted from a differently named folder keeps
        `upstream_name`, for as long as that folder isn't renamed.
        """
        return upstream_name if self.place and self.place.keeps_name and name == self.name else name

    def to_json(self) -> dict[str, Any]:
        return jsonfile.drop_empty(
            {
                "source": self.origin.to_json(),
                "upstream-id": self.upstream_id if self.upstream_id != self.id else None,
                "upstream-folder": _ROOT if self.upstream_folder == "" else self.upstream_folder,
                "namesakes": [folder or _ROOT for folder in self.namesakes],
                "earlier-holders": list(self.previous_owners_of_name),
                "synced": self.is_synced,
                "submodules": [origin.to_json() for origin in self.submodules],
                "range": self.range,
                "pin": self.pin,
                "tag": self.tag,
                "version": self.version,
                "signer": self.signer,
                "first-source": self.first_source and self.first_source.to_json(),
                "license": self.outside_licence,
                "digest": self.digest,
                "files": jsonfile.hashes_to_json(self.files),
                "accepted": jsonfile.hashes_to_json(self.accepted or {}),
                "place": self.place and self.place.to_json(),
                "adopted": self.adoption and self.adoption.to_json(),
            }
        )


def parse_lock(data: bytes, shown: str = LOCK_FILE) -> dict[str, LockEntry]:
    hint = jsonfile.restore_hint(shown)
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        skills = expect(document.get("skills"), dict, "skills")
        locked = {skill_id: _parse_entry(skill_id, expect(raw, dict, skill_id)) for skill_id, raw in skills.items()}
        # This comes after validation, since listing the folders of a very deep id would be slow.
        if nested := sorted(paths.list_parent_folders(locked) & locked.keys()):
            inner = next(skill_id for skill_id in locked if skill_id.startswith(nested[0] + "/"))
            raise ValueError(f"it has the skill {inner!r} inside the skill {nested[0]!r}")
        return locked


def _parse_entry(skill_id: str, raw: Mapping[str, Any]) -> LockEntry:
    upstream_id = read_optional_text(raw, "upstream-id") or skill_id
    for each in (skill_id, upstream_id):
        if not ids.is_safe_id(each):
            raise ValueError(f"{each!r} is not a safe skill id")
    origin, files = Origin.from_json(raw.get("source")), jsonfile.hashes_from_json(raw.get("files"))
    if SKILL_MD not in files:
        raise ValueError(f"{skill_id} has no {SKILL_MD}")
    return LockEntry(
        id=skill_id,
        upstream_id=upstream_id,
        origin=origin,
        pin=pin_from_json(raw.get("pin"), origin.kind),
        digest=jsonfile.read_digest(raw.get("digest")),
        files=files,
        range=read_optional_text(raw, "range"),
        tag=read_optional_text(raw, "tag"),
        version=read_optional_text(raw, "version"),
        signer=read_optional_text(raw, "signer"),
        accepted=jsonfile.hashes_from_json(raw["accepted"]) if "accepted" in raw else None,
        upstream_folder=_parse_folder(raw["upstream-folder"]) if "upstream-folder" in raw else None,
        namesakes=tuple(map(_parse_folder, jsonfile.read_optional_list(raw, "namesakes"))),
        submodules=tuple(map(Origin.from_json, jsonfile.read_optional_list(raw, "submodules"))),
        previous_owners_of_name=tuple(
            expect(name, str, "a name") for name in jsonfile.read_optional_list(raw, "earlier-holders")
        ),
        is_synced=raw.get("synced") is True,
        place=AdoptedPlace.from_json(raw["place"]) if "place" in raw else None,
        adoption=Adoption.from_json(raw["adopted"]) if "adopted" in raw else None,
        first_source=FirstSource.from_json(raw["first-source"]) if "first-source" in raw else None,
        outside_licence=read_optional_text(raw, "license"),
    )


def _parse_folder(value: object) -> str:
    """Parse the path of a folder in the skill's source.

    It need not be a safe path, since nothing is ever written there.
    """
    folder = expect(value, str, "a folder")
    return "" if folder == _ROOT else folder


def dump_lock(entries: Iterable[LockEntry]) -> bytes:
    skills = {entry.id: entry for entry in entries}
    # Version 2 adds only adopted skills. Without any, teammates with an earlier skillkit can still use the lock.
    has_adopted = any(part and part.to_json() for entry in skills.values() for part in (entry.place, entry.adoption))
    return jsonfile.dump({"version": FORMAT_VERSION if has_adopted else 1, "skills": skills})
