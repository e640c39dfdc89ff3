"""`skillkit search`: find skills by their names, keywords and descriptions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import UsageError
from skillkit.project.project import Project
from skillkit.project.skills import LocalSkill, keep_checked_out
from skillkit.publish.catalogue.ranking import SearchIndex, split_words
from skillkit.sources.choose_skills import describe_source_skills
from skillkit.sources.fetcher import Fetcher, SourceAccess

_POINTS_PER_SCORE = 100_000


@dataclass(frozen=True, slots=True)
class Hit:
    """A skill that was found. `source` is None for a skill of this project."""

    id: str
    description: str
    version: str | None
    keywords: Sequence[str]
    deprecated: str | None
    source: str | None = None
    score: float = 0.0


def search(project: Project, query: str, sources: Sequence[str] = (), *, allow_http: bool = False) -> list[Hit]:
    """Search the `sources`. Without any, search the catalogues in the settings, or if there are none, the project."""
    if not split_words(query):
        raise UsageError("the query has no words in it", "search for a name or a task, such as: resize layout")
    fetcher = Fetcher(project, SourceAccess(allow_http=allow_http, read_only=True, inspect_only=True))
    snapshots = [fetcher.open_typed(source)[0] for source in sources] or fetcher.open_catalogues()
    searched = [
        Hit(skill.id, skill.description, skill.version, skill.keywords, skill.deprecated, str(snapshot.origin))
        for snapshot in snapshots
        for skill in describe_source_skills(snapshot)
        if skill.description
    ]
    if not snapshots:
        searched = [_describe_local_skill(skill) for skill in keep_checked_out(project.skills)]
    searched.sort(key=lambda hit: hit.id)
    return [
        replace(searched[each.number], score=round(each.points / _POINTS_PER_SCORE, 3))
        for each in SearchIndex(searched).rank(query)
    ]


def _describe_local_skill(skill: LocalSkill) -> Hit:
    document = skill.read_document()
    return Hit(skill.id, document.description or "", document.version, document.keywords, document.deprecated)
