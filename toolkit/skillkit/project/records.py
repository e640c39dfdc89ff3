"""What skillkit keeps in `.skillkit/`: how skills were generated, the pinned standards, and the links it made.

The marker file that `link` puts in each copy of a skill is read and written here too.
"""

import base64
import zlib
from collections.abc import Callable, Mapping
from typing import Any

from skillkit.base import jsonfile
from skillkit.base.frozen import frozen
from skillkit.base.hints import Command, Hint
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.limits import MIB
from skillkit.base.text import split_lines
from skillkit.base.tree import LONG_PIN_DIGITS, File, FileHash, Tree, shorten_pin
from skillkit.project.origin import Origin, pin_from_json

FORMAT_VERSION = 1

_MOST_PACKED_BYTES = MIB


@frozen
class TemplateRef:
    """Identifies a template: by `name` if it is built in or from the standards, or else by its `origin`."""

    name: str | None = None
    from_standards: bool = False
    origin: Origin | None = None

    def __str__(self) -> str:
        return self.name or str(self.origin)


@frozen
class GenerationRecord:
    """The record of how a skill was generated.

    `render` is what the template produced, and is the base for merging in a newer template. `inputs` is the digest of
    the template and the policy. The skill is up to date as long as that digest stays the same. `is_retrofitted` means
    that the skill's body was written without this template. If `sync` generated the skill, `declared_as` is the id in
    its entry under `generate`. That id still identifies the skill after the skill is moved.
    """

    template: TemplateRef
    template_version: str
    inputs: str
    answers: Mapping[str, Any]
    render: Tree
    is_retrofitted: bool = False
    declared_as: str | None = None


def parse_generated(data: bytes, shown: str) -> GenerationRecord:
    retrofit = Command("template", "update", "SKILL", "-t", "NAME")
    hint = Hint(jsonfile.restore_hint(shown), "; or delete it, and tie the skill to its template again with ", retrofit)
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        raw = expect(document.get("template"), dict, "template")
        origin = Origin.from_json(raw["source"]) if "source" in raw else None
        name = None if origin else expect(raw.get("name"), str, "the template's name")
        files = expect(document.get("render"), dict, "render")
        return GenerationRecord(
            template=TemplateRef(name, raw.get("from") == "standards", origin),
            template_version=expect(raw.get("version"), str, "the template's version"),
            inputs=jsonfile.read_digest(document.get("inputs")),
            is_retrofitted=document.get("adopted") is True,
            declared_as=read_optional_text(document, "declared_as"),
            answers=expect(document.get("answers"), dict, "answers"),
            render=Tree(
                {
                    jsonfile.read_safe_path(path): _file_from_json(expect(entry, dict, path))
                    for path, entry in files.items()
                }
            ),
        )


def dump_generated(record: GenerationRecord) -> bytes:
    """Return a record as JSON.

    The rendered files are stored inside it, so that no agent or installer mistakes them for a skill.
    """
    ref = record.template
    template: dict[str, Any] = {"version": record.template_version}
    if ref.origin:
        template["source"] = ref.origin.to_json()
    else:
        template |= {"name": ref.name, "from": "standards" if ref.from_standards else "built-in"}
    render = {path: _file_to_json(file) for path, file in record.render.items()}
    fields = {"template": template, "inputs": record.inputs, "answers": dict(record.answers), "render": render}
    extras = jsonfile.drop_empty({"adopted": record.is_retrofitted, "declared_as": record.declared_as})
    return jsonfile.dump({"version": FORMAT_VERSION, **fields, **extras})


def _file_from_json(raw: Mapping[str, Any]) -> File:
    if "lines" in raw:
        data = "".join(expect(line, str, "a line") for line in expect(raw["lines"], list, "lines")).encode()
    else:
        data = base64.b64decode(expect(raw.get("base64"), str, "a file's content"), validate=True)
    return File.from_bytes(data, executable=raw.get("mode") == "755")


def _file_to_json(file: File) -> dict[str, Any]:
    try:
        return {"mode": f"{file.mode:o}", "lines": split_lines(file.read().decode())}
    except UnicodeDecodeError:
        return {"mode": f"{file.mode:o}", "base64": base64.b64encode(file.read()).decode()}


@frozen
class StandardsPin:
    """The version of the standards that a project uses.

    `requested` is the source that the `standards` setting names, without credentials. `policy` is the digest of the
    stored policy with LF line ends.
    """

    requested: str
    origin: Origin
    pin: str
    digest: str
    policy: str
    tag: str | None = None

    @property
    def version(self) -> str:
        return self.tag or shorten_pin(self.pin, digits=LONG_PIN_DIGITS)

    def __str__(self) -> str:
        return f"{self.origin} at {self.version}"


def parse_standards_pin(data: bytes, shown: str) -> StandardsPin:
    hint = Hint(jsonfile.restore_hint(shown), "; or delete it and run ", Command("template", "update"))
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        origin = Origin.from_json(document.get("source"))
        return StandardsPin(
            requested=expect(document.get("requested"), str, "requested"),
            origin=origin,
            pin=pin_from_json(document.get("pin"), origin.kind),
            digest=jsonfile.read_digest(document.get("digest")),
            policy=jsonfile.read_digest(document.get("policy")),
            tag=read_optional_text(document, "tag"),
        )


def dump_standards_pin(pin: StandardsPin) -> bytes:
    fields = {"requested": pin.requested, "pin": pin.pin, "digest": pin.digest, "policy": pin.policy, "tag": pin.tag}
    return jsonfile.dump({"version": FORMAT_VERSION, "source": pin.origin.to_json(), **jsonfile.drop_empty(fields)})


def parse_links(data: bytes, shown: str, parse_path: Callable[[object], str]) -> dict[str, str]:
    """Return the links and copies that skillkit made, each with the relative path to its skill."""
    hint = jsonfile.restore_hint(shown)
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        links = expect(document.get("links"), dict, "links")
        return {parse_path(path): expect(target, str, path) for path, target in links.items()}


def dump_links(links: Mapping[str, str]) -> bytes:
    return jsonfile.dump({"version": FORMAT_VERSION, "links": dict(links)})


@frozen
class CopyMarker:
    """The files that a copy had when skillkit made it. `packed` has their text, as the base for merging an edit."""

    hashes: Mapping[str, FileHash]
    packed: Mapping[str, Any]

    def read_original(self, path: str) -> File | None:
        """Return a file as it was when it was copied.

        Return None if it is binary or large, or if the marker's text is damaged.
        """
        data = decompress_text(self.packed.get(path), _MOST_PACKED_BYTES)
        if data is None:
            return None
        file = File.from_bytes(data, executable=self.hashes[path].executable)
        return file if file.sha256 == self.hashes[path].sha256 else None


def parse_copy_marker(data: bytes, shown: str) -> CopyMarker:
    hint = Hint("delete the copy and run ", Command("link"))
    with jsonfile.read_versioned(data, shown, version=FORMAT_VERSION, hint=hint, is_resolvable=True) as marker:
        packed = expect(marker.get("originals", {}), dict, "originals")
        return CopyMarker(jsonfile.hashes_from_json(marker.get("files")), packed)


def dump_copy_marker(original: str, tree: Tree) -> bytes:
    """Return the marker file for a copy.

    The files' text is compressed, which also keeps it out of an agent's searches.
    """
    note = f"skillkit keeps this copy in step with {original}. Edit that folder, not this one."
    originals = {
        path: compress_text(file)
        for path, file in tree.items()
        if file.size <= _MOST_PACKED_BYTES and not file.is_binary
    }
    files = jsonfile.hashes_to_json(tree.get_hashes())
    return jsonfile.dump({"version": FORMAT_VERSION, "note": note, "files": files, "originals": originals})


def compress_text(file: File) -> str:
    """Return a file's content compressed and in base64, to store in JSON as the base for a later merge."""
    return base64.b64encode(zlib.compress(file.read())).decode()


def decompress_text(packed: Any, most_bytes: int) -> bytes | None:
    """Return up to `most_bytes` of what `compress_text` stored, or None if `packed` is no such value."""
    try:
        return zlib.decompressobj().decompress(base64.b64decode(packed), most_bytes)
    except (TypeError, ValueError, zlib.error):
        return None
