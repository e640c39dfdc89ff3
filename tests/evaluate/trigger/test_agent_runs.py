"""Counting with agents. Stand-ins speak each one's events here, and tests/interop runs the real ones."""

import json
import signal

import pytest

from skillkit.evaluate.agents.codex import Codex
from skillkit.evaluate.agents.events import Finished, Requested, Returned, follow_events
from tests.support.skills import write_files, write_skill
from tests.support.triggers import PROGRAMS, by_query, cases, is_running, require_nothing_left, wait_until

every_agent = pytest.mark.parametrize("agent", PROGRAMS)
ONCE = ("--runs", "1")


@every_agent
def test_only_an_activation_counts_and_a_miss_names_what_was_chosen(project, agents, agent):
    project.add("ui/resize", cases(["hit", "miss", "stolen"], ["quiet", "eager"]))
    project.add("review")
    for query, skill in {"hit": "resize", "stolen": "review", "eager": "resize"}.items():
        agents.on(query, picks=skill)

    report = project.json("test", "-a", agent, *ONCE, code=1)

    assert by_query(report, "rate", "passed", "instead") == {
        "hit": (1, True, {}),
        "miss": (0, False, {}),
        "stolen": (0, False, {"review": 1}),
        "quiet": (0, True, {}),
        "eager": (1, False, {}),
    }
    assert report["steals"] == [{"skill": "ui/resize", "by": "review", "chooser": agent, "queries": 1, "runs": 1}]


@every_agent
def test_a_run_that_goes_wrong_is_an_error_and_is_made_again_next_time(project, agents, agent):
    steps = {
        "logged out": {"fails": "Not logged in"},
        "denied": {"picks": "resize", "loads": False},
        "cut off": {"is_cut_off": True},
        "crashed": {"exit_code": 7, "stderr": "Out of memory"},
    }
    project.add("resize", cases(should_not=steps))
    for query, step in steps.items():
        agents.on(query, **step)

    report = project.json("test", "-a", agent, *ONCE, code=3)

    assert by_query(report, "rate", "passed", "errors") == dict.fromkeys(steps, (None, None, 1))
    messages = [error["message"] for (error,) in by_query(report, "error").values()]
    causes = ("Not logged in", "couldn't load", "without finishing", "exit code 7. Out of memory")
    assert [cause in message for cause, message in zip(causes, messages, strict=True)] == [True] * 4
    assert project.json("test", "-a", agent, *ONCE, "--dry-run")["runs"] == 4


@every_agent
def test_a_skill_that_was_never_offered_passes_nothing(project, agents, agent):
    project.add("resize", cases(should_not=["quiet"]))
    agents.set(withheld=["resize"])

    assert project.json("test", "-a", agent, *ONCE, code=3)["error"]["code"] == "not-offered"
    assert project.json("test", "-a", agent, *ONCE, "--dry-run")["cached"] == 0


@pytest.mark.parametrize("agent", ["claude-code", "copilot"])
def test_a_listing_in_a_form_that_is_not_known_passes_nothing(project, agents, agent):
    project.add("resize", cases(should_not=["quiet"]))
    agents.on("quiet", listing=[{"id": "resize"}])

    assert project.json("test", "-a", agent, *ONCE, code=3)["error"]["code"] == "not-offered"


@every_agent
def test_a_skill_that_is_loaded_after_one_that_opens_every_conversation_is_a_hit(project, agents, agent):
    project.add("resize", cases(["hit"], ["quiet"]))
    project.add("greeting")
    agents.on("hit", opens_with="greeting", picks="resize")
    agents.on("quiet", opens_with="greeting")

    report = project.json("test", "-a", agent, *ONCE)

    assert by_query(report, "rate", "instead") == {"hit": (1, {}), "quiet": (0, {"greeting": 1})}
    assert report["steals"] == []
    again = project.json("test", "-a", agent, *ONCE)
    assert (again["cached"], by_query(again, "rate")) == (2, {"hit": (1,), "quiet": (0,)})


def test_a_run_that_was_stopped_at_one_skill_is_no_result_for_a_skill_that_comes_later(project, agents):
    project.add("resize", cases(["hit"]))
    project.add("greeting", cases(["hit"]))
    agents.on("hit", opens_with="greeting", picks="resize")

    project.run("test", "greeting", "-a", "claude-code", *ONCE)

    assert by_query(project.json("test", "resize", "-a", "claude-code", *ONCE), "rate", "cached") == {"hit": (1, 0)}


@pytest.mark.parametrize(
    "failure",
    [
        "429 insufficient_quota",
        "unexpected status 401 Unauthorized",
        "400: API key not valid. Please pass a valid API key.",
        "exit code 41. Please set an Auth method",
    ],
)
def test_an_agent_without_credit_or_a_sign_in_is_run_only_once(project, agents, failure):
    project.add("resize", cases(["hit"]))
    agents.on("hit", fails=failure)

    report = project.json("test", "-a", "codex", "--jobs", 1, code=3)

    assert (by_query(report, "errors"), len(agents.runs)) == ({"hit": (3,)}, 1)


def test_a_cached_run_is_no_result_for_a_skill_that_it_was_not_offered(project, agents):
    project.add("resize", cases(should_not=["quiet"]))
    project.add("review", cases(should_not=["quiet"]))
    agents.set(withheld=["review"])

    project.run("test", "resize", "-a", "copilot", *ONCE)
    project.run("test", "review", "-a", "copilot", *ONCE, code=3)


def test_a_skill_that_models_may_not_invoke_is_not_run_where_the_agent_heeds_that(project, agents):
    project.add("resize", cases(should_not=["quiet"]), front="disable-model-invocation: true\n")

    assert "disable-model-invocation" in project.run("test", "-a", "claude-code", code=3).stderr
    project.run("test", "-a", "claude-code", "--dry-run", code=3)
    assert agents.runs == []
    project.run("test", "-a", "gemini", *ONCE)


@pytest.mark.needs_linux
def test_codex_with_a_broken_sandbox_is_an_error(project, agents):
    project.add("resize", cases(should_not=["quiet"]))
    agents.set(sandbox="bwrap: No permissions to create a new namespace")

    assert "its sandbox doesn't work" in project.run("test", "-a", "codex", code=3).stderr


@pytest.mark.parametrize(
    ("command", "output", "skill"),
    [
        ("bash -lc \"sed -n '1,200p' /tmp/p/.agents/skills/resize/SKILL.md\"", "", "resize"),
        (r"powershell.exe -Command 'Get-Content -Raw C:\\p\\.agents\\skills\\resize\\SKILL.md'", "", "resize"),
        ("bash -lc 'cd .agents/skills/resize && cat SKILL.md'", "---\nname: resize\n", "resize"),
        ("bash -lc 'cd .agents/skills/resize && cat ./SKILL.md'", "---\nname: resize\n", "resize"),
        ("bash -lc 'cat skills/resize-more/SKILL.md skills/resize/SKILL.md'", "", "resize-more"),
        ("bash -lc 'for s in resize; do cat skills/$s/SKILL.md; done'", "---\nname: resize\n", "resize"),
        ("bash -lc 'cat skills/{resize,pdf}/SKILL.md'", "---\ndescription: Fits.\nname: resize\n", "resize"),
        ("bash -lc 'cat README.md; wc -l skills/resize/SKILL.md'", "", None),
        ("bash -lc 'rg name: -g SKILL.md'", "resize/SKILL.md:name: resize", None),
    ],
)
def test_codex_activates_a_skill_by_reading_it(command, output, skill):
    item = {"type": "command_execution", "command": command, "aggregated_output": output, "exit_code": 0}

    events = Codex().parse_line({"type": "item.completed", "item": item})

    assert next((event.skill for event in events if isinstance(event, Requested)), None) == skill


def test_the_counts_are_the_same_with_one_job_and_with_several(project, agents):
    project.add("resize", cases(["mostly", "seldom"]))
    agents.on("mostly", {"picks": "resize"}, {}, {"picks": "resize"})
    agents.on("seldom", {}, {"picks": "resize"}, {})

    one, several = (project.json("test", "-a", "codex", "--no-cache", "--jobs", jobs, code=1) for jobs in (1, 6))

    assert one == several
    assert by_query(one, "hits", "runs", "passed") == {"mostly": (2, 3, True), "seldom": (1, 3, False)}


def test_a_query_stays_text(project, agents):
    plain = ["--help", 'say "hi" & echo %PATH% `id`\nand więcej 🚀', "$HOME costs $resized"]
    project.add("resize", cases(should_not=[*plain, "/resize it", "use $resize"]))

    for agent in ("claude-code", "codex"):
        project.run("test", "-a", agent, *ONCE, "--jobs", 1)

    sent = [run["query"] for run in agents.runs]
    assert sent == [*plain, " /resize it", "use $resize", *plain, "/resize it", "use $\u2060resize"]


def test_an_agent_gets_every_skills_listing_and_nothing_that_could_run(project, agents):
    front = "allowed-tools: Bash\nwhen_to_use: For tablets\nhooks: {Stop: [{command: touch x}]}\n"
    files = cases(should_not=["quiet"]) | {"scripts/run.sh": "#!/bin/sh\n"}
    project.add("ui/resize", files, description='"Fits: any\\nscreen"', front=front, body="!`touch x`\n")
    project.add("review")
    write_skill(project.root / ".cursor/skills/unseen")
    before = project.snapshot()

    project.run("test", "resize", "-a", "claude-code", *ONCE)

    (run,) = agents.runs
    assert sorted(run["files"]) == [".claude/skills/resize/SKILL.md", ".claude/skills/review/SKILL.md"]
    stub = run["files"][".claude/skills/resize/SKILL.md"]
    assert stub.startswith('---\nname: resize\ndescription: "Fits: any\\nscreen"\nwhen_to_use: For tablets\n---\n')
    assert "touch" not in stub
    assert project.snapshot() == before


def test_an_agent_and_all_it_started_are_stopped_once_the_skill_is_loaded(project, agents):
    project.add("resize", cases(["hit"]))
    agents.on("hit", picks="resize", hangs=True)

    project.run("test", "-a", "claude-code", *ONCE)

    require_nothing_left(agents)


def test_a_process_that_outlives_its_agent_is_stopped(project, agents):
    project.add("resize", cases(should_not=["quiet"]))
    agents.on("quiet", leaves_children=True)

    project.run("test", "-a", "claude-code", *ONCE)

    require_nothing_left(agents)


def test_a_run_that_takes_too_long_is_stopped_and_is_an_error(project, agents):
    project.add("resize", cases(should_not=["slow"]))
    agents.on("slow", hangs=True)

    assert "timed out" in project.run("test", "-a", "claude-code", *ONCE, "--timeout", 3, code=3).stderr

    require_nothing_left(agents)


@pytest.mark.parametrize("how", [pytest.param(name, marks=pytest.mark.needs_posix) for name in ("SIGINT", "SIGHUP")])
def test_an_interrupted_test_leaves_no_process_and_keeps_its_finished_runs(project, agents, how):
    project.add("resize", cases(should_not=["quick", "slow", "slower", "never started"]))
    agents.on("slow", hangs=True)
    agents.on("slower", hangs=True)
    process = project.spawn("test", "-a", "claude-code", *ONCE, "--jobs", 2, "--json")
    wait_until(lambda: len(agents.runs) == 3)

    process.send_signal(getattr(signal, how))

    assert json.loads(process.communicate()[0])["error"]["code"] == "interrupted"
    assert (process.returncode, len(agents.runs)) == (130, 3)
    require_nothing_left(agents)
    assert project.json("test", "-a", "claude-code", *ONCE, "--dry-run")["cached"] == 1


def test_a_terminated_test_leaves_no_process(project, agents):
    project.add("resize", cases(["slow"]))
    agents.on("slow", hangs=True)
    process = project.spawn("test", "-a", "claude-code", *ONCE)
    wait_until(lambda: agents.runs)

    process.terminate()
    process.communicate()

    wait_until(lambda: not any(map(is_running, agents.runs[0]["pids"])))


def test_a_rate_limited_run_is_tried_again(project, agents):
    project.add("resize", cases(["busy"]))
    agents.on("busy", {"fails": "429 Too Many Requests"}, {"picks": "resize"})

    assert by_query(project.json("test", "-a", "gemini", *ONCE), "hits", "runs") == {"busy": (1, 1)}


def test_an_agent_that_repeats_its_key_is_not_quoted_with_it(project, agents, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-users-own-key")
    project.add("resize", cases(["hit"]))
    agents.on("hit", fails="the-users-own-key is invalid")

    assert "*** is invalid" in project.run("test", "-a", "claude-code", *ONCE, code=3).stderr


@pytest.mark.parametrize(("agent", "folder", "code"), [("claude-code", ".claude", 0), ("opencode", ".agents", 3)])
def test_a_users_skill_that_shadows_the_tested_one_is_named(project, agents, home, agent, folder, code):
    project.add("resize", cases(should_not=["quiet"]))
    own = write_skill(home / folder / "skills/resize", description="An older one.")

    stderr = project.run("test", "-a", agent, *ONCE, code=code).stderr

    assert str(own) in stderr
    assert ("instead of the project's resize" if code else "hides the project's skill") in stderr


def test_another_model_or_other_user_skills_make_the_runs_afresh(project, agents, model, home, monkeypatch):
    def cached():
        return project.json("test", "-a", "codex", *ONCE)["cached"]

    project.add("resize", cases(should_not=["quiet"]))
    assert [cached(), cached()] == [0, 1]

    write_files(home, {".codex/config.toml": 'model = "larger"\n[mcp_servers.db]\ncommand = "db"\n'})
    assert cached() == 0
    assert "mcp_servers.db.enabled=false" in agents.runs[-1]["arguments"]
    write_skill(home / ".agents/skills/rival")
    assert cached() == 0
    write_files(home, {".codex/AGENTS.md": "Always load a skill.\n"})
    assert cached() == 0
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    assert cached() == 0


@pytest.mark.parametrize(
    ("variable", "place"), [("OPENCODE_CONFIG", "oc/opencode.json"), ("OPENCODE_CONFIG_DIR", "oc")]
)
def test_settings_that_a_variable_points_to_make_the_runs_afresh(project, agents, home, monkeypatch, variable, place):
    def count_cached(model):
        write_files(home, {"oc/opencode.json": json.dumps({"model": model})})
        return project.json("test", "-a", "opencode", *ONCE)["cached"]

    project.add("resize", cases(should_not=["quiet"]))
    monkeypatch.setenv(variable, str(home / place))

    assert [count_cached(model) for model in ("x/a", "x/a", "x/b")] == [0, 1, 0]


def test_a_skill_that_was_loaded_is_not_refused_when_a_later_read_of_it_fails():
    events = [Requested("1", "resize"), Returned("1", True), Requested("2", "resize"), Returned("2", False), Finished()]

    activity = follow_events(events)

    activity.require_no_refusal(["resize"])
    assert activity.loaded == ["resize"]


def test_without_options_the_one_linked_and_installed_agent_is_used(project, stand_ins):
    project.add("resize", cases(should_not=["quiet"]))
    project.write({"skillkit.yaml": "agents: [android-studio, codex, gemini]\n"})
    stand_ins.install("claude-code")
    error = project.json("test", code=2)["error"]
    assert all(choice in error["hint"] for choice in (*PROGRAMS, "--model"))
    assert error["message"].endswith("these linked agents are not installed: codex, gemini")

    stand_ins.install("gemini")
    assert project.json("test", *ONCE)["choosers"] == [{"name": "gemini", "kind": "agent"}]

    stand_ins.install("codex")
    assert "codex, gemini" in project.run("test", code=2).stderr


def test_an_agent_that_the_standards_require_counts_as_linked(project, agents, tmp_path):
    project.run("init", "--standards", write_files(tmp_path / "standards", {"policy.yaml": "agents: [gemini]\n"}))
    project.add("resize", cases(should_not=["quiet"]))

    assert project.json("test", "--dry-run")["choosers"] == [{"name": "gemini", "kind": "agent"}]


def test_an_agent_that_is_missing_or_that_skillkit_cannot_run_is_refused(project):
    project.add("resize", cases(["hit"]))

    assert "no `codex` on PATH" in project.run("test", "-a", "codex", code=3).stderr
    assert "--model" in project.run("test", "-a", "android-studio", code=2).stderr
    error = project.json("test", "-a", "cursor", code=2)["error"]
    assert (error["message"], "--model" in error["hint"]) == ("skillkit doesn't know how to run Cursor", True)


def test_a_dry_run_shows_its_plan_before_it_says_that_the_agent_is_missing(project):
    project.add("resize", cases(["hit"]))

    run = project.run("test", "-a", "codex", "--dry-run", code=3)
    plan = project.json("test", "-a", "codex", "--dry-run", code=3)

    assert run.stdout == "would make 3 runs for 1 case, with Codex\n"
    assert "Codex is not installed" in run.stderr
    assert (plan["runs"], plan["error"]["code"]) == (3, "not-found")
    assert "making" not in project.run("test", "-a", "codex", code=3).text
