"""The words that the shell offers on Tab.

Completing never fetches or writes. If the project can't be read, no error is shown, and no words are offered from it.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from skillkit.agents.all_agents import AGENTS
from skillkit.base import paths
from skillkit.base.errors import SkillkitError
from skillkit.cli.session import Session
from skillkit.project.project import Project

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


Completer = Callable[[click.Context, click.Parameter, str], "list[CompletionItem]"]


def _make_completer(list_words: Callable[[Project], Iterable[str]], *, or_paths: bool = False) -> Completer:
    """Return a click callback that offers the matching words from `list_words`.

    With `or_paths`, the shell completes file names if no word matches.
    """

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        session = context.ensure_object(Session)
        try:
            words = sorted(set(list_words(Project.find(session.directory, is_global=session.is_global))))
        except (SkillkitError, OSError):
            words = []
        items = [CompletionItem(word) for word in words if word.startswith(typed) and word.isprintable()]
        if or_paths and not items:
            return [CompletionItem(typed, type="file")]
        return items

    return complete


def _list_ids(project: Project) -> list[str]:
    return [*project.lock, *(skill.id for skill in project.skills)]


def _list_categories(project: Project) -> list[str]:
    allowed = [each for policy in project.policies for each in policy.categories or () if "*" not in each]
    return [category + "/" for category in (*paths.list_parent_folders(_list_ids(project)), *allowed)]


def _list_skill_words(project: Project) -> list[str]:
    ids = _list_ids(project)
    return [*ids, *paths.list_parent_folders(ids), *(skill_id.rpartition("/")[2] for skill_id in ids)]


def _list_templates(project: Project) -> list[str]:
    from skillkit.scaffold.lookup import TemplateLookup
    from skillkit.scaffold.template import list_built_in_names
    from skillkit.sources.fetcher import Fetcher, SourceAccess

    try:
        return TemplateLookup.open(project, Fetcher(project, SourceAccess(offline=True, read_only=True))).list_names()
    except SkillkitError:
        return list_built_in_names()


skills = _make_completer(_list_skill_words, or_paths=True)
categories = _make_completer(_list_categories)
templates = _make_completer(_list_templates, or_paths=True)
agents = _make_completer(lambda project: AGENTS)
