"""Turning a staged tree into a commit, a push and a pull request. A step that was done before is not repeated."""

import enum
import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from skillkit.base import disk
from skillkit.base.errors import SkillkitError
from skillkit.fleet.proposal.branch import Branch
from skillkit.fleet.proposal.pull_request import Description, PullRequests
from skillkit.fleet.proposal.target import TargetCheckout
from skillkit.git.config import has_identity
from skillkit.git.repository import Repository

_FALLBACK_IDENTITY = {"user.name": "skillkit", "user.email": "skillkit@noreply.invalid"}
_SIGNING_SETTINGS = ("user.signingKey", "gpg.format")


class ProposalAction(enum.StrEnum):
    """How far a proposal got, such as being committed, pushed or opened as a pull request."""

    UNCHANGED = "unchanged"
    COMMITTED = "committed"
    PUSHED = "pushed"
    OPENED = "opened"
    UPDATED = "updated"
    DECLINED = "declined"
    CONFLICT = "conflict"
    FAILED = "failed"


@dataclass(frozen=True)
class ProposalDraft:
    """A change to propose: a staged `tree`, a commit `message`, and the `sections` of the pull request's text.

    The message's first line is the pull request's title. `is_message_from_user` means that the user wrote the
    message. Such a message replaces that of an earlier commit with the same changes.
    """

    tree: str
    message: str
    sections: Sequence[str]
    is_message_from_user: bool = False


@dataclass
class Proposal:
    """The result of proposing a change. `repository` is where the commit is.

    `commit` is None if there was nothing to propose. If the branch still has an open pull request in that case,
    `stale_pull_request` is its URL.
    """

    branch: str
    base_branch: str | None = None
    action: ProposalAction = ProposalAction.UNCHANGED
    commit: str | None = None
    repository: str | None = None
    is_pushed: bool = False
    pull_request: str | None = None
    stale_pull_request: str | None = None
    warnings: list[str] = field(default_factory=list)
    error: SkillkitError | None = None


class _ProposedCommit(NamedTuple):
    id: str
    is_new: bool


def propose(branch: Branch, draft: ProposalDraft) -> Proposal:
    """Commit a draft on a branch, and push it and open a pull request if the branch's `delivery` says so.

    If the push or the pull request fails, the error is returned as the proposal's `error`, so that the user still
    learns where the commit is. Any other failure is raised.
    """
    proposal = Proposal(branch.name, branch.base_name, warnings=branch.warnings)
    commit = _find_or_make_commit(branch, draft)
    if commit is None:
        if branch.delivery.pull_request and branch.remote_tip and (stale := PullRequests(branch).open):
            proposal.stale_pull_request = stale.url
            proposal.warnings.append(f"{stale.url} is still open, though there is now nothing to propose")
        return proposal
    _store_in_checkout(branch, commit, proposal)
    try:
        if branch.delivery.pull_request:
            _push_with_pull_request(branch, commit, draft, proposal)
        elif branch.delivery.push:
            _push(branch, commit, proposal)
    except SkillkitError as error:
        proposal.error = error
    _store_in_cache(branch, commit, proposal)
    return proposal


# Making the commit


def _find_or_make_commit(branch: Branch, draft: ProposalDraft) -> _ProposedCommit | None:
    """Return an existing commit on the branch that makes the draft's change, or else make a new commit.

    If the draft changes nothing, return the commit with people's unmerged work, or None if the branch has none.
    """
    start, history = branch.start, branch.history
    changes = branch.scratch.compare_trees(start.commit, draft.tree)
    if not changes:
        has_unmerged_work = start.is_shared and history.list_proposed_changes(start.commit)
        return _ProposedCommit(start.commit, is_new=False) if has_unmerged_work else None
    if start.is_shared:
        branch.require_mergeable(draft.tree, changes)
    message = draft.message.strip().encode(errors="replace").decode()
    for tip in dict.fromkeys(filter(None, (branch.remote_tip, branch.local_tip))):
        if _has_same_change(branch, tip, draft.tree, changes) and (
            not draft.is_message_from_user or history.read_message(tip) == message
        ):
            return _ProposedCommit(tip, is_new=False)
    return _ProposedCommit(_make_commit(branch, draft.tree, message), is_new=True)


def _has_same_change(branch: Branch, tip: str, tree: str, changes: Mapping[str, str]) -> bool:
    """Return whether `tip` is an earlier commit of skillkit's that can be used in place of a new one."""
    start, history = branch.start, branch.history
    if start.parents == (branch.base,):
        # The base branch may have moved on, but a commit that makes the same changes is still the right one.
        pushes_nothing_else = history.list_commits(tip, branch.remote_tip).keys() <= {tip}
        return (
            pushes_nothing_else
            and not history.list_peoples_commits(tip)
            and history.list_proposed_changes(tip) == changes
        )
    earlier = history.list_commits(tip).get(tip)
    return bool(earlier and earlier.stamp and (earlier.tree, earlier.parents) == (tree, start.parents))


def _make_commit(branch: Branch, tree: str, message: str) -> str:
    """Make a commit with the author and signature that the user's git would give it in the target's folder."""
    parents, repository = branch.start.parents, Repository(branch.target.folder)
    keys = (*_FALLBACK_IDENTITY, *_SIGNING_SETTINGS)
    settings = {key: value for key in keys if (value := repository.read_setting(key))}
    if not settings.keys() >= _FALLBACK_IDENTITY.keys() and not has_identity(branch.target.folder):
        settings = _FALLBACK_IDENTITY | settings
        author = f"{settings['user.name']} <{settings['user.email']}>"
        branch.warnings.append(f"git lacks user.name or user.email, so the commit's author is {author}")
    sign = not branch.delivery.dry_run and bool(repository.read_flag("commit.gpgSign"))
    stamped = branch.history.add_stamp(message, tree, parents)
    return branch.scratch.write_commit(tree, parents, stamped, settings, sign=sign)


# Keeping the commit on this disk


def _store_in_checkout(branch: Branch, commit: _ProposedCommit, proposal: Proposal) -> None:
    if (checkout := branch.target.checkout) and commit.id != branch.local_tip:
        checkout.require_not_checked_out(branch.name)
        _require_free_name(branch.name, checkout.list_branches(), branch.target.shown)
        if branch.local_tip and branch.would_lose_commits(commit.id):
            _keep_on_another_branch(branch, checkout, branch.local_tip)
        if not branch.delivery.dry_run:
            branch.scratch.copy_to(checkout, commit.id)
            checkout.move_branch(branch.name, commit.id, branch.local_tip)
            _record_remote_tip(branch, checkout, commit)
    proposal.commit = commit.id
    proposal.action = ProposalAction.COMMITTED if commit.is_new else ProposalAction.UNCHANGED
    proposal.is_pushed = commit.id == branch.remote_tip
    proposal.repository = branch.target.shown


def _record_remote_tip(branch: Branch, checkout: TargetCheckout, commit: _ProposedCommit) -> None:
    """Record in the checkout which commit the remote's branch is at, if `commit` builds on that one.

    Nothing is recorded if `commit` also builds on commits that were removed from the remote. The earlier record must
    then stay, since it is the only way to tell the removed commits from the user's own.
    """
    remote = branch.remote_tip
    if remote and branch.scratch.is_ancestor(remote, commit.id) and not branch.find_newest_dropped(commit.id):
        checkout.record_remote_tip(branch.name, remote)


def _keep_on_another_branch(branch: Branch, checkout: TargetCheckout, tip: str) -> None:
    """Create a backup branch at `tip`.

    The checkout may have the only copy of commits that were removed from the remote.
    """
    name = f"{branch.name}-before-{tip[:7]}"
    if not branch.delivery.dry_run and checkout.find_tip(name) != tip:
        checkout.move_branch(name, tip, None)
    branch.warnings.append(f"{branch.name} had commits that are no longer on the remote; the branch {name} keeps them")


def _store_in_cache(branch: Branch, commit: _ProposedCommit, proposal: Proposal) -> None:
    """If the target has no checkout, keep an unpushed commit in the cache, or delete that copy once it is pushed."""
    if branch.unpushed_folder is None:
        return
    if not proposal.is_pushed:
        proposal.repository = branch.unpushed_folder.as_posix()
    if branch.delivery.dry_run:
        return
    if not proposal.is_pushed:
        branch.scratch.keep_at(branch.unpushed_folder, branch.name, commit.id)
    elif branch.unpushed_folder.exists():
        disk.delete(branch.unpushed_folder)


def _require_free_name(branch: str, existing: Collection[str], shown: str) -> None:
    """Raise if another branch is in the way. git stores branches like files, so `a` and `a/b` can't both exist."""
    for other in existing:
        if branch.startswith(f"{other}/") or other.startswith(f"{branch}/"):
            raise SkillkitError(
                f"{shown} has a branch {other}, so git can't make {branch}", f"rename or delete the branch {other}"
            )


# Pushing, and the pull request


def _push(branch: Branch, commit: _ProposedCommit, proposal: Proposal) -> None:
    target, dry_run = branch.target, branch.delivery.dry_run
    if target.remote is None:
        hint = "add one with `git remote add origin URL`, or leave out --push and --pr"
        raise SkillkitError(f"{target.shown} has no remote named origin to push to", hint)
    if commit.id != branch.remote_tip:
        _require_free_name(branch.name, branch.remote_branches, target.remote.shown)
        if not dry_run:
            target.remote.push(branch.scratch, branch.name, commit.id, branch.remote_tip)
        proposal.action = ProposalAction.PUSHED
    proposal.is_pushed, proposal.repository = True, target.remote.shown
    if target.checkout and not dry_run:
        target.checkout.record_remote_tip(branch.name, commit.id)


def _push_with_pull_request(branch: Branch, commit: _ProposedCommit, draft: ProposalDraft, proposal: Proposal) -> None:
    changes = sorted(branch.history.list_proposed_changes(commit.id).items())
    digest = hashlib.sha256(ascii(changes).encode()).hexdigest()[:20]
    description = Description(draft.sections, digest, [path for path, _ in changes])
    try:
        pull_requests = PullRequests(branch)
    except SkillkitError:
        _push(branch, commit, proposal)  # The user can then open the pull request in a browser.
        raise
    if declined := pull_requests.find_declined(description, commit.id):
        proposal.action, proposal.pull_request = ProposalAction.DECLINED, declined.url
        return
    _push(branch, commit, proposal)
    if existing := pull_requests.open:
        proposal.pull_request = existing.url
        if pull_requests.refresh(description, commit.id) or proposal.action is ProposalAction.PUSHED:
            proposal.action = ProposalAction.UPDATED
    else:
        message = branch.history.read_message(commit.id) or draft.message
        title, _, reasons = message.partition("\n")
        preface = reasons if draft.is_message_from_user else ""
        proposal.pull_request = pull_requests.create(title, preface, description)
        proposal.action = ProposalAction.OPENED
