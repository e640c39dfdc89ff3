"""What `eval` gives an agent, and what it keeps. The agents here are stand-ins; tests/interop runs the real ones."""

import json
import signal
import sys
from pathlib import Path

import pytest

from tests.support.projects import git
from tests.support.skills import write_skill
from tests.support.triggers import PROGRAMS, by_case, cases, evals, require_nothing_left, wait_until

EVAL = ("eval", "-a", "claude-code")
ONCE = ("--runs", "1")
FIT = {"prompt": "fit", "checks": [{"reply": "840dp"}]}


@pytest.mark.parametrize("agent", PROGRAMS)
def test_every_agents_reply_is_graded_in_both_arms(project, helpful_skill, agent):
    report = project.json("eval", "-a", agent, *ONCE)

    tokens = None if agent == "copilot" else 120  # Its stand-in writes no file of usage.
    assert by_case(report, "id", "agent", "with", "without", "never_loaded", "tokens") == {
        "fit": (1, agent, 1, 0, 0, {"with": tokens, "without": tokens})
    }


def test_the_arms_differ_only_in_the_skill_and_neither_has_the_cases(project, agents):
    files = {
        "evals/files/ui/List.kt": "list",
        "evals/files/unused.kt": "",
        "evals/answer.md": "840dp",
        "scripts/a.py": "",
    }
    files |= {"eval_queries.json": "[]", **cases(["hit"]), **evals(FIT | {"files": ["evals/files/ui/List.kt"]})}
    project.add("resize", files)
    project.add("review")
    agents.on("fit", writes={"left-behind.txt": ""})
    before = project.snapshot()

    project.run(*EVAL, "--runs", 2, "--jobs", 1, code=1)

    skill = [".claude/skills/resize/SKILL.md", ".claude/skills/resize/scripts/a.py"]
    assert [run["project"] for run in agents.runs] == [[*skill, "ui/List.kt"], ["ui/List.kt"]] * 2
    assert len({tuple(run["arguments"][:-1]) for run in agents.runs}) == 1
    assert project.snapshot() == before
    require_nothing_left(agents)


def test_a_report_or_a_copy_of_the_cases_in_the_skills_folder_does_not_reach_the_agent(project, agents):
    files = evals(FIT)
    project.add("resize", files | {"backup.json": files["evals/evals.json"]})
    folder = project.skills / "resize"
    reports = ("--markdown", folder / "summary.md", "--junit", folder / "evals.xml")
    project.run(*EVAL, *ONCE, *reports, code=1)

    again = project.json(*EVAL, *ONCE, *reports, code=1)

    assert (again["runs"], again["warnings"]) == (0, [])
    assert sorted(run["project"] for run in agents.runs) == [[], [".claude/skills/resize/SKILL.md"]]
    (warning,) = project.json(*EVAL, "--dry-run")["warnings"]
    assert warning.startswith("the agent can read summary.md, which repeats an assertion of case 1")


def test_a_changed_input_file_needs_new_runs_in_both_arms(project, agents):
    project.add("resize", evals(FIT | {"files": ["evals/files/List.kt"]}) | {"evals/files/List.kt": "list"})
    project.run(*EVAL, *ONCE, code=1)

    project.append("resize/evals/files/List.kt", "more")

    assert project.json(*EVAL, *ONCE, "--dry-run")["runs"] == 2


def test_each_runs_transcript_and_outputs_are_kept_where_git_ignores_them(project, agents, monkeypatch):
    monkeypatch.setenv("SKILLKIT_CACHE_DIR", str(project.root / "ci-cache"))
    project.add("resize", evals(FIT | {"files": ["same.kt"]}) | {"same.kt": "same"})
    project.commit()
    writes = {"ui/New.kt": "new", "node_modules/big.js": "", "venv/pyvenv.cfg": "", "same.kt": "same"}
    agents.on("fit", says="Use 840dp.", writes=writes)

    report = project.json(*EVAL, *ONCE)

    folder = Path(report["skills"][0]["cases"][0]["runs"][0]["folder"])
    assert [path.name for path in (folder / "outputs").rglob("*.*")] == ["New.kt"]
    assert (folder / "reply.md").read_text() == "Use 840dp."
    assert '"subtype": "init"' in (folder / "transcript.jsonl").read_text()
    assert f"Transcripts and outputs are in {folder.parents[1]}\n" in project.run(*EVAL, *ONCE).stdout
    assert git(project.root, "status", "--porcelain") == ""


def test_a_changed_check_needs_no_new_run_and_a_changed_skill_only_its_own_arm(project, helpful_skill, agents):
    project.run(*EVAL, *ONCE)

    project.replace("ui/resize/evals/evals.json", "840dp", "600dp")
    report = project.json(*EVAL, *ONCE, code=1)
    assert (by_case(report, "with", "without"), len(agents.runs)) == ({"fit": (0, 1)}, 2)

    def count_runs(*options):
        return project.json(*EVAL, *ONCE, "--dry-run", *options)["runs"]

    assert [count_runs(), count_runs("--no-cache")] == [0, 2]
    assert count_runs("--allow-commands") == 2
    project.append("ui/resize/SKILL.md", "More.\n")
    assert count_runs() == 1
    project.replace("ui/resize/evals/evals.json", '"fit"', '"fit it"')
    assert count_runs() == 2


def test_a_stored_run_of_version_1_is_read_and_an_altered_one_is_made_again(project, helpful_skill):
    runs = project.json(*EVAL, *ONCE)["skills"][0]["cases"][0]["runs"]
    stored, altered = (Path(run["folder"]) for run in runs)
    (stored / "run.json").write_bytes((Path(__file__).parents[2] / "samples/v1/eval-run.json").read_bytes())
    (altered / "reply.md").write_text("Use 840dp.")

    report = project.json(*EVAL, *ONCE)

    assert (report["cached"], report["runs"]) == (1, 1)
    assert by_case(report, "with", "without", "tokens") == {"fit": (1, 0, {"with": 4321, "without": 120})}


def test_it_says_how_many_runs_it_takes_and_makes_none_past_the_limit(project, helpful_skill, agents, tmp_path):
    assert "would make 12 runs for 1 case" in project.run(*EVAL, "-a", "gemini", "--dry-run").stdout
    assert project.json(*EVAL, "--max-runs", 5, code=1)["error"]["code"] == "limit"
    assert (agents.runs, (tmp_path / "cache").exists()) == ([], False)


@pytest.mark.parametrize(
    "step",
    [{"exit_code": 7}, {"is_cut_off": True}, {"picks": "resize", "loads": False}, {"hangs": True}],
    ids=lambda step: [*step][-1],
)
def test_a_run_that_goes_wrong_has_no_result_and_is_made_again(project, helpful_skill, agents, step):
    agents.on("fit", if_shown="840dp", says="840dp", otherwise={"says": "840dp"}, **step)

    report = project.json(*EVAL, *ONCE, "--timeout", 4 if "hangs" in step else 60, code=3)

    assert by_case(report, "with", "without", "verdict") == {"fit": (None, 1, None)}
    assert Path(report["skills"][0]["cases"][0]["runs"][0]["folder"], "transcript.jsonl").is_file()
    assert project.json(*EVAL, *ONCE, "--dry-run")["runs"] == 1
    require_nothing_left(agents)


@pytest.mark.needs_posix
def test_an_interrupted_eval_leaves_no_process_and_keeps_its_finished_runs(project, helpful_skill, agents):
    agents.on("fit", if_shown="840dp", otherwise={"hangs": True})
    process = project.spawn(*EVAL, "--jobs", 1, "--json")
    wait_until(lambda: len(agents.runs) == 2)

    process.send_signal(signal.SIGINT)

    assert json.loads(process.communicate()[0])["error"]["code"] == "interrupted"
    assert (process.returncode, len(agents.runs)) == (130, 2)
    require_nothing_left(agents)
    assert project.json(*EVAL, "--dry-run")["cached"] == 1


@pytest.mark.parametrize("agent", ["claude-code", "gemini"])
def test_an_arm_that_has_the_wrong_skills_has_no_result(project, helpful_skill, agents, agent):
    agents.set(built_in=["resize"])
    report = project.json("eval", "-a", agent, *ONCE, code=3)
    assert "in a run that must not have it" in report["error"]["message"]

    agents.set(built_in=[], withheld=["resize"])
    assert project.json("eval", "-a", agent, *ONCE, "--no-cache", code=3)["error"]["code"] == "not-offered"


def test_a_users_copy_that_cannot_be_hidden_is_refused(project, helpful_skill, agents, home):
    copy = write_skill(home / ".config/opencode/skills/resize")

    assert str(copy) in project.run("eval", "-a", "opencode", code=3).stderr
    assert agents.runs == []


def test_against_compares_with_the_skill_at_a_ref_even_after_a_rename(project, helpful_skill, agents):
    project.replace("ui/resize/SKILL.md", "840dp", "600dp")
    project.commit("v1")
    assert "hasn't changed since v1" in project.run(*EVAL, *ONCE, "--against", "v1", "--dry-run").stderr
    project.replace("ui/resize/SKILL.md", "600dp", "840dp")
    project.run("mv", "resize", "ui/adapt")
    agents.on("fit", if_shown="840dp", picks="adapt", says="840dp", otherwise={"picks": "resize"})

    report = project.json(*EVAL, *ONCE, "--against", "v1", "--jobs", 1)

    assert by_case(report, "with", "without") == {"fit": (1, 0)}
    assert [run["project"] for run in agents.runs] == [
        [f".claude/skills/{name}/SKILL.md"] for name in ("adapt", "resize")
    ]
    assert project.json(*EVAL, "--against", "nowhere", code=1)["error"]["code"] == "not-found"


def test_a_skill_that_is_new_since_the_ref_is_compared_with_no_skill(project, agents):
    project.commit("v1")
    project.add("resize", evals(FIT))

    assert "didn't exist at v1" in project.run(*EVAL, *ONCE, "--against", "v1", code=1).stderr
    assert sorted(len(run["project"]) for run in agents.runs) == [0, 1]


def test_a_check_runs_a_command_only_if_allowed_and_in_the_project_as_the_agent_left_it(project, agents):
    script = "import os, sys; print('Looked.'); sys.exit(os.path.exists('old.kt') or not os.path.exists('new.kt'))"
    case = {"prompt": "fit", "files": ["evals/files/old.kt"]}
    folder = project.skills / "resize"
    case["checks"] = [{"run": f'"{sys.executable}" "{folder / "evals/grade.py"}"'}]
    project.add("resize", evals(case) | {"evals/files/old.kt": "", "evals/grade.py": script})
    agents.on("fit", if_shown="resize", writes={"new.kt": ""}, deletes=["old.kt"], otherwise={})

    assert "--allow-commands" in project.json(*EVAL, code=1)["error"]["hint"]
    assert agents.runs == []
    report = project.json(*EVAL, *ONCE, "--allow-commands")

    assert by_case(report, "with", "without") == {"fit": (1, 0)}
    assert report["skills"][0]["cases"][0]["runs"][1]["grades"][0]["evidence"] == "exit code 1: Looked."
    assert any("`run` checks are not confined" in warning for warning in report["warnings"])


@pytest.mark.needs_posix
def test_a_check_knows_the_skills_folder_and_runs_in_codexs_sandbox(project, agents):
    command = 'test -f "$SKILL_DIR/evals/evals.json" && test "$SANDBOXED" = yes'
    project.add("resize", evals({"prompt": "fit", "checks": [{"run": command}]}))

    report = project.json("eval", "-a", "codex", *ONCE, "--allow-commands")

    assert (by_case(report, "with"), report["warnings"]) == ({"fit": (1,)}, [])


def test_the_agent_gets_a_shell_only_if_commands_are_allowed(project, helpful_skill, agents):
    project.run(*EVAL, *ONCE)
    project.run(*EVAL, *ONCE, "--allow-commands")

    assert ["Bash" in run["arguments"][run["arguments"].index("--tools") + 1] for run in agents.runs] == [
        False,
        False,
        True,
        True,
    ]
    assert "are not confined" in project.run("eval", "-a", "opencode", "--allow-commands", "--dry-run").stderr


def test_commands_for_somebody_elses_skill_need_trust(project, upstream, agents):
    upstream.add("theirs", evals(FIT))
    upstream.commit()
    project.run("install", upstream.url, "-s", "theirs")
    agents.on("fit", says="840dp")

    assert project.json(*EVAL, "--allow-commands", code=1)["error"]["code"] == "untrusted-source"
    assert agents.runs == []
    project.run(*EVAL, *ONCE)
    project.run(*EVAL, *ONCE, "--allow-commands", "--trust")


def test_codex_is_not_asked_to_edit_a_file_unless_it_may_run_commands(project, agents):
    project.add("resize", evals({"prompt": "fit", "checks": [{"file": "New.kt"}]}))

    assert "--allow-commands" in project.json("eval", "-a", "codex", code=1)["error"]["hint"]


def test_a_dry_run_checks_the_cases_and_shows_its_plan_though_the_agent_is_missing(project):
    project.add("resize", evals(FIT))
    project.add("broken", evals({"prompt": "fit", "checks": [{"reply": "("}]}))

    run = project.run(*EVAL, "--dry-run", code=3)

    assert run.stdout == "would make 6 runs for 1 case, with Claude Code\n"
    assert "Claude Code is not installed" in run.stderr
    assert "broken/evals/evals.json" in run.stderr
    assert "making" not in project.run(*EVAL, code=3).text
