"""`skillkit template new`: the first files of a standards repository, or a template made from a skill."""

from collections.abc import Iterable
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.progress import show_notice
from skillkit.base.text import join_truncated
from skillkit.base.tree import Tree
from skillkit.project.project import Project
from skillkit.project.storage import DISK
from skillkit.scaffold.lookup import TemplateLookup
from skillkit.scaffold.skill_template import find_old_name_mentions
from skillkit.scaffold.standards import TEMPLATES_FOLDER
from skillkit.scaffold.template import read_shipped_files
from skillkit.skill import ids
from skillkit.skill.document import read_document
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.transaction.apply import apply, hold_destination_lock
from skillkit.transaction.plan import Plan, Put


def create_standards(project: Project, folder: Path, shown: str, *, dry_run: bool = False) -> Tree:
    """Write the first files of a standards repository into a folder.

    Raise if the folder already has a README.md, a policy.yaml or a `templates/`.
    """
    tree = read_shipped_files(Path(__file__).with_name("standards_skeleton"))
    _require_absent(folder, shown, {path.partition("/")[0] for path in tree}, "choose a new folder")
    if not dry_run:
        _write(project, folder, tree)
    return tree


def create_template_from_skill(
    project: Project, folder: Path, shown: str, skill: str, access: SourceAccess
) -> tuple[str, Tree]:
    """Make a Copier template from a skill, and write it to `folder/templates/NAME`. Raise if that path exists.

    Return its name, and its files by their paths from `folder`.
    """
    template = TemplateLookup(project, Fetcher(project, access), None).find_skill(skill)
    name = ids.slugify(read_document(template.tree).name or "") or ids.slugify(Path(template.shown).stem) or "skill"
    place = f"{TEMPLATES_FOLDER}/{name}"
    _require_absent(folder, shown, [place], "move that template away, or choose another folder")
    files = template.staged.move_into(place)
    if not access.read_only:
        _write(project, folder, files)
    if found := list(find_old_name_mentions(files.without([f"{place}/copier.yml"]), name)):
        mentions = join_truncated(f"{shown}/{each}" for each in found)
        show_notice(f"every skill made from this template will refer to {name}, unless you edit {mentions}")
    return name, files


def _require_absent(folder: Path, shown: str, places: Iterable[str], hint: str) -> None:
    for place in sorted(places):
        if DISK.exists(folder / place):
            raise SkillkitError(f"{shown}/{place} already exists, so nothing was written", hint, code=ErrorCode.EXISTS)


def _write(project: Project, folder: Path, tree: Tree) -> None:
    folder = paths.resolve(folder)
    plan = Plan(steps=[Put(folder / path, file) for path, file in tree.items()])
    with hold_destination_lock(project, folder) as destination:
        apply(destination, plan, can_be_undone=destination.root == project.root)
