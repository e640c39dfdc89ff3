"""Replacing a skill's Git LFS pointers by the files that they stand for, through the user's own git-lfs.

git-lfs never sees the source's commit. It is given a new one that has nothing but the wanted pointers, so it fetches no
other object, and no `.lfsconfig` can send it, or the user's credentials, to another server.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillkit.base import limits, paths, progress
from skillkit.base.cached import cached_property
from skillkit.base.errors import ErrorCode, IntegrityError, SkillkitError, SourceError
from skillkit.base.spool import read_chunks
from skillkit.base.tree import File, Tree
from skillkit.git.bare import BareRepository
from skillkit.git.standalone import is_lfs_installed
from skillkit.skill.document import read_document
from skillkit.skill.exclusions import Reason, is_lfs_pointer, is_private_key
from skillkit.sources.kinds.git.clone import ObjectStore
from skillkit.sources.kinds.git.connection import Connection
from skillkit.sources.kinds.git.submodules import VolumeWithSubmodules
from skillkit.sources.skill import LFS_HINT, SourceSkill, describe_skill
from skillkit.sources.source import SourceContext

_POINTER = re.compile(rb"version \S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,20})\s*")
_REF = "refs/heads/wanted"


class _Object(NamedTuple):
    """The file that a pointer stands for."""

    sha256: str
    size: int

    @property
    def pointer(self) -> bytes:
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{self.sha256}\nsize {self.size}\n".encode()


class LargeFiles:
    """Fetches the Git LFS files of one commit and its submodules."""

    def __init__(self, volume: VolumeWithSubmodules, context: SourceContext) -> None:
        self._volume = volume
        self._context = context
        self._files: dict[tuple[Connection, _Object], File | SkillkitError] = {}

    def preview(self, skill: SourceSkill) -> SourceSkill:
        """Return the skill with `problem` set to any error in its Git LFS pointers. Nothing is downloaded."""
        try:
            self._parse_pointers(skill)
        except SkillkitError as error:
            return replace(skill, problem=error)
        return replace(skill, problem=None)

    def complete(self, skills: Sequence[SourceSkill]) -> list[SourceSkill]:
        """Return the skills with each pointer replaced by its file. Each repository's server is asked once."""
        wanted: defaultdict[Connection, set[_Object]] = defaultdict(set)
        for skill in skills:
            with suppress(SkillkitError):  # It becomes the skill's problem below.
                for key in self._parse_pointers(skill).values():
                    if key not in self._files:
                        wanted[key[0]].add(key[1])
        for connection, objects in wanted.items():
            for each, file in _LargeFileDownloader(connection, self._context).get(objects).items():
                self._files[connection, each] = file
        return [self._replace_pointers(skill) for skill in skills]

    def _replace_pointers(self, skill: SourceSkill) -> SourceSkill:
        assert skill.contents
        try:
            objects = self._parse_pointers(skill)
        except SkillkitError as error:
            return replace(skill, problem=error)
        files, left_out = dict(skill.tree), dict(skill.contents.left_out)
        for path, key in objects.items():
            file = self._files[key]
            if isinstance(file, SkillkitError):
                message = f"{paths.join(skill.folder, path)} is in Git LFS, and {file}"
                return replace(skill, problem=type(file)(message, file.hint, code=file.code))
            files[path] = file.with_executable(files[path].executable)
            if is_private_key(file):
                del files[path]
                left_out[path] = Reason.PRIVATE_KEY
        contents = replace(skill.contents, tree=Tree(files), left_out=left_out)
        completed = describe_skill(skill.id, skill.folder, read_document(contents.tree), contents)
        return replace(completed, submodules=skill.submodules, outside_licence=skill.outside_licence)

    def _parse_pointers(self, skill: SourceSkill) -> dict[str, tuple[Connection, _Object]]:
        """Return the server and object for each pointer. Raises if one can't be fetched, or the skill is too large."""
        objects, size = {}, skill.tree.size
        for path, file in skill.tree.items():
            if not is_lfs_pointer(file):
                continue
            shown, pointer = paths.join(skill.folder, path), _POINTER.fullmatch(file.read())
            if not pointer:
                message = f"{shown} is a Git LFS pointer that is damaged or needs an extension"
                raise SkillkitError(message, LFS_HINT, code=ErrorCode.LFS)
            wanted = _Object(pointer[1].decode(), int(pointer[2]))
            limits.check_file_size(shown, wanted.size)
            size += wanted.size - file.size
            if not self._is_installed:
                hint = "install git-lfs (https://git-lfs.com), and run the command again"
                raise SkillkitError(f"{shown} is in Git LFS, and git-lfs was not found", hint, code=ErrorCode.LFS)
            objects[path] = self._volume.find_commit_with_pointer(file).connection, wanted
        if size > limits.SKILL_BYTES:
            raise limits.make_limit_error(
                skill.folder or "the skill", f"{limits.format_size(limits.SKILL_BYTES)} for one skill"
            )
        return objects

    @cached_property
    def _is_installed(self) -> bool:
        return is_lfs_installed()


class _LargeFileDownloader:
    """Gets the Git LFS files of one repository, from the cache or else from its server."""

    def __init__(self, connection: Connection, context: SourceContext) -> None:
        self._connection = connection
        self._context = context
        self._cached = ObjectStore(context.cache, connection).large_files

    def get(self, objects: Collection[_Object]) -> Mapping[_Object, File | SkillkitError]:
        """Return the file for each Git LFS object, or else an error.

        Missing objects are downloaded into the cache. The error's message completes "the file is in Git LFS, and ...".
        """
        files: dict[_Object, File | SkillkitError] = {
            each: file for each in objects if (file := self._read_verified(self._cached / each.sha256, each))
        }
        if missing := sorted(set(objects) - files.keys()):
            with self._context.cache.make_scratch_folder() as folder:
                failure = self._fetch(Path(folder), missing)
                files |= {each: self._move_to_cache(Path(folder), each, failure) for each in missing}
        return files

    def _fetch(self, folder: Path, objects: Sequence[_Object]) -> SkillkitError | None:
        """Download the objects into `folder`, and return any failure. Some may have arrived in spite of it."""
        repository = BareRepository(folder, self._connection.shown)
        repository.commit_files(_REF, {f"{number}-{each.sha256}": each.pointer for number, each in enumerate(objects)})
        try:
            with progress.show_task(f"Fetching large files of {self._connection.shown}"):
                self._connection.fetch_large_files(repository, _REF)
        except SkillkitError as error:
            if error.code is ErrorCode.OFFLINE:
                return SourceError("is not in the cache", error.hint, code=error.code)
            hint = f"check your sign-in and that the file was pushed; if .lfsconfig names another server, {LFS_HINT}"
            return SourceError(f"was not fetched: {error}", hint, code=ErrorCode.LFS)
        return None

    def _move_to_cache(self, folder: Path, wanted: _Object, failure: SkillkitError | None) -> File | SkillkitError:
        path = folder / "lfs/objects" / wanted.sha256[:2] / wanted.sha256[2:4] / wanted.sha256
        file = self._read_verified(path, wanted)
        if file is None:
            message = "what the server gave doesn't have the hash and size of its pointer"
            return failure or IntegrityError(message, "ask its author to push it again", code=ErrorCode.DIGEST)
        if not self._context.cache.read_only:
            with suppress(OSError):
                self._cached.mkdir(parents=True, exist_ok=True)
                os.replace(path, self._cached / wanted.sha256)
        return file

    def _read_verified(self, path: Path, wanted: _Object) -> File | None:
        if not wanted.size:  # git-lfs fetches nothing for an empty file.
            return File.from_bytes(b"") if File.from_bytes(b"").sha256 == wanted.sha256 else None
        with suppress(OSError), open(path, "rb") as stream:
            if os.fstat(stream.fileno()).st_size == wanted.size:
                file = self._context.spool.from_chunks(read_chunks(stream))
                return file if file.sha256 == wanted.sha256 else None
        return None
