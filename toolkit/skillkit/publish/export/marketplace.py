"""Listing an export's plugins in marketplace.json, a file that it may share with other people's plugins."""

from collections.abc import Mapping, Sequence
from typing import Any

from skillkit.base import jsonfile
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.jsonfile import expect
from skillkit.publish.export.plugins import Plugin
from skillkit.skill.export_record import ExportRecord


def parse_marketplace(data: bytes, shown: str) -> dict[str, Any]:
    try:
        document = jsonfile.parse(data)
        expect(document.get("name"), str, "name")
        for entry in expect(document.get("plugins", []), list, "plugins"):
            expect(expect(entry, dict, "a plugin").get("name"), str, "a plugin's name")
    except ValueError as reason:
        hint = "correct it, or delete it if it lists no plugins but this export's"
        raise SkillkitError(f"{shown} can't be read: {reason}", hint, code=ErrorCode.DAMAGED_FILE) from None
    return document


def with_plugins(
    current: Mapping[str, Any] | None, name: str, plugins: Sequence[Plugin], earlier: ExportRecord, shown: str
) -> dict[str, Any]:
    """The marketplace with these plugins in place of the earlier export's. All else that it says is kept."""
    document = _heading(name) if current is None else dict(current)
    if earlier.name:
        renamed = {key: _heading(name)[key] for key, old in _heading(earlier.name).items() if document.get(key) == old}
        document |= renamed if "name" in renamed else {}

    sources = {plugin.name: plugin.source for plugin in plugins}
    entries = []
    for entry in document.get("plugins", []):
        plugin, source = entry["name"], entry.get("source")
        is_ours = plugin in earlier.plugins and source == earlier.plugins[plugin]
        if plugin in sources:
            if not is_ours and source != sources[plugin]:
                message = f"{shown} already lists another plugin named {plugin}, so nothing was written"
                raise SkillkitError(message, "rename one of the two, or export elsewhere", code=ErrorCode.NAME_TAKEN)
            entries.append({**entry, "source": sources[plugin]})
        elif not is_ours:
            entries.append(entry)
        elif entry.keys() - {"name", "source"}:
            message = f"the plugin {plugin} is no longer exported, but its entry in {shown} was edited"
            raise SkillkitError(message, "delete the entry, and export again", code=ErrorCode.EDITED)

    listed = {entry["name"] for entry in entries}
    entries += [{"name": plugin, "source": source} for plugin, source in sources.items() if plugin not in listed]
    return document | {"plugins": entries}


def _heading(name: str) -> dict[str, Any]:
    return {"name": name, "description": f"The skills of {name}", "owner": {"name": name}}
