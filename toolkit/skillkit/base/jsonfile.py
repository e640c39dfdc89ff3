"""The versioned JSON files that skillkit stores: written to merge well, and validated when read."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from json.encoder import encode_basestring
from typing import Any, BinaryIO, TypeVar

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.markers import RESOLVE_HINT, has_markers
from skillkit.base.text import decode, find_line_number
from skillkit.base.tree import FileHash

T = TypeVar("T")

_encode = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode
_SHA256 = re.compile(r"[0-9a-f]{64}")
_TYPE_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "text", int: "a number"}
_CONFLICT_MARKER = r"(?m)^(<{7}|={7}|>{7})"


class NewerFormatError(SkillkitError):
    code = ErrorCode.NEWER_FORMAT


def dump(document: Mapping[str, Any]) -> bytes:
    """Return a document as sorted JSON with one line per key, item or file, so that git merges it well.

    A value may be an object with a `to_json` method. Such objects are converted one at a time, to save memory.
    """
    return (_format(document, "") + "\n").encode(errors="backslashreplace")


def write_compact(document: Mapping[str, Any], stream: BinaryIO) -> None:
    """Write a document as JSON on one line, for files that only skillkit reads."""
    stream.writelines(piece.encode(errors="backslashreplace") for piece in _encode_in_pieces(document, depth=2))


def _encode_in_pieces(value: Any, depth: int) -> Iterator[str]:
    """Yield a value's JSON in pieces, splitting each object by its keys, down to `depth` levels.

    Encoding a large document in one call takes several times as much memory as the result.
    """
    if depth == 0 or not (isinstance(value, dict) and value):
        yield _encode(value)
        return
    for number, key in enumerate(sorted(value)):
        yield f"{', ' if number else '{'}{encode_basestring(key)}: "
        yield from _encode_in_pieces(value[key], depth - 1)
    yield "}"


def _format(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [
            f"{encode_basestring(key)}: {encode_basestring(item) if isinstance(item, str) else _format(item, inner)}"
            for key, item in sorted(value.items())
        ]
        if isinstance(value.get("sha256"), str):
            return "{" + ", ".join(lines) + "}"
        body = f",\n{inner}".join(lines)
        return f"{{\n{inner}{body}\n{indent}}}"
    if isinstance(value, list) and value:
        return "[\n" + ",\n".join([inner + _format(item, inner) for item in value]) + f"\n{indent}]"
    return _format(value.to_json(), indent) if hasattr(value, "to_json") else _encode(value)


def parse(data: bytes) -> dict[str, Any]:
    """Read a JSON object. Raises `ValueError` with a reason that is fit to show."""
    text, _ = decode(data)
    try:
        return expect(json.loads(text, object_pairs_hook=refuse_repeated_keys), dict, "the top level")
    except json.JSONDecodeError as error:
        if marker := re.search(_CONFLICT_MARKER, text):
            raise ValueError(f"line {find_line_number(text, marker.start())} is a merge conflict marker") from None
        raise ValueError(
            f"it is cut off or not valid JSON at line {error.lineno} ({describe_syntax_error(error)})"
        ) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def describe_syntax_error(error: json.JSONDecodeError) -> str:
    """Return what is wrong with the JSON, such as "Unterminated string".

    Some of Python's messages end in "at" or "starting at", because a position usually follows. That ending is removed.
    """
    return error.msg.removesuffix(" at").removesuffix(" starting")


def refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return the pairs of a JSON object as a dict, and raise if a key appears twice."""
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"{key!r} appears twice")
            seen.add(key)
    return result


def require_version(document: Mapping[str, Any], name: str, newest: int) -> None:
    """Raise unless the document has a format version that this skillkit can read."""
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ValueError("it has no format version")
    if version > newest:
        raise NewerFormatError(
            f"{name} has format version {version}, newer than this skillkit reads ({newest}), so it was left as it is",
            "upgrade skillkit",
        )


def restore_hint(name: str) -> str:
    return (
        f"restore it with `git checkout HEAD -- {name}`; if the damage is committed, name an earlier commit than HEAD"
    )


@contextmanager
def read_versioned(
    data: bytes,
    name: str,
    *,
    version: int,
    hint: str,
    error: type[SkillkitError] = SkillkitError,
    is_resolvable: bool = False,
) -> Iterator[dict[str, Any]]:
    """Parse a versioned file and yield its content.

    A `ValueError` raised in the block becomes an error that names the file. If the file `is_resolvable` and has git's
    conflict markers, the error suggests `skillkit resolve` in place of `hint`.
    """
    try:
        document = parse(data)
        require_version(document, name, version)
        yield document
    except ValueError as reason:
        if is_resolvable and has_markers(data):
            hint = RESOLVE_HINT
        raise error(f"{name} can't be read: {reason}", hint, code=ErrorCode.DAMAGED_FILE) from None


def expect(value: object, kind: type[T], what: str) -> T:
    """Return `value` if it has the given type. Otherwise raise a `ValueError`, in which `what` is the value's name."""
    if not isinstance(value, kind):
        raise ValueError(f"{what} is missing or is not {_TYPE_NAMES[kind]}")
    if kind is str:
        str(value).encode()  # JSON can spell a lone surrogate, which nothing downstream can handle.
    return value


def read_optional_text(document: Mapping[str, Any], key: str) -> str | None:
    """Return the text at `key`, or None if it is absent."""
    return None if document.get(key) is None else expect(document[key], str, key)


def read_optional_list(document: Mapping[str, Any], key: str) -> list[Any]:
    """Return the list at `key`, or an empty one if the key is absent."""
    return expect(document.get(key, []), list, key)


def drop_empty(document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if value}


def read_safe_path(value: object) -> str:
    path = expect(value, str, "a path")
    if not paths.is_safe(path):
        raise ValueError(f"the path {path!r} is not safe")
    return path


def read_digest(value: object) -> str:
    text = expect(value, str, "a digest")
    if not (text.startswith("sha256:") and _SHA256.fullmatch(text, len("sha256:"))):
        raise ValueError(f"{text[:80]!r} is not a SHA-256 digest")
    return text


def hashes_to_json(hashes: Mapping[str, FileHash]) -> dict[str, Any]:
    return {
        path: {"sha256": file_hash.sha256, "mode": file_hash.mode}
        | ({"sha256-lf": file_hash.lf_sha256} if file_hash.lf_sha256 else {})
        for path, file_hash in hashes.items()
    }


def hashes_from_json(value: object) -> dict[str, FileHash]:
    hashes = {}
    for path, entry in expect(value, dict, "files").items():
        sha256, mode = expect(entry, dict, path).get("sha256"), entry.get("mode")
        if not (isinstance(sha256, str) and _SHA256.fullmatch(sha256) and mode in ("644", "755")):
            raise ValueError(f"{path!r} needs a SHA-256 and a mode of 644 or 755")
        hashes[read_safe_path(path)] = FileHash(sha256, mode == "755", read_optional_text(entry, "sha256-lf"))
    return hashes
