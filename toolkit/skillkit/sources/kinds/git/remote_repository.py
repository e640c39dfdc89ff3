"""The repository of a git source: its branches and tags, which are listed once, and the commits that they lead to."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, SkillkitError, SourceError, did_you_mean
from skillkit.base.text import join_truncated
from skillkit.git.blobs import ObjectReader
from skillkit.git.repository import Repository
from skillkit.project.origin import GIT_COMMIT
from skillkit.sources.address import Address
from skillkit.sources.kinds.git.clone import Revision, TemporaryClone
from skillkit.sources.kinds.git.commit import CommitVolume
from skillkit.sources.kinds.git.connection import Connection
from skillkit.sources.kinds.git.submodules import VolumeWithSubmodules
from skillkit.sources.source import SourceContext

if TYPE_CHECKING:
    from skillkit.sources.kinds.git.history import FolderHistory
    from skillkit.sources.tags import ReleaseTags, Series


class RemoteRepository:
    """One repository, shared by all the sources that name it, so that nothing is fetched from it twice.

    Callers add the folders that they will read to `expected_folders`. The files of all of these are fetched together,
    when the first is needed.
    """

    def __init__(self, address: Address, context: SourceContext) -> None:
        self.expected_folders: set[str] = set()
        self._connection = Connection(address, context)
        self._shown = self._connection.shown
        self.context = context
        self._reader = ObjectReader(context.spool)
        self._volumes: dict[str, VolumeWithSubmodules] = {}
        self._histories: dict[str, FolderHistory] = {}
        self._failure: SourceError | None = None

    @cached_property
    def refs(self) -> dict[str, str]:
        """The commit of HEAD and of each branch and tag, by the ref's full name. A failure is remembered."""
        if self._failure:
            raise self._failure
        try:
            return self._connection.list_refs()
        except SourceError as error:
            self._failure = error
            raise

    @property
    def tags(self) -> list[str]:
        return [name.removeprefix("refs/tags/") for name in self.refs if name.startswith("refs/tags/")]

    @cached_property
    def releases(self) -> "ReleaseTags":
        from skillkit.sources.tags import ReleaseTags

        return ReleaseTags(self.tags)

    @cached_property
    def newest_tag(self) -> str | None:
        """The highest release tag of the whole repository, or None if it has none."""
        if not self.tags:
            return None
        from skillkit.base.versions import Range

        return Range.parse(None).find_highest(self.tags)

    @property
    def is_rewritten(self) -> bool:
        """Whether the user's git settings rewrite this URL with `insteadOf`."""
        return Repository(Path()).rewrite_url(self._shown) not in ("", self._shown)

    def resolve(self, ref: str | None, version_range: str | None = None) -> Revision:
        """Return the revision that `ref` names, or the whole repository's highest tag in `version_range`.

        If both are given, `ref` is ignored. If neither is given, return the default branch.
        """
        if version_range is not None:
            ref = self._find_highest_tag(version_range)
        refnames = (f"refs/tags/{ref}", f"refs/heads/{ref}", ref) if ref else ("HEAD",)
        for name in refnames:
            if name in self.refs:
                return Revision(self.refs[name], name)
        if ref and re.fullmatch(r"[0-9a-fA-F]{7,64}", ref):
            return Revision(ref.lower() if GIT_COMMIT.fullmatch(ref.lower()) else self._expand_commit_id(ref))
        names = [name.split("/", 2)[2] for name in self.refs if name.count("/") >= 2]
        if not names:
            hint = "push a commit to it"
        elif ref:
            # What follows `#` in a copied address may be a heading of the README.
            hint = did_you_mean(ref, names, f"use one of {join_truncated(names)}, or leave {ref!r} out")
        else:
            hint = f"add #REF with one of {join_truncated(names)}"
        what = f"branch, tag or commit {ref!r}" if ref else "default branch"
        raise SourceError(f"{self._shown} has no {what}", hint, code=ErrorCode.NOT_FOUND)

    def open_commit(self, revision: Revision) -> VolumeWithSubmodules:
        """Return a commit's files. Nothing is fetched until they are listed or read."""
        if revision.commit not in self._volumes:
            clone = TemporaryClone(self._connection, self.context.cache, revision)
            commit = CommitVolume(clone, self._reader, self.expected_folders.copy)
            self._volumes[revision.commit] = VolumeWithSubmodules(commit, self.context, self.expected_folders)
        return self._volumes[revision.commit]

    def read_history(self, revision: Revision) -> "FolderHistory":
        """Return the history up to a commit. It is fetched once, for all the skills that ask."""
        from skillkit.sources.kinds.git.history import FolderHistory

        if revision.commit not in self._histories:
            clone = TemporaryClone(self._connection, self.context.cache, revision)
            self._histories[revision.commit] = FolderHistory(clone, self._reader)
        return self._histories[revision.commit]

    def build_no_match_error(self, wanted: str, choices: Sequence["Series"]) -> SkillkitError:
        """Return the error for a version range that no tag matches. `choices` has the tag prefixes that were tried."""
        if tags := list(dict.fromkeys(tag for series in choices for tag in self.releases.list_newest_first(series))):
            hint = f"its versions are {join_truncated(tags)}"
        elif prefixes := self.releases.prefixes:
            hint = f"it has version tags only for {join_truncated(prefixes)}; drop --version"
        else:
            hint = "it has no version tags; push one, such as v1.0.0, or drop --version"
        return SkillkitError(f"no tag of {self._shown} matches {wanted}", hint, code=ErrorCode.NO_VERSION)

    def _find_highest_tag(self, version_range: str) -> str:
        from skillkit.sources.tags import WHOLE_REPOSITORY

        if tag := self.releases.find_highest(WHOLE_REPOSITORY, version_range):
            return tag
        raise self.build_no_match_error(version_range, [WHOLE_REPOSITORY])

    def _expand_commit_id(self, abbreviation: str) -> str:
        """Return the full id for an abbreviated one. This fetches the whole history, since no server can look it up."""
        if self.refs:
            clone = TemporaryClone(self._connection, self.context.cache, Revision(next(iter(self.refs.values()))))
            clone.fetch_everything()
            if commit := clone.repository.find_commit(abbreviation):
                clone.save(commit)
                return commit
        message = f"{self._shown} has no branch, tag or commit {abbreviation!r}"
        raise SourceError(message, "check the ref", code=ErrorCode.NOT_FOUND)
