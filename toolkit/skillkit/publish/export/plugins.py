"""Grouping skills into plugins, and listing the plugins in marketplace.json."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillkit.agents.plugins import SKILLS, build_manifests
from skillkit.base import jsonfile, paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.jsonfile import expect
from skillkit.base.text import join_truncated
from skillkit.base.tree import LONG_PIN_DIGITS, File, Tree, shorten_pin
from skillkit.publish.prepare import PreparedSkill
from skillkit.skill import ids
from skillkit.skill.export_record import ExportRecord

_PLUGINS_FOLDER = "plugins"
_NAMES_IN_A_DESCRIPTION = 10


@dataclass(frozen=True)
class Plugin:
    """One plugin's files. `folder` and the paths in `skills` and `manifests` are relative to the export's folder.

    `folder` is `plugins/NAME` if the export has a plugin for each category, and is otherwise the empty string.
    """

    name: str
    folder: str
    version: str
    skills: Mapping[str, Tree]
    manifests: Mapping[str, File]

    @property
    def source(self) -> str:
        return f"./{self.folder}"


@dataclass(frozen=True)
class Layout:
    """The choices that decide where each file of an export goes."""

    name: str
    by_category: bool = False
    cross_vendor: bool = False

    def choose_plugin(self, skill_id: str) -> str:
        """Return the name of the plugin that a skill goes into.

        With `by_category`, that is the skill's top category, if it has one. Otherwise it is the export's name.
        """
        top, _, rest = skill_id.partition("/")
        if self.by_category and rest:
            return ids.derive_name(top) or self.name
        return self.name

    def locate_plugin(self, plugin: str) -> str:
        return f"{_PLUGINS_FOLDER}/{plugin}" if self.by_category else ""

    def locate_skill(self, skill_id: str) -> str:
        """Return the skill's folder in the export.

        The path has no category folder under `skills/`, since most agents don't look inside category folders.
        """
        return paths.join(self.locate_plugin(self.choose_plugin(skill_id)), SKILLS, ids.extract_name(skill_id))


def build_plugins(skills: Sequence[PreparedSkill], layout: Layout) -> list[Plugin]:
    by_plugin: dict[str, dict[str, Tree]] = {}
    for each in skills:
        trees = by_plugin.setdefault(layout.choose_plugin(each.skill.id), {})
        trees[layout.locate_skill(each.skill.id)] = each.contents.tree
    return [_build_plugin(name, trees, layout) for name, trees in sorted(by_plugin.items())]


def make_json_file(document: Mapping[str, Any]) -> File:
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return File.from_bytes(text.encode(errors="backslashreplace"))


def _build_plugin(name: str, skills: Mapping[str, Tree], layout: Layout) -> Plugin:
    folder = layout.locate_plugin(name)
    description = f"Skills: {join_truncated(sorted(map(ids.extract_name, skills)), _NAMES_IN_A_DESCRIPTION)}"

    def make_manifests(version: str) -> dict[str, File]:
        documents = build_manifests(name, version, description, layout.name, cross_vendor=layout.cross_vendor)
        return {paths.join(folder, path): make_json_file(document) for path, document in documents.items()}

    # Claude Code updates a plugin only if its version differs, though it need not be higher. A digest of the files is
    # the same for everyone who exports these skills, and every agent accepts it as the build part of a version.
    files = {f"{place}/{path}": file for place, tree in skills.items() for path, file in tree.items()}
    version = f"1.0.0+{shorten_pin(Tree(files | make_manifests(version='')).digest, digits=LONG_PIN_DIGITS)}"
    return Plugin(name, folder, version, skills, make_manifests(version))


def parse_marketplace(data: bytes, shown: str) -> dict[str, Any]:
    """Parse marketplace.json, and raise if the keys that an export needs have the wrong types."""
    try:
        document = jsonfile.parse(data)
        expect(document.get("name"), str, "name")
        for entry in expect(document.get("plugins", []), list, "plugins"):
            expect(expect(entry, dict, "a plugin").get("name"), str, "a plugin's name")
    except ValueError as reason:
        hint = "correct it, or delete it if it lists only the plugins of this export"
        raise SkillkitError(f"{shown} can't be read: {reason}", hint, code=ErrorCode.DAMAGED_FILE) from None
    return document


def update_marketplace(
    current: Mapping[str, Any] | None, name: str, plugins: Sequence[Plugin], earlier: ExportRecord, shown: str
) -> dict[str, Any]:
    """Return marketplace.json with these plugins in place of the earlier export's.

    If the export is renamed and the marketplace still has the export's old name, the marketplace gets the new name. Its
    description and owner change with it, unless they were edited. Everything else is kept, since the file may also list
    other people's plugins.
    """
    document = _make_heading(name) if current is None else dict(current)
    if earlier.name:
        old, new = _make_heading(earlier.name), _make_heading(name)
        renamed = {key: new[key] for key in old if document.get(key) == old[key]}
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


def _make_heading(name: str) -> dict[str, Any]:
    return {"name": name, "description": f"The skills of {name}", "owner": {"name": name}}
