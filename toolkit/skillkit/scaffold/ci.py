"""`skillkit init --ci`: a workflow that checks the skills in pull requests, and syncs them on a schedule."""

import enum
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from skillkit.base.credentials import strip_credentials
from skillkit.base.errors import ErrorCode, SkillkitError, UsageError
from skillkit.base.hints import Command, Hint
from skillkit.git.working_tree import find_repository_root
from skillkit.project.project import Project
from skillkit.transaction.plan import Action, Outcome, Plan

_DISTRIBUTION = "skillkit-toolkit"
_TEMPLATES = Path(__file__).parent / "workflows"
_GITHUB_FILE = ".github/workflows/skillkit.yml"
_GITLAB_FILE, _GITLAB_INCLUDED_FILE = ".gitlab-ci.yml", ".gitlab/skillkit.yml"
# Refuses a bare package name, which anybody could register, and characters that are special to YAML, a shell or CI.
_PIP_SOURCE = re.compile(r"((git\+)?https://|git\+ssh://|\./)[\w./:@#=&%+~-]*", re.ASCII)


class Service(enum.StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"


@dataclass(frozen=True)
class Workflow:
    """The CI workflow that the user asked for. `install_from` is where its pip installs skillkit from."""

    service: Service
    install_from: str | None = None


_SOURCE_FROM_A_VARIABLE = {Service.GITHUB: "${{ vars.SKILLKIT_SOURCE }}", Service.GITLAB: '""'}
_NEXT_STEP = {
    Service.GITHUB: "in the repository's Actions settings, allow workflows to create pull requests",
    Service.GITLAB: "add a pipeline schedule, and a masked CI/CD variable GITLAB_TOKEN that may push and use the API",
}

# Which pipelines GitLab runs the check in. If a merge request has a pipeline of its own, GitLab ignores the branch's
# when it decides whether the request may be merged. So the check must never be the reason that such a pipeline exists.
_CHECK_IN_BRANCH_PIPELINES = """\
  stage: test
  rules:
    - if: $CI_COMMIT_BRANCH"""
_CHECK_IN_EXISTING_PIPELINES = """\
  # GitLab starts no pipeline for jobs in .post alone, so this job only joins the pipelines that you already have.
  # In another stage it could start a merge request pipeline by itself, and then your tests would not block a merge.
  stage: .post
  rules:
    - if: $CI_COMMIT_BRANCH
    - if: $CI_MERGE_REQUEST_IID"""


def plan_workflow(plan: Plan, project: Project, workflow: Workflow) -> None:
    """Add the workflow's file to the plan, unless the project already has a file there."""
    _require_repository_root(project, workflow.service)
    source = _validate_pip_source(workflow.install_from) if workflow.install_from else _find_own_pip_source()
    template = (_TEMPLATES / f"{workflow.service}.yml").read_text("utf-8")
    value = json.dumps(source) if source else _SOURCE_FROM_A_VARIABLE[workflow.service]
    shown = _choose_workflow_file(project, workflow.service)
    is_included = shown == _GITLAB_INCLUDED_FILE
    sync_stage = _choose_sync_stage(project.root / _GITLAB_FILE) if is_included else "test"
    text = (
        template.replace(
            "__CHECK_PIPELINES__", _CHECK_IN_EXISTING_PIPELINES if is_included else _CHECK_IN_BRANCH_PIPELINES
        )
        .replace("__SYNC_STAGE__", json.dumps(sync_stage or ".post"))
        .replace("__SOURCE__", value)
        .encode()
    )
    path = project.root / shown
    if not os.path.lexists(path):
        plan.write(project, path, text)
        plan.outcomes.append(Outcome(shown, Action.CREATED, shown))
        _add_next_steps(plan, workflow.service, shown, has_source=source is not None)
        if sync_stage is None:
            plan.warnings.append(
                f"the stages of your pipeline can't be read from {_GITLAB_FILE}, so skillkit-sync is in .post, where "
                f"it runs only if the schedule starts another job too; set its stage in {shown} to one of yours"
            )
    elif path.is_file() and path.read_bytes().replace(b"\r\n", b"\n") == text:
        plan.outcomes.append(Outcome(shown, Action.UNCHANGED, shown))
    else:
        hint = "edit it, or delete it and run the command again"
        plan.refuse(shown, shown, SkillkitError(f"{shown} exists, so it was left alone", hint, code=ErrorCode.EXISTS))


def _require_repository_root(project: Project, service: Service) -> None:
    if project.is_global:
        raise UsageError(
            "--ci writes a workflow for a repository, so it can't be used with -g",
            "run the command in a repository, without -g",
        )
    root = find_repository_root(project.root)
    if root and root != project.root:
        hint = Hint("run ", Command("init", "--ci", service).aim_at_project(root), ", which covers every project in it")
        raise UsageError("a workflow belongs at the root of the repository", hint)


def _choose_workflow_file(project: Project, service: Service) -> str:
    """Return the path to write the workflow to.

    GitLab reads only one pipeline file. If the project already has one without skillkit's jobs, the jobs go into a
    second file for the first to include.
    """
    if service is Service.GITHUB:
        return _GITHUB_FILE
    path = project.root / _GITLAB_FILE
    has_our_jobs = path.is_file() and b"skillkit-sync:" in path.read_bytes()
    return _GITLAB_INCLUDED_FILE if os.path.lexists(path) and not has_our_jobs else _GITLAB_FILE


def _choose_sync_stage(pipeline_file: Path) -> str | None:
    """Return a stage of the project's GitLab pipeline for the sync job, or None if the stages can't be read.

    The sync job needs a real stage, because it may be the only job in a scheduled pipeline.
    """
    try:
        # The base loader accepts GitLab's own tags, such as !reference. A `spec` header may come first.
        *_, pipeline = yaml.load_all(pipeline_file.read_bytes(), yaml.BaseLoader)
    except (OSError, ValueError, RecursionError, yaml.YAMLError):
        return None
    if not isinstance(pipeline, dict):
        return None
    if "stages" not in pipeline:
        return None if "include" in pipeline else "test"  # An included file may replace the default stages.
    listed = pipeline["stages"] if isinstance(pipeline["stages"], list) else []
    stages = [stage for stage in listed if isinstance(stage, str) and re.fullmatch(r"\w[\w .:-]*", stage)]
    return "test" if "test" in stages else next(iter(stages), None)


def _add_next_steps(plan: Plan, service: Service, shown: str, *, has_source: bool) -> None:
    plan.notes.append(_NEXT_STEP[service])
    if shown == _GITLAB_INCLUDED_FILE:
        plan.warnings.append(f"{_GITLAB_FILE} was left alone; for the jobs to run, add `include: {shown}` to it")
    if not has_source:
        plan.warnings.append(
            f"the workflow can't install skillkit until you set SKILLKIT_SOURCE, in {shown} or as a variable of the "
            "repository, to a URL like git+https://HOST/PATH.git@TAG"
        )


def _validate_pip_source(source: str) -> str:
    if strip_credentials(source) != source:
        raise UsageError("--install-from has credentials, which would be committed", "give the URL without them")
    if not _PIP_SOURCE.fullmatch(source):
        hint = (
            "give git+https://HOST/PATH.git@TAG, a wheel's https URL or a ./PATH; with a bare name, "
            "pip would install somebody else's package"
        )
        message = (
            f"--install-from {source} must start with https://, git+https://, git+ssh:// or ./, "
            "and have no spaces or other special characters"
        )
        raise UsageError(message, hint)
    return source


def _find_own_pip_source() -> str | None:
    """Return the URL that this copy of skillkit was installed from, for CI to install from too.

    Return None unless pip or uv recorded an https or git+ssh URL, since CI can't install from a path on this disk.
    """
    from importlib.metadata import PackageNotFoundError, distribution

    with suppress(PackageNotFoundError, ValueError, LookupError, TypeError):
        record = json.loads(distribution(_DISTRIBUTION).read_text("direct_url.json") or "")
        source = strip_credentials(record["url"])
        fragment = [f"subdirectory={record['subdirectory']}"] if "subdirectory" in record else []
        if "vcs_info" in record:
            source = f"{record['vcs_info']['vcs']}+{source}@{record['vcs_info']['commit_id']}"
        elif digest := record["archive_info"].get("hashes", {}).get("sha256"):
            fragment.insert(0, f"sha256={digest}")
        source += f"#{'&'.join(fragment)}" if fragment else ""
        return source if _PIP_SOURCE.fullmatch(source) else None
    return None
