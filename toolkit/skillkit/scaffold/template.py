"""A template as a `Tree`: its kind, its questions and the files to render. Also the built-in templates."""

import enum
import json
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import yaml

from skillkit.base import paths
from skillkit.base.about import __version__
from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.frozen import frozen
from skillkit.base.spool import Spool
from skillkit.base.text import collapse_to_line
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, FolderVolume, Volume
from skillkit.project.records import GenerationRecord, TemplateRef
from skillkit.scaffold.identity import Roles, find_roles
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.document import SKILL_MD, read_document

DEFAULT = "default"
BASE_FOLDER = "_base"
EDITION_QUESTION = "template_edition"
COOKIECUTTER_FILE = "cookiecutter.json"
_COPIER_FILES = ("copier.yml", "copier.yaml")
CONFIG_FILES = (*_COPIER_FILES, COOKIECUTTER_FILE)
# A folder that has one of these files is a template.
TEMPLATE_MARKS = (*CONFIG_FILES, f"{SKILL_MD}.jinja", SKILL_MD)

_OUTPUT_FOLDER = "skill"
_SUMMARY_CHARS = 70
_SHARED_FOLDERS = ("_shared", "_starters")
_FIRST_EDITION_FOLDER = "_first_edition"
_ONLY_IN_FIRST_EDITION = "find_usages.py"
_INCLUDES_BASE = re.compile(rb"""(?m)^[^#\n]*!include\s+['"]?_base/(?:([\w-]+)/)?""")


class _Include(str):
    """The pattern after `!include` in a template's configuration."""


class _ConfigLoader(yaml.SafeLoader):
    """Reads one file of a template's configuration."""


_ConfigLoader.add_constructor("!include", lambda loader, node: _Include(node.value))


class TemplateKind(enum.Enum):
    COPIER = "a Copier template"
    COOKIECUTTER = "a Cookiecutter template"
    SKILL = "an ordinary skill"


@frozen
class Template:
    """A template's files as they were read from its source.

    An ordinary skill can serve as a template too. It is converted to a Copier template for rendering.

    `folder` is the template's path, with symlinks resolved, or None if its source is not a local folder.
    """

    ref: TemplateRef
    tree: Tree
    version: str
    folder: Path | None = None
    is_first_edition: bool = False

    @property
    def source_label(self) -> str:
        return "standards" if self.ref.from_standards else str(self.ref.origin or "built-in")

    @property
    def shown(self) -> str:
        """The template's name or address for messages, or "FOLDER in SOURCE" for one in a repository's subfolder."""
        origin = self.ref.origin
        return f"{origin.path} in {origin}" if origin and origin.is_repository and origin.path else str(self.ref)

    @cached_property
    def kind(self) -> TemplateKind:
        return find_kind(self.tree)

    @property
    def config_file(self) -> str:
        if self.kind is TemplateKind.COOKIECUTTER:
            return COOKIECUTTER_FILE
        return next((name for name in _COPIER_FILES if name in self.tree), _COPIER_FILES[0])

    @property
    def description(self) -> str:
        """One line about the template, for a list."""
        if self.kind is TemplateKind.SKILL:
            return collapse_to_line(read_document(self.tree).description or "", _SUMMARY_CHARS)
        read_config = _read_cookiecutter_file if self.kind is TemplateKind.COOKIECUTTER else _read_copier_config
        return collapse_to_line(str(read_config(self.tree).get("_description") or ""))

    @cached_property
    def roles(self) -> Roles:
        """Which of the template's variables stand for the skill's name and description."""
        if self.kind is TemplateKind.COOKIECUTTER:
            return find_roles(self.tree, _read_cookiecutter_file(self.tree))
        return find_roles(self.tree, {name: details.get("default") for name, details in self.questions.items()})

    @property
    def description_questions(self) -> list[str]:
        """The names of the questions through which the template may ask for the skill's description."""
        return ["description", *sorted(self.roles.descriptions - {"description"})]

    @cached_property
    def extends(self) -> str | None:
        """The name of the built-in template that this one extends by including its configuration, or None."""
        configs = (self.tree[name].read() for name in _COPIER_FILES if name in self.tree)
        found = next(filter(None, map(_INCLUDES_BASE.search, configs)), None)
        if found is None:
            return None
        has_own_base = bool(self.tree.take_folder(BASE_FOLDER))
        return found[1].decode() if found[1] and not has_own_base else DEFAULT

    @cached_property
    def questions(self) -> dict[str, Mapping[str, Any]]:
        """The questions in Copier's form, by name."""
        if self.kind is TemplateKind.COOKIECUTTER:
            return list_cookiecutter_questions(_read_cookiecutter_file(self.tree))
        return {
            name: details if isinstance(details, dict) else {"default": details}
            for name, details in _read_copier_config(self.staged).items()
            if not name.startswith("_")
        }

    @cached_property
    def staged(self) -> Tree:
        """The files to hand to the template engine: the template's own, plus any built-in files that it refers to."""
        if self.kind is TemplateKind.COOKIECUTTER:
            return self.tree
        if self.kind is TemplateKind.SKILL:
            from skillkit.scaffold.skill_template import make_template_files

            return make_template_files(self.tree, self.shown)
        tree = self._add_base()
        shared = read_shared_files().without(tree)
        return tree.with_files({path: file for path, file in shared.items() if _is_mentioned(tree, path)})

    def _add_base(self) -> Tree:
        """Return the template's files. If they refer to `_base/`, the built-in template's files are added there.

        If such a template extends a built-in one, it also inherits the output files that it doesn't have itself.
        """
        if self.tree.take_folder(BASE_FOLDER) or not _is_mentioned(self.tree, f"{BASE_FOLDER}/"):
            return self.tree
        base = self._base
        files = dict(base.move_into(BASE_FOLDER))
        named_folder = f"{BASE_FOLDER}/{self.extends or DEFAULT}"
        if _is_mentioned(self.tree, f"{named_folder}/"):
            files |= base.move_into(named_folder)
        if self.extends:
            folder = str(_read_copier_config(self.tree).get("_subdirectory") or _OUTPUT_FOLDER).strip("/")
            own = {path.removesuffix(".jinja") for path in self.tree}
            inherited = base.take_folder(_OUTPUT_FOLDER).move_into(folder)
            files |= {path: file for path, file in inherited.items() if path.removesuffix(".jinja") not in own}
        return self.tree.with_files(files)

    def select_edition(self, record: GenerationRecord | None) -> "Template":
        """Return this template, switched to the first edition of the built-in text if the skill started from it.

        The first edition is the built-in templates as they were first released, which `_first_edition/` keeps. The
        skill's author rewrites that text, so merging a later edition into the skill would only conflict.
        """
        if record is None or record.template != self.ref or EDITION_QUESTION in record.answers:
            return self
        is_built_in = not (self.ref.from_standards or self.ref.origin)
        tree = _read_first_edition(str(self.ref)) if is_built_in else self.tree
        return Template(self.ref, tree, self.version, is_first_edition=True)

    @property
    def _base(self) -> Tree:
        name, known = self.extends or DEFAULT, list_built_in_names()
        if name not in known:
            message = f"the template {self.ref} extends {name!r}, which is not a built-in template"
            hint = did_you_mean(name, known, f"use one of {', '.join(known)}")
            raise SkillkitError(message, hint, code=ErrorCode.TEMPLATE)
        # Two more kinds of template get the first edition's files. A template that extends no built-in template lacks
        # the questions that the current files need. An older template may refer to a script that has been removed.
        if self.is_first_edition or not self.extends or _is_mentioned(self.tree, _ONLY_IN_FIRST_EDITION):
            return _read_first_edition(name)
        return load_built_in(name).tree


def _is_mentioned(tree: Tree, text: str) -> bool:
    return any(text.encode() in file.read_head(65536) for file in tree.values())


def find_kind(tree: Tree) -> TemplateKind:
    """Return which kind of template these files are. The default is Copier, since it needs no configuration file."""
    if any(name in tree for name in (*_COPIER_FILES, f"{SKILL_MD}.jinja")):
        return TemplateKind.COPIER
    if COOKIECUTTER_FILE in tree:
        return TemplateKind.COOKIECUTTER
    return TemplateKind.SKILL if SKILL_MD in tree else TemplateKind.COPIER


def list_cookiecutter_questions(config: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Return the variables of a cookiecutter.json as questions in Copier's form."""
    prompts = config.get("__prompts__")
    questions: dict[str, Mapping[str, Any]] = {}
    for name, value in config.items():
        if name.startswith("_"):
            continue
        prompt = prompts.get(name) if isinstance(prompts, dict) else None
        text = prompt.get("__prompt__") if isinstance(prompt, dict) else prompt
        details = {"help": text} if text else {}
        if isinstance(value, list):
            details |= {"choices": value, "default": next(iter(value), None)}
        elif value is not None:
            details["default"] = value
        questions[name] = details
    return questions


def _read_cookiecutter_file(tree: Tree) -> dict[str, Any]:
    """Return the variables in cookiecutter.json.

    If the file can't be read, the result is empty, since rendering will give a better error.
    """
    try:
        config = json.loads(tree[COOKIECUTTER_FILE].read())
    except (ValueError, RecursionError):
        return {}
    return config if isinstance(config, dict) else {}


def _read_copier_config(tree: Tree) -> dict[str, Any]:
    """Return the settings and questions in a Copier template's configuration.

    If it can't be read, the result is empty, since Copier will give a better error later.
    """
    try:
        return _read_config_files(tree, [name for name in _COPIER_FILES if name in tree])
    except (yaml.YAMLError, ValueError, RecursionError):
        return {}


def _read_config_files(tree: Tree, names: list[str]) -> dict[str, Any]:
    """Merge the YAML documents in these files, and in the files that they include. A later key wins."""
    config: dict[str, Any] = {}
    for path in names:
        for document in yaml.load_all(tree[path].read(), _ConfigLoader):
            if isinstance(document, _Include):
                pattern = document.removeprefix("./")
                config |= _read_config_files(tree, [each for each in tree if fnmatchcase(each, pattern)])
            elif isinstance(document, dict):
                config |= {str(key): value for key, value in document.items()}
    return config


def read_folder(volume: Volume, folder: str, *, use_skillignore: bool = True) -> Contents:
    """Return the files in a folder of templates, without secrets, caches, editor backups and ignored files.

    The result is empty if the folder is missing.
    """
    try:
        contents = read_contents(volume, volume.follow(folder)[0], use_skillignore=use_skillignore)
    except BadLinkError:
        return Contents(Tree())
    for path, fault in contents.faults.items():
        raise SkillkitError(f"{paths.join(folder, path)} {fault.reason}", fault.remedy)
    return contents


def split_into_templates(folder: Tree) -> dict[str, Tree]:
    """Return the files of each template in a `templates/` folder, by the template's name."""
    names = sorted({path.partition("/")[0] for path in folder if "/" in path})
    return {name: folder.take_folder(name) for name in names if not name.startswith((".", "_"))}


def _find_built_in_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    shipped = package / "_templates"
    # An editable install has no `_templates`, and reads the repository's own folder.
    return shipped if shipped.is_dir() else package.parents[1] / "templates"


def list_built_in_names() -> list[str]:
    return sorted(path.parent.name for path in _find_built_in_folder().glob("*/copier.yml"))


@cache
def load_built_in(name: str) -> Template:
    return Template(TemplateRef(name), read_shipped_files(_find_built_in_folder() / name), __version__)


def _read_first_edition(name: str) -> Tree:
    folder = _find_built_in_folder() / _FIRST_EDITION_FOLDER / name
    return read_shipped_files(folder) if folder.is_dir() else load_built_in(name).tree


@cache
def read_shared_files() -> Tree:
    """Return the files that built-in templates include, by their paths from a template's root."""
    folders = (read_shipped_files(_find_built_in_folder() / name).move_into(name) for name in _SHARED_FOLDERS)
    return Tree({path: file for folder in folders for path, file in folder.items()})


def is_shipped_starter(file: File) -> bool:
    """Return whether a rendered file is a copy of one of the starter files that come with skillkit."""
    return any(file.sha256 == each.sha256 for each in read_shared_files().values())


def read_shipped_files(folder: Path) -> Tree:
    """Return the files of a folder that comes with skillkit.

    Exec bits are dropped, since some Python installers keep them and others don't.
    """
    tree = read_contents(FolderVolume(folder, Spool(), confined=False), "").tree
    return Tree({path: file.with_executable(False) for path, file in tree.items()})
