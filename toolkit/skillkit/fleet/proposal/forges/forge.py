"""Listing, creating and editing a repository's pull requests, on GitHub, Gitea and GitLab."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

from skillkit.base.errors import SourceError
from skillkit.fleet.proposal.forges.api import Api

_GITEA_PAGE_SIZE = 50
_GITEA_MOST_PAGES = {"open": 200, "closed": 4}


class State(enum.Enum):
    OPEN = enum.auto()
    MERGED = enum.auto()
    CLOSED = enum.auto()


# GitLab locks a merge request for the moment that it takes to merge it.
_GITLAB_STATES = {"opened": State.OPEN, "locked": State.OPEN, "merged": State.MERGED, "closed": State.CLOSED}


@dataclass(frozen=True, slots=True)
class PullRequest:
    """A pull request, or a merge request on GitLab. `head` is the commit that it proposes."""

    number: int
    state: State
    url: str
    body: str
    head: str


class Forge(ABC):
    """One repository on a forge. `path` is like `owner/name`."""

    def __init__(self, api: Api, path: str) -> None:
        self.api = api
        self.path = path

    def list_pull_requests(self, branch: str) -> list[PullRequest]:
        """Return the open pull request from `branch`, if there is one, and the latest merged or closed ones.

        On Gitea, merged and closed pull requests are returned only if none is open. Pull requests from a fork's branch
        of the same name are left out.
        """
        with self._report_unexpected_json():
            return [self._parse(each) for each in self._list(branch)]

    def create(self, branch: str, base_branch: str, title: str, body: str) -> PullRequest:
        """Open a pull request that proposes to merge `branch` into `base_branch`."""
        with self._report_unexpected_json():
            return self._parse(self._create(branch, base_branch, title, body))

    @abstractmethod
    def edit(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description of a pull request."""

    @abstractmethod
    def _list(self, branch: str) -> list[Any]:
        """Return the JSON of the pull requests from a branch."""

    @abstractmethod
    def _create(self, branch: str, base_branch: str, title: str, body: str) -> Any:
        """Open a pull request and return its JSON."""

    @abstractmethod
    def _parse(self, raw: Any) -> PullRequest:
        """Read the JSON of one pull request."""

    @contextmanager
    def _report_unexpected_json(self) -> Iterator[None]:
        """Turn a failure to read the forge's JSON into an error for the user."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError):
            message = f"{self.api.host} answered with something other than pull requests"
            raise SourceError(message, "check that no proxy or login page is in the way") from None


class GitHub(Forge):
    def edit(self, pull_request: PullRequest, body: str) -> None:
        self.api.call("PATCH", f"{self._pulls_path}/{pull_request.number}", {"body": body})

    @property
    def _pulls_path(self) -> str:
        return f"repos/{quote(self.path)}/pulls"

    def _list(self, branch: str) -> list[Any]:
        query = urlencode({"head": f"{self.path.partition('/')[0]}:{branch}", "state": "all", "per_page": 100})
        # GitHub ignores a filter that it can't make sense of, and then lists the pull requests of every branch.
        return [each for each in self.api.call("GET", f"{self._pulls_path}?{query}") if each["head"]["ref"] == branch]

    def _create(self, branch: str, base_branch: str, title: str, body: str) -> Any:
        fields = {"head": branch, "base": base_branch, "title": title, "body": body}
        return self.api.call("POST", self._pulls_path, fields)

    def _parse(self, raw: Any) -> PullRequest:
        finished = State.MERGED if raw.get("merged_at") else State.CLOSED
        state = State.OPEN if raw["state"] == "open" else finished
        return PullRequest(int(raw["number"]), state, str(raw["html_url"]), raw.get("body") or "", raw["head"]["sha"])


class Gitea(GitHub):
    """Gitea and Forgejo. Their API is modelled on GitHub's, but can't list pull requests by branch."""

    def _list(self, branch: str) -> list[Any]:
        for state in ("open", "closed"):
            for page in self._fetch_pages(state):
                if found := [each for each in page if _is_from_branch(each, branch)]:
                    return found
        return []

    def _fetch_pages(self, state: str) -> Iterator[list[Any]]:
        for number in range(1, _GITEA_MOST_PAGES[state] + 1):
            page = self.api.call("GET", f"{self._pulls_path}?state={state}&limit={_GITEA_PAGE_SIZE}&page={number}")
            if not page:  # Only an empty page marks the end, since the server may cap the page size.
                return
            yield page


def _is_from_branch(raw: Any, branch: str) -> bool:
    """Return whether a Gitea pull request comes from `branch` of the repository itself, rather than of a fork.

    This reads `label`, because that is the only field that keeps a deleted branch's name.
    """
    return bool(raw["head"]["label"] == branch and raw["head"]["repo_id"] == raw["base"]["repo_id"])


class GitLab(Forge):
    def edit(self, pull_request: PullRequest, body: str) -> None:
        self.api.call("PUT", f"{self._merge_requests_path}/{pull_request.number}", {"description": body})

    @property
    def _merge_requests_path(self) -> str:
        return f"projects/{quote(self.path, safe='')}/merge_requests"

    def _list(self, branch: str) -> list[Any]:
        query = urlencode({"source_branch": branch, "state": "all", "per_page": 100})
        listed = self.api.call("GET", f"{self._merge_requests_path}?{query}")
        return [each for each in listed if each["source_project_id"] == each["target_project_id"]]

    def _create(self, branch: str, base_branch: str, title: str, body: str) -> Any:
        fields = {"source_branch": branch, "target_branch": base_branch, "title": title, "description": body}
        return self.api.call("POST", self._merge_requests_path, fields | {"remove_source_branch": True})

    def _parse(self, raw: Any) -> PullRequest:
        state, body = _GITLAB_STATES[raw["state"]], raw.get("description") or ""
        return PullRequest(int(raw["iid"]), state, str(raw["web_url"]), body, raw.get("sha") or "")
