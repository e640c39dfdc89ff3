"""Finding a template: by name in the standards, the project or skillkit itself, or else by its path or URL."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, did_you_mean
from skillkit.base.hints import Command, Hint
from skillkit.base.progress import show_notice
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import LONG_PIN_DIGITS, File, Tree, shorten_pin
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.project.origin import Origin, SourceKind
from skillkit.project.policy import POLICY_FILE, Policy
from skillkit.project.project import Project
from skillkit.project.records import TemplateRef
from skillkit.project.skills import select_skills_named
from skillkit.scaffold.standards import TEMPLATES_FOLDER, Standards, load_pinned_standards
from skillkit.scaffold.template import (
    CONFIG_FILES,
    DEFAULT,
    TEMPLATE_MARKS,
    Template,
    TemplateKind,
    find_kind,
    list_built_in_names,
    load_built_in,
    read_folder,
)
from skillkit.skill.discovery import discover
from skillkit.skill.document import read_document
from skillkit.skill.exclusions import SECRET_REASONS
from skillkit.sources.address import Address
from skillkit.sources.fetcher import Fetcher
from skillkit.sources.parse_address import parse_files_address

_LICENCE_NAMES = ("LICENSE", "LICENCE", "COPYING")
_NOT_A_LICENCE = r"(?i)header|policy|\.(py|js|ts|sh|json|ya?ml|toml|xml)$"
_DEEPEST_TEMPLATE = 4  # How many folders below the given one a template is looked for.


class TemplateLookup:
    """Finds templates for a project. A nested project can also use the templates of its outer projects' standards.

    A name is tried in the standards, then in the project's own `templates/`, and then among the built-in templates.
    """

    def __init__(self, project: Project, fetcher: Fetcher, standards: Standards | None) -> None:
        self._project = project
        self._fetcher = fetcher
        self._standards = standards
        self._fetched: dict[Address, Template] = {}
        # The standards may be newer than the project's pin, so `project.policies` may be out of date.
        own = [policy for policy in (standards.policy if standards else None, project.settings.policy) if policy]
        inherited = [(outer, policy) for outer in reversed(project.enclosing) for policy in outer.declared_policies]
        declared = [*inherited, *((project, policy) for policy in own)]
        self.policies: Sequence[Policy] = [policy for _, policy in declared]
        # The nearest policy's default template wins. If it is a path, it is relative to the root of that policy's
        # project.
        defaults = [(owner.root, policy.default_template) for owner, policy in declared if policy.default_template]
        self._default_start, self.default_name = defaults[-1] if defaults else (project.root, DEFAULT)

    @classmethod
    def open(cls, project: Project, fetcher: Fetcher) -> "TemplateLookup":
        """Return a `TemplateLookup` for a project, which uses the pinned version of its standards."""
        return cls(project, fetcher, load_pinned_standards(project, fetcher))

    def load_all(self) -> dict[str, Template]:
        """Return all the templates that can be chosen by name.

        A template in the project that can't be read is left out, with a note.
        """
        templates = {}
        for name in self.list_names():
            try:
                templates[name] = self.find(name)
            except SkillkitError as error:
                show_notice(f"the template {name} can't be used: {error.message}")
        return templates

    def find(self, word: str | None) -> Template:
        """Return the template or skill whose name, path or URL is `word`. Without `word`, return the default template.

        A relative path in `word` starts at the current folder.
        """
        start = self._project.cwd if word else self._default_start
        word = word or self.default_name
        if word in self._from_standards:
            return self._from_standards[word]
        if word in self._own_names:
            return self._fetch(Address(Origin(SourceKind.FOLDER, ".", f"{TEMPLATES_FOLDER}/{word}")))
        if word in list_built_in_names():
            return load_built_in(word)
        if template := self._find_by_address(word, start):
            return template
        names = self.list_names()
        hint = did_you_mean(word, names, f"use {join_truncated(names, 10)}, or a template's path or URL")
        raise SkillkitError(f"there is no template {word!r}", hint, code=ErrorCode.UNKNOWN_TEMPLATE)

    def find_skill(self, word: str) -> Template:
        """Return an ordinary skill as a template, given its name or id in the project, its path, or its URL."""
        template = self._find_by_address(word, self._project.cwd)
        if template is None:
            names = [skill.name for skill in self._project.skills]
            hint = did_you_mean(word, names, "give a skill's name, path or URL")
            raise SkillkitError(f"there is no skill {word!r}", hint, code=ErrorCode.UNKNOWN_SKILL)
        if template.kind is not TemplateKind.SKILL:
            message = f"{template.shown} is a template already, and not a skill"
            raise SkillkitError(message, f"copy its folder into {TEMPLATES_FOLDER}/", code=ErrorCode.UNKNOWN_SKILL)
        return template

    def find_current(self, ref: TemplateRef) -> Template:
        """Return the current version of the template that a skill was generated from."""
        switch = Hint("switch to another template with ", Command("template", "update", "SKILL", "-t", "NAME"))
        if ref.origin:
            try:
                return self._fetch(Address(ref.origin))
            except SourceError as error:
                if error.code is not ErrorCode.NOT_FOUND:
                    raise
                message = f"the template can't be read: {error.message}"
                raise SourceError(message, Hint(error.hint, "; or ", switch), code=error.code) from None
        if ref.name in (self._from_standards if ref.from_standards else list_built_in_names()):
            return self._from_standards[str(ref)] if ref.from_standards else load_built_in(str(ref))
        raise SkillkitError(f"the template {ref} no longer exists", switch, code=ErrorCode.UNKNOWN_TEMPLATE)

    def list_names(self) -> list[str]:
        """Return the templates' names, in the order in which they are tried."""
        return list(dict.fromkeys([*self._from_standards, *self._own_names, *list_built_in_names()]))

    @cached_property
    def _from_standards(self) -> dict[str, Template]:
        """The templates of all the standards that apply to the project, by name.

        If several standards have a template with the same name, the nearest project's standards win.
        """
        access = self._fetcher.access
        outer = [load_pinned_standards(each, Fetcher(each, access)) for each in reversed(self._project.enclosing)]
        binding = [standards for standards in (*outer, self._standards) if standards]
        return {name: template for standards in binding for name, template in standards.templates.items()}

    @cached_property
    def _own_names(self) -> list[str]:
        """The names of the skill templates in the project's `templates/`.

        That folder may also hold other things, such as a web application's pages.
        """
        root, storage = self._project.root, self._project.storage
        if self._project.is_global or not storage.is_folder(root / TEMPLATES_FOLDER):
            return []
        names = storage.open_volume(root, self._fetcher.spool).list_entries(TEMPLATES_FOLDER)
        return [
            name
            for name in sorted(names)
            if not name.startswith((".", "_"))
            and any(storage.is_file(root / TEMPLATES_FOLDER / name / mark) for mark in TEMPLATE_MARKS)
        ]

    def _find_by_address(self, word: str, start: Path) -> Template | None:
        """Return the template at a path or URL, or the project's skill with this name or id.

        If the word is both a path and a skill's name, the path is used.
        """
        if Path(word).name in TEMPLATE_MARKS and self._project.storage.is_file(start / word):
            word = str((start / word).parent)
        elif not self._project.storage.exists(start / word.partition("#")[0]):
            if skills := select_skills_named(self._project.skills, word, categories=False):
                word = str(skills[0].folder)
            elif not any(sign in word for sign in "/\\:"):
                return None
        return self._fetch(parse_files_address(word, self._project, start=start))

    def _fetch(self, address: Address) -> Template:
        if address not in self._fetched:
            self._fetched[address] = self._read_from_source(address)
        return self._fetched[address]

    def _read_from_source(self, address: Address) -> Template:
        template_folder = ""

        def read(volume: Volume, named_folder: str) -> Tree:
            nonlocal template_folder
            template_folder = _find_template_folder(address.origin, volume, named_folder)
            return _read_template(address.origin, volume, template_folder)

        fetched = self._fetcher.make_source(address).read_files(read)
        origin, tree, on_disk = fetched.origin, fetched.tree, None
        if origin.kind is SourceKind.FOLDER:
            root = self._project.root / origin.location
            on_disk = paths.resolve(root / template_folder)
            if not origin.path and find_kind(tree) is TemplateKind.SKILL:
                tree = _add_named_licence(tree, root)
        version = fetched.tag or shorten_pin(fetched.pin, digits=LONG_PIN_DIGITS)
        return Template(TemplateRef(origin=origin), tree, version, on_disk)


def _find_template_folder(origin: Origin, volume: Volume, folder: str) -> str:
    """Return `folder` if it is a template or a skill, and otherwise the only such folder below it."""
    try:
        folder = volume.follow(folder)[0]
    except BadLinkError:
        return folder
    if not volume.list_entries(folder).keys().isdisjoint(TEMPLATE_MARKS):
        return folder
    _refuse_standards(origin, volume, folder)
    return _find_only_template_below(origin, volume, folder)


def _read_template(origin: Origin, volume: Volume, folder: str) -> Tree:
    """Return the files of the template or skill in a folder. The result is empty if the folder is missing."""
    contents = read_folder(volume, folder, use_skillignore=False)
    for path, reason in contents.left_out.items():
        if reason in SECRET_REASONS:
            show_notice(f"left out the template's {path} ({reason}), which no skill may hold")
    if find_kind(contents.tree) is TemplateKind.SKILL and origin.location != ".":
        return _add_licence(contents.tree, volume, folder)
    return contents.tree


def _find_only_template_below(origin: Origin, volume: Volume, folder: str) -> str:
    """Return the folder of the one template or skill below `folder`, or raise if there are several.

    If there is none, return `folder` itself, which may be a Copier template without a configuration.
    """
    templates = list(_list_configured_templates(volume, folder, _DEEPEST_TEMPLATE))
    # A template's own SKILL.md is not a skill yet.
    skills = [
        skill
        for skill in discover(volume, [folder])
        if not any(paths.is_within(skill.real_folder, template) for template in templates)
    ]
    if len(templates) + len(skills) > 1:
        kinds = {"template": len(templates), "skill": len(skills)}
        amounts = " and ".join(count(number, noun) for noun, number in kinds.items() if number)
        inside = (paths.find_path_between(folder, each) for each in (*templates, *(skill.folder for skill in skills)))
        hint = f"add one of these folders to the end of the source: {join_truncated(inside)}"
        message = f"{origin} holds {amounts}, and is not a template itself"
        raise SkillkitError(message, hint, code=ErrorCode.UNKNOWN_TEMPLATE)
    return next(iter(templates), skills[0].real_folder if skills else folder)


def _list_configured_templates(volume: Volume, folder: str, depth: int) -> Iterator[str]:
    """Yield the folders that have a configuration for Copier or Cookiecutter, except those inside a skill."""
    entries = volume.list_entries(folder)
    if any(name in entries for name in CONFIG_FILES):
        yield folder
    elif depth and not any(mark in entries for mark in TEMPLATE_MARKS):
        for name, kind in sorted(entries.items()):
            if kind is EntryKind.FOLDER and not name.startswith((".", "_")) and name != "node_modules":
                yield from _list_configured_templates(volume, paths.join(folder, name), depth - 1)


def _refuse_standards(origin: Origin, volume: Volume, folder: str) -> None:
    """Raise if a folder holds standards rather than a single template. The error tells the user to run `init`."""
    entries = volume.list_entries(folder)
    if entries.get(TEMPLATES_FOLDER) is not EntryKind.FOLDER:
        return
    templates = paths.join(folder, TEMPLATES_FOLDER)
    for name, kind in sorted(volume.list_entries(templates).items()):
        inside = (
            volume.list_entries(f"{templates}/{name}") if kind is EntryKind.FOLDER and not name.startswith("_") else {}
        )
        if any(mark in inside for mark in TEMPLATE_MARKS) and (POLICY_FILE in entries or len(entries) == 1):
            hint = Hint("run ", Command("init", "--standards", "SOURCE"), f", and then use -t {name}")
            message = f"{origin} holds an organisation's standards, and is not a template itself"
            raise SkillkitError(message, hint, code=ErrorCode.UNKNOWN_TEMPLATE)


def _add_licence(skill: Tree, volume: Volume, folder: str) -> Tree:
    """Return a skill's files with its repository's nearest licence file added, if the skill has none of its own."""
    if any(_is_licence(path) for path in skill if "/" not in path):
        return skill
    for parent in (*paths.list_parents(folder), ""):
        names = [
            name for name, kind in volume.list_entries(parent).items() if kind is EntryKind.FILE and _is_licence(name)
        ]
        if names:
            return skill.with_files({name: volume.read(paths.join(parent, name)) for name in names})
    return skill


def _add_named_licence(skill: Tree, folder: Path) -> Tree:
    """Return a skill's files, with the licence file that its frontmatter names added from the nearest parent folder.

    This is for a skill that has no project or repository above it, such as an unpacked download. It is then unknown
    which folders above belong with the skill, so only a file that the frontmatter names is taken.
    """
    words = (word.rstrip(".") for word in read_document(skill).get_words("license"))
    for name in (word for word in words if _is_licence(word) and "/" not in word and word not in skill):
        if path := next(
            (parent / name for parent in paths.resolve(folder).parents if os.path.isfile(parent / name)), None
        ):
            return skill.with_files({name: File.from_bytes(path.read_bytes())})
    return skill


def _is_licence(name: str) -> bool:
    """Return whether a file's name is that of a licence, as LICENSE-MIT is and license_check.py is not."""
    return name.upper().startswith(_LICENCE_NAMES) and not re.search(_NOT_A_LICENCE, name)
