"""Opening and updating the one pull request of a branch.

skillkit's part of the pull request's text is between two markers, and what people write around it is kept.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkit.base.errors import SkillkitError
from skillkit.base.quoting import quote_code
from skillkit.base.text import count, join_truncated
from skillkit.fleet.proposal.branch import Branch
from skillkit.fleet.proposal.forges.connect import connect_to_forge
from skillkit.fleet.proposal.forges.forge import PullRequest, State

# GitHub's limit is 65,536 characters, and a Gitea on MySQL may count as many bytes.
MOST_BYTES = 60_000

_VERSION = 1
_END = "<!-- /skillkit -->"
_OUR_PART = re.compile(rf"(?ms)^<!-- skillkit \d+ (?P<change>\w+) -->\s*(?P<text>.*?)\s*^{_END}")
_ROOM_FOR_MARKERS = 300
_MOST_FILES = 50


@dataclass(frozen=True)
class Description:
    """skillkit's part of the text. `sections` are Markdown, most important first.

    `change` is a digest of the whole branch's diff, and `files` are the paths in that diff.
    """

    sections: Sequence[str]
    change: str
    files: Sequence[str] = ()

    @property
    def whole_branch_section(self) -> str:
        """A section that lists the changed files. It is needed if `sections` don't cover all the branch's commits."""
        return (
            "**This text doesn't describe every commit, so please read the diff.** "
            f"The whole branch changes {join_truncated(map(quote_code, self.files), _MOST_FILES)}."
        )

    def format_body(self, room: int) -> str:
        """Return the sections with the two markers around them, in at most `room` bytes.

        Whole sections are dropped to make it fit, since a cut could leave a skill's text outside its code block.
        """
        kept, room = [], room - _ROOM_FOR_MARKERS
        for section in self.sections:
            size = len(section.encode()) + len("\n\n")
            if size <= room:
                kept.append(section)
                room -= size
        if dropped := len(self.sections) - len(kept):
            kept.append(f"There was no room for {count(dropped, 'more section')}; the commit has every change.")
        return "\n\n".join([f"<!-- skillkit {_VERSION} {self.change} -->", *kept, _END])

    def replace_in(self, body: str) -> str:
        """Return a pull request's text with this description in place of skillkit's earlier one."""
        ours = _OUR_PART.search(body)
        before, after = (body[: ours.start()], body[ours.end() :]) if ours else (body + "\n\n", "")
        return (before + self.format_body(MOST_BYTES - len((before + after).encode(errors="replace"))) + after).strip()

    def added_to(self, body: str) -> str:
        """Return a pull request's text with this description after skillkit's earlier one."""
        ours = _OUR_PART.search(body)
        earlier = [ours["text"], "---", "A later run added the following."] if ours else []
        return replace(self, sections=[*earlier, *self.sections]).replace_in(body)

    def is_same_change_as(self, body: str) -> bool:
        ours = _OUR_PART.search(body)
        return ours is not None and ours["change"] == self.change

    def supersedes(self, body: str) -> bool:
        """Return whether `body` has a description by skillkit that was written for a different diff."""
        return _OUR_PART.search(body) is not None and not self.is_same_change_as(body)


class PullRequests:
    """The pull requests that a branch has or has had. A dry run only reads them."""

    def __init__(self, branch: Branch) -> None:
        self._branch = branch
        self._forge = connect_to_forge(branch.target, allow_http=branch.delivery.allow_http)
        self._all = self._forge.list_pull_requests(branch.name)

    @property
    def open(self) -> PullRequest | None:
        return next((each for each in self._all if each.state is State.OPEN), None)

    def find_declined(self, description: Description, commit: str) -> PullRequest | None:
        """Return the newest pull request if it proposed this very change and was closed unmerged, or else None.

        A change that was declined is not proposed again. On a branch with other people's commits, the newest pull
        request also counts if its head is `commit`, whether it was closed or merged. If any pull request is open, the
        result is None.
        """
        if self.open or not self._all:
            return None
        newest = max(self._all, key=lambda each: each.number)
        if newest.state is State.CLOSED and description.is_same_change_as(newest.body):
            return newest
        # On a shared branch, people added commits after the description was written, so compare the commits.
        return newest if self._branch.start.is_shared and newest.head == commit else None

    def create(self, title: str, preface: str, description: Description) -> str | None:
        """Open a pull request, and return its URL. The text starts with the user's own `preface`."""
        branch = self._branch
        if branch.delivery.dry_run:
            return None
        if branch.start.is_shared:
            description = replace(description, sections=[description.whole_branch_section, *description.sections])
        body = description.replace_in(preface)
        try:
            return self._forge.create(branch.name, branch.base_name, title, body).url
        except SkillkitError:
            # Another run may have been quicker, or only the forge's answer was lost.
            self._all = self._forge.list_pull_requests(branch.name)
            if self.open is None:
                raise
            return self.open.url

    def refresh(self, description: Description, commit: str) -> bool:
        """Bring the open pull request's text up to date, and return whether that changed it."""
        existing = self.open
        assert existing
        if not self._branch.start.is_shared:
            body = description.replace_in(existing.body)
        elif commit != self._branch.start.commit:
            # The new description covers only the newest commit, so the old one is kept.
            body = description.added_to(existing.body)
        elif self._branch.history.read_message(commit) and description.supersedes(existing.body):
            # An earlier run pushed this commit, but didn't update the text.
            body = replace(description, sections=[description.whole_branch_section]).added_to(existing.body)
        else:
            return False
        if body.split() == existing.body.split():  # Forges change line ends and trim spaces.
            return False
        if not self._branch.delivery.dry_run:
            self._forge.edit(existing, body)
        return True
