"""Printing a skill's capabilities, as one line or as JSON."""

from collections.abc import Sequence
from typing import Any

from skillkit.base.capabilities import Capability, CapabilityKind, group_by_kind
from skillkit.base.text import collapse_to_line, join_truncated

_MOST_EXAMPLES = 3
_EXAMPLE_CHARS = 40


def summarise(capabilities: Sequence[Capability]) -> str:
    """Return one line that names each kind of capability, with a few of its files, tools, hosts or paths."""
    return "brings " + ", ".join(_describe_kind(kind, group) for kind, group in group_by_kind(capabilities).items())


def to_json(capability: Capability) -> dict[str, Any]:
    return {
        "kind": capability.kind,
        "path": capability.path,
        "line": capability.line,
        "detail": capability.detail,
        "unbounded": capability.is_unbounded,
    }


def _describe_kind(kind: CapabilityKind, group: Sequence[Capability]) -> str:
    name, examples = kind.value, []
    if kind is CapabilityKind.SCRIPT:
        name, examples = "scripts", [each.path for each in group]
    elif kind is CapabilityKind.BINARY:
        examples = [each.path for each in group]
    elif unbounded := [each.detail for each in group if each.is_unbounded]:
        name, examples = f"unbounded {kind}", unbounded
    elif kind in (CapabilityKind.TOOL_GRANT, CapabilityKind.NETWORK, CapabilityKind.CREDENTIAL_PATH):
        examples = [collapse_to_line(each.detail.partition(": ")[0], _EXAMPLE_CHARS) for each in group]
    return f"{name} ({join_truncated(dict.fromkeys(examples), _MOST_EXAMPLES)})" if examples else name
