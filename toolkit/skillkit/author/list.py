"""`skillkit list`: list skills, with how much of an agent's context each takes."""

from skillkit.base import paths
from skillkit.base.errors import LimitError
from skillkit.base.frozen import frozen
from skillkit.base.progress import track
from skillkit.base.tree import Tree
from skillkit.project.policy import find_tightest_budget
from skillkit.project.project import Project
from skillkit.project.selection import select
from skillkit.project.skills import LocalSkill, keep_checked_out
from skillkit.skill import ids
from skillkit.skill.cost import BODY_CHARS, LISTING_CHARS, Cost, measure_cost
from skillkit.skill.document import SKILL_MD, Document, read_document


@frozen
class ListedSkill:
    """One skill in a list.

    `source` is where an installed skill came from. `problem` says why its SKILL.md can't be read.
    """

    id: str
    name: str
    category: str
    description: str | None
    version: str | None
    path: str
    location: str
    cost: Cost
    source: str | None = None
    problem: str | None = None


def find_budget(project: Project, key: str) -> int:
    """Return the limit for `listing-chars` or `body-chars`: the lowest in the policies, or else the default."""
    default = {"listing-chars": LISTING_CHARS, "body-chars": BODY_CHARS}[key]
    limit, _ = find_tightest_budget(project.policies, key) or (default, None)
    return limit


def list_skills(project: Project, word: str | None = None) -> list[ListedSkill]:
    """Return the skills that `word` names, or all of the project's skills, sorted by id."""
    skills = keep_checked_out(select(project, [word] if word else []), needs_one=bool(word))
    return sorted(
        (read_local_skill(project, skill)[0] for skill in track(skills, "Reading")), key=lambda listed: listed.id
    )


def read_local_skill(project: Project, skill: LocalSkill) -> tuple[ListedSkill, Document, Tree]:
    """Read a skill on disk, and return its entry in a list, its SKILL.md and its files.

    If the skill is over the size limits, only its SKILL.md is read.
    """
    try:
        tree = skill.read().tree
        document = read_document(tree)
    except LimitError:
        tree, document = Tree(), skill.read_document()
    entry, location = project.find_lock_entry(skill), (skill.folder / SKILL_MD).as_posix()
    listed = make_listed_skill(skill.id, skill.shown, location, document, tree, str(entry.origin) if entry else None)
    return listed, document, tree


def make_listed_skill(
    skill_id: str, path: str, location: str, document: Document, tree: Tree, source: str | None
) -> ListedSkill:
    flaw = document.unreadable
    return ListedSkill(
        id=skill_id,
        name=document.name or ids.extract_name(skill_id),
        category=ids.extract_category(skill_id),
        description=document.description,
        version=document.version,
        path=path,
        location=location,
        cost=measure_cost(document, tree),
        source=source,
        problem=f"{paths.join(path, SKILL_MD)}:{flaw.line}: {flaw.message}" if flaw else None,
    )
