"""The listing: the names and descriptions from which an agent or a model chooses a skill."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypeAlias

from skillkit.base import paths, yamltree
from skillkit.base.text import decode
from skillkit.base.tree import File, Tree
from skillkit.base.volume import BadLinkError, EntryKind, Volume
from skillkit.evaluate.selection import find_skills_at, read_skill_file
from skillkit.git.repository import TrustedRepository
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill
from skillkit.skill.document import SKILL_MD, Document, parse_document

_CODEX_SETTINGS = "agents/openai.yaml"
_STUB_BODY = 'Load any other skill that the request needs, but don\'t carry the request out. Reply with "loaded".'


@dataclass(frozen=True, slots=True)
class OfferedSkill:
    """What an agent knows of a skill before it loads it. `folder` is the skill's real folder, if it is on disk."""

    name: str
    description: str
    when_to_use: str | None
    disable_model_invocation: bool
    allow_implicit_invocation: bool
    folder: Path | None = field(compare=False, repr=False)

    @classmethod
    def from_document(
        cls, name: str, document: Document, read: Callable[[str], bytes | None], folder: Path | None = None
    ) -> "OfferedSkill":
        """Describe a skill. `read` returns another of its files, or None if there is no such file."""
        return cls(
            name,
            document.description or "",
            document.get_text("when_to_use"),
            document.is_manual,
            _allows_implicit_invocation(read(_CODEX_SETTINGS) or b""),
            folder,
        )

    def make_stub(self) -> Tree:
        """Return the files of a harmless stub skill that has this skill's name and description.

        The real skill's hooks, `allowed-tools`, scripts and commands never reach an agent, so they can't run.
        """
        values = {"name": self.name, "description": self.description, "when_to_use": self.when_to_use}
        lines = [f"{key}: {yamltree.format_scalar(value)}" for key, value in values.items() if value]
        if self.disable_model_invocation:
            lines.append("disable-model-invocation: true")
        files = {SKILL_MD: "\n".join(["---", *lines, "---", "", _STUB_BODY, ""])}
        if not self.allow_implicit_invocation:
            files[_CODEX_SETTINGS] = "policy:\n  allow_implicit_invocation: false\n"
        return Tree({path: File.from_bytes(text.encode()) for path, text in files.items()})


Listing: TypeAlias = tuple[OfferedSkill, ...]


def _allows_implicit_invocation(codex_settings: bytes) -> bool:
    try:
        settings = yamltree.unwrap(yamltree.parse(decode(codex_settings)[0]))
    except ValueError:
        return True
    match settings:
        case {"policy": {"allow_implicit_invocation": value}}:
            return str(value).lower() != "false"
    return True


def list_rival_folders(project: Project, tested: Sequence[LocalSkill], agent_folders: Sequence[str]) -> list[str]:
    """Return the folders whose skills are offered along with the project's, as paths from the project's root.

    The result always includes `agent_folders`. If a tested skill is in a folder other than the project's skills
    folders, such as skills/, the result also includes the parts of that folder which `check` searches.
    """
    homes = {project.find_skills_home(skill) for skill in set(tested).difference(project.skills)}
    folders = list(agent_folders)
    for home, checked in product(sorted(homes), project.search.checked_folders):
        if (project.root / checked).is_relative_to(home):
            folders.append(checked)
        elif home.is_relative_to(project.root / checked):
            folders.append(paths.make_relative(home, project.root))
    return folders


def find_present_skills(project: Project, tested: Sequence[LocalSkill], folders: Sequence[str]) -> list[LocalSkill]:
    """Return the skills under test, those that `link` would show an agent, and those in `folders`."""
    roots = [project.root / folder for folder in folders]
    others = [skill for skill in project.search.checked_skills if any(map(skill.folder.is_relative_to, roots))]
    return [skill for skill in dict.fromkeys([*tested, *project.skills, *others]) if skill.is_checked_out]


def make_listing(skills: Iterable[LocalSkill]) -> Listing:
    """Return the listing of skills on disk.

    A skill that can't be read is left out, as agents leave it out. Of several with one name, only the first is listed.
    """
    documents = {skill: skill.read_document() for skill in skills}
    return _sort_by_name(
        OfferedSkill.from_document(skill.name, document, partial(read_skill_file, skill), skill.real_folder)
        for skill, document in documents.items()
        if not document.unreadable
    )


def make_listing_at(project: Project, ref: str, present: Sequence[LocalSkill], folders: Sequence[str]) -> Listing:
    """Return the skills' names and descriptions as they were at a git ref.

    A skill that git ignores, or that is outside the repository, has no history, so it is listed as it is now.
    """
    volume, found = find_skills_at(project, ref, present, folders)
    earlier = []
    for name, folder in found:
        read = partial(_read_from_volume, volume, folder)
        document = parse_document(File.from_bytes(read(SKILL_MD) or b""))
        if not document.unreadable:
            earlier.append(OfferedSkill.from_document(name, document, read))
    kept = TrustedRepository(project.root).list_files(f"*{SKILL_MD}", with_untracked=True)
    kept_folders = {path.rpartition("/")[0] or "." for path in kept}
    outside_git = (
        skill for skill in present if paths.make_relative(skill.real_folder, project.root) not in kept_folders
    )
    return _sort_by_name([*earlier, *make_listing(outside_git)])


def _sort_by_name(skills: Iterable[OfferedSkill]) -> Listing:
    """Return one skill for each name, sorted by name. The order must be fixed, since it can sway a model's choice."""
    first: dict[str, OfferedSkill] = {}
    for skill in skills:
        first.setdefault(skill.name, skill)
    return tuple(first[name] for name in sorted(first))


def _read_from_volume(volume: Volume, folder: str, path: str) -> bytes | None:
    try:
        real, kind = volume.follow(paths.join(folder, path))
    except BadLinkError:
        return None
    return volume.read(real).read() if kind is EntryKind.FILE else None
