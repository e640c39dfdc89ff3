"""Rules about whether SKILL.md can be read at all."""

from collections.abc import Callable, Iterator

from skillkit.base.findings import Severity
from skillkit.base.tree import Tree
from skillkit.lint.registry import Group, Problem, rule
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD, Defect, is_near_miss


def _flaws(skill: Subject, defect: Defect, fix: Callable[[], bytes] | None = None) -> Iterator[Problem]:
    for flaw in skill.document.flaws:
        if flaw.defect is defect:
            repair = (lambda: skill.with_file(SKILL_MD, fix())) if fix and not flaw.fatal else None
            yield Problem(flaw.line, flaw.message, flaw.hint, fix=repair)


@rule("file-name", Group.FORMAT, Severity.ERROR, fixes=True)
def named_skill_md(skill: Subject) -> Iterator[Problem]:
    """Agents load only a file named exactly `SKILL.md`. `skill.md` may work on a Mac and then fail on Linux."""
    for flaw in skill.document.flaws:
        if flaw.defect is Defect.FILE_NAME:
            names = [path for path in skill.tree if is_near_miss(path)]

            def renamed(old: str = names[0] if names else SKILL_MD) -> Tree:
                return skill.tree.without([old]).with_files({SKILL_MD: skill.tree[old]})

            path = names[0] if names else SKILL_MD
            yield Problem(1, flaw.message, flaw.hint, path, fix=renamed if len(names) == 1 else None)


@rule("encoding", Group.FORMAT, Severity.ERROR, fixes=True)
def is_utf8(skill: Subject) -> Iterator[Problem]:
    """Agents read UTF-8 with LF or CRLF line ends. UTF-16 can be converted; a legacy 8-bit encoding is ambiguous."""
    return _flaws(skill, Defect.ENCODING, skill.document.written.encode)


@rule("byte-order-mark", Group.FORMAT, Severity.WARNING, fixes=True)
def has_no_byte_order_mark(skill: Subject) -> Iterator[Problem]:
    """An agent that expects the file to start with `---` finds no frontmatter behind a byte-order mark."""
    return _flaws(skill, Defect.BYTE_ORDER_MARK, skill.document.written.encode)


@rule("frontmatter-missing", Group.FORMAT, Severity.ERROR)
def has_frontmatter(skill: Subject) -> Iterator[Problem]:
    """SKILL.md starts with YAML between two lines of `---`. Without it there is no name or description to list."""
    return _flaws(skill, Defect.NO_FRONTMATTER)


@rule("frontmatter-not-first", Group.FORMAT, Severity.WARNING, fixes=True)
def frontmatter_comes_first(skill: Subject) -> Iterator[Problem]:
    """Some agents look for frontmatter only on the very first line."""
    return _flaws(
        skill, Defect.LATE_FRONTMATTER, lambda: skill.document.encoding.encode(skill.document.written.lstrip())
    )


@rule("yaml-syntax", Group.FORMAT, Severity.ERROR, fixes=True)
def is_valid_yaml(skill: Subject) -> Iterator[Problem]:
    """Strict agents drop a skill whose frontmatter is not valid YAML. Tab indents and missing quotes can be fixed."""
    return _flaws(skill, Defect.SYNTAX, lambda: skill.document.encoding.encode(skill.document.text))


@rule("duplicate-key", Group.YAML, Severity.ERROR)
def keys_are_unique(skill: Subject) -> Iterator[Problem]:
    """Given a key twice, one YAML reader takes the first, another the last, and a third rejects the file."""
    return _flaws(skill, Defect.REPEATED_KEY)


@rule("over-limit", Group.SIZE, Severity.ERROR)
def is_within_limits(skill: Subject) -> Iterator[Problem]:
    """skillkit refuses a SKILL.md over 5 MiB, and frontmatter over 64 KiB or with unbounded aliases or nesting."""
    return _flaws(skill, Defect.TOO_LARGE)
