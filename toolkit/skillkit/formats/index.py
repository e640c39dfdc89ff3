"""A catalogue's `.well-known` index, in the discovery formats 0.2.0 and 0.1.0, with skillkit's extra fields."""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from skillkit.base import jsonfile, paths
from skillkit.base.errors import IntegrityError
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import NewerFormatError, expect, read_optional_text
from skillkit.skill import ids
from skillkit.skill.first_source import FirstSource

FORMAT_VERSION = 1
SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
INDEX_FOLDER = ".well-known/agent-skills"
INDEX_PATH = f"{INDEX_FOLDER}/index.json"
INDEX_PATHS = (INDEX_PATH, ".well-known/skills/index.json")

_OLD_SCHEMA = SCHEMA.replace("0.2.0", "0.1.0")


class Artifact(enum.StrEnum):
    ARCHIVE = "archive"
    SKILL_MD = "skill-md"
    FILES = "files"  # Format 0.1.0, which has no digests.


@frozen
class Release:
    """One version of a skill in a catalogue.

    `digest` is the hash of the download. `content` is the hash of the skill's files, however they were zipped.
    `first_source` and `outside_licence` mean the same as in `LockEntry`.
    """

    url: str
    digest: str | None = None
    version: str | None = None
    content: str | None = None
    requires: tuple[str, ...] = ()
    artifact: Artifact = Artifact.ARCHIVE
    files: tuple[str, ...] = ()
    first_source: FirstSource | None = None
    outside_licence: str | None = None


@frozen
class Publisher:
    """Identifies the project that published a skill under some name. Any field may be unknown in a given checkout.

    `repository` is the host and path of the project's remote, and `history` is a digest of its first commit. Both
    include the project's folder in the repository. `id` is random, and identifies a project that has neither.
    """

    repository: str | None = None
    history: str | None = None
    id: str | None = None


@frozen
class CatalogueEntry:
    """A skill in a catalogue. `latest` is the release that an install without a version range gets.

    An entry that was `renamed_to` another name stays in the index, since a lock or `--version` may need its releases.
    """

    name: str
    description: str
    latest: Release
    releases: tuple[Release, ...]
    category: str = ""
    keywords: tuple[str, ...] = ()
    deprecated: str | None = None
    publisher: Publisher | None = None
    is_internal: bool = False
    replaced_by: str | None = None
    renamed_from: tuple[str, ...] = ()
    renamed_to: str | None = None

    @property
    def id(self) -> str:
        return paths.join(self.category, self.name)


@frozen
class Skipped:
    """Something that was passed over in a source, such as an invalid index entry or an unreadable folder, and why."""

    name: str
    message: str


@frozen
class Index:
    """A parsed index. `ours` is whether skillkit wrote it. `withdrawn` releases are kept only for existing locks."""

    entries: tuple[CatalogueEntry, ...]
    skipped: tuple[Skipped, ...] = ()
    ours: bool = False
    withdrawn: tuple[CatalogueEntry, ...] = ()


def parse_index(data: bytes, shown: str) -> Index:
    """Parse an index. An entry that is not valid is skipped, so that the other skills can still be installed."""
    try:
        document = jsonfile.parse(data)
        schema = document.get("$schema", _OLD_SCHEMA)
        if schema not in (SCHEMA, _OLD_SCHEMA):
            raise NewerFormatError(f"{shown} has an unknown $schema, {str(schema)[:200]}", "upgrade skillkit")
        ours = "skillkit" in document
        if ours:
            jsonfile.require_version(expect(document["skillkit"], dict, "skillkit"), shown, FORMAT_VERSION)
        listed = expect(document.get("skills"), list, "skills")
        withdrawn = _parse_withdrawn(document["skillkit"]) if ours else ()
    except ValueError as reason:
        raise IntegrityError(f"{shown} is not a catalogue index: {reason}", "ask its owner to publish again") from None
    entries, skipped = [], []
    for number, raw in enumerate(listed, 1):
        try:
            entries.append(_parse_entry(expect(raw, dict, "it"), is_old_format=schema == _OLD_SCHEMA, ours=ours))
        except ValueError as reason:
            name = str(raw.get("name") if isinstance(raw, dict) else None)[:80]
            skipped.append(Skipped(name, f"entry {number} ({name}) of {shown} was skipped: {reason}"))
    return Index(tuple(entries), tuple(skipped), ours, withdrawn)


def _parse_withdrawn(own: Mapping[str, Any]) -> tuple[CatalogueEntry, ...]:
    listed = expect(own.get("withdrawn", []), list, "withdrawn")
    return tuple(_parse_entry(expect(raw, dict, "a withdrawn skill"), is_old_format=False, ours=True) for raw in listed)


def _parse_entry(raw: Mapping[str, Any], *, is_old_format: bool, ours: bool) -> CatalogueEntry:
    name, description = expect(raw.get("name"), str, "name"), expect(raw.get("description"), str, "description")
    category = _read_extra_text(raw, "category") or ""
    if not ids.is_valid_name(name):
        raise ValueError(f"its name is not valid; a name has {ids.NAME_RULE}")
    if not ids.is_safe_id(paths.join(category, name)):
        raise ValueError(f"its category, {category[:80]!r}, is not a safe folder name")
    if is_old_format and "digest" in raw:
        raise ValueError("it has a digest, which can't be checked in format 0.1.0")
    if is_old_format:
        files = tuple(map(jsonfile.read_safe_path, expect(raw.get("files"), list, "files")))
        latest = Release(f"{name}/", artifact=Artifact.FILES, files=files)
    elif raw.get("type") in (Artifact.ARCHIVE, Artifact.SKILL_MD):
        latest = _parse_release(raw, Artifact(raw["type"]), ours=ours)
    else:
        raise ValueError(f"its type, {str(raw.get('type'))[:40]}, is unknown")
    # Another publisher may use the name "versions" for something else.
    listed = expect(raw.get("versions"), list, "versions") if ours else []
    releases = tuple(_parse_release(expect(each, dict, "a version"), Artifact.ARCHIVE, ours=True) for each in listed)
    keywords, deprecated = _read_words(raw, "keywords"), _read_extra_text(raw, "deprecated")
    publisher = _parse_publisher(raw["publisher"]) if ours and "publisher" in raw else None
    entry = CatalogueEntry(name, description, latest, releases or (latest,), category, keywords, deprecated, publisher)
    if not ours:
        return entry
    return replace(
        entry,
        is_internal=raw.get("internal") is True,
        replaced_by=_read_extra_text(raw, "replaced-by"),
        renamed_from=_read_words(raw, "renamed-from"),
        renamed_to=_read_extra_text(raw, "renamed-to"),
    )


def _parse_publisher(value: object) -> Publisher:
    raw = expect(value, dict, "publisher")
    return Publisher(
        read_optional_text(raw, "repository"), read_optional_text(raw, "history"), read_optional_text(raw, "id")
    )


def _parse_release(raw: Mapping[str, Any], artifact: Artifact, *, ours: bool) -> Release:
    url, digest = expect(raw.get("url"), str, "url"), jsonfile.read_digest(raw.get("digest"))
    return Release(
        url,
        digest,
        _read_extra_text(raw, "version"),
        _read_extra_text(raw, "content"),
        _read_words(raw, "requires"),
        artifact,
        first_source=FirstSource.from_json(raw["first-source"]) if ours and "first-source" in raw else None,
        outside_licence=_read_extra_text(raw, "license") if ours else None,
    )


def _read_extra_text(raw: Mapping[str, Any], key: str) -> str | None:
    """Return one of skillkit's extra fields in an index, if its value is text.

    Other publishers may use the same field name for something else.
    """
    return read_optional_text(raw, key) if isinstance(raw.get(key), str) else None


def _read_words(raw: Mapping[str, Any], key: str) -> tuple[str, ...]:
    words = raw.get(key)
    return tuple(expect(word, str, key) for word in words if isinstance(word, str)) if isinstance(words, list) else ()


def dump_index(entries: Iterable[CatalogueEntry], withdrawn: Iterable[CatalogueEntry] = ()) -> bytes:
    own = {"version": FORMAT_VERSION} | jsonfile.drop_empty({"withdrawn": _entries_to_json(withdrawn)})
    return jsonfile.dump({"$schema": SCHEMA, "skillkit": own, "skills": _entries_to_json(entries)})


def _entries_to_json(entries: Iterable[CatalogueEntry]) -> list[dict[str, Any]]:
    return [
        {"name": entry.name, "type": entry.latest.artifact.value, "description": entry.description}
        | _release_to_json(entry.latest)
        | {"category": entry.category, "versions": [_release_to_json(release) for release in entry.releases]}
        | _optional_fields_to_json(entry)
        | ({"publisher": jsonfile.drop_empty(asdict(entry.publisher))} if entry.publisher else {})
        for entry in sorted(entries, key=lambda entry: entry.name)
    ]


def _optional_fields_to_json(entry: CatalogueEntry) -> dict[str, Any]:
    return jsonfile.drop_empty(
        {
            "keywords": list(entry.keywords),
            "deprecated": entry.deprecated,
            "internal": entry.is_internal,
            "replaced-by": entry.replaced_by,
            "renamed-from": list(entry.renamed_from),
            "renamed-to": entry.renamed_to,
        }
    )


def _release_to_json(release: Release) -> dict[str, Any]:
    extras = {
        "version": release.version,
        "content": release.content,
        "requires": list(release.requires),
        "first-source": release.first_source and release.first_source.to_json(),
        "license": release.outside_licence,
    }
    return {"url": release.url, "digest": release.digest} | jsonfile.drop_empty(extras)
