"""The records of openskills, which are a file in each skill's folder. They have no ref or hash."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from skillkit.base import jsonfile
from skillkit.base.jsonfile import expect, read_optional_text
from skillkit.project.installers import record
from skillkit.project.installers.folders import AgentSkillFolder
from skillkit.project.installers.record import InstallerRecord, Reading, Tool
from skillkit.project.project import Project
from skillkit.skill.exclusions import OPENSKILLS_RECORD

TOOL = Tool("openskills", "openskills update")


def read_records(project: Project, folders: Sequence[AgentSkillFolder]) -> Reading:
    reading = Reading()
    for folder in folders:
        if project.storage.exists(path := folder.path / OPENSKILLS_RECORD):
            parse = partial(_parse_record, project, path)
            reading.records[folder.path] = record.parse_or_error(parse, project.show(path))
    return reading


def remove_records(project: Project, folders: Sequence[AgentSkillFolder]) -> dict[Path, bytes | None]:
    return {folder.path / OPENSKILLS_RECORD: None for folder in folders}


def _parse_record(project: Project, path: Path) -> InstallerRecord:
    document = jsonfile.parse(record.read_file(project, path))
    if document.get("sourceType") == "local":
        # The time of installation is no clue here, since the folder may have been copied before it was committed.
        source = record.make_local_source(expect(document.get("localPath"), str, "localPath"))
        return InstallerRecord(TOOL, source, leaves_out=OPENSKILLS_RECORD.__eq__)
    return InstallerRecord(
        TOOL,
        record.make_git_source(expect(document.get("repoUrl"), str, "repoUrl")),
        folder=record.require_safe_folder(read_optional_text(document, "subpath") or ""),
        installed_at=_parse_timestamp(read_optional_text(document, "installedAt")),
        leaves_out=OPENSKILLS_RECORD.__eq__,
    )


def _parse_timestamp(time: str | None) -> float | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(time or "").timestamp()
    return None
