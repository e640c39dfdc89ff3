"""Reading an installed skill's edits for `contribute`, and applying them to upstream's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from skillkit.base import paths
from skillkit.base.diff import FileChangeKind
from skillkit.base.errors import ErrorCode, SkillkitError
from skillkit.base.findings import Finding
from skillkit.base.hints import Command, Hint
from skillkit.base.markers import describe_unresolved, has_more_markers, has_own_markers, list_unresolved_files
from skillkit.base.text import join_truncated
from skillkit.base.text_forms import convert_to_lf, convert_to_same_form
from skillkit.base.tree import File, Tree
from skillkit.install.original import Originals
from skillkit.lint import engine
from skillkit.lint.rule_decorators import SKILL_RULES
from skillkit.lint.rules.safety import SECRET_RULES, make_secrets_error
from skillkit.lint.subject import Subject
from skillkit.merge.conflicts import Choices, Conflict, OnConflict
from skillkit.merge.trees import Base, merge
from skillkit.project.checkout import Checkout
from skillkit.project.drift import InstalledSkill, InstalledState
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill.contents import Contents
from skillkit.skill.document import SKILL_MD, parse_document, read_document, set_name
from skillkit.sources.fetcher import Fetcher

_NEEDS_CRLF = (".bat", ".cmd")


@dataclass(frozen=True)
class LocalEdits:
    """The local edits of one skill.

    `base` has only the files that changed, as they were installed. `files` is the whole skill as it is now.
    """

    entry: LockEntry
    changes: Mapping[str, FileChangeKind]
    base: Base
    files: Tree
    left_out: Mapping[str, str]

    def apply_to_upstream(self, upstream: Tree, shared_branch: str | None) -> dict[str, File | None]:
        """Merge the edits into upstream's files, and return the files that change. A deleted file is None.

        `shared_branch` names the branch that the files come from, if someone else has offered edits there.
        """
        untouched = upstream.without(self.changes)
        # Both sides get upstream's other files, so that a new file where upstream has a folder is a conflict.
        ours = untouched.with_files({path: self.files[path] for path in self.changes if path in self.files})
        merged = merge(self.base, ours, upstream, Choices(OnConflict.SKIP))
        if merged.conflicts:
            raise _make_conflict_error(self.entry, merged.conflicts, shared_branch)
        result = {path: _save_like_upstream(path, merged.tree.get(path), upstream.get(path)) for path in self.changes}
        return {path: file for path, file in result.items() if file != upstream.get(path)}


def read_edits(fetcher: Fetcher, entry: LockEntry) -> LocalEdits:
    """Return an installed skill's local edits. Raise if there are none, or if they add a secret or a conflict."""
    project = fetcher.project
    originals = Originals(fetcher)
    originals.fetch_for_checkout()
    installed = Checkout(project, originals.read_version).inspect(entry)
    entry = installed.entry  # For a pending skill this is the version on disk, so that only real edits are offered.
    contents, shown = installed.contents, project.show(installed.folder)
    _require_readable(installed, shown)
    # A file that the user replaced with a symlink is left out of the edits, and doesn't count as deleted.
    changes = {
        path: change
        for path, change in installed.changes.items()
        if contents.left_out.keys().isdisjoint((path, *paths.list_parents(path)))
    }
    if not changes:
        left_out = f" (left out: {join_truncated(contents.reported)})" if contents.reported else ""
        raise SkillkitError(f"{entry.id} has no local edits to contribute{left_out}", f"edit it in {shown} first")
    originals.fetch(entry)
    hashes = {path: entry.files[path] for path in changes if path in entry.files}
    base = Base(hashes, partial(originals.read_file, installed))
    edits = LocalEdits(entry, changes, base, _restore_installed_name(contents.tree, base), contents.reported)
    _require_no_secret(project, edits, shown)
    _require_finished_merge(edits, shown)
    return edits


def _make_conflict_error(entry: LockEntry, conflicts: Sequence[Conflict], shared_branch: str | None) -> SkillkitError:
    others = "upstream's"
    hint: str = Hint("resolve the conflict with ", Command("update", entry.name), ", and contribute what is left")
    if shared_branch:
        others = f"the edits on the branch {shared_branch}"
        hint = "wait until that branch is merged or deleted, or commit there by hand"
    places = join_truncated(f"{each.path} ({each.reason})" for each in conflicts)
    return SkillkitError(f"your edits to {entry.id} conflict with {others}: {places}", hint, code=ErrorCode.CONFLICT)


def _require_readable(installed: InstalledSkill, shown: str) -> None:
    contents = installed.contents
    if installed.state is InstalledState.MISSING or SKILL_MD not in {*contents.tree, *contents.left_out}:
        hint = Hint("restore it from git; if the whole skill is missing, run ", Command("install"))
        raise SkillkitError(f"{shown} has no {SKILL_MD}", hint)
    for path, fault in contents.faults.items():
        raise SkillkitError(f"{shown}/{path} {fault.reason}", f"{fault.remedy}, or name it in .skillignore")
    if SKILL_MD in contents.tree:
        read_document(contents.tree).require_readable(f"{shown}/{SKILL_MD}", code=ErrorCode.UNREADABLE_SKILL)


def _restore_installed_name(files: Tree, base: Base) -> Tree:
    """Return the files with the skill's `name` set back to what was installed.

    A local rename is then not offered to upstream.
    """
    original = base.find_file(SKILL_MD)
    name = parse_document(original).name if original else None
    return set_name(files, name) if name else files


def _require_finished_merge(edits: LocalEdits, shown: str) -> None:
    """Raise if the edits have a conflict from `--conflict markers` that the user has not resolved.

    A skill about merging may show such markers as an example, so those that upstream's file has too don't count.
    """

    def has_only_upstreams_markers(path: str) -> bool:
        original = edits.base.find_file(path)
        installed = original.read() if original else b""
        return has_own_markers(installed) and not has_more_markers(edits.files[path].read(), installed)

    marked = list_unresolved_files(edits.files, edits.changes, edits.entry.files)
    if unresolved := [f"{shown}/{path}" for path in marked if not has_only_upstreams_markers(path)]:
        raise SkillkitError(*describe_unresolved(edits.entry.id, unresolved))


def _require_no_secret(project: Project, edits: LocalEdits, shown: str) -> None:
    checked = edits.files.without(edits.files.keys() - edits.changes.keys() - {SKILL_MD})
    subject = Subject(edits.entry.id, shown, Contents(checked), engine.build_context(project))
    findings = engine.check_skill(subject, [SKILL_RULES[name] for name in SECRET_RULES])
    if secrets := [each for each in findings if _is_in_an_edit(edits, each.path.removeprefix(f"{shown}/"), each)]:
        raise make_secrets_error(secrets, secrets, "committed")


def _is_in_an_edit(edits: LocalEdits, path: str, finding: Finding) -> bool:
    """Return whether a secret was added by the user's edits.

    A secret that upstream has already is not leaked by sending it there.
    """
    if path not in edits.changes:
        return False
    original = edits.base.find_file(path)
    if original is None or original.is_binary or finding.rule != "secret":
        return True  # There is no line to compare: a private key's first line is the same for every key.
    line = edits.files[path].read().split(b"\n")[finding.line - 1 : finding.line]
    return not line or line[0].rstrip(b"\r") not in original.read().splitlines()


def _save_like_upstream(path: str, file: File | None, upstream: File | None) -> File | None:
    """Return the file with upstream's encoding and line ends, so that upstream's diff shows only the edit.

    A new file gets LF, unless it is a Windows batch file.
    """
    if file is None or (upstream is None and path.lower().endswith(_NEEDS_CRLF)):
        return file
    return file.with_content(
        convert_to_same_form(upstream.read(), file.read()) if upstream else convert_to_lf(file.read())
    )
