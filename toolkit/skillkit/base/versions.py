"""Version numbers, and the ranges that `--version` takes.

`packaging` reads and matches the numbers. Unlike the semver libraries, it takes any count of them (`1.0`, `1.2.3.4`),
`!=`, `~=` and spellings such as `1.0rc1`. This module adds semver's order for what follows a hyphen, since `packaging`
takes `1.3.0-1` for later than `1.3.0`.
"""

import enum
import operator
import re
from collections.abc import Iterable
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from packaging.version import Version as Number

from skillkit.base.errors import UsageError
from skillkit.base.frozen import frozen

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

_SEMVER_PRERELEASE = re.compile(r"(?i)(v?\d+(?:\.\d+)+)-([a-z0-9-]+(?:\.[a-z0-9-]+)*)", re.ASCII)
_REVISION_OF_A_DATE = re.compile(r"(?i)v?\d{4}[\d.]*-\d+")
_BUILD = re.compile(r"[\w-]+(\.[\w-]+)*", re.ASCII)
_PYTHON_LABELS = {"a": "alpha", "b": "beta", "rc": "rc"}

_HIGH_NUMBER = 999_999  # A range that allows 1.0 and 1.999999 is taken to allow every 1.x.
_CLAUSE = re.compile(r"(\^|~=|~|>=|<=|==|!=|>|<|=)?\s*([\w*][\w.*+-]*)[\s,]*")
_WILDCARD = re.compile(r"(\.[xX*])+$")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class _Rank(enum.IntEnum):
    """The kinds of part in a suffix, lowest first: 1.0.dev1, 1.0-1, 1.0-rc, 1.0, 1.0.post1."""

    DEV = enum.auto()
    END = enum.auto()
    NUMBER = enum.auto()
    WORD = enum.auto()
    RELEASE = enum.auto()
    POST = enum.auto()


_Parts: TypeAlias = tuple[tuple[_Rank, int | str], ...]


class Version(NamedTuple):
    """A parsed version, which sorts lowest first.

    `build` is what follows a `+`. It only breaks ties, and is not part of `precedence`.
    """

    number: Number
    suffix: _Parts
    build: _Parts

    @property
    def precedence(self) -> tuple[Number, _Parts]:
        return self.number, self.suffix

    @property
    def is_prerelease(self) -> bool:
        return self.suffix[0][0] < _Rank.RELEASE or any(rank is _Rank.DEV for rank, _ in self.suffix)


def parse_version(text: str | None) -> Version | None:
    """Parse a version such as `1.2`, `v1.2.3` or `2.0.0-rc.1`. Return None for anything else."""
    public, plus, build = (text or "").strip().partition("+")
    if plus and not _BUILD.fullmatch(build):
        return None
    semver = _SEMVER_PRERELEASE.fullmatch(public)
    try:
        if semver and not _REVISION_OF_A_DATE.fullmatch(public):
            number, suffix = Number(semver[1]), _parse_semver_suffix(semver[2])
        else:
            python = Number(public)
            number, suffix = Number(python.base_version), _parse_python_suffix(python)
        return Version(number, (*suffix, (_Rank.END, 0)), _parse_identifiers(build) if build else ())
    except ValueError:
        return None


def is_same_version(first: str | None, second: str | None) -> bool:
    """Return whether two versions are equal, however they are spelt. 1.0.0 equals 1.0, but 1.0+mirror.2 does not."""
    return (parse_version(first) or first) == (parse_version(second) or second)


def is_lower(first: str | None, second: str | None) -> bool:
    """Return whether `first` is lower than `second`, ignoring what follows a `+`. False if either can't be parsed."""
    if first == second:
        return False
    low, high = parse_version(first), parse_version(second)
    return low is not None and high is not None and low.precedence < high.precedence


def _parse_identifiers(text: str) -> _Parts:
    return tuple((_Rank.NUMBER, int(part)) if part.isdigit() else (_Rank.WORD, part) for part in text.split("."))


def _parse_semver_suffix(text: str) -> _Parts:
    # Compared as text, as semver says, rc10 would sort before rc9, and an update would go back to rc9.
    if counted := re.fullmatch(r"(alpha|beta|rc|a|b|dev|pre|preview)-?(\d+)", text.lower()):
        text = f"{_PYTHON_LABELS.get(counted[1], counted[1])}.{counted[2]}"
    return _parse_identifiers(text)


def _parse_python_suffix(version: Number) -> _Parts:
    parts: list[tuple[_Rank, int | str]] = []
    if version.pre is not None:
        parts += [(_Rank.WORD, _PYTHON_LABELS[version.pre[0]]), (_Rank.NUMBER, version.pre[1])]
    if version.post is not None:
        parts.append((_Rank.POST, version.post))
    if version.dev is not None:
        parts.append((_Rank.DEV, version.dev))
    return tuple(parts) or ((_Rank.RELEASE, 0),)


@frozen
class _Clause:
    """One condition of a range, such as `>=1.2.0-rc.1`, in which `sign` is `>=` and `bound` is the version.

    If a version has the same numbers as `bound`, as `1.2.0-rc.2` has, their suffixes are compared using `sign`. Any
    other version must match the specifier `numbers`.
    """

    numbers: "SpecifierSet"
    sign: str = "=="
    bound: Version | None = None

    def holds(self, version: Version) -> bool:
        if self.bound and self.bound.number == version.number:
            return bool(_COMPARISONS[self.sign](version.suffix, self.bound.suffix))
        return version.number in self.numbers

    def names_prerelease(self, number: Number) -> bool:
        return self.bound is not None and self.bound.is_prerelease and self.bound.number == number


@frozen
class Range:
    """A version range. A version is in the range if it meets every clause of any one of the `alternatives`.

    A prerelease is in the range only if one of those clauses names a prerelease with the same numbers.
    """

    alternatives: tuple[tuple[_Clause, ...], ...] = ((),)

    @classmethod
    def parse(cls, text: str | None) -> "Range":
        """Parse a version range. If `text` is None, the range allows every release."""
        if text is None:
            return cls()
        try:
            return cls(tuple(_parse_clauses(alternative.strip()) for alternative in text.split("||")))
        except ValueError:
            hint = "write it like 1.2.3, '^1.2', '~1.2' or '>=1,<3'"
            raise UsageError(f"{text!r} is not a version range", hint) from None

    def allows(self, text: str | None) -> bool:
        version = parse_version(text)
        return version is not None and self._allows(version)

    def find_highest(self, versions: Iterable[str]) -> str | None:
        """Return the highest of the `versions` that the range allows.

        Among equal versions, one that the range names exactly wins. After that, `v1.0.0` is preferred to `v1` unless
        the range allows every 1.x, because maintainers often move the tag `v1` to each new release.
        """
        named = [clause.bound for clauses in self.alternatives for clause in clauses if clause.sign == "=="]

        def rank(version: Version) -> tuple[object, ...]:
            parts = version.number.release
            has_named_parts = any(bound and bound.number.release == parts for bound in named)
            stays_in_range = len(parts) >= 3 or self.allows(_join_with_dots((*parts, _HIGH_NUMBER)))
            return version.precedence, version in named, version.build, has_named_parts, stays_in_range

        ranks = {
            text: rank(version)
            for text in sorted(versions)
            if (version := parse_version(text)) and self._allows(version)
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    def _allows(self, version: Version) -> bool:
        for clauses in self.alternatives:
            # Asking for 2.0.0-rc.1 doesn't allow the prereleases of every later version.
            if version.is_prerelease and not any(clause.names_prerelease(version.number) for clause in clauses):
                continue
            if all(clause.holds(version) for clause in clauses):
                return True
        return False


def intersect_ranges(ranges: Iterable[str]) -> str:
    """Return a range that allows only what all of these do."""
    alternatives = ([_expand_span(each.strip()) for each in text.split("||")] for text in ranges)
    return " || ".join(", ".join(combination) for combination in product(*alternatives))


def _expand_span(text: str) -> str:
    """Rewrite a span such as `1.0 - 1.4` as two clauses, which can be combined with others."""
    if span := re.fullmatch(r"([\w*]\S*)\s+-\s+([\w*]\S*)", text):
        low, high = span.groups()
        is_partial = re.fullmatch(r"v?\d+(\.\d+)?", high)
        return f">={low}, <={high}.*" if is_partial else f">={low}, <={high}"
    return text


def _parse_clauses(text: str) -> tuple[_Clause, ...]:
    text = _expand_span(text)
    if not text or _CLAUSE.sub("", text):
        raise ValueError(text)
    return tuple(_parse_clause("==" if sign in ("", "=") else sign, bound) for sign, bound in _CLAUSE.findall(text))


def _parse_clause(sign: str, text: str) -> _Clause:
    """Translate one semver clause into the terms of `packaging`."""
    from packaging.specifiers import SpecifierSet

    exact = _WILDCARD.sub("", text)
    if exact in ("*", "x", "X"):
        return _Clause(SpecifierSet("<0" if sign in ("<", ">", "!=") else ""))
    bound = parse_version(exact)
    if bound is None:
        raise ValueError(text)
    number, parts = bound.number, bound.number.release
    if sign not in _COMPARISONS:
        fixed = _join_with_dots(parts[: _count_fixed_parts(sign, parts)])
        return _Clause(SpecifierSet(f">={number},=={fixed}.*"), ">=", bound)
    if exact == text or sign == ">=":
        return _Clause(SpecifierSet(f"{sign}{number}"), sign, bound)
    following = _join_with_dots((*parts[:-1], parts[-1] + 1))
    wildcards = {
        "==": f"=={number}.*",
        "!=": f"!={number}.*",
        "<": f"<{number}",
        "<=": f"<{following}",
        ">": f">={following}",
    }
    return _Clause(SpecifierSet(wildcards[sign]))


def _count_fixed_parts(sign: str, parts: tuple[int, ...]) -> int:
    """Return how many leading parts of a version must stay the same under `^`, `~` or `~=`."""
    if sign == "^":
        return next((place for place, part in enumerate(parts, 1) if part), len(parts))
    return 2 if sign == "~" else max(len(parts) - 1, 1)


def _join_with_dots(parts: Iterable[int]) -> str:
    return ".".join(map(str, parts))
