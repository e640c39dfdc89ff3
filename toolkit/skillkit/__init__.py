"""Create, check, pack, install and update Agent Skills.

The names in `__all__` are the whole Python API. Every submodule is internal, and may change in any release.
"""

from typing import TYPE_CHECKING

from skillkit.base.about import __version__ as __version__

if TYPE_CHECKING:
    from skillkit.api import (
        Archive,
        Change,
        Skill,
        check_skills,
        install_skills,
        list_skills,
        new_skill,
        pack_skills,
        update_skills,
    )
    from skillkit.base.errors import SkillkitError
    from skillkit.base.findings import Finding

__all__ = [
    "Archive",
    "Change",
    "Finding",
    "Skill",
    "SkillkitError",
    "check_skills",
    "install_skills",
    "list_skills",
    "new_skill",
    "pack_skills",
    "update_skills",
]


def __getattr__(name: str) -> object:
    """Import the API on first use, so that the command line doesn't pay for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("skillkit.api"), name)
