"""Version numbers, and the ranges that `--version` takes."""

import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from packaging.version import Version

from skillkit.base.errors import UsageError

_Test = Callable[[Version], bool]
_CLAUSE = re.compile(r"(\^|~=|~|>=|<=|==|!=|>|<|=)?\s*([\w*][\w.*+-]*)[\s,]*")
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "!=": operator.ne}


def parse_version(text: str | None) -> Version | None:
    """`1.2`, `v1.2.3` or `2.0.0-rc.1` as a version that can be ordered. None for anything else."""
    try:
        return Version(text) if text else None
    except ValueError:
        return None


def is_lower(first: str | None, second: str | None) -> bool:
    if first == second:
        return False
    low, high = parse_version(first), parse_version(second)
    return low is not None and high is not None and low < high


@dataclass(frozen=True)
class Range:
    """Alternatives (`||`) of clauses that must all hold. Prereleases match only if a clause names one."""

    alternatives: tuple[tuple[_Test, ...], ...] = ((),)
    prereleases: bool = False

    @classmethod
    def parse(cls, text: str | None) -> "Range":
        """With no text, the range of all releases."""
        if text is None:
            return cls()
        alternatives, prereleases = [], False
        for alternative in map(str.strip, text.split("||")):
            clauses = [_clause(*groups) for groups in _CLAUSE.findall(alternative)]
            if not clauses or None in clauses or _CLAUSE.sub("", alternative):
                raise UsageError(f"{text!r} is not a version range", "write it like 1.2.3, '^1.2', '~1.2' or '>=1,<3'")
            alternatives.append(tuple(clause[0] for clause in clauses if clause))
            prereleases |= any(clause[1] for clause in clauses if clause)
        return cls(tuple(alternatives), prereleases)

    def allows(self, text: str | None) -> bool:
        version = parse_version(text)
        if version is None or (version.is_prerelease and not self.prereleases):
            return False
        return any(all(test(version) for test in tests) for tests in self.alternatives)

    def highest(self, candidates: Iterable[str]) -> str | None:
        return max(filter(self.allows, sorted(candidates)), key=Version, default=None)


def _clause(sign: str, text: str) -> tuple[_Test, bool] | None:
    """A clause's test, and whether it names a prerelease."""
    if text in ("*", "x"):
        return (lambda version: True), False
    exact = re.sub(r"(\.[x*])+$", "", text)
    bound = parse_version(exact)
    if bound is None:
        return None
    if sign in _COMPARISONS:
        return (lambda version: _COMPARISONS[sign](version, bound)), bound.is_prerelease
    parts = bound.release
    if sign == "^":
        fixed = next((index + 1 for index, part in enumerate(parts) if part), len(parts))
    elif sign == "~":
        fixed = min(len(parts), 2)
    elif sign == "~=":
        fixed = max(len(parts) - 1, 1)
    elif exact != text:
        fixed = len(parts)
    else:
        return (lambda version: version == bound), bound.is_prerelease
    return (lambda version: version >= bound and (*version.release, 0, 0)[:fixed] == parts[:fixed]), bound.is_prerelease
