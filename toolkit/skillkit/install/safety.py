"""What the user should know about somebody else's skill before it is written."""

from dataclasses import replace

from skillkit.base.diff import changes
from skillkit.base.findings import Finding, Severity
from skillkit.base.tree import Tree
from skillkit.lint import engine
from skillkit.lint.registry import SKILL_RULES, Group
from skillkit.lint.subject import Context, Subject
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, Document, read_document

_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd")
_FORMAT_RULES = [
    rule
    for rule in SKILL_RULES.values()
    if (rule.group in (Group.FORMAT, Group.YAML) and rule.severity is Severity.ERROR)
    or rule.name in ("byte-order-mark", "frontmatter-not-first", "file-not-portable")
]


def safety_findings(
    skill_id: str, shown: str, tree: Tree, context: Context, header: Document | None = None
) -> list[Finding]:
    """Safety findings, and format errors as mere warnings: the user can't fix those, and the skill may work."""
    subject = Subject(skill_id, shown, Contents(tree), context, parsed=header)
    lapses = engine.check_skill(subject, _FORMAT_RULES, is_trusted=False)
    risks = engine.check_skill(subject, engine.SAFETY_RULES, is_trusted=False)
    return [*risks, *(replace(finding, severity=Severity.WARNING, fixable=False) for finding in lapses)]


def scripts_in(tree: Tree) -> list[str]:
    return [
        path
        for path, file in tree.items()
        if path.startswith("scripts/") or path.endswith(_SCRIPT_SUFFIXES) or file.executable or file.head(2) == b"#!"
    ]


def new_powers(before: Tree, after: Tree) -> list[str]:
    """The changes that let an agent do something new: scripts, and `allowed-tools`."""
    changed, scripts = changes(before, after), {*scripts_in(before), *scripts_in(after)}
    callouts = [f"the script {path} is {change}" for path, change in changed.items() if path in scripts]
    if SKILL_MD in changed and SKILL_MD in before:
        old, new = (" ".join(read_document(tree).words("allowed-tools")) or "nothing" for tree in (before, after))
        callouts += [f"allowed-tools changes from {old} to {new}"] if old != new else []
    return callouts
