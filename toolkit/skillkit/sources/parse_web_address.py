"""Working out what an http(s) URL may be: a repository, a page of one, a download or a catalogue."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import SplitResult, urlsplit

from skillkit.base import paths
from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import UsageError
from skillkit.formats.index import INDEX_PATHS
from skillkit.project.origin import SourceKind
from skillkit.skill.document import is_near_miss
from skillkit.sources import forges, github_assets
from skillkit.sources.address import Address, combine_readings, make_url_address, parse_release_ref
from skillkit.sources.forges import ForgePage, PageKind

SPELLING_HINT = "write a repository as git+URL#REF, and a folder in it as URL/-/tree/REF/FOLDER"
ARCHIVE_SUFFIX = re.compile(r"\.(skill|zip|tar\.gz|tgz|tar)$", re.IGNORECASE)

_GUESSED_KINDS = (SourceKind.CATALOGUE, SourceKind.GIT, SourceKind.ARCHIVE, SourceKind.FILE)


def parse_web_address(location: str, ref: str | None) -> Address:
    """Return the address for an http(s) URL. Nothing is fetched, so it may have several readings to try."""
    url = urlsplit(location)
    if not url.hostname or url.port == 0:
        raise ValueError("no host")
    path = url.path.rstrip("/")
    for index in (*INDEX_PATHS, "index.html"):
        if path.endswith("/" + index):
            catalogue = url._replace(path=path.removesuffix("/" + index)).geturl()
            return make_url_address(SourceKind.CATALOGUE, catalogue, ref if parse_release_ref(ref) else None)
    pages = forges.parse_forge_url(url)
    # In `#readme`, or after a query such as `?tab=readme-ov-file`, the fragment is a place on the page and not a ref.
    is_anchor = ref == "readme" or url.query.startswith("tab=")
    repository = make_url_address(SourceKind.GIT, f"{url.scheme}://{url.netloc}{path}", None if is_anchor else ref)
    if not pages and forges.is_hosted_repository(url):
        return repository

    # 1. The address names an archive or another download.
    if downloads := _read_as_download(url, pages, repository):
        return combine_readings(downloads)

    # 2. It names a SKILL.md. The repository is tried first, since it has the skill's other files too.
    if _names_skill_md(path, pages):
        return combine_readings(
            [*(_make_git_address(page, ref) for page in pages), make_url_address(SourceKind.FILE, location, None)]
        )

    # 3. It names a repository or one of its pages, or else nothing in it says for sure what it is.
    return _read_as_repository(url, ref, pages, repository) or _read_as_any_kind(url, pages)


def _names_skill_md(path: str, pages: Sequence[ForgePage]) -> bool:
    if is_near_miss(path.rpartition("/")[2]):
        return True
    # A forge's address for a raw file may have the file's name elsewhere than at the end of the path.
    return bool(pages) and pages[0].shows is PageKind.RAW_FILE and is_near_miss(pages[0].path.rpartition("/")[2])


def _read_as_repository(
    url: SplitResult, ref: str | None, pages: Sequence[ForgePage], repository: Address
) -> Address | None:
    """Return an address that tries the URL as a git `repository` and as each of the forge's `pages`, most likely first.

    Return None if nothing shows that the URL belongs to a repository.
    """
    path = url.path.rstrip("/")
    in_repositories = [_make_git_address(page, ref) for page in pages]
    looks_like_page = bool(pages) and pages[0].shows is not PageKind.RAW_FILE
    if looks_like_page and "/-/" in path and not forges.is_public_forge(url):
        # This is also how to spell a folder on a plain git server, where a name need not end in `.git`.
        as_typed = _make_git_address(replace(pages[0], repository=pages[0].repository.removesuffix(".git")))
        return replace(combine_readings([*in_repositories, as_typed]), is_guess=True)
    if forges.is_hosted_repository(url):  # A GitLab group may be named `src` or `tree`.
        return replace(combine_readings([repository, *in_repositories]), is_guess=True)
    if looks_like_page and forges.is_certainly_a_forge(url):
        return combine_readings(in_repositories)
    if path.endswith(".git"):
        return combine_readings([repository, *in_repositories])
    if parse_release_ref(ref):
        catalogue = repository.as_kind(SourceKind.CATALOGUE)
        return replace(combine_readings([catalogue, *in_repositories, repository]), is_guess=True)
    if ref:
        return combine_readings([*in_repositories, repository])
    return None


def _read_as_any_kind(url: SplitResult, pages: Sequence[ForgePage]) -> Address:
    """Return an address that tries every kind of source, for a URL that gives no sign of what it is."""
    location, path = url.geturl(), url.path.rstrip("/")
    if forges.is_public_forge(url) and not pages and not re.search(r"/(download|attachments|uploads|api)\b", path):
        message = (
            f"{strip_credentials(location)} is not the address of a repository, or of a folder, commit, "
            "release or download in a repository"
        )
        raise UsageError(message, SPELLING_HINT)
    # An address that looks like a forge's page may still be a catalogue's, in a folder that is named `src`.
    guess = make_url_address(SourceKind.CATALOGUE, url._replace(path=path).geturl(), None)
    guesses = [guess.as_kind(kind) for kind in _GUESSED_KINDS]
    in_repositories = [_make_git_address(page) for page in pages if page.shows is not PageKind.RAW_FILE]
    return replace(combine_readings([*in_repositories, *guesses]), is_guess=True)


def _read_as_download(url: SplitResult, pages: Sequence[ForgePage], repository: Address) -> list[Address]:
    """Return the addresses to try for a URL that looks like a download. The list is empty for any other URL."""
    location, name = url.geturl(), url.path.rstrip("/").rpartition("/")[2].lower()
    archive = make_url_address(SourceKind.ARCHIVE, location, None)
    # A private repository's download wants a browser's login, but git can fetch the same files.
    if same_files := [_make_git_address(page) for page in pages if page.shows is PageKind.DOWNLOAD]:
        return [archive, *same_files]
    if github_assets.is_api_address(location):
        return [archive]
    if name.endswith(".md") and not is_near_miss(name) and all(page.shows is PageKind.RAW_FILE for page in pages):
        return [archive.as_kind(SourceKind.FILE)]
    if not ARCHIVE_SUFFIX.search(name) or any(not (page.ref or page.path) for page in pages):
        return []
    readings = [archive]
    if pages and pages[0].shows is not PageKind.RAW_FILE:
        readings.append(make_url_address(SourceKind.ARCHIVE, forges.make_raw_url(url), None))
    if name.endswith(".skill"):  # A repository or a folder may have such a name too.
        readings += [_make_git_address(page) for page in pages if page.shows is PageKind.FOLDER]
        if not pages and not github_assets.parse_asset_url(location):
            readings.append(repository)
    return readings


def _make_git_address(page: ForgePage, ref: str | None = None) -> Address:
    """Return the git address for a page.

    `ref` comes from the URL's fragment, and is used only if the page names no ref or folder.
    """
    address = make_url_address(SourceKind.GIT, page.repository, None)
    if page.ref == forges.LATEST_RELEASE:
        return replace(address, page=page.ref)
    parts = "/".join(filter(None, (page.ref, page.path.strip("/")))).split("/")
    where = "/".join(parts[:-1] if is_near_miss(parts[-1]) else parts)
    if where and not all(map(paths.is_safe, where.split("/"))):
        raise UsageError(f"{where!r} is not a valid branch, tag or folder in {address.origin}", SPELLING_HINT)
    if page.ref and where:
        return replace(address, page=where)
    return replace(address, origin=replace(address.origin, path=where, ref=None if page.path else ref))
