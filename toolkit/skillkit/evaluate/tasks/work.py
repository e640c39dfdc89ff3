"""Giving one task to an agent, and keeping its work in the cache."""

import os
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skillkit.base import disk, jsonfile, limits, paths, quoting
from skillkit.base.errors import SkillkitError
from skillkit.base.spool import Spool
from skillkit.base.tree import File, Tree
from skillkit.base.user_cache import cache_dir
from skillkit.evaluate.agents.events import Activity, follow_events
from skillkit.evaluate.agents.headless import AgentAccess, Confinement, HeadlessAgent, Launch
from skillkit.evaluate.agents.scratch import ScratchProject, ScratchSpace
from skillkit.evaluate.runs import NotOfferedError, ResultCache, RunError, make_cache_key
from skillkit.project.eval_tasks import Task
from skillkit.skill.exclusions import Reason, find_reason_by_name

_RECORD = "run.json"
_REPLY = "reply.md"
_OUTPUTS = "outputs"
_TRANSCRIPTS = {"stdout": "transcript.jsonl", "stderr": "stderr.txt"}


@dataclass(frozen=True, eq=False)
class Arm:
    """One side of a comparison: an agent with a version of the skill, or without the skill if `files` is empty.

    `name` is the skill's name in this arm, and `folder` is where the runs of both arms are kept.
    """

    agent: HeadlessAgent
    name: str
    files: Tree
    confinement: Confinement
    folder: Path


@dataclass(frozen=True)
class TaskRun:
    """One attempt at a task. Two runs are the same if they are kept in the same `folder`."""

    arm: Arm = field(compare=False)
    task: Task = field(compare=False)
    folder: Path

    @classmethod
    def plan(cls, arm: Arm, task: Task, number: int) -> "TaskRun":
        """Create a run, and choose its folder in the cache.

        The folder depends on everything that the agent is given, but not on how its work is graded.
        """
        agent, case, access = arm.agent, task.case, arm.confinement.access
        setting = (agent.identity, access.name, access is AgentAccess.COMMANDS and agent.why_no_sandbox)
        key = make_cache_key(setting, arm.name, arm.files.digest, str(case.id), case.prompt, task.inputs.digest)
        name = f"{agent.name}-{'with' if arm.files else 'without'}-{number}-{key[:16]}"
        return cls(arm, task, arm.folder / f"case-{_make_file_name(str(case.id))}" / name)


@dataclass(frozen=True, slots=True)
class Work:
    """The result of an agent's attempt at a task.

    `outputs` are the files that the agent added or changed. `tokens` is 0 if unknown.
    """

    reply: str
    outputs: Tree
    deleted: Sequence[str]
    has_loaded_skill: bool
    seconds: float
    tokens: int

    def apply_to(self, inputs: Tree) -> Tree:
        """Return the task's input files with the agent's changes.

        Unlike the project that the agent left, this has no skill, no symlinks and no caches such as node_modules.
        """
        return inputs.without(self.deleted).with_files(self.outputs)


def get_runs_folder(skill_name: str) -> Path:
    """Return the folder that keeps a skill's runs."""
    return cache_dir() / "evals" / _make_file_name(skill_name)


def _make_file_name(text: str) -> str:
    return quoting.quote_word(text).replace("/", "_").replace(".", "_")[:64]


def create_ignored_folder(folder: Path) -> None:
    """Create a folder of the cache that git ignores, since CI often keeps the cache inside the repository."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_bytes(b"*\n")


def check_arm(space: ScratchSpace, arm: Arm) -> None:
    """Ask the agent which skills it would offer to its model, and raise if the skill is wrongly present or absent.

    An agent that can't be asked beforehand passes. `make_run` checks what the agent reports during each run.
    """
    with space.open_project() as project, arm.agent.explain_failures():
        launch, _ = _create_project(project, arm, Tree())
        _require_fair(arm, Activity(offered=arm.agent.list_offered(project, launch)))


def make_run(space: ScratchSpace, run: TaskRun) -> Work:
    """Have the agent do the task in a fresh project. The transcript is kept even if the run fails."""
    arm, agent = run.arm, run.arm.agent
    with space.open_project() as project, agent.explain_failures():
        launch, before = _create_project(project, arm, run.task.inputs)
        started = time.monotonic()
        with agent.start(project, launch, agent.escape_prompt(run.task.case.prompt, [arm.name])) as output:
            try:
                activity = follow_events(agent.read_events(project, output))
            finally:
                seconds = time.monotonic() - started
                _keep_transcript(output.folder, run.folder)
        activity.require_no_refusal([arm.name] if arm.files else [])
        _require_fair(arm, activity)
        outputs, deleted = _find_changes(project.root, before, f"{agent.folders[0]}/{arm.name}", run.task.inputs)
        # The project's path differs in every run, and means nothing once the project is deleted.
        reply = activity.reply.replace(f"{project.root}{os.sep}", "").encode(errors="replace").decode()
        work = Work(reply, outputs, deleted, arm.name in activity.loaded, seconds, activity.tokens)
        return _save_work(run.folder, work)


def _create_project(project: ScratchProject, arm: Arm, inputs: Tree) -> tuple[Launch, Tree]:
    """Write a project's files. Return how to start the agent there, and the files that were written."""
    launch = arm.agent.prepare(project, arm.confinement)
    files = launch.tree.with_files(inputs).with_files(arm.files.move_into(f"{arm.agent.folders[0]}/{arm.name}"))
    project.create(files)
    return launch, files


def _require_fair(arm: Arm, activity: Activity) -> None:
    """Raise if the agent didn't have the skill in a run that needs it, or had a skill that should have been hidden."""
    title = arm.agent.title
    if arm.files and activity.offered is not None and arm.name not in activity.offered:
        hint = "see whether the agent's settings turn it off, and whether the skill passes its checks"
        raise NotOfferedError(f"{title} didn't list {arm.name} among its available skills", hint)
    for name in arm.confinement.hidden_skills:
        if name in (*(activity.offered or ()), *activity.loaded):
            message = f"{title} found a skill named {name} in a run that must not have it"
            raise RunError(message, "turn off the plugin or setting that gives it another copy of the skill")


def _find_changes(root: Path, before: Tree, skill_folder: str, inputs: Tree) -> tuple[Tree, list[str]]:
    """Return the files that the agent added or changed, and the inputs that it deleted.

    Changes to the skill's own folder are left out, since they would tell the judge which arm the run was in.
    """
    try:
        after = _read_folder(root)
    except SkillkitError as error:
        raise RunError(f"the agent's work can't be kept: {error.message}", "give it a smaller task") from None
    changed = {path: file for path, file in after.items() if before.get(path) != file}
    outputs = Tree(changed).without(path for path in changed if paths.is_within(path, skill_folder))
    if outputs.size > limits.SKILL_BYTES:
        raise RunError(f"the agent wrote over {limits.format_size(limits.SKILL_BYTES)}", "give it a smaller task")
    return outputs, [path for path in inputs if not os.path.isfile(root / path) or os.path.islink(root / path)]


def _read_folder(root: Path) -> Tree:
    """Return the plain files in a folder, without git's files, virtual environments and caches such as node_modules.

    A symlink is not followed, since it could bring any of the user's files to the judge.
    """
    files: dict[str, File] = {}
    spool, folders = Spool(0), [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                path = paths.join(folder, entry.name)
                if find_reason_by_name(entry.name) in (Reason.VERSION_CONTROL, Reason.CACHE) or not paths.is_safe(path):
                    continue
                if disk.is_folder(entry.path):
                    if not os.path.isfile(f"{entry.path}/pyvenv.cfg"):
                        folders.append(path)
                elif entry.is_file(follow_symlinks=False):
                    files[path] = spool.from_path(entry.path)
        if len(files) > limits.SKILL_FILES:
            raise limits.make_limit_error("the project", f"{limits.SKILL_FILES:,} files")
    return Tree(files)


def _keep_transcript(streams: Path, folder: Path) -> None:
    """Replace a run's `folder` with a new one that holds only copies of the agent's output files in `streams`."""
    if folder.exists():
        disk.delete(folder)
    folder.mkdir(parents=True)
    for stream, name in _TRANSCRIPTS.items():
        shutil.copyfile(streams / stream, folder / name)


def _save_work(folder: Path, work: Work) -> Work:
    """Store the work in `folder`, and return it as read back from there.

    `run.json` is written last, so a folder without that file holds no complete work.
    """
    disk.write_tree(folder / _OUTPUTS, work.outputs)
    (folder / _REPLY).write_bytes(work.reply.encode())
    record = {
        "digest": make_cache_key(work.reply, work.outputs.digest),
        "deleted": work.deleted,
        "loaded": work.has_loaded_skill,
        "milliseconds": round(work.seconds * 1000),
        "tokens": work.tokens,
    }
    ResultCache(folder).save(_RECORD, record)
    return _read_work(folder, record)


def load_work(run: TaskRun) -> Work | None:
    """Return the work of an earlier run, unless that failed, or its files have changed since."""
    return ResultCache(run.folder).load(_RECORD, lambda record: _read_work(run.folder, record))


def _read_work(folder: Path, record: Mapping[str, Any]) -> Work:
    # A CI cache or an archive may drop an empty folder.
    outputs = _read_folder(folder / _OUTPUTS) if (folder / _OUTPUTS).is_dir() else Tree()
    reply = (folder / _REPLY).read_bytes().decode()
    if record.get("digest") != make_cache_key(reply, outputs.digest):
        raise RunError(f"the agent's saved output in {folder} has changed since its run", "run the command again")
    deleted = [jsonfile.read_safe_path(path) for path in jsonfile.expect(record.get("deleted"), list, "deleted")]
    milliseconds, tokens = (jsonfile.expect(record.get(key), int, key) for key in ("milliseconds", "tokens"))
    return Work(reply, outputs, deleted, record.get("loaded") is True, milliseconds / 1000, tokens)
