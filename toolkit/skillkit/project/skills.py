"""Skills as they lie on disk, and choosing among them by id, name, category or path."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from pathlib import Path

from skillkit.base import paths
from skillkit.base.errors import ErrorCode, SkillkitError, did_you_mean
from skillkit.base.frozen import frozen
from skillkit.base.progress import show_notice
from skillkit.base.spool import Spool
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import File
from skillkit.base.volume import FolderVolume
from skillkit.git import sparse
from skillkit.project.file_modes import infer_modes, lacks_modes
from skillkit.skill import ids
from skillkit.skill.contents import Contents, read_contents
from skillkit.skill.discovery import derive_category, discover
from skillkit.skill.document import SKILL_MD, Document, make_misnamed_document, parse_document
from skillkit.skill.exclusions import INSTALLERS_FILES, Reason


@frozen
class LocalSkill:
    """A skill on disk.

    The skill's symlinks must stay below `root`. `inside` is the real path of the skill's folder, relative to `root`.
    """

    id: str
    folder: Path
    shown: str
    root: Path
    inside: str
    file_name: str = SKILL_MD
    exclude: Mapping[str, Reason] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return ids.extract_name(self.id)

    @property
    def category(self) -> str:
        return ids.extract_category(self.id)

    @property
    def real_folder(self) -> Path:
        return self.root / self.inside

    @property
    def real_path(self) -> str:
        """`real_folder` as text, for when making and hashing a Path for each skill would be slow."""
        return os.path.normpath(os.path.join(self.root, self.inside))

    @property
    def is_checked_out(self) -> bool:
        """Whether all the skill's files are on disk. In a sparse checkout, a project also lists skills that are not."""
        return sparse.is_checked_out(self.folder)

    def show(self, path: str) -> str:
        return f"{self.shown}/{path}".removeprefix("./")

    def read(self, spool: Spool | None = None, exclude: Mapping[str, Reason] | None = None) -> Contents:
        """Read the skill's files as `pack` sees them."""
        volume = FolderVolume(self.root, spool or Spool())
        contents = read_contents(volume, self.inside, exclude={**INSTALLERS_FILES, **self.exclude, **(exclude or {})})
        if lacks_modes(self.folder, contents.tree):
            return replace(contents, tree=infer_modes(self.real_folder, contents.tree), lacks_modes=True)
        return contents

    def read_document(self) -> Document:
        """Read only the SKILL.md, for when the other files don't matter."""
        path = os.path.join(self.folder, SKILL_MD)
        if self.file_name != SKILL_MD:
            return make_misnamed_document(self.file_name)
        if os.path.isfile(path):
            return parse_document(Spool().from_path(path))
        data = sparse.read_absent_file(self.folder / SKILL_MD)
        return make_misnamed_document(None) if data is None else parse_document(File.from_bytes(data))


def has_namesake(skills: Iterable[LocalSkill], name: str, folder: Path) -> bool:
    """Return whether one of `skills`, other than the one in `folder`, is called `name`."""
    return any(other.name == name and other.folder != folder for other in skills)


def keep_checked_out(skills: Sequence[LocalSkill], *, needs_one: bool = False) -> list[LocalSkill]:
    """Return the skills that git has checked out, and tell the user about the others.

    With `needs_one`, as when the user named the skills, it is an error if none is left.
    """
    absent = dict.fromkeys(skill for skill in skills if not skill.is_checked_out)
    if needs_one and absent and len(absent) == len(skills):
        raise sparse.NotCheckedOutError(skills[0].folder)
    if absent:
        names = join_truncated((skill.id for skill in absent), 20)
        show_notice(f"left out {count(len(absent), 'skill')} that git has not fully checked out: {names}")
    return [skill for skill in skills if skill not in absent]


def search_skills_folders(
    root: Path, folders: Sequence[str], prefix: str, own_links: Collection[str] = ()
) -> list[LocalSkill]:
    """Return the skills in a project's skills folders, except for those that `export` wrote.

    `prefix` is put before their paths in messages. `own_links` are the symlinks that skillkit made.
    """
    volume = sparse.open_whole_folder(root, Spool(), confined=False)
    skills = []
    for found in discover(volume, folders, root_may_hold_skills=False, own_links=own_links):
        if found.is_exported:
            continue
        home = max((folder for folder in folders if paths.is_within(found.folder, folder)), key=len)
        skill_id = found.folder[len(home) + 1 :] or home.rpartition("/")[2]
        # If a skill is linked in from outside, its symlinks must stay inside its own folder.
        outside = found.real_folder.startswith("../") or os.path.isabs(found.real_folder)
        bounds = (paths.resolve(root / found.real_folder), "") if outside else (root, found.real_folder)
        skills.append(LocalSkill(skill_id, root / found.folder, prefix + found.folder, *bounds, found.file_name))
    return skills


def search_repository(root: Path, start: str, prefix: str, skipped: dict[Path, str]) -> list[LocalSkill]:
    """Return the skills below `start` in a repository of skills.

    Identical copies count once, and exported skills count only if there are no others.

    A folder that can't be searched is added to `skipped` with the reason. Raises if git tracks a skill in that folder.
    """
    passed_over: dict[str, str] = {}
    everything = discover(sparse.open_whole_folder(root, Spool()), [start], skipped=passed_over)
    originals = [found for found in everything if not found.is_exported]
    skills = [
        LocalSkill(
            paths.join(derive_category(found.folder), found.folder.rpartition("/")[2] or root.name),
            root / found.folder,
            (prefix + found.folder).removesuffix("/") or ".",
            root,
            found.real_folder,
            found.file_name,
            found.exclude,
        )
        for found in originals or everything
    ]
    _require_no_tracked_skill(root, passed_over)
    skipped.update({root / folder: why for folder, why in passed_over.items()})
    copies: set[Path] = set()
    for namesakes in group_by_name(skills).values():
        if len(namesakes) > 1 and all(skill.is_checked_out for skill in namesakes):
            shallowest = {skill.read().tree.digest: skill.folder for skill in reversed(namesakes)}
            copies |= {skill.folder for skill in namesakes} - set(shallowest.values())
    return [skill for skill in skills if skill.folder not in copies]


def _require_no_tracked_skill(root: Path, passed_over: Mapping[str, str]) -> None:
    """Raise if git tracks a skill in a folder that couldn't be searched."""
    if not passed_over:
        return
    from skillkit.git.repository import Repository

    tracked = Repository(root).list_files(f"*/{SKILL_MD}")
    with_skills = paths.list_parent_folders(tracked)
    for folder, why in passed_over.items():
        if folder in with_skills:
            raise SkillkitError(
                f"{root / folder} holds a skill, and {why}",
                "make it readable, or move the skill into a folder that is less deep",
            )


def group_by_name(skills: Iterable[LocalSkill]) -> dict[str, list[LocalSkill]]:
    groups: dict[str, list[LocalSkill]] = {}
    for skill in skills:
        groups.setdefault(skill.name, []).append(skill)
    return groups


def index_by_folder(skills: Iterable[LocalSkill]) -> dict[Path, LocalSkill]:
    return {skill.folder: skill for skill in skills}


def select_skills_below(skills: Iterable[LocalSkill], folder: Path) -> list[LocalSkill]:
    return [skill for skill in skills if skill.folder.is_relative_to(folder)]


def select_skills_named(skills: Sequence[LocalSkill], word: str, *, categories: bool) -> list[LocalSkill]:
    found = set(find_matching_ids(word, {skill.id for skill in skills}, categories=categories))
    return [skill for skill in skills if skill.id in found]


def find_matching_ids(word: str, known: Collection[str], *, categories: bool) -> list[str]:
    """Return the ids that `word` stands for. Raises if it is a name that several skills share.

    The word is tried as an id, then as a name, and then, if `categories` is set, as a category.
    """
    word = ids.normalize_word(word)
    if word in known:
        return [word]
    named = [skill_id for skill_id in known if ids.extract_name(skill_id) == word]
    if len(named) > 1:
        raise SkillkitError(
            f"several skills are named {word}: {join_truncated(named)}", "give the whole id", code=ErrorCode.AMBIGUOUS
        )
    return named or [skill_id for skill_id in known if categories and skill_id.startswith(word + "/")]


def make_unknown_skill_error(
    word: str, known: Collection[str], where: str = "this project", *, categories: bool = True
) -> SkillkitError:
    """Return the error for a skill that doesn't exist, with a suggestion if a known one is spelt similarly.

    Only a word that would work is suggested: never a name that several skills share, and a category only if the
    command takes `categories`.
    """
    spelling = ids.normalize_word(word)
    inside = sorted(skill_id for skill_id in known if skill_id.startswith(spelling + "/"))
    if inside and not categories:
        message = f"{spelling} is a category in {where}, and this command needs a skill"
        return SkillkitError(message, f"choose from {join_truncated(inside)}", code=ErrorCode.UNKNOWN_SKILL)
    names = [name for name, number in Counter(map(ids.extract_name, known)).items() if number == 1]
    suggestions = {*known, *names, *(paths.list_parent_folders(known) if categories else ())} - {spelling}
    otherwise = (
        f"choose from {join_truncated(sorted(known))}" if known else f"this command applies to no skill in {where}"
    )
    hint = did_you_mean(spelling, sorted(suggestions), otherwise)
    return SkillkitError(f"there is no skill {word!r} in {where}", hint, code=ErrorCode.UNKNOWN_SKILL)
