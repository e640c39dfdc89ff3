"""The options and the report that `contribute` and `fleet sync` share."""

from collections.abc import Callable
from typing import Any

import click

from skillkit.cli.console import Styled
from skillkit.cli.session import Session
from skillkit.fleet.proposal.branch import Delivery
from skillkit.fleet.proposal.propose import Proposal, ProposalAction

# The words that go before the project or the skill: those for a real run, and those for a dry run.
_PHRASES = {
    ProposalAction.UNCHANGED: ("unchanged", "unchanged"),
    ProposalAction.COMMITTED: ("made a commit for", "would make a commit for"),
    ProposalAction.PUSHED: ("pushed a commit for", "would push a commit for"),
    ProposalAction.OPENED: ("opened a pull request for", "would open a pull request for"),
    ProposalAction.UPDATED: ("updated the pull request for", "would update the pull request for"),
    ProposalAction.DECLINED: ("declined earlier:", "declined earlier:"),
    ProposalAction.CONFLICT: ("conflict in", "conflict in"),
    ProposalAction.FAILED: ("failed for", "failed for"),
}
_STYLES = {
    ProposalAction.UNCHANGED: "dim",
    ProposalAction.DECLINED: "warn",
    ProposalAction.CONFLICT: "bad",
    ProposalAction.FAILED: "bad",
}


def add_delivery_options(function: Callable[..., int]) -> Callable[..., int]:
    push = click.option("--push", is_flag=True, help="Push the branch. Otherwise nothing leaves this machine.")
    pull_request = click.option("--pr", is_flag=True, help="Push, and open or update a pull request.")
    return push(pull_request(function))


def make_delivery(session: Session, *, push: bool, pr: bool, allow_http: bool) -> Delivery:
    return Delivery(push=push or pr, pull_request=pr, dry_run=session.dry_run, allow_http=allow_http)


def style_proposal_action(proposal: Proposal, dry_run: bool) -> Styled:
    done, planned = _PHRASES[proposal.action]
    return Styled(planned if dry_run else done, _STYLES.get(proposal.action, "good"))


def describe_commit_place(proposal: Proposal, dry_run: bool) -> str | None:
    """Return the pull request's address, or a few words on which branch has the commit."""
    if proposal.action is ProposalAction.DECLINED:
        return f"{proposal.pull_request} proposed this and was closed, so it was not proposed again"
    if proposal.pull_request:
        return proposal.pull_request
    if proposal.commit is None:
        return None
    if dry_run and proposal.action is not ProposalAction.UNCHANGED:
        return f"the commit would be on {proposal.branch} in {proposal.repository}"
    place = f"{proposal.commit[:7]} is on {proposal.branch} in {proposal.repository}"
    return place if proposal.is_pushed else f"{place}, and is not pushed"


def proposal_to_json(proposal: Proposal) -> dict[str, Any]:
    return {
        "action": proposal.action,
        "branch": proposal.branch,
        "base": proposal.base_branch,
        "commit": proposal.commit,
        "repository": proposal.repository,
        "pushed": proposal.is_pushed,
        "pull_request": proposal.pull_request,
    }
