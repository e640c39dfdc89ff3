"""The records of apm. Its `apm.lock.yaml` has each package's commit, and the files that the package was copied to."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import yaml

from skillkit.base import limits, paths
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.base.text import decode, split_lines
from skillkit.project.installers import record
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.record import InstallerRecord, Reading, Tool
from skillkit.project.origin import GIT_COMMIT, is_remote
from skillkit.project.project import Project

TOOL = Tool("apm", "apm install")

_NEWEST_VERSION = 3
_DEPENDENCY_KEYS = ("dependencies", "devDependencies")  # The keys of `apm.yml` that list packages.
_SSH_PORTS = ("22", "7999")  # The second is the default of Bitbucket Data Center.
# Every value stays text. A lock is too large for `yamltree`, which is made for frontmatter.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_records(project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
    reading, path = Reading(), _find_apm_folder(project) / "apm.lock.yaml"
    if not project.storage.exists(path):
        return reading
    shown = project.show(path)
    by_place = {f"{folder.home}/{folder.id}": folder.path for folder in folders}
    declared_urls = _read_declared_urls(project, path.with_name("apm.yml"))
    with reading.catch_problems(shown):
        document = expect(_parse_yaml(_read_text(project, path)), dict, "the top level")
        version = expect(document.get("lockfile_version"), str, "lockfile_version")
        if int(version) > _NEWEST_VERSION:
            raise record.make_newer_format_error(shown, version)
        for dependency in expect(document.get("dependencies") or [], list, "dependencies"):
            with reading.catch_problems(shown):
                deployed = _list_deployed_files(dependency)
                for place in sorted(paths.list_parent_folders(deployed).union(deployed)):
                    if place in by_place:
                        parse = partial(_parse_record, dependency, _list_files_below(place, deployed), declared_urls)
                        reading.records[by_place[place]] = record.parse_or_error(parse, f"{place} in {shown}")
                    elif f"{place}/SKILL.md" in deployed and not _is_real_folder(project, project.root / place):
                        reading.absent[place.rpartition("/")[2]] = shown
    return reading


def remove_records(project: Project, folders: Sequence[AgentSkillFolder]) -> dict[Path, bytes | None]:
    """Return new content for apm's lock and `apm.yml`, without the packages that installed only skills in `folders`."""
    lock, manifest = _find_apm_folder(project) / "apm.lock.yaml", _find_apm_folder(project) / "apm.yml"
    text, names = _read_text(project, lock), {folder.name for folder in folders}
    document = _parse_yaml(text)
    gone = [each for each in document["dependencies"] if isinstance(each, dict) and _brings_only_skills(each, names)]
    if not gone:
        return {}
    files = {file for dependency in gone for file in _list_deployed_files(dependency)}
    text = _delete_items(text, ["dependencies"], gone)
    deployments = [each for each in document.get("deployments") or () if str(_get(each, "value")) in files]
    changed: dict[Path, bytes | None] = {lock: _delete_items(text, ["deployments"], deployments).encode()}
    if manifest.is_file():
        text = _read_text(project, manifest)
        for key in _DEPENDENCY_KEYS:
            listed = _get(_get(_parse_yaml(text), key), "apm") or ()
            unwanted = [item for item in listed if any(_names_dependency(item, dependency) for dependency in gone)]
            text = _delete_items(text, [key, "apm"], unwanted)
        changed[manifest] = text.encode()
    return changed


def _is_real_folder(project: Project, path: Path) -> bool:
    return project.storage.is_folder(path) and not project.storage.is_link(path)


def _find_apm_folder(project: Project) -> Path:
    return project.root / ".apm" if project.is_global else project.root


def _list_deployed_files(dependency: object) -> set[str]:
    files = expect(expect(dependency, dict, "a dependency").get("deployed_files") or [], list, "deployed_files")
    return {expect(file, str, "a deployed file").replace("\\", "/").removesuffix("/") for file in files}


def _list_files_below(place: str, deployed: Collection[str]) -> set[str]:
    return {file.removeprefix(f"{place}/") for file in deployed if file.startswith(f"{place}/")}


def _parse_record(
    dependency: Mapping[str, Any], files: Collection[str], declared_urls: Sequence[str]
) -> InstallerRecord:
    """Parse one dependency in apm's lock.

    If apm installed a replacement for the dependency, the record gets the replacement's source.
    """
    replacement = _get(_get(dependency, "replacement"), "source")
    if replacement is None:
        url, local_path = None, read_optional_text(dependency, "local_path")
        folder = read_optional_text(dependency, "virtual_path")
    else:
        url = read_optional_text(expect(replacement, dict, "its replacement"), "git")
        folder = read_optional_text(replacement, "path")
        local_path = None if url else expect(folder, str, "the path of its replacement")
    if local_path:
        return InstallerRecord(TOOL, record.make_local_source(local_path))
    commit, constraint = read_optional_text(dependency, "resolved_commit"), read_optional_text(dependency, "constraint")
    if not (commit and GIT_COMMIT.fullmatch(commit)):
        raise ValueError("it has no resolved_commit")
    return InstallerRecord(
        TOOL,
        record.make_git_source(_find_url({"repo_url": url} if url else dependency, declared_urls)),
        folder=record.require_safe_folder(folder or ""),
        ref=None if constraint else record.require_safe_ref(read_optional_text(dependency, "resolved_ref")),
        range=constraint or None,
        installed_ref=commit,
        is_commit=True,
        leaves_out=(lambda path: path not in files) if files else None,  # Early versions list only the folder.
    )


def _read_declared_urls(project: Project, manifest: Path) -> list[str]:
    """Return the full git URLs that `apm.yml` gives for its dependencies, or none if it can't be read."""
    try:
        document = _parse_yaml(_read_text(project, manifest))
    except (ValueError, OSError):
        return []
    lists = [_get(_get(document, key), "apm") for key in _DEPENDENCY_KEYS]
    urls = [_get(item, "git") or item for items in lists if isinstance(items, list) for item in items]
    return [url.partition("#")[0] for url in urls if isinstance(url, str) and is_remote(url)]


def _find_url(dependency: Mapping[str, Any], declared_urls: Sequence[str]) -> str:
    """Return the git URL of a dependency.

    apm's lock usually has a host, a port and a path, but not the scheme. So the full URL in `apm.yml` is used if there
    is one. Otherwise, as for a shorthand or a dependency of another package, the URL is built from those parts.
    """
    repository, host = expect(dependency.get("repo_url"), str, "repo_url"), read_optional_text(dependency, "host")
    if is_remote(repository):
        return repository
    first, _, rest = repository.partition("/")
    if first == host or ("." in first and not host):
        host, repository = first, rest
    host, repository = host or "github.com", repository.removesuffix(".git")
    port = read_optional_text(dependency, "port")
    address = f"{host}:{port}" if port else host
    if not (re.fullmatch(r"[\w.-]+(:\d+)?", address) and paths.is_safe(repository)):
        raise ValueError(f"{address[:80]!r} and {repository[:80]!r} are not a host and a repository")
    for url in declared_urls:
        if re.search(rf"(?i)(//|@){re.escape(address)}[:/]", url) and _ends_with_package(url, repository):
            return url
    if host == "dev.azure.com" or host.endswith(".visualstudio.com"):
        *owners, name = map(quote, repository.split("/"))
        # In ORG.visualstudio.com the host already names the organisation, so the path leaves it out.
        owners = owners if host == "dev.azure.com" else owners[1:]
        return "/".join([f"https://{address}", *owners, "_git", name])
    if port in _SSH_PORTS:
        return f"ssh://git@{address}/{repository}.git"
    scheme = "http" if dependency.get("is_insecure") == "true" else "https"
    return f"{scheme}://{address}/{repository}.git"


def _ends_with_package(address: str, package: str) -> bool:
    """Return whether an address in `apm.yml` refers to a package, which apm's lock writes as `OWNER/REPO/PATH`."""
    address = unquote(address).lower().rstrip("/").removesuffix(".git")
    address = address.replace("/_git/", "/").replace(".visualstudio.com/", "/")
    return f"/{address}".endswith((f"/{package.lower()}", f":{package.lower()}"))


def _brings_only_skills(dependency: Mapping[str, Any], names: Collection[str]) -> bool:
    """Return whether every file that the dependency deployed belongs to one of the named skills."""
    found = [re.search(r"(?:^|/)skills/([^/]+)", file) for file in _list_deployed_files(dependency)]
    return bool(found) and all(match and match[1] in names for match in found)


def _names_dependency(item: object, dependency: Mapping[str, Any]) -> bool:
    """Return whether an item of `apm.yml` names this package.

    An item is `OWNER/REPO/PATH#REF`, or has `git` and `path`.
    """
    parts = [item] if isinstance(item, str) else [_get(item, "git"), _get(item, "path")]
    named = "/".join(str(part).partition("#")[0].rstrip("/").removesuffix(".git") for part in parts if part)
    package = paths.join(str(dependency.get("repo_url", "")), str(dependency.get("virtual_path", "")))
    return named == dependency.get("local_path") or _ends_with_package(named, package)


def _get(table: object, key: str) -> Any:
    return table.get(key) if isinstance(table, dict) else None


def _read_text(project: Project, path: Path) -> str:
    return decode(record.read_file(project, path))[0]


def _parse_yaml(text: str) -> Any:
    """Parse YAML with every value as text. Raises `ValueError` if it is invalid, too deep or has an alias."""
    try:
        depth = 0
        for event in yaml.parse(text, _Loader):  # libyaml's own recursion would crash on very deep nesting.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.YAML_DEPTH:
                raise ValueError(f"it is nested more than {limits.YAML_DEPTH} levels deep")
            if isinstance(event, yaml.AliasEvent):
                raise ValueError(f"it has the YAML alias *{event.anchor}")
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError("it is not valid YAML" + (f" at line {mark.line + 1}" if mark else "")) from None


def _delete_items(text: str, keys: Sequence[str], items: Sequence[object]) -> str:
    """Return `text` without these items of the list at `keys`, and with every other line as it was."""
    if not items:
        return text
    node: Any = yaml.compose(text, _Loader)
    values = _parse_yaml(text)
    for name in keys:
        key, node = next(pair for pair in node.value if pair[0].value == name)
        values = values[name]
    if node.flow_style:
        raise ValueError(f"{keys[-1]} is not written with one item to a line")
    lines = dict(enumerate(split_lines(text)))
    for item, value in zip(node.value, values, strict=True):
        if value in items:
            for line in range(item.start_mark.line, max(_find_last_lines(item)) + 1):
                del lines[line]
    if all(value in items for value in values):
        lines[key.start_mark.line] = lines[key.start_mark.line].replace(":", ": []", 1)
    return "".join(lines.values())


def _find_last_lines(node: yaml.Node) -> Iterator[int]:
    """Yield the line on which each value in a node ends.

    The parser's own end for a block can't be used, since it lies at the start of whatever comes next.
    """
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        for child in node.value:
            yield from _find_last_lines(child[1] if isinstance(child, tuple) else child)
    else:
        yield node.end_mark.line - (node.end_mark.column == 0)
