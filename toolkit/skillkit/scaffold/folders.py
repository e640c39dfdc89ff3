"""Giving a new skill the folders that `new --with` chose, even if its template doesn't ask which folders to make."""

from collections.abc import Collection, Sequence

from skillkit.base.errors import UsageError, did_you_mean
from skillkit.base.tree import File, Tree
from skillkit.scaffold.attach.starters import add_starter
from skillkit.scaffold.retrofit import drop_unused_additions
from skillkit.scaffold.template import Template
from skillkit.skill.cases import make_starter_cases

FOLDERS = {
    "scripts": "Code that the agent runs",
    "references": "Documentation that it reads when it needs to",
    "assets": "Templates and schemas that it fills in or copies",
    "evals": "Cases that show whether the skill helps",
}
FOLDERS_QUESTION = "folders"

_NONE = "none"
_STARTERS = {"scripts": "scripts/script.py", "references": "references/reference.md", "assets": "assets/report.md"}


def parse_folders(text: str) -> list[str]:
    """Return the folders that the value of `--with` names."""
    words = [word.rstrip("/") for word in text.lower().replace(",", " ").split()]
    if words == [_NONE]:
        return []
    choices = f"give some of {', '.join(FOLDERS)}, separated by commas, or else {_NONE}"
    if not words or _NONE in words:
        raise UsageError(f"--with {text!r} doesn't say which folders to make", choices)
    for word in words:
        if word not in FOLDERS:
            raise UsageError(f"--with can't make a folder named {word!r}", did_you_mean(word, FOLDERS, choices))
    return [folder for folder in FOLDERS if folder in words]


def can_choose_folders(template: Template) -> bool:
    """Return whether a template has a multiselect question `folders` whose choices are all in `FOLDERS`.

    Such a template leaves out the unwanted folders by itself.
    """
    question = template.questions.get(FOLDERS_QUESTION, {})
    choices = question.get("choices")
    is_about_folders = isinstance(choices, list) and all(str(choice) in FOLDERS for choice in choices)
    return is_about_folders and question.get("multiselect") is True


def make_folders_answer(template: Template, wanted: Collection[str]) -> dict[str, list[str]]:
    """Return the answer to the template's `folders` question, or an empty mapping if it has no such question."""
    if not can_choose_folders(template):
        return {}
    return {FOLDERS_QUESTION: [each for each in template.questions[FOLDERS_QUESTION]["choices"] if each in wanted]}


def list_folders(tree: Tree) -> list[str]:
    """Return which of the optional folders, such as scripts/ and references/, a skill has."""
    return [folder for folder in FOLDERS if tree.take_folder(folder)]


def fit_to_folders(tree: Tree, name: str, wanted: Collection[str], starters: Sequence[Tree]) -> tuple[Tree, list[str]]:
    """Return a skill's files, adjusted to have only the optional folders that the user chose, and any warnings.

    A chosen folder that is missing gets a starter file. The files in an optional folder that was not chosen are
    dropped, unless the rest of the skill refers to them. An unwanted evals/ is dropped in any case.
    """
    unwanted = [path for path in tree if (folder := path.partition("/")[0]) in FOLDERS and folder not in wanted]
    tree = _drop_unused(tree, unwanted)
    warnings = [
        f"{folder}/ was kept, because the template's text refers to its files"
        for folder in list_folders(tree)
        if folder not in wanted
    ]
    for folder in wanted:
        if tree.take_folder(folder):
            continue
        if folder in _STARTERS:
            tree = add_starter(tree, _STARTERS[folder], starters)
        else:
            tree = tree.with_files({path: File.from_bytes(data) for path, data in make_starter_cases(name).items()})
    return tree, warnings


def _drop_unused(tree: Tree, optional_paths: Collection[str]) -> Tree:
    """Return a skill's files without the `optional_paths` that nothing refers to.

    An optional path in evals/ is dropped even if the skill refers to it.
    """
    tree = tree.without(path for path in optional_paths if path.startswith("evals/"))
    tree = drop_unused_additions(tree, tree.without(optional_paths))
    # The call above keeps `.gitkeep` and `__init__.py`, but those files are no reason to keep a folder.
    remaining = [path for path in optional_paths if path in tree]
    in_use = {path.partition("/")[0] for path in remaining if "/." not in path and not path.endswith("__init__.py")}
    return tree.without(path for path in remaining if path.partition("/")[0] not in in_use)
