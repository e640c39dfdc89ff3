"""Which of a commit's skills `sync` would remove, because nothing declares or requires them any more."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from skillkit.base.errors import SkillkitError
from skillkit.base.spool import Spool
from skillkit.install.candidate import Candidate
from skillkit.project.drift import inspect
from skillkit.project.project import Project
from skillkit.project.storage import Committed
from skillkit.skill.contents import read_contents
from skillkit.skill.discovery import SKILLS_FOLDERS
from skillkit.skill.document import SKILL_MD, read_document
from skillkit.sync.fetch import Upstream
from skillkit.sync.removal import is_undeclared, names_of, why_undeclared
from skillkit.sync.wanted import Declared


def to_be_removed(
    project: Project, declared: Declared, upstreams: Sequence[Upstream], new: Iterable[Candidate | SkillkitError]
) -> dict[str, str]:
    """The reason for each, by its id. `new` are the candidates of the skills that `sync` would add."""
    undeclared = [each for each in upstreams if is_undeclared(each, declared)]
    leaving = {each.entry.id: each for each in undeclared if not inspect(project, each.entry).is_edited}
    required = _required_by(new)
    if leaving:
        required.update(_required_by_committed(project, leaving))
    while True:
        required |= _required_by(each.candidate for each in upstreams if each.entry.id not in leaving)
        needed = [skill_id for skill_id, each in leaving.items() if not required.isdisjoint(names_of(each))]
        if not needed:
            return {skill_id: why_undeclared(each, declared) for skill_id, each in leaving.items()}
        for skill_id in needed:
            del leaving[skill_id]


def _required_by(candidates: Iterable[Candidate | SkillkitError]) -> set[str]:
    return {name for each in candidates if isinstance(each, Candidate) for name in each.skill.requires}


def _required_by_committed(project: Project, leaving: Collection[str]) -> Iterator[str]:
    """The project's own skills may require one too, and so may an edit."""
    storage = project.storage
    assert isinstance(storage, Committed)
    homes = {project.skills_dir, *(project.root / folder for folder in SKILLS_FOLDERS)}
    files = (home / path for home in homes for path in storage.files_below(home))
    for folder in {file.parent for file in files if file.name == SKILL_MD} - set(map(project.folder_of, leaving)):
        yield from read_document(read_contents(storage.volume(folder, Spool()), "").tree).requires
