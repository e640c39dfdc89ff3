"""Identifying the project that publishes a skill, so that it is recognised from any of its checkouts."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from skillkit.base import disk, jsonfile, paths
from skillkit.base.tree import File, compute_digest
from skillkit.formats.index import Publisher
from skillkit.git.repository import Repository
from skillkit.git.urls import parse_url
from skillkit.project.origin import is_remote
from skillkit.project.project import Project

_FORMAT_VERSION = 1
_MOST_LOCAL_CLONES = 5

# Forges whose ssh and https addresses for one repository differ in more than the scheme, the user and the port.
_SPELLINGS = (
    (r"^(alt)?ssh\.", ""),
    (r"^dev\.azure\.com/v3/", "dev.azure.com/"),
    (r"^vs-ssh\.visualstudio\.com/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"/_git/", "/"),
    (r"^([^/]+)/scm/(?=[^/]+/)", r"\1/"),
)


def identify_publisher(project: Project) -> Publisher:
    """Return what identifies the project: its repository's address and first commit, or else a random id.

    A new random id is not stored until `save_id` is called.
    """
    folder = Repository(project.root).find_path_from_root()
    address, first_commit = _find_address_and_first_commit(project.root)
    saved_id = _read_saved_id(project)
    if not (address or first_commit):
        return Publisher(id=saved_id or os.urandom(16).hex())
    repository = f"{address}//{folder}" if address and folder else address
    history = compute_digest(f"{first_commit} {folder}".encode()) if first_commit else None
    return Publisher(repository, history, saved_id)


def is_same_project(first: Publisher, second: Publisher) -> bool:
    """Return whether two publishers are the same project, going by the most reliable field that both have.

    The repository's address is preferred to its first commit, since a fork is another project with the same history.
    """
    has_same_history = first.history is not None and first.history == second.history
    if first.repository and second.repository:
        # With an alias from ~/.ssh/config, or a mirror, only the host differs.
        has_same_path = first.repository.partition("/")[2] == second.repository.partition("/")[2]
        return first.repository == second.repository or (has_same_path and has_same_history)
    if first.history and second.history:
        return has_same_history
    return first.id is not None and first.id == second.id


def merge_publishers(recorded: Publisher, current: Publisher) -> Publisher:
    """Combine two records of one project, so that a shallow clone doesn't erase what a full clone recorded."""
    return Publisher(
        recorded.repository or current.repository, recorded.history or current.history, recorded.id or current.id
    )


def save_id(project: Project, publisher: Publisher) -> bool:
    """Store the random id that `identify_publisher` made, and return whether there was a new one to store."""
    if publisher.id is None or project.storage.exists(project.publisher_path):
        return False
    data = jsonfile.dump({"version": _FORMAT_VERSION, "id": publisher.id})
    disk.replace_file(project.publisher_path, File.from_bytes(data))
    return True


def _read_saved_id(project: Project) -> str | None:
    data = project.read(project.publisher_path)
    if data is None:
        return None
    hint = "restore it, or delete it and publish with --take-over for each of this project's skills"
    shown = project.show(project.publisher_path)
    with jsonfile.read_versioned(data, shown, version=_FORMAT_VERSION, hint=hint, is_resolvable=True) as document:
        return jsonfile.expect(document.get("id"), str, "id")


def _find_address_and_first_commit(checkout: Path) -> tuple[str | None, str | None]:
    """Return the repository's remote address and its first commit. Either is None if it can't be found.

    If the checkout was cloned from another repository on this disk, that repository's remote address is used.
    """
    first_commit = None
    for _ in range(_MOST_LOCAL_CLONES):
        repository = Repository(checkout)
        first_commit = first_commit or repository.find_first_commit()
        urls = _list_remote_urls(repository)
        for url in urls:
            if is_remote(url) and not url.startswith("file://"):
                return _normalise_address(url), first_commit
        if not urls:
            break
        checkout = repository.find_root() / _convert_to_local_path(urls[0])
    return None, first_commit


def _list_remote_urls(repository: Repository) -> list[str]:
    """Return the main remote's URL, first with the user's `insteadOf` rules applied and then as it is written."""
    names = repository.list_remotes()
    if not names:
        return []
    name = "origin" if "origin" in names else names[0]
    rewritten = repository.rewrite_url(name)
    written = repository.read_setting(f"remote.{name}.url")
    return [rewritten, written] if written else []


def _convert_to_local_path(url: str) -> str:
    return paths.decode_url_path(url.removeprefix("file://")) if url.startswith("file://") else url


def _normalise_address(url: str) -> str:
    """Return a git URL as `host/path`, without its scheme, user, password, port and query."""
    parts = parse_url(url)
    # A password that wasn't escaped may hold a ? or a /, and a query may hold an @.
    rest = re.sub(r"^[^/]*@", "", f"{parts.authority}/{parts.path}" if parts else url)
    rest = re.split(r"[?#]", rest)[0].rpartition("@")[2]
    host, _, path = rest.partition("/")
    address = (re.sub(r":\d*$", "", host) + "/" + unquote(path).strip("/")).lower().removesuffix(".git")
    for pattern, replacement in _SPELLINGS:
        address = re.sub(pattern, replacement, address)
    return address
