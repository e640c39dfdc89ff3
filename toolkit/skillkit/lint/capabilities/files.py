"""Detecting `script` and `binary` files, and reading the text of every file that has any."""

import re
from collections.abc import Iterator

from skillkit.base import limits
from skillkit.base.capabilities import Capability, CapabilityKind
from skillkit.base.text import detect_encoding
from skillkit.base.tree import File
from skillkit.lint.capabilities.text import is_page, make_capability
from skillkit.lint.subject import Passage, read_in_parts

SHELL_SUFFIXES = (".sh", ".bash", ".zsh", ".ksh", ".fish", ".command", ".ps1", ".psm1", ".bat", ".cmd")
_SCRIPT_SUFFIXES = (
    *SHELL_SUFFIXES,
    *(".py", ".pyw", ".ipynb", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua", ".r", ".awk"),
    *(".vbs", ".wsf", ".hta", ".applescript", ".csx", ".kts", ".groovy", ".gradle", ".nu", ".tcl", ".mk"),
)
_SCRIPT_NAMES = ("makefile", "gnumakefile", "justfile", "rakefile")
_DATA_SUFFIXES = (".txt", ".json", ".yaml", ".yml", ".toml", ".csv", ".gitkeep", ".gitignore")

_SNIFF_BYTES = 8000
_MOST_ODD_SHARE = 0.3  # A file with a NUL is still text if at most this share of it is control characters.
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
    if file.executable or _is_named_as_script(path) or file.read_head(2) == b"#!":
        return True
    return path.startswith("scripts/") and not is_page(path) and not path.endswith(_DATA_SUFFIXES)


def describe_script(path: str, file: File) -> Capability:
    return _describe_whole_file(CapabilityKind.SCRIPT, path, file, limits.format_size(file.size))


def detect_binary(path: str, file: File) -> Capability | None:
    """Return the capability of a binary file, or None for text and for media such as pictures and fonts."""
    head = file.read_head(_SNIFF_BYTES)
    if not _is_binary(head) or re.match(_MEDIA, head):
        return None
    what = next((name for name, magic in _FORMATS if re.match(magic, head)), "data that is not text")
    return _describe_whole_file(CapabilityKind.BINARY, path, file, f"{what}, {limits.format_size(file.size)}")


def read(path: str, file: File) -> Iterator[Passage]:
    """Yield all of a file's text, whatever its size and encoding, or nothing for a binary file.

    Text with a few NULs is still read, even if `detect_binary` reports it, since NULs don't stop a shell or a model.
    """
    head = file.read_head(_SNIFF_BYTES)
    is_text_by_name = is_page(path) or _is_named_as_script(path.lower()) or head.startswith(b"#!")
    if _is_binary(head) and not is_text_by_name and not _is_mostly_text(head):
        return
    # A shell ignores a byte-order mark for UTF-16, so a file with one is also read as UTF-8. That second reading
    # is skipped if over a quarter of the first bytes are NULs, as they are in real UTF-16 text in Latin letters.
    for codec in dict.fromkeys((detect_encoding(head).codec, "utf-8")):
        if file.size > limits.SKILL_MD_BYTES:
            yield from read_in_parts(path, file, codec)
        else:
            yield Passage(path, file.read().decode(codec, "replace"))
        if codec != "utf-8" and head.count(0) > len(head) / 4:
            return


def _is_named_as_script(path: str) -> bool:
    return path.endswith(_SCRIPT_SUFFIXES) or path.rpartition("/")[2] in _SCRIPT_NAMES


def _is_binary(head: bytes) -> bool:
    return b"\0" in head and "\0" in head.decode(detect_encoding(head).codec, "replace")


def _is_mostly_text(head: bytes) -> bool:
    odd = re.findall("[\0-\x08\x0e-\x1f\ufffd]", head.decode(errors="replace"))
    return len(odd) <= _MOST_ODD_SHARE * len(head)


def _describe_whole_file(kind: CapabilityKind, path: str, file: File, detail: str) -> Capability:
    """Return a capability for a whole file.

    It counts as new in an update whenever the file changes, other than in its line ends.
    """
    return make_capability(kind, path, 1, detail, f"{path} {file.hash.lf_sha256 or file.sha256}")
