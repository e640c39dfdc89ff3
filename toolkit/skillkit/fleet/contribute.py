"""`skillkit contribute`: offer an installed skill's local edits to its source."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from skillkit.base import paths, quoting
from skillkit.base.diff import Diff, FileChangeKind, find_changes, make_diff
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.tree import File
from skillkit.base.volume import BadLinkError, EntryKind
from skillkit.fleet.proposal.branch import Branch, Delivery, open_branch
from skillkit.fleet.proposal.files import CommitFiles
from skillkit.fleet.proposal.propose import Proposal, ProposalDraft, propose
from skillkit.fleet.proposal.staging import stage
from skillkit.fleet.proposal.target import Target, open_checkout_target, open_target
from skillkit.install.identity import find_upstream
from skillkit.install.local_edits import read_edits
from skillkit.lint.secrets import find_secrets
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.project.selection import select_installed
from skillkit.skill.document import SKILL_MD
from skillkit.sources.address import parse_source_name
from skillkit.sources.fetcher import Fetcher, SourceAccess
from skillkit.sources.skill import SourceSkill
from skillkit.sources.volume_snapshot import VolumeSnapshot

BRANCH_PREFIX = "skillkit/contribute-"


@dataclass(frozen=True)
class ContributeRequest:
    """The options of a `contribute`. `to` is a checkout of the source, and `message` describes the edits."""

    skill: str
    delivery: Delivery
    to: Path | None = None
    message: str | None = None


@dataclass(frozen=True)
class Contribution:
    """The result of a `contribute`.

    `folder` is the skill's folder upstream, and `changes` and `diff` say what the commit does to that folder.
    """

    id: str
    folder: str
    changes: Mapping[str, FileChangeKind]
    diff: Diff
    left_out: Mapping[str, str]
    proposal: Proposal


def contribute(project: Project, request: ContributeRequest, access: SourceAccess) -> Contribution:
    """Merge a skill's edits onto its source's newest commit, and propose the result on a branch there."""
    entry, fetcher = _select_one_skill(project, request.skill), Fetcher(project, access)
    _require_no_secret_in(request.message or "")
    edits = read_edits(fetcher, entry)
    target, root = _open_source_repository(fetcher, entry, request.to)
    # Two projects may offer edits to one skill. Each may replace its own commit, but not the other's.
    owner = f"contribute {project.root} {entry.id}"
    name = BRANCH_PREFIX + entry.upstream_name
    with open_branch(target, name, request.delivery, owner=owner, base_name=entry.origin.ref) as branch:
        skill = _find_skill(fetcher, entry, branch, root)
        edited = edits.apply_to_upstream(skill.tree, branch.name if branch.start.is_shared else None)
        after = skill.tree.without(edited).with_files({path: file for path, file in edited.items() if file})
        changed = find_changes(skill.tree, after)
        files = {_locate_in_repository(branch.files, skill.folder, path, file): file for path, file in edited.items()}
        staged = stage(branch.scratch, branch.files, files)
        if staged.ignored:
            message = f"git ignores {join_truncated(staged.ignored)} in {target.shown}, so nothing was committed"
            raise SkillkitError(
                message, "rename it, or name it in the skill's .skillignore to leave it out of the contribution"
            )
        proposal = propose(branch, _write_draft(skill, staged.tree, changed, request.message))
    diff = make_diff(skill.tree, after, skill.folder or ".")
    return Contribution(entry.id, skill.folder, changed, diff, edits.left_out, proposal)


def _select_one_skill(project: Project, word: str) -> LockEntry:
    entries = select_installed(project, [word])
    if len(entries) != 1:
        message = f"{word} matches {join_truncated(entry.id for entry in entries) or 'no installed skill'}"
        raise UsageError(message, "name exactly one skill, since each contribution gets its own branch")
    return entries[0]


def _require_no_secret_in(message: str) -> None:
    for what, _ in find_secrets(message):
        raise UsageError(
            f"--message holds what looks like {what}, so nothing was committed", "remove it from the message"
        )


def _open_source_repository(fetcher: Fetcher, entry: LockEntry, to: Path | None) -> tuple[Target, str]:
    """Return the repository to commit to, and the folder in it that the lock's upstream folders are relative to."""
    repository = fetcher.get_source(entry.origin).find_repository()
    if to:
        return open_checkout_target(to, fetcher.access), repository.folder if repository else ""
    if repository is None:
        message = f"{entry.id} came from {entry.origin}, which is not a git repository"
        raise SkillkitError(message, "use --to DIR to name a checkout of the repository where it is maintained")
    fetcher.admit(entry.origin)
    return open_target(repository.address, fetcher.project, fetcher.access), repository.folder


def _find_skill(fetcher: Fetcher, entry: LockEntry, branch: Branch, root: str) -> SourceSkill:
    """Find an installed skill's upstream version on the branch, following moves and renames as `update` does."""
    files, shown = branch.files, f"{branch.target.shown} ({branch.base_name})"
    files.load(path for path in files.listing if path.endswith(SKILL_MD) or files.kinds[path] is EntryKind.LINK)
    origin = replace(entry.origin, path="")
    snapshot = VolumeSnapshot(origin, None, files, parse_source_name(origin.location), files.commit)
    if root and entry.upstream_folder is not None:
        namesakes = tuple(paths.join(root, folder) for folder in entry.namesakes)
        entry = replace(entry, upstream_folder=paths.join(root, entry.upstream_folder), namesakes=namesakes)
    _require_outside_submodules(files, entry.upstream_folder or "")
    try:
        _, listed = find_upstream(fetcher, entry, snapshot)
    except SkillkitError as error:
        if error.code is not ErrorCode.GONE_UPSTREAM:
            raise
        hint = Hint(
            "check that this is the skill's repository; if the skill has moved in its source, first run ",
            Command("update", entry.name, "--follow", "NEW-FOLDER"),
        )
        raise SkillkitError(f"{entry.upstream_id} is not in {shown}", hint, code=error.code) from None
    if entry.origin.is_repository and entry.upstream_folder not in (None, listed.folder):
        # The skill may have moved. Or --to may name a project that only installed the skill, and so has a copy.
        places = f"at {listed.folder or '.'} in {shown}, and was installed from {entry.upstream_folder or '.'}"
        branch.warnings.append(f"{entry.upstream_id} is {places}; check that this repository is the skill's source")
    files.load(path for path in files.listing if paths.is_within(path, listed.folder))
    [skill] = snapshot.load([listed])
    if skill.problem and SKILL_MD not in skill.tree:
        raise skill.problem
    return skill


def _require_outside_submodules(files: CommitFiles, path: str) -> None:
    for folder in (path, *paths.list_parents(path)):
        if files.kinds.get(folder) is EntryKind.OTHER:
            message = f"upstream has {path} in the submodule {folder}, which is another repository"
            raise SkillkitError(message, "name a checkout of that repository, with --to DIR")


def _locate_in_repository(files: CommitFiles, folder: str, path: str, file: File | None) -> str:
    """Return the path in the repository that a change to a skill's file applies to.

    An edit goes to the target of a symlink. A deletion, for which `file` is None, removes the symlink itself.
    """
    whole = paths.join(folder, path)
    _require_outside_submodules(files, whole)
    for existing in (*([whole] if file else []), *paths.list_parents(whole)):
        try:
            real, _ = files.follow(existing)
        except BadLinkError:
            continue
        return (real + whole.removeprefix(existing)).lstrip("/")
    return whole


def _write_draft(
    skill: SourceSkill, tree: str, changed: Mapping[str, FileChangeKind], message: str | None
) -> ProposalDraft:
    """Return the commit message and the pull request's text.

    They don't name the project, since the source may be public while the project is private.
    """
    sections = [
        f"This offers edits that a project made to its copy of {quoting.quote_code(skill.id)}.",
        "\n".join(f"- {change.value}: {quoting.quote_code(path)}" for path, change in changed.items()),
    ]
    if message and message.strip():
        return ProposalDraft(tree, message.strip(), sections, is_message_from_user=True)
    return ProposalDraft(tree, f"Edit a skill: {quoting.quote_word(skill.id)}", sections)
