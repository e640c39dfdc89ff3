"""Detecting `script` and `binary` files."""

import re

from skillkit.base import limits
from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.tree import File
from skillkit.lint.capabilities.text import make_capability
from skillkit.lint.passages import SNIFF_BYTES, is_binary, is_marked_as_script, is_page

_DATA_SUFFIXES = (".txt", ".json", ".yaml", ".yml", ".toml", ".csv", ".gitkeep", ".gitignore")
_FORMATS = (
    ("a compiled program", rb"\x7fELF|MZ|\xfe\xed\xfa[\xce\xcf]|[\xce\xcf]\xfa\xed\xfe|\xca\xfe\xba\xbe|\0asm|dex\n"),
    (
        "an archive",
        rb"PK[\x03\x05\x07]|\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]",
    ),
)
# Pictures, fonts, sound, video and PDF.
_MEDIA = (
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF|BM(?s:....)\0{4}|II\*\0|MM\0\*|\0\0[\x01\x02]\0|icns"
    rb"|wOF[F2]|OTTO|ttcf|\0\x01\0\0\0|ID3|\xff[\xf2\xf3\xfb]|OggS|fLaC|\0\0\0(?s:.)ftyp|\x1a\x45\xdf\xa3|%PDF-"
)


def is_script(path: str, file: File) -> bool:
    path = path.lower()
    if file.executable or is_marked_as_script(path, file.read_head(2)):
        return True
    return path.startswith("scripts/") and not is_page(path) and not path.endswith(_DATA_SUFFIXES)


def describe_script(path: str, file: File) -> Capability:
    return _describe_whole_file(CapabilityKind.SCRIPT, path, file, limits.format_size(file.size))


def detect_binary(path: str, file: File) -> Capability | None:
    """Return the capability of a binary file, or None for text and for media such as pictures and fonts."""
    head = file.read_head(SNIFF_BYTES)
    if not is_binary(head) or re.match(_MEDIA, head):
        return None
    what = next((name for name, magic in _FORMATS if re.match(magic, head)), "data that is not text")
    return _describe_whole_file(CapabilityKind.BINARY, path, file, f"{what}, {limits.format_size(file.size)}")


def _describe_whole_file(kind: CapabilityKind, path: str, file: File, detail: str) -> Capability:
    """Return a capability for a whole file.

    It counts as new in an update whenever the file changes, other than in its line ends.
    """
    return make_capability(kind, path, 1, detail, f"{path} {file.hash.lf_sha256 or file.sha256}")
