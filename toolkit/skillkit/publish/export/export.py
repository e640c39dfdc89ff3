"""`skillkit export`: write skills as a plugin marketplace, which agents can install from without skillkit."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skillkit.agents.all_agents import find_agent_folder
from skillkit.agents.plugins import MARKETPLACE, SKILLS, Installation, find_agent_reserving, list_install_commands
from skillkit.base import limits, paths
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.findings import Finding
from skillkit.base.symlinks import is_link
from skillkit.base.text import UndecodableError, decode, find_line_number, join_truncated, splice
from skillkit.base.tree import File
from skillkit.project.installers.find import select_without_foreign
from skillkit.project.portable import remove_harmful_marks, restore_recorded_forms
from skillkit.project.project import Project
from skillkit.publish.catalogue.publisher import identify_publisher
from skillkit.publish.export.planner import ExportPlanner, read_earlier_export
from skillkit.publish.export.plugins import (
    Layout,
    Plugin,
    build_plugins,
    make_json_file,
    parse_marketplace,
    update_marketplace,
)
from skillkit.publish.prepare import (
    PreparedSkill,
    prepare_skills,
    require_reviewed_installs,
    warn_of_ignored_files,
)
from skillkit.skill import ids
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.skill.export_record import EXPORT_RECORD, ExportRecord, dump_export_record
from skillkit.skill.references import find_mentions, find_relative_paths
from skillkit.transaction.apply import apply, hold_destination_lock
from skillkit.transaction.plan import Plan

_ANOTHER_FOLDER = "export to a separate folder, such as ./plugin"


@dataclass(frozen=True)
class ExportRequest:
    """What to export. With `cross_vendor`, each plugin gets a plugin.json at its root too.

    Without `lint`, the skills are checked only for secrets and Git LFS pointers.

    Installed skills are exported as they are on disk. With `include_installed`, each must be there, and its edits must
    have been accepted.
    """

    folder: str
    skills: Sequence[str] = ()
    name: str | None = None
    by_category: bool = False
    cross_vendor: bool = False
    lint: bool = True
    include_installed: bool = False


@dataclass(frozen=True)
class Exported:
    """What `export` did.

    `written` and `removed` are paths relative to `folder`. Both are empty if the export was already up to date.
    """

    folder: Path
    marketplace: str
    layout: Layout
    plugins: Sequence[Plugin]
    skills: Sequence[PreparedSkill]
    findings: Sequence[Finding]
    plan: Plan
    written: Sequence[str]
    removed: Sequence[str]
    removed_skills: Sequence[str]

    @property
    def installations(self) -> list[Installation]:
        folders = {plugin.name: str(self.folder / plugin.folder) for plugin in self.plugins}
        return list_install_commands(self.marketplace, str(self.folder), folders)


def export(project: Project, request: ExportRequest, *, dry_run: bool = False) -> Exported:
    """Write the chosen skills into the requested folder, as a marketplace of plugins."""
    folder = paths.resolve(project.resolve_typed_path(request.folder))
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"{request.folder} is not a folder", _ANOTHER_FOLDER)
    if request.name is not None:
        _require_usable_name(request.name)
    chosen = select_without_foreign(project, request.skills)
    if request.include_installed:
        entries = filter(None, map(project.find_lock_entry, chosen)) if request.skills else project.lock.values()
        require_reviewed_installs(project, entries)
    skills, findings = prepare_skills(project, chosen, check=request.lint)
    with hold_destination_lock(project, folder, dry_run=dry_run) as destination:
        exported = _plan_export(project, folder, request, skills)
        apply(destination, exported.plan, can_be_undone=destination.root == project.root, dry_run=dry_run)
    return replace(exported, findings=findings)


def _plan_export(project: Project, folder: Path, request: ExportRequest, skills: Sequence[PreparedSkill]) -> Exported:
    record_data, listing_data = (_read_plain_file(project, folder / path) for path in (EXPORT_RECORD, MARKETPLACE))
    record_shown, listing_shown = (project.show(folder / path) for path in (EXPORT_RECORD, MARKETPLACE))
    earlier = read_earlier_export(folder, record_data, record_shown)
    listing = None if listing_data is None else parse_marketplace(listing_data, listing_shown)

    layout = Layout(_choose_name(project, folder, request, earlier, skills), request.by_category, request.cross_vendor)
    flattened, warnings = _flatten_skills(skills, layout)
    flattened = [_restore_exported_forms(each, layout, earlier) for each in flattened]
    plugins = build_plugins(flattened, layout)
    for plugin in plugins:
        _require_apart_from_skills(project, folder / plugin.folder / SKILLS, skills)
    trees = {place: tree for plugin in plugins for place, tree in plugin.skills.items()}
    manifests = {path: file for plugin in plugins for path, file in plugin.manifests.items()}
    marketplace = update_marketplace(listing, layout.name, plugins, earlier, listing_shown)
    record = ExportRecord(
        layout.name,
        {plugin.name: plugin.source for plugin in plugins},
        {path: file.hash for path, file in manifests.items()},
        {place: tree.get_hashes() for place, tree in trees.items()},
        {layout.locate_skill(each.skill.id): each.first_source for each in skills if each.first_source},
        {layout.locate_skill(each.skill.id): each.outside_licence for each in skills if each.outside_licence},
    )

    planner = ExportPlanner(project, folder, earlier)
    planner.put_skills(trees)
    planner.put_manifests(manifests)
    planner.require_nothing_lost()
    if marketplace != listing:
        planner.put_file(MARKETPLACE, make_json_file(marketplace), listing_data)
    planner.put_file(EXPORT_RECORD, File.from_bytes(dump_export_record(record)), record_data)

    plan = planner.plan
    plan.warnings += [*warn_of_ignored_files(project, skills), *warnings]
    plan.warnings += [each for plugin in plugins for each in _warn_of_extra_files(project, folder, plugin, earlier)]
    gone = sorted(set(map(ids.extract_name, earlier.skills)) - set(map(ids.extract_name, trees)))
    written, removed = sorted(planner.written), sorted(planner.removed)
    return Exported(folder, marketplace["name"], layout, plugins, flattened, (), plan, written, removed, gone)


def _restore_exported_forms(prepared: PreparedSkill, layout: Layout, earlier: ExportRecord) -> PreparedSkill:
    """Return the skill with each file as it was last exported, if only its line ends or encoding have changed since.

    Such a difference then doesn't change the plugin's version. A byte-order mark before frontmatter or `#!` is removed.
    """
    exported = earlier.skills.get(layout.locate_skill(prepared.skill.id), {})
    tree = restore_recorded_forms(remove_harmful_marks(prepared.contents.tree), exported)
    return replace(prepared, contents=replace(prepared.contents, tree=tree))


def _read_plain_file(project: Project, path: Path) -> bytes | None:
    if is_link(path):
        message = f"{project.show(path)} is a symlink, so nothing was written"
        raise SkillkitError(message, "put the file itself there, or export elsewhere", code=ErrorCode.EXISTS)
    return project.read(path)


def _choose_name(
    project: Project, folder: Path, request: ExportRequest, earlier: ExportRecord, skills: Sequence[PreparedSkill]
) -> str:
    """Return the export's name, or raise if the folder holds another project's export.

    An export keeps its earlier name unless the user gives another, since agents know the plugin by that name.
    """
    if earlier.name is None:
        return request.name or _derive_name(project)
    known = {each.skill.name for each in skills} | {skill.name for skill in project.skills}
    shares_no_skill = known.isdisjoint(map(ids.extract_name, earlier.skills))
    if shares_no_skill and earlier.name != (request.name or _derive_name(project)):
        message = f"{project.show(folder)} already holds {earlier.name}, an export with none of this project's skills"
        hint = f"export to another folder, or replace it with --name {earlier.name}"
        raise SkillkitError(message, hint, code=ErrorCode.EXISTS)
    return request.name or earlier.name


def _derive_name(project: Project) -> str:
    """Return a name for the export, made from the repository's name or else from the name of the project's folder.

    The repository's name is preferred for a project at its root, since that name is the same in every clone.
    """
    name = ids.derive_name((identify_publisher(project).repository or project.root.name).rpartition("/")[2]) or "skills"
    return f"our-{name}" if find_agent_reserving(name) else name


def _require_usable_name(name: str) -> None:
    if not ids.is_valid_name(name) or paths.find_windows_name_problem(name):
        reason = "it is the name of a device on Windows" if ids.is_valid_name(name) else f"use {ids.NAME_RULE}"
        message = f"{name!r} is not a valid name for a plugin: {reason}"
        raise UsageError(message, f"try --name {ids.slugify(name + '-skills')}", code=ErrorCode.INVALID_NAME)
    if agent := find_agent_reserving(name):
        message = f"{agent.title} refuses a marketplace named {name}, since its vendor has reserved that name"
        hint = "choose another --name, such as one that starts with your organisation's name"
        raise UsageError(message, hint, code=ErrorCode.INVALID_NAME)


def _require_apart_from_skills(project: Project, target: Path, skills: Sequence[PreparedSkill]) -> None:
    """Raise if the copies would lie among the original skills, or in a folder that is searched for skills."""
    shown = project.show(target)
    for skill in (*project.skills, *(each.skill for each in skills)):
        if target.is_relative_to(skill.real_folder):
            raise SkillkitError(f"{shown} would be inside the skill {skill.id}", "export to a folder outside it")
        if skill.real_folder.is_relative_to(target):
            raise SkillkitError(
                f"{shown} holds the original of {skill.id}, so the export can't put its copies there", _ANOTHER_FOLDER
            )
    homes = [project.root / folder for folder in (*SKILLS_FOLDERS, *project.skills_folders)]
    if any(target.is_relative_to(paths.resolve(home)) for home in homes) or find_agent_folder(f"{shown}/") == shown:
        raise SkillkitError(
            f"{shown} is searched for the project's skills, so the export can't put its copies there", _ANOTHER_FOLDER
        )


def _warn_of_extra_files(project: Project, folder: Path, plugin: Plugin, earlier: ExportRecord) -> Iterator[str]:
    """Yield warnings about files that agents will install with the plugin, though the export didn't write them."""
    root = folder / plugin.folder
    if project.root.is_relative_to(root):
        yield (
            "agents copy a plugin's whole folder, and this plugin's folder is the whole project; to avoid that, "
            f"{_ANOTHER_FOLDER}"
        )
    places = sorted(paths.make_relative(path.parent, folder) for path in root.glob(f"{SKILLS}/*/{SKILL_MD}"))
    if others := [place for place in places if place not in plugin.skills and place not in earlier.skills]:
        listed = join_truncated(project.show(folder / place) for place in others)
        yield (
            f"agents will find {listed} in the plugin too, "
            "but the plugin's version changes only with the exported skills"
        )


def _flatten_skills(skills: Sequence[PreparedSkill], layout: Layout) -> tuple[list[PreparedSkill], list[str]]:
    """Return the skills as they are exported, without their category folders, and the warnings."""
    flattener = _Flattener(skills, layout)
    flattened = [flattener.flatten(each) for each in skills]
    return flattened, [*dict.fromkeys(flattener.warnings), *_warn_of_split_requirements(skills, layout)]


def _warn_of_split_requirements(skills: Sequence[PreparedSkill], layout: Layout) -> Iterator[str]:
    """Yield a warning for each skill that requires a skill in another plugin."""
    if not layout.by_category:
        return
    plugins = {each.skill.name: layout.choose_plugin(each.skill.id) for each in skills}
    for each in skills:
        own = plugins[each.skill.name]
        for name in read_document(each.contents.tree).requires:
            if plugins.get(name, own) != own:
                yield f"{each.skill.id} requires {name}, so whoever installs {own} needs the plugin {plugins[name]} too"


class _Flattener:
    """Rewrites the paths from one skill to another in `.md` files, and warns of paths that won't work in the plugin."""

    def __init__(self, skills: Sequence[PreparedSkill], layout: Layout) -> None:
        self.warnings: list[str] = []
        self._layout = layout
        self._by_folder = {each.skill.folder.as_posix(): each for each in skills}
        self._shown_folders = [each.skill.shown for each in skills if "skills/" in each.skill.shown]

    def flatten(self, prepared: PreparedSkill) -> PreparedSkill:
        tree = prepared.contents.tree
        texts = {path: file for path, file in tree.items() if file.size <= limits.SKILL_MD_BYTES and not file.is_binary}
        files = {path: self._rewrite_file(prepared, path, file) for path, file in texts.items()}
        return replace(prepared, contents=replace(prepared.contents, tree=tree.with_files(files)))

    def _rewrite_file(self, prepared: PreparedSkill, path: str, file: File) -> File:
        try:
            text, encoding = decode(file.read())
        except UndecodableError:
            return file
        if "skills/" in text:
            for folder in self._shown_folders:
                for start, _ in find_mentions(folder, text):
                    self._warn(prepared, path, find_line_number(text, start), f"{folder} is a path in this project")
        replacements = set(self._find_replacements(prepared, path, text))
        return file.with_content(encoding.encode(splice(text, replacements))) if replacements else file

    def _find_replacements(self, prepared: PreparedSkill, path: str, text: str) -> Iterator[tuple[int, int, str]]:
        """Yield a replacement for each path in the text that leads out of its skill and can be made to work."""
        skill, layout = prepared.skill, self._layout
        old_root, new_root = skill.folder.as_posix(), layout.locate_skill(skill.id)
        for link in find_relative_paths(text):
            # Some pages write their links from the skill's root. A path that leads nowhere is probably an example.
            starts = (posixpath.dirname(path), "")
            working = (each for each in starts if os.path.lexists(link.resolve_target(paths.join(old_root, each))))
            start = next(working, None)
            if start is None:
                continue
            line, new_start = find_line_number(text, link.start), paths.join(new_root, start)
            owner, inner = self._find_exported_file(link.resolve_target(paths.join(old_root, start)))
            if owner is None:
                self._warn(prepared, path, line, f"{link.written} leads to something that is not exported")
                continue
            target = paths.join(layout.locate_skill(owner.skill.id), inner)
            if (plugin := layout.choose_plugin(owner.skill.id)) != layout.choose_plugin(skill.id):
                self._warn(prepared, path, line, f"{link.written} leads into another plugin, {plugin}")
            elif link.resolve_target(new_start) == target:
                continue
            elif path.endswith(".md"):
                yield link.redirect(target, new_start)
            else:  # Code is too varied to rewrite safely.
                self._warn(prepared, path, line, f"{link.written} relies on category folders")

    def _find_exported_file(self, target: str) -> tuple[PreparedSkill | None, str]:
        """Return the exported skill that has the file or folder `target`, and the path inside it."""
        for folder in (target, *paths.list_parents(target)):
            if owner := self._by_folder.get(folder):
                inner = target.removeprefix(folder).removeprefix("/")
                if any(paths.is_within(path, inner) for path in owner.contents.tree):
                    return owner, inner
        return None, ""

    def _warn(self, prepared: PreparedSkill, path: str, line: int, cause: str) -> None:
        self.warnings.append(f"{prepared.skill.show(path)}:{line}: {cause}, so it won't work in the installed plugin")
