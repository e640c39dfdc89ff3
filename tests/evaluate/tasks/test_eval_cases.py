"""Reading evals/evals.json in the shapes that real files have, and starting one."""

import json

import pytest

from tests.support.triggers import by_case, evals

EVAL = ("eval", "-a", "claude-code")
ONCE = ("--runs", "1", "--threshold", "0")
CHECKS = {"checks": [{"reply": "."}]}


def add_skill(project, document, files=None):
    project.add("resize", {"evals/evals.json": json.dumps(document, indent=1), **(files or {})})


@pytest.mark.parametrize(
    ("document", "case_id"),
    [
        ({"skill_name": "resize", "notes": "", "evals": [{"id": 0, "prompt": "fit", "expected_output": "It fits"}]}, 0),
        ({"evals": [{"id": "a", "prompt": "fit", "expected_output": "Summary", "assertions": ["It fits"]}]}, "a"),
        ({"evals": [{"eval_name": "tablet", "prompt": "fit", "expectations": ["It fits"], "files": None}]}, "tablet"),
        (
            {"cases": [{"name": "tablet", "prompt": "fit", "assertions": [{"id": 1, "text": "It fits", "type": "x"}]}]},
            "tablet",
        ),
        ([{"query": "fit", "expected_behavior": ["It fits"]}], 1),
        ([{"prompt": "fit", "assertions": [{"type": "contains", "value": "840", "text": "It fits"}]}], 1),
        ([{"prompt": "fit", "assertions": [{"type": "not_contains", "text": "600", "description": "It fits"}]}], 1),
        ([{"question": "fit", "assertions": "It fits"}, {"question": "no", "expected_skill": None}], 1),
    ],
)
def test_the_shapes_of_real_files_are_read(project, agents, document, case_id):
    add_skill(project, document)

    report = project.json(*EVAL, *ONCE, code=1)

    assert by_case(report, "id", "assertions") == {"fit": (case_id, [{"text": "It fits", "remark": "not graded"}])}


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (
            {"scorers": []},
            "has no checks, assertions, expectations or expected_output; its only keys are prompt, scorers",
        ),
        ({"prompt": " ", **CHECKS}, "has no prompt"),
        ({"id": [1], **CHECKS}, "has an id that is neither"),
        ({"id": "1", **CHECKS}, "has the id 1, which an earlier case has too"),
        (
            {"assertions": [{"type": "contains", "value": "x"}]},
            "an item in `assertions` that is neither a sentence nor",
        ),
        ({"assertions": [{"type": "not_contains", "text": "sorry"}]}, "type not_contains, whose text may be a pattern"),
        ({"assertions": ["TODO: something"]}, "still has a TODO placeholder"),
        ({"checks": [{"file": "a", "match": "b"}]}, "has a check that is none of"),
        ({"checks": [{"run": ""}]}, "whose `run` is empty"),
        ({"checks": [{"reply": "(open"}]}, "not a regular expression"),
        ({"checks": [{"file": "../a"}]}, "outside the project"),
        ({"files": ["evals/files/gone.kt"], **CHECKS}, "needs evals/files/gone.kt, which is not in the skill"),
        ({"files": ["../../../notes.txt"], **CHECKS}, "which is not in the skill"),
        ({"files": ["evals"], **CHECKS}, "would show the agent evals/evals.json"),
    ],
)
def test_a_case_that_cannot_be_run_is_named_with_the_cause(project, agents, case, cause):
    project.write({"notes.txt": "private"})
    add_skill(project, [{"prompt": "fine", **CHECKS}, {"prompt": "fit", **case}])

    error = project.json(*EVAL, code=1)["error"]

    assert (error["code"], "case 2 " in error["message"], agents.runs) == ("bad-file", True, [])
    assert cause in error["message"]
    [warning] = [each for each in project.json("check")["findings"] if each["rule"] == "evals-invalid"]
    assert (f"{warning['path']}:{warning['line']}: {warning['message']}") == error["message"]


def test_an_input_may_not_change_the_agents_settings(project, agents):
    case = {"prompt": "fit", "files": ["evals/files/.claude"], **CHECKS}
    add_skill(project, [case], {"evals/files/.claude/settings.json": "{}"})

    error = project.json(*EVAL, code=1)["error"]

    assert (error["code"], agents.runs) == ("bad-file", [])
    assert "case 1 of resize has the file .claude/settings.json, which would change" in error["message"]


def test_check_only_warns_of_cases_that_are_not_packed_and_have_an_input_that_is_too_large(project):
    add_skill(project, [{"prompt": "fit", "files": ["evals/big"], **CHECKS}], {".skillignore": "evals/\n"})
    with (project.skills / "resize/evals/big").open("wb") as file:
        file.truncate(2**32)

    assert [each["rule"] for each in project.json("check")["findings"]] == ["evals-invalid"]


@pytest.mark.parametrize(
    "written",
    [
        "evals/files/ui",
        "files/ui/List.kt",
        "ui/List.kt",
        r".\evals\files\ui\List.kt",
        "skills/resize/evals/files/ui/List.kt",
        "plugins/resize/skills/resize/evals/files/ui/List.kt",
    ],
)
def test_an_input_is_found_however_its_path_starts_and_even_if_it_is_not_packed(project, agents, written):
    add_skill(
        project,
        [{"prompt": "fit", "files": [written], **CHECKS}],
        {"evals/files/ui/List.kt": "", ".skillignore": "evals/\n"},
    )

    project.run(*EVAL, *ONCE)

    assert all("ui/List.kt" in run["project"] for run in agents.runs)
    assert project.findings() == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_cases_as_windows_saves_them_are_read(project, agents, encoding):
    text = json.dumps([{"prompt": "więcej", **CHECKS}], indent=1, ensure_ascii=False).replace("\n", "\r\n")
    project.add("resize", {"evals/evals.json": text.encode(encoding)})

    assert list(by_case(project.json(*EVAL, "--dry-run"))) == ["więcej"]


def test_one_skills_broken_cases_fail_the_command_and_the_others_still_run(project, helpful_skill):
    project.add("broken", {"evals/evals.json": "{"})
    project.add("bare")

    report = project.json(*EVAL, *ONCE, code=1)

    assert by_case(report, "with") == {"fit": (1,)}
    assert {each["id"]: each["reason"]["code"] for each in report["untested"]} == {
        "bare": "no-cases",
        "broken": "bad-file",
    }


def test_init_starts_the_cases_once_and_can_be_undone(project, agents):
    project.add("resize")
    project.add("review", evals({"prompt": "mine", **CHECKS}))
    before = project.snapshot()
    assert "skillkit eval --init resize" in project.run(*EVAL, "resize", code=1).stderr

    project.run("eval", "--init", "--dry-run")
    assert project.snapshot() == before
    report = project.json("eval", "--init")

    assert {skill["id"]: skill["action"] for skill in report["skills"]} == {"resize": "updated", "review": "unchanged"}
    assert json.loads(project.read("resize/evals/evals.json"))["skill_name"] == "resize"
    for command in ("eval", "test"):
        assert project.json(command, "resize", "-a", "claude-code", code=1)["error"]["code"] == "no-cases"
    project.run("undo")
    assert not (project.skills / "resize/evals").exists()


def test_what_a_case_asks_for_and_does_not_get_is_pointed_out(project, agents):
    case = {"prompt": "fit", "files": ["evals/files", "SKILL.md"], "asertions": ["It fits"], "tags": [], **CHECKS}
    add_skill(project, [case], {f"evals/files/{name}": "text" for name in ("List.kt", "debug.jks", ".DS_Store")})

    keys, left_out, unfair = project.json(*EVAL, "--dry-run")["warnings"]

    assert keys.endswith("are ignored: asertions")
    assert "case 1 leaves out evals/files/debug.jks (private key); to give" in left_out
    assert "read the skill even in the runs that should be without it" in unfair

    add_skill(project, [{"prompt": "fit", "files": ["evals/files/debug.jks"], **CHECKS}])
    assert project.json(*EVAL, *ONCE)["warnings"] == []
    assert all("debug.jks" in run["project"] for run in agents.runs)


@pytest.mark.needs_posix
@pytest.mark.parametrize(
    ("target", "cause"), [("gone", "is a symlink that"), ("../evals.json", "would show the agent")]
)
def test_a_link_among_the_inputs_must_lead_to_a_file_that_the_agent_may_see(project, agents, target, cause):
    add_skill(project, [{"prompt": "fit", "files": ["evals/files"], **CHECKS}], {"evals/files/List.kt": ""})
    (project.skills / "resize/evals/files/link").symlink_to(target)

    assert cause in project.json(*EVAL, code=1)["error"]["message"]


def test_cases_at_the_root_of_the_project_are_mentioned_when_a_skill_has_none(project, agents):
    project.add("resize")
    (project.root / "evals").mkdir()
    (project.root / "evals/evals.json").write_text("[]")

    assert "move evals/ into" in project.json(*EVAL, code=1)["error"]["hint"]
