"""What a skill can do, such as run a script or contact a host.

`lint/capabilities/` finds these, without judging them.
"""

import enum
from collections.abc import Iterable

from skillkit.base.frozen import frozen


class CapabilityKind(enum.StrEnum):
    SCRIPT = "script"
    BINARY = "binary"
    HOOK = "hook"
    AUTO_COMMAND = "auto-command"
    TOOL_GRANT = "tool-grant"
    NETWORK = "network"
    REMOTE_CODE = "remote-code"
    CREDENTIAL_PATH = "credential-path"
    HIDDEN_TEXT = "hidden-text"
    ENCODED_PAYLOAD = "encoded-payload"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


KIND_ORDER = {kind: position for position, kind in enumerate(CapabilityKind)}
_MEANINGS = {
    CapabilityKind.SCRIPT: "Code that an agent may run",
    CapabilityKind.BINARY: "A compiled file or an archive, which can't be read",
    CapabilityKind.HOOK: "Runs on an event, without the model choosing to",
    CapabilityKind.AUTO_COMMAND: "Runs when the skill loads, without the model choosing to",
    CapabilityKind.TOOL_GRANT: "A tool that is approved in advance",
    CapabilityKind.NETWORK: "A host that a script or a command contacts",
    CapabilityKind.REMOTE_CODE: "Fetches code and runs it, or follows instructions at a URL",
    CapabilityKind.CREDENTIAL_PATH: "Reads keys, tokens or cloud profiles, or the whole environment",
    CapabilityKind.HIDDEN_TEXT: "Text that a model reads and a rendered page doesn't show",
    CapabilityKind.ENCODED_PAYLOAD: "Decodes something and runs it",
}


@frozen
class Capability:
    """One thing that a skill can do, and the place in the skill that shows it.

    `path` is relative to the skill's folder. `detail` is a short quotation or description, on one line and without
    control characters. `fingerprint` identifies the capability without its line number, so that an update can tell a
    new capability from one that has only moved.
    """

    kind: CapabilityKind
    path: str
    line: int
    detail: str
    fingerprint: str
    is_unbounded: bool = False  # For a grant that lets the agent do anything with the tool.

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


def group_by_kind(capabilities: Iterable[Capability]) -> dict[CapabilityKind, list[Capability]]:
    """Group capabilities by kind, in the order of `CapabilityKind`."""
    groups: dict[CapabilityKind, list[Capability]] = {}
    for capability in sorted(capabilities, key=lambda each: KIND_ORDER[each.kind]):
        groups.setdefault(capability.kind, []).append(capability)
    return groups
