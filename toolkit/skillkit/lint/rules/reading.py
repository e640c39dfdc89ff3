"""Rules about whether SKILL.md can be read at all."""

from collections.abc import Callable, Iterator

from skillkit.base.findings import Severity
from skillkit.base.tree import Tree
from skillkit.lint.rule_decorators import Problem, RuleGroup, rule
from skillkit.lint.subject import Subject
from skillkit.skill.document import SKILL_MD, Defect, is_near_miss


def _report_defects(skill: Subject, defect: Defect, fix: Callable[[], bytes] | None = None) -> Iterator[Problem]:
    """Yield a problem for each defect of one kind that was found while parsing. `fix` returns a repaired SKILL.md."""
    for flaw in skill.document.flaws:
        if flaw.defect is defect:
            repair = (lambda: skill.with_file(SKILL_MD, fix())) if fix and not flaw.needs_author else None
            yield Problem(flaw.line, flaw.message, flaw.hint, fix=repair)


@rule("file-name", RuleGroup.FORMAT, Severity.ERROR, fixes=True)
def named_skill_md(skill: Subject) -> Iterator[Problem]:
    """Agents load only a file named exactly `SKILL.md`. `skill.md` may work on a Mac and then fail on Linux."""
    for flaw in skill.document.flaws:
        if flaw.defect is Defect.FILE_NAME:
            names = [path for path in skill.tree if is_near_miss(path)]
            path = names[0] if names else SKILL_MD

            def rename_file(old: str = path) -> Tree:
                return skill.tree.without([old]).with_files({SKILL_MD: skill.tree[old]})

            yield Problem(1, flaw.message, flaw.hint, path, fix=rename_file if len(names) == 1 else None)


@rule("encoding", RuleGroup.FORMAT, Severity.ERROR, fixes=True)
def is_utf8(skill: Subject) -> Iterator[Problem]:
    """SKILL.md must be UTF-8, with LF or CRLF line ends. UTF-16 can be converted, but an older 8-bit encoding can't,
    since the file doesn't say which one it is.
    """
    return _report_defects(skill, Defect.ENCODING, skill.document.written.encode)


@rule("byte-order-mark", RuleGroup.FORMAT, Severity.WARNING, fixes=True)
def has_no_byte_order_mark(skill: Subject) -> Iterator[Problem]:
    """SKILL.md should not start with a byte-order mark. An agent that expects `---` first then finds no frontmatter."""
    return _report_defects(skill, Defect.BYTE_ORDER_MARK, skill.document.written.encode)


@rule("frontmatter-missing", RuleGroup.FORMAT, Severity.ERROR)
def has_frontmatter(skill: Subject) -> Iterator[Problem]:
    """SKILL.md starts with YAML between two lines of `---`. Without it there is no name or description to list."""
    return _report_defects(skill, Defect.NO_FRONTMATTER)


@rule("frontmatter-not-first", RuleGroup.FORMAT, Severity.WARNING, fixes=True)
def frontmatter_comes_first(skill: Subject) -> Iterator[Problem]:
    """The frontmatter should start on the first line, since some agents look nowhere else."""
    return _report_defects(
        skill, Defect.LATE_FRONTMATTER, lambda: skill.document.encoding.encode(skill.document.written.lstrip())
    )


@rule("yaml-syntax", RuleGroup.FORMAT, Severity.ERROR, fixes=True)
def is_valid_yaml(skill: Subject) -> Iterator[Problem]:
    """The frontmatter must be valid YAML, or strict agents drop the skill. Tabs and missing quotes can be fixed,
    where it is clear what was meant.
    """
    return _report_defects(skill, Defect.SYNTAX, lambda: skill.document.encoding.encode(skill.document.text))


@rule("duplicate-key", RuleGroup.YAML, Severity.ERROR)
def keys_are_unique(skill: Subject) -> Iterator[Problem]:
    """A key must occur only once. Otherwise one YAML reader takes the first value, another takes the last, and a third
    rejects the file.
    """
    return _report_defects(skill, Defect.REPEATED_KEY)


@rule("over-limit", RuleGroup.SIZE, Severity.ERROR)
def is_within_limits(skill: Subject) -> Iterator[Problem]:
    """skillkit refuses a SKILL.md over 5 MiB, and frontmatter over 64 KiB or with unbounded aliases or nesting. It
    also refuses a skill whose files are too many, too large or too many folders deep.
    """
    return _report_defects(skill, Defect.TOO_LARGE)
