"""The file of cases: its variants, `--init`, and what `check` and a policy say of it."""

import json
from pathlib import Path

import pytest

from tests.support.triggers import by_query, cases

FILE = "evals/eval_queries.json"
STANDARD = [{"query": "Użyj", "should_trigger": True}, {"query": "Sum", "should_trigger": False}]
TEXT = json.dumps(STANDARD, indent=2, ensure_ascii=False)
PLAN = ("test", "--model", "m", "--endpoint", "http://localhost:1", "--dry-run")
# `test` can use these files, but `eval` refuses them.
ONLY_FOR_TEST = [
    {FILE: TEXT, "evals/evals.json": '{"in": "a form of its own"}'},
    {
        "evals/evals.json": '{"evals": [{"id": 0, "eval_name": "a", "prompt": "Użyj", "expectations": []},'
        '{"id": 1, "prompt": "Sum", "expected_output": "4", "should_trigger": false}]}'
    },
]


@pytest.mark.parametrize(
    "files",
    [
        {FILE: TEXT},
        {FILE: TEXT.replace("\n", "\r\n").encode("utf-8-sig")},
        {FILE: TEXT.encode("utf-16")},
        {FILE: TEXT.replace('"query"', '"prompt"').replace("true", '"true"')},
        {FILE: json.dumps({"skill_name": "resize", "queries": STANDARD})},
        {"eval_queries.json": TEXT},
        {"evals/trigger-evals.json": TEXT},
        {"evals/trigger_eval.json": TEXT},
        {
            "evals/train_queries.json": json.dumps(STANDARD[:1]),
            "evals/validation_queries.json": json.dumps(STANDARD[1:]),
        },
        {
            "evals/evals.json": '[{"id": "a", "question": "Użyj", "expected_skill": "resize"},'
            '{"id": "b", "question": "Sum", "expected_skill": null}]'
        },
        *ONLY_FOR_TEST,
    ],
)
def test_cases_are_read_in_the_forms_that_people_keep(project, files):
    project.add("resize", files)

    assert by_query(project.json(*PLAN), "should_trigger") == {"Użyj": (True,), "Sum": (False,)}
    assert project.rules() == (["evals-invalid"] if files in ONLY_FOR_TEST else [])


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (TEXT.replace("false", "no"), 8, "not valid JSON"),
        (TEXT.replace("false", '"maybe"'), 7, "case 2 has a should_trigger that is neither"),
        (TEXT.replace('"should_trigger": false', '"trigger": false'), 7, "case 2 has no should_trigger"),
        (TEXT.replace("false", 'false, "should_trigger": true'), 1, "appears twice"),
        (TEXT.replace("Sum", "Użyj"), 7, "the opposite should_trigger"),
        (TEXT.replace("Użyj", " "), 3, "case 1 has no query"),
        (TEXT.replace('"query": "Sum"', '"request": "Sum"'), 6, "case 2 has no query"),
        (TEXT.replace("Sum", "\\ud800"), 7, "surrogate"),
        (TEXT.encode("cp1250"), 3, "not valid UTF-8"),
        ('["Użyj"]', 1, "case 1 has no query"),
        ("{}", 1, "not a list"),
        pytest.param("[" * 100_000, 1, "nested too deeply", id="nested"),
    ],
)
def test_faulty_cases_are_reported_by_check_and_fail_the_test(project, text, line, said):
    project.add("resize", {FILE: text})

    (finding,) = project.findings()

    assert (finding["rule"], finding["severity"], finding["line"]) == ("cases-invalid", "warning", line)
    assert said in finding["message"]
    assert f"resize/{FILE}:{line}: {finding['message']}" in project.run(*PLAN, code=1).stderr


def test_a_repeated_query_is_run_once_and_is_a_warning(project):
    project.add("resize", cases(["Fit", "Fit"]))

    assert [(finding["rule"], finding["line"]) for finding in project.findings()] == [("case-unused", 7)]
    assert project.json(*PLAN)["runs"] == 3


def test_an_unwritten_task_is_found_beside_finished_trigger_cases(project):
    project.add("fresh", {FILE: TEXT})
    project.run("eval", "--init", "fresh")

    [finding] = project.findings("fresh")

    assert (finding["rule"], Path(finding["path"]).name) == ("case-unused", "evals.json")
    assert finding["hint"] == "write a real task"


def test_init_starts_the_file_and_its_placeholders_are_never_scored(project, upstream):
    project.run("install", upstream.url)
    project.add("fresh")
    project.add("done", {"eval_queries.json": TEXT})
    project.run("link", "--copy")

    actions = {skill["id"]: skill["action"] for skill in project.json("test", "--init")["skills"]}

    assert actions == {"done": "unchanged", "fresh": "updated"}
    assert [case["should_trigger"] for case in json.loads(project.read(f"fresh/{FILE}"))] == [True, False]
    assert project.rules("fresh") == ["case-unused"] * 2
    assert "TODO placeholder" in project.run(*PLAN, "fresh", code=1).stderr
    project.run("status", "--check")


def test_init_leaves_a_faulty_file_alone(project):
    project.add("resize", {FILE: "my notes"})

    project.run("test", "--init", "resize")

    assert project.read(f"resize/{FILE}") == "my notes"


def test_a_test_of_nothing_fails_and_skills_without_cases_are_named(project, model):
    assert project.json("test", *model.options, code=1)["error"]["code"] == "no-skills"
    project.add("ui/bare")
    project.add("ui/empty", {FILE: "[]"})
    assert "ui/bare, ui/empty" in project.run("test", *model.options, code=1).stderr

    project.add("ui/resize", cases(should_not=["Sum"]))
    assert [each["id"] for each in project.json("test", "ui", *model.options)["untested"]] == ["ui/bare", "ui/empty"]
    project.run("test", "resize", "bare", *model.options, code=1)


def test_a_broken_skill_fails_the_test_and_the_others_are_still_run(project, model):
    project.add("resize", cases(should_not=["Sum"]))
    project.add("twin/resize", cases(["Fit"]), description="Another.")
    project.add("torn", cases(["Tear"]) | {"SKILL.md": "No frontmatter\n"})

    report = project.json("test", *model.options, code=1)

    assert by_query(report, "passed") == {"Sum": (True,)}
    assert [each["reason"]["code"] for each in report["untested"]] == ["unreadable-skill", "ambiguous"]


def test_a_policy_requires_cases_of_each_kind_from_own_skills(project, upstream):
    project.write({"skillkit.yaml": "policy:\n  min-cases: {should-trigger: 2, should-not-trigger: 1}\n"})
    project.run("install", upstream.url)
    project.add("own", cases(["Fit"], ["Sum"]))
    (finding,) = project.findings()
    assert finding["rule"] == "policy-cases"
    assert finding["message"].startswith("the skill has 1 case that should trigger it, but the policy requires 2")

    project.add("own", cases(["Fit", "Fold"], ["Sum"]) | {".skillignore": "evals/\n"})

    assert project.findings() == []


def test_cases_are_packed_and_installed_with_their_skill(project, author):
    author.add("resize", {FILE: TEXT})
    author.run("pack")

    project.run("install", author.root / "dist/resize-1.0.skill")

    assert project.read(f"resize/{FILE}") == TEXT


def test_skillkits_own_skill_has_cases_of_both_kinds(project):
    project.run("install", "skillkit-authoring")

    expectations = [wanted for (wanted,) in by_query(project.json(*PLAN), "should_trigger").values()]

    assert min(expectations.count(True), expectations.count(False)) >= 8
