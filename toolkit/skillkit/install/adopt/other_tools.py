"""Reporting or removing the records that other installers still have of adopted skills."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skillkit.base.errors import SkillkitError
from skillkit.base.hints import Command, Hint
from skillkit.base.text import join_truncated
from skillkit.base.tree import File, Tree
from skillkit.project.installers.find import READERS
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.gh import strip_record
from skillkit.project.installers.record import InstallerRecord, make_damaged_error
from skillkit.project.lock import LockEntry
from skillkit.project.project import Project
from skillkit.skill.document import SKILL_MD, parse_document
from skillkit.transaction.plan import Delete, LinkChange, Plan, Put, Step
from skillkit.transaction.seen import Seen


def note_remaining_records(project: Project, plan: Plan, folders: Sequence[AgentSkillFolder]) -> None:
    """Tell the user which tools still have a record of these skills, and so could overwrite their edits."""
    for reader in READERS:
        if names := sorted({path.name for path in reader.read_records(project, folders).records}):
            plan.notes.append(
                Hint(
                    f"`{reader.TOOL.name}` still has a record of {join_truncated(names)}, ",
                    f"and `{reader.TOOL.overwrites}` would overwrite your edits; ",
                    Command("adopt", "--remove-records"),
                    " removes it",
                )
            )


def plan_removing_records(project: Project, plan: Plan, folders: Sequence[AgentSkillFolder]) -> None:
    """Plan to remove other tools' records of the skills in `folders`. Each file that changes is backed up."""
    replaced = {step.path for step in plan.link_steps}
    # Mark these folders as dealt with, so that planning the links doesn't write to a copy a second time.
    plan.link_changes += [LinkChange(f"{each.home}/{each.id}", None) for each in folders if each.path not in replaced]
    for reader in READERS:
        records = reader.read_records(project, folders).records
        recorded = [folder for folder in folders if isinstance(records.get(folder.path), InstallerRecord)]
        if not recorded:
            continue
        tool, names = reader.TOOL.name, join_truncated(sorted({folder.name for folder in recorded}))
        try:
            files: Mapping[Path, bytes | None] = reader.remove_records(project, recorded)
        except (ValueError, OSError) as reason:
            cause = make_damaged_error(f"the record that `{tool}` has of {names}", reason).message
            plan.refuse(tool, tool, SkillkitError(f"{cause}, so it was not removed", "remove it by hand"))
            continue
        plan.steps += [_make_file_step(path, data) for path, data in files.items() if path.parent not in replaced]
        plan.notes.append(f"`{tool}` no longer has a record of {names}")


def _make_file_step(path: Path, data: bytes | None) -> Step:
    """Return the step that writes `data` to a file, or deletes it if `data` is None, with a backup."""
    if data is None:
        return Delete(path, Seen.from_disk(path), backup=True)
    return Put(path, File.from_bytes(data), Seen.from_disk(path), backup=True, durable=True)


def drop_gh_keys_from_entry(entry: LockEntry, installed: Tree, found: Tree) -> LockEntry:
    """Return the lock entry updated for a SKILL.md without `gh skill`'s keys.

    Otherwise removing those keys would look like a local edit.
    """
    if not (entry.adoption and SKILL_MD in entry.adoption.frontmatter):
        return entry
    header = strip_record(File.from_bytes(f"---\n{entry.adoption.frontmatter[SKILL_MD]}---\n".encode()))
    document = parse_document(header)
    frontmatter = {**entry.adoption.frontmatter, SKILL_MD: document.text[document.front_start : document.front_end]}
    accepted = entry.accepted
    if accepted and SKILL_MD in accepted and accepted[SKILL_MD].has_same_content(found[SKILL_MD]):
        accepted = {**accepted, SKILL_MD: strip_record(found[SKILL_MD]).hash}
    return replace(
        entry,
        files={**entry.files, SKILL_MD: strip_record(installed[SKILL_MD]).hash},
        adoption=replace(entry.adoption, frontmatter=frontmatter),
        accepted=accepted,
    )
