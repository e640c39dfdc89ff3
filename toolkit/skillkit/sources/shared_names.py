"""Remembering the names under which a project's skills were packed or published from this machine.

`mv` needs to know whether anybody may have installed a skill under its old name. Nothing else could tell it, since a
catalogue may be in any folder and the skill may never have been committed.
"""

import os
from collections.abc import Iterable

from skillkit.base.user_cache import Cache
from skillkit.project.project import Project


def read_shared_names(project: Project) -> set[str]:
    return Cache(read_only=True).get_names(_make_key(project)) or set()


def remember_shared(project: Project, names: Iterable[str]) -> None:
    Cache(read_only=False).put_names(_make_key(project), {*read_shared_names(project), *names})


def _make_key(project: Project) -> str:
    return f"shared\0{os.fspath(project.root)}"
