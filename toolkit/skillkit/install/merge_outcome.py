"""What the user is told about a skill that another version is merged into."""

from dataclasses import replace

from skillkit.base.tree import Tree
from skillkit.install.candidate import Candidate, previous_version
from skillkit.project.adoption import Certainty
from skillkit.project.drift import Installed, State
from skillkit.project.lock import Locked
from skillkit.skill import ids
from skillkit.transaction.plan import Action, Outcome


def merge_action(installed: Installed, *, keeps_edits: bool) -> Action:
    if installed.state is State.MISSING:
        return Action.RESTORED
    return Action.MERGED if keeps_edits else Action.UPDATED


def merge_detail(entry: Locked, candidate: Candidate, skill_id: str, *, says_kept: bool) -> str:
    details = []
    if previous := previous_version(entry, candidate):
        details.append(previous)
    if skill_id != entry.id:
        details.append(f"{'moved' if ids.name_of(skill_id) == entry.name else 'renamed'} from {entry.id}")
    elif entry.upstream_folder not in (None, candidate.skill.folder):
        details.append(f"now from {candidate.skill.folder or '.'}")
    if says_kept:
        details.append("your edits are kept")
    if says_kept and entry.certainty is Certainty.GUESSED:
        details.append("merged from a guessed base")
    return ", ".join(details)


def with_only_new_capabilities(outcome: Outcome, before: Tree, after: Tree) -> Outcome:
    from skillkit.lint.capabilities.new import callouts, new_capabilities

    new = new_capabilities(before, after, outcome.capabilities if after is outcome.after else None)
    return replace(outcome, scripts=(), capabilities=new, callouts=callouts(before, after, new))
