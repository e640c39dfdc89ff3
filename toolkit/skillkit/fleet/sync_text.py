"""The commit message and the pull request's text for a sync. All that comes from a skill or a source is quoted."""

from collections.abc import Iterator, Sequence

from skillkit.base.capabilities import group_by_kind
from skillkit.base.credentials import redact
from skillkit.base.diff import find_changes
from skillkit.base.quoting import quote_block, quote_code, quote_word
from skillkit.base.text import count, join_truncated
from skillkit.base.tree import Tree
from skillkit.fleet.sync_project import SyncedProject
from skillkit.lint.secrets import mask_secrets
from skillkit.transaction.plan import Action, Outcome

_TITLE = "Sync agent skills"
_CONFLICT = "The update conflicts with this repository's edits. `skillkit sync` in a checkout asks what to keep."
_CONFLICT_IN_A_COMMIT = "To settle a conflict, merge this commit and run `skillkit sync`."
_MOST_ITEMS = 10
_MOST_CONFLICTS_SHOWN = 3
_MOST_SKILLS_IN_A_MESSAGE = 200


def write_commit_message(projects: Sequence[SyncedProject]) -> str:
    """Return a commit message with a line for each project or skill that was left out, and then one for each change.

    Without a pull request, the message is all that tells a team of what was left out.
    """
    left_out = [(project, outcome) for project in projects for outcome in project.left_out]
    failed = [quote_word(project.folder or ".") for project in projects if project.error]
    lines = [f"- left out: the project in {folder}, whose sync failed" for folder in failed]
    lines += [_write_left_out_line(project, outcome) for project, outcome in left_out]
    lines += [line for project in projects for line in _write_commit_lines(project)]
    if len(lines) > _MOST_SKILLS_IN_A_MESSAGE:
        lines[_MOST_SKILLS_IN_A_MESSAGE:] = [f"- and {len(lines) - _MOST_SKILLS_IN_A_MESSAGE:,} more"]
    advice = ["", _CONFLICT_IN_A_COMMIT] if any(outcome.conflicts for _, outcome in left_out) else []
    return "\n".join([_TITLE, "", *lines, *advice])


def _write_left_out_line(project: SyncedProject, outcome: Outcome) -> str:
    folder = f" in {quote_word(project.folder)}" if project.folder else ""
    reason = ", whose update conflicts with this repository's edits" if outcome.conflicts else ""
    return f"- left out: {quote_word(outcome.id)}{folder}{reason}"


def _write_commit_lines(project: SyncedProject) -> Iterator[str]:
    folder = f" in {quote_word(project.folder)}" if project.folder else ""
    downgraded = project.downgraded
    for outcome in project.changed:
        version = f" ({quote_word(outcome.version)})" if outcome.version else ""
        downgrade = ", a downgrade" if outcome in downgraded else ""
        # A forge may read "fixes ABC-1" in a commit message as a request to close an issue. The punctuation keeps the
        # action, the id and the version from forming such a phrase.
        yield f"- {outcome.action}: {quote_word(outcome.id)}{version}{folder}{downgrade}"


def write_pull_request_sections(projects: Sequence[SyncedProject]) -> list[str]:
    """Return the sections of the pull request's text.

    What was left out and the changes that need a careful look come early, so that they stay if the text has to be cut.
    The other changes follow, and the warnings come last.
    """
    changed = [(project, outcome) for project in projects for outcome in project.changed]
    left_out = [section for project in projects for section in _describe_left_out(project)]
    changed.sort(key=lambda pair: not (pair[1].capabilities or pair[1].findings or pair[1].merged_files))
    return [
        _write_introduction(projects, len(changed), len(left_out)),
        *left_out,
        *(_describe_change(project, outcome) for project, outcome in changed),
        *(_describe_warnings(project) for project in projects if project.plan.cautions or project.plan.warnings),
    ]


def _write_introduction(projects: Sequence[SyncedProject], changed: int, left_out: int) -> str:
    settings = [
        f"It sets the standards{_quote_folder(project)} to {quote_code(str(project.new_standards))}."
        for project in projects
        if project.new_standards
    ]
    downgraded = [_quote_name(project, outcome) for project in projects for outcome in project.downgraded]
    if downgraded:
        purpose = f"**This is a downgrade.** `skillkit fleet sync` takes {join_truncated(downgraded, _MOST_ITEMS)}"
        purpose += " back to an earlier version."
    else:
        purpose = "`skillkit fleet sync` brings this repository's agent skills up to date."
    summary = f"It has {count(changed, 'change')}." if changed else "This run changed no skill."
    summary += f" It leaves out {count(left_out, 'change')} that someone has to look at." if left_out else ""
    invitation = "You can commit to this branch, and later runs will build on your commits."
    return "\n\n".join([f"{purpose} {summary}", *settings[:_MOST_ITEMS], invitation])


def _describe_left_out(project: SyncedProject) -> Iterator[str]:
    if project.error:
        folder, reason = quote_code(project.folder or "."), quote_code(redact(project.error.message))
        yield f"### Left out: the project in {folder}\n\n{reason}"
    for outcome in project.left_out:
        assert outcome.error
        parts = [f"### Left out: {_quote_name(project, outcome)}"]
        if not outcome.conflicts:
            parts.append(
                f"{quote_code(redact(outcome.error.message))}\n\nNext step: {quote_code(redact(outcome.error.hint))}"
            )
        else:
            parts.append(f"{_CONFLICT} Merge this pull request first." if project.new_standards else _CONFLICT)
            reasons = [f"{quote_code(each.path)}: {quote_code(each.reason)}" for each in outcome.conflicts]
            parts.append(_format_bullets(reasons))
            shown = outcome.conflicts[:_MOST_CONFLICTS_SHOWN]
            # A pull request is mailed around, and outlives a history from which a secret is purged.
            parts += [quote_block(mask_secrets(each.lines)) for each in shown if each.lines]
        yield "\n\n".join(parts)


def _describe_change(project: SyncedProject, outcome: Outcome) -> str:
    whose = " at template version" if outcome.is_generated else ""
    version = f"{whose} {quote_code(outcome.version)}" if outcome.version else ""
    facts = [quote_code(redact(outcome.detail))] if outcome.detail else []
    for kind, found in group_by_kind(outcome.capabilities).items():
        shown = (f"{quote_code(redact(each.detail))} in {quote_code(each.path)}" for each in found)
        facts.append(f"**New {kind}** ({kind.meaning.lower()}): {join_truncated(shown, _MOST_ITEMS)}")
    facts += [
        f"**{finding.severity.capitalize()}** in {quote_code(finding.path)}: {quote_code(redact(finding.message))}"
        for finding in outcome.findings[:_MOST_ITEMS]
    ]
    if kept := project.kept_edits.get(outcome.id):
        facts.append(f"Edits kept in {_quote_files(kept)}")
    elif outcome.is_generated and outcome.action is Action.MERGED:
        facts.append("Edits kept")
    if outcome.merged_files:
        facts.append(f"Both sides changed {_quote_files(outcome.merged_files)}, so please read the result")
    if outcome.after is not None:
        by_change: dict[str, list[str]] = {}
        for path, change in find_changes(outcome.before or Tree(), outcome.after).items():
            by_change.setdefault(change.capitalize(), []).append(path)
        facts += [f"{change} {_quote_files(files)}" for change, files in by_change.items()]
    heading = f"### {outcome.action.capitalize()}: {_quote_name(project, outcome)}{version}"
    return "\n\n".join(filter(None, [heading, "\n".join(f"- {fact}" for fact in facts)]))


def _describe_warnings(project: SyncedProject) -> str:
    place = f" for {quote_code(project.folder)}" if project.folder else ""
    warnings = [quote_code(redact(each)) for each in (*project.plan.cautions, *project.plan.warnings)]
    return f"### Warnings{place}\n\n{_format_bullets(warnings)}"


def _quote_name(project: SyncedProject, outcome: Outcome) -> str:
    return quote_code(outcome.id) + _quote_folder(project)


def _quote_folder(project: SyncedProject) -> str:
    return f" in {quote_code(project.folder)}" if project.folder else ""


def _quote_files(files: Sequence[str]) -> str:
    return join_truncated(map(quote_code, files), _MOST_ITEMS)


def _format_bullets(items: Sequence[str]) -> str:
    more = [f"and {len(items) - _MOST_ITEMS:,} more"] if len(items) > _MOST_ITEMS else []
    return "\n".join(f"- {item}" for item in (*items[:_MOST_ITEMS], *more))
