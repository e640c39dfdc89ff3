"""Checks, and a judge on a scripted server."""

import json
from pathlib import Path

import pytest

from tests.support.projects import git
from tests.support.scripted_model import Refuse, Say
from tests.support.triggers import by_case, evals

EVAL = ("eval", "-a", "claude-code", "--runs", "1")


@pytest.fixture
def judge(model):
    model.options = ("--judge", "tiny", "--endpoint", f"{model.url}/v1")
    return model


@pytest.fixture
def judged_skill(project, agents):
    case = {"prompt": "fit", "files": ["evals/files"], "assertions": ["It uses size classes"]}
    project.add("resize", evals(case) | {f"evals/files/{name}.kt": f"{name} text" for name in ("List", "Old", "Same")})
    writes = {"List.kt": "WindowSizeClass", "icon.png": "\0", ".claude/skills/resize/notes.md": "scribbles"}
    agents.on(
        "fit",
        if_shown="resize",
        picks="resize",
        says="Done ```",
        writes=writes,
        deletes=["Old.kt"],
        otherwise={"says": "No."},
    )


def decide(request):
    return Say(json.dumps({"evidence": "See List.kt", "passed": request.has("WindowSizeClass")}))


def list_grades(report):
    return report["skills"][0]["cases"][0]["runs"][0]["grades"]


def test_checks_look_at_the_reply_and_at_the_project_as_the_agent_left_it(project, agents):
    expected = [
        ({"reply": "(?i)EXPANDED"}, True),
        ({"reply": "compact"}, False),
        ({"file": "./ui/New.kt", "matches": "(?m)^two$"}, True),
        ({"file": "ui/New.kt", "matches": "three"}, False),
        ({"file": "Same.kt", "matches": "same"}, True),
        ({"file": "Old.kt"}, False),
        ({"file": "icon.png"}, True),
        ({"file": "icon.png", "matches": "PNG"}, False),
    ]
    case = {"prompt": "fit", "files": ["evals/files"], "checks": [check for check, _ in expected]}
    project.add("resize", evals(case) | {"evals/files/Same.kt": "same", "evals/files/Old.kt": ""})
    agents.on(
        "fit", says="It is expanded.", writes={"ui/New.kt": "one\r\ntwo\r\n", "icon.png": "PNG\0"}, deletes=["Old.kt"]
    )

    report = project.json(*EVAL)

    assert [grade["passed"] for grade in list_grades(report)] == [passed for _, passed in expected]
    assert by_case(report, "with") == {"fit": (0.5,)}


@pytest.mark.needs_posix
def test_a_link_that_the_agent_makes_brings_no_file_into_its_work(project, agents, home):
    project.add("resize", evals({"prompt": "fit", "checks": [{"file": "settings", "matches": "Test Author"}]}))
    agents.on("fit", links={"settings": str(home / ".gitconfig")})

    assert list_grades(project.json(*EVAL, code=1))[0]["evidence"] == "there is no file settings"


def test_the_judge_sees_the_reply_and_the_changed_files_and_nothing_of_the_arm(project, judged_skill, judge):
    judge.script["It uses size classes"] = decide

    report = project.json(*EVAL, *judge.options)

    assert by_case(report, "with", "without") == {"fit": (1, 0)}
    assert list_grades(report) == [{"text": "It uses size classes", "passed": True, "evidence": "See List.kt"}]
    (request,) = (request for request in judge.requests if request.has("WindowSizeClass"))
    assert all(map(request.has, ("````\nDone ```\n````", "List text", "Old text", "was deleted", "A binary file")))
    assert not any(word in each.text for each in judge.requests for word in ("Same", "resize", "skill", "scribbles"))


def test_only_a_new_statement_goes_to_the_judge_again(project, judged_skill, judge, agents):
    judge.script["It uses"] = decide
    project.run(*EVAL, *judge.options)
    project.replace(
        "resize/evals/evals.json", '"It uses size classes"', '"It uses size classes", "It uses no fixed width"'
    )

    project.run(*EVAL, *judge.options)

    assert (len(agents.runs), len(judge.requests)) == (2, 4)


def test_a_stored_verdict_of_version_1_is_read(project, judged_skill, judge, tmp_path):
    judge.script["It uses"] = decide
    project.run(*EVAL, *judge.options)
    for file in (tmp_path / "cache/v1/verdicts").iterdir():
        file.write_bytes((Path(__file__).parents[2] / "samples/v1/verdict.json").read_bytes())

    assert by_case(project.json(*EVAL, *judge.options), "with", "without") == {"fit": (1, 1)}


@pytest.mark.parametrize(
    ("reply", "rate"),
    [
        (Say('<think>{"passed": false}</think>Sure:\n```json\n{"evidence": "a {b}", "passed": true}\n```'), 1),
        (Say('{"evidence": "Reason in <thinking></thinking> tags.", "passed": true}'), 1),
        (Say('{"passed": true}'), None),
        (Say('{"evidence": " ", "passed": true}'), None),
        (Say('{"evidence": "It does", "passed": "false"}'), None),
        (Say("PASS"), None),
        (Say('{"evidence": "It does", "passed": true}', read=2050), None),
        (Refuse(404), None),
    ],
)
def test_a_verdict_needs_evidence_and_a_judge_that_read_everything(project, judged_skill, judge, reply, rate):
    judge.script["It uses"] = reply

    report = project.json(*EVAL, *judge.options, code=0 if rate else 3)

    assert by_case(report, "with") == {"fit": (rate,)}
    assert project.json(*EVAL, "--dry-run")["runs"] == 0


def test_a_judge_that_refuses_the_key_is_asked_once(project, judged_skill, judge):
    judge.script["It uses"] = Refuse(401)

    assert project.json(*EVAL, *judge.options, code=3)["error"]["code"] == "denied"
    assert len(judge.requests) == 1


def test_without_a_judge_statements_are_not_graded_and_never_pass(project, judged_skill):
    report = project.json(*EVAL, code=1)
    assert by_case(report, "with", "without", "verdict") == {"fit": (None, None, None)}
    assert "--judge" in report["error"]["hint"]

    project.replace("resize/evals/evals.json", '"assertions"', '"checks": [{"reply": "Done"}], "assertions"')

    assert by_case(project.json(*EVAL), "with", "without") == {"fit": (1, 0)}
    assert "It uses size classes (not graded)" in project.run(*EVAL).stdout


@pytest.mark.parametrize("options", [["--judge", "tiny"], ["--judge", ""], ["--endpoint", "http://localhost:1"]])
def test_a_judge_needs_both_a_name_and_a_server(project, judged_skill, options):
    project.run(*EVAL, *options, code=2)


def test_git_ignores_the_verdicts_in_a_cache_inside_the_repository(project, judged_skill, judge, monkeypatch):
    monkeypatch.setenv("SKILLKIT_CACHE_DIR", str(project.root / "ci-cache"))
    judge.script["It uses"] = decide
    project.commit()

    project.run(*EVAL, *judge.options)

    assert git(project.root, "status", "--porcelain") == ""
