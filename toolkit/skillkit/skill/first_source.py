"""Where a mirrored skill first came from.

A mirror is a project that offers skills which it installed from elsewhere.
"""

from collections.abc import Mapping
from typing import Any

from skillkit.base import jsonfile
from skillkit.base.frozen import frozen
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.tree import shorten_pin


@frozen
class FirstSource:
    """The source from which a mirror installed a skill. The mirror states this, and nothing verifies it.

    `kind` and `location` are as in a lock's `source`. `pin` is a commit or a digest, and `folder` is the skill's folder
    in that source.
    """

    kind: str
    location: str
    pin: str
    folder: str = ""
    tag: str | None = None
    is_patched: bool = False

    def __str__(self) -> str:
        revision = f"{self.tag} ({shorten_pin(self.pin)})" if self.tag else shorten_pin(self.pin)
        return f"{self.location} at {revision}" + (", patched" if self.is_patched else "")

    def to_json(self) -> dict[str, Any]:
        source = {"type": self.kind, "location": self.location, "folder": self.folder}
        return jsonfile.drop_empty(source | {"pin": self.pin, "tag": self.tag, "patched": self.is_patched})

    @classmethod
    def from_json(cls, value: object) -> "FirstSource":
        raw: Mapping[str, Any] = expect(value, dict, "first-source")
        return cls(
            kind=expect(raw.get("type"), str, "a first source's type"),
            location=expect(raw.get("location"), str, "a first source's location"),
            pin=expect(raw.get("pin"), str, "a first source's pin"),
            folder=read_optional_text(raw, "folder") or "",
            tag=read_optional_text(raw, "tag"),
            is_patched=raw.get("patched") is True,
        )
