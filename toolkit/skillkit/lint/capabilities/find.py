"""Finding what a skill can do, and what a new version can do that the old one couldn't."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from skillkit.base.capabilities import KIND_ORDER, Capability, CapabilityKind
from skillkit.base.diff import find_changes
from skillkit.base.tree import File, Tree
from skillkit.lint.capabilities import files, shell
from skillkit.lint.capabilities.automatic import Frontmatter, find_auto_commands, find_plugin_hooks, is_loaded_by_agents
from skillkit.lint.capabilities.credentials import find_credential_paths
from skillkit.lint.capabilities.hidden import find_hidden_text
from skillkit.lint.capabilities.network import find_hosts
from skillkit.lint.capabilities.running import find_remote_instructions, find_remote_or_encoded_code
from skillkit.lint.capabilities.text import IndexedText, is_page, make_capability
from skillkit.skill.document import SKILL_MD, read_document

_DETECTORS = (
    find_auto_commands,
    find_plugin_hooks,
    find_hidden_text,
    find_hosts,
    find_remote_or_encoded_code,
    find_remote_instructions,
    find_credential_paths,
)
_MOST_PER_KIND_AND_FILE = 200


def find_capabilities(tree: Tree) -> list[Capability]:
    """Return everything that a skill can do, sorted by kind, path and line.

    If a file repeats a capability, only its first line is listed.
    """
    found: list[Capability] = []
    paths_run: set[str] = set()
    for path, file in tree.items():
        found += _drop_repeats(_find_in_file(path, file, paths_run), file)
    found += _find_files_run_as_scripts(tree, paths_run)
    return sorted(found, key=lambda each: (KIND_ORDER[each.kind], each.path, each.line))


def _find_in_file(path: str, file: File, paths_run: set[str]) -> Iterator[Capability]:
    """Yield the capabilities of one file, and add the paths that it passes to an interpreter to `paths_run`."""
    is_script = files.is_script(path, file)
    if binary := files.detect_binary(path, file):
        yield binary
    if is_script:
        yield files.describe_script(path, file)
    for passage in files.read(path, file):
        text = IndexedText(passage, is_script=is_script)
        texts = [text]
        if passage.first_line == 1 and is_loaded_by_agents(path):
            frontmatter = Frontmatter(text)
            yield from frontmatter.find_hooks_and_grants()
            texts += [IndexedText(value, is_script=True) for value in frontmatter.find_values_changed_by_parsing()]
        for each in texts:
            for detect in _DETECTORS:
                yield from detect(each)
        if text.is_page:
            paths_run.update(shell.find_paths_run(text))


def _find_files_run_as_scripts(tree: Tree, paths_run: set[str]) -> Iterator[Capability]:
    """Yield the files that are scripts only because a page runs them, as in `bash notes.txt`."""
    names = {path.rpartition("/")[2] for path in paths_run}
    for path, file in tree.items():
        if path.rpartition("/")[2] in names and not is_page(path) and not files.is_script(path, file):
            yield files.describe_script(path, file)


def _drop_repeats(found: Iterable[Capability], file: File) -> Iterator[Capability]:
    """Yield each capability of a file once, up to a limit for each kind.

    Past the limit, one last entry stands for the rest. That entry counts as new whenever the file changes.
    """
    seen: set[str] = set()
    counts: defaultdict[CapabilityKind, int] = defaultdict(int)
    for each in found:
        if each.fingerprint in seen or counts[each.kind] > _MOST_PER_KIND_AND_FILE:
            continue
        seen.add(each.fingerprint)
        counts[each.kind] += 1
        if counts[each.kind] > _MOST_PER_KIND_AND_FILE:
            yield make_capability(
                each.kind,
                each.path,
                each.line,
                "the rest of the file has more of this kind, too many to list",
                file.sha256,
            )
        else:
            yield each


def find_new_capabilities(before: Tree, after: Tree, found: Sequence[Capability] | None = None) -> list[Capability]:
    """Return what the skill can do `after` a change that it couldn't `before`.

    A new host or a changed script is new, but a line that only moved is not. Pass `found` if the capabilities of
    `after` are already known.
    """
    if found is None:
        found = find_capabilities(after) if before != after else []
    known = {each.fingerprint for each in find_capabilities(before)} if found else set()
    return [each for each in found if each.fingerprint not in known]


def describe_risky_changes(before: Tree, after: Tree, new: Sequence[Capability]) -> list[str]:
    """Return a sentence for each `new` capability, for each removed script, and for any change to `allowed-tools`."""
    changed = find_changes(before, after)
    scripts = {each.path for each in new if each.kind is CapabilityKind.SCRIPT}
    scripts |= {path for path, file in before.items() if path not in after and files.is_script(path, file)}
    sentences = [f"the script {path} is {changed.get(path, 'now run')}" for path in sorted(scripts)]
    if SKILL_MD in changed and SKILL_MD in before:
        old, now = (" ".join(read_document(tree).get_words("allowed-tools")) or "nothing" for tree in (before, after))
        if old != now:
            sentences.append(f"allowed-tools changes from {old} to {now}")
    for each in new:
        if each.kind is not CapabilityKind.SCRIPT:
            kind = f"unbounded {each.kind}" if each.is_unbounded else each.kind
            sentences.append(f"new {kind} at {each.place}: {each.detail}")
    return sentences
