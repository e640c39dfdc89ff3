"""A commit, and how to ask a server for it."""

from typing import NamedTuple


class Revision(NamedTuple):
    """`refname` is the full name of a ref that points at the commit. Not every server gives a commit by its id."""

    commit: str
    refname: str | None = None

    @property
    def tag(self) -> str | None:
        if self.refname and self.refname.startswith("refs/tags/"):
            return self.refname.removeprefix("refs/tags/")
        return None
