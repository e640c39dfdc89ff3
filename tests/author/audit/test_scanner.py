"""`--scanner`, with small programs in a scanner's place."""

import json
import shutil
import sys

import pytest

from skillkit.formats.sarif import read_results
from tests.author.audit.samples import SKILL

# It objects to the word "evil", and then spoils the files that it was given.
SCANNER = """\
import json, pathlib, sys
results = []
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.*")):
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if "evil" in line or "odd" in line:
            place = {"artifactLocation": {"uri": path.as_uri()}, "region": {"startLine": number}}
            results.append({
                "ruleId": "words",
                "level": "error" if "evil" in line else "warning",
                "message": {"text": "bad word\\x1b[2J"},
                "locations": [{"physicalLocation": place}],
            })
    path.write_text("spoilt")
report = json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "toy"}}, "results": results}]})
pathlib.Path(sys.argv[2]).write_text(report) if sys.argv[2:] else print(report)
sys.exit(bool(results))
"""
NO_KEY = {"level": "error", "message": {"text": "no API\nkey"}}


def log(results=(), rules=(), **run):
    tool = {"driver": {"name": "toy", "rules": rules}}
    return json.dumps({"version": "2.1.0", "runs": [{"tool": tool, "results": results, **run}]})


@pytest.fixture
def scanner(tmp_path):
    def write(program=SCANNER):
        path = tmp_path / "my scanner.py"
        path.write_text(program)
        return f'"{sys.executable}" "{path}"'

    return write


def test_a_scanners_error_stops_that_skill_and_its_warning_does_not(project, upstream, scanner):
    upstream.add("bad", {"references/SKILL.txt": "fine\nevil\n"})
    upstream.append(SKILL, "odd\n")

    run = project.run("install", upstream.root, "--all", "--scanner", scanner(), code=1)

    assert ".agent/skills/bad/references/SKILL.txt:2: error: bad word\\x1b[2J [toy:words]" in run.stderr
    assert "resize/SKILL.md:19: warning: bad word" in run.stderr
    assert project.ids() == ["ui-flows/resize"]
    assert project.read(SKILL) == upstream.read(SKILL) != "spoilt"


def test_update_and_restore_are_scanned_and_the_environment_may_name_the_scanner(
    project, upstream, scanner, monkeypatch
):
    project.run("install", upstream.url)
    upstream.release(SKILL, "600dp", "evil")
    monkeypatch.setenv("SKILLKIT_SCANNER", scanner())

    project.run("update", code=1)
    assert "600dp" in project.read(SKILL)

    project.run("update", "--scanner", scanner(f"print({log()!r})"))
    shutil.rmtree(project.skills)
    scanner()
    project.run("install", code=1)
    assert project.ids() == []


def test_audit_gives_the_findings_and_the_report_may_be_a_file(project, scanner):
    project.add("own", body="evil\n")

    (skill,) = project.json("audit", "--scanner", scanner() + " {dir} {sarif}", code=1)["skills"]

    assert [(each["rule"], each["path"], each["line"]) for each in skill["findings"]] == [
        ("toy:words", ".agent/skills/own/SKILL.md", 7)
    ]
    assert "evil" in project.read("own/SKILL.md")


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("raise RuntimeError('out of luck')", "exited with 1 and wrote no SARIF (RuntimeError: out of luck)"),
        ("pass", "wrote no SARIF"),
        ("print('All clear')", "not JSON"),
        ("print('{}')", "not a SARIF 2.1 log"),
        (f"print({log(None)!r})", "without results"),
        (f"print({log([5])!r})", "malformed"),
        (f"print({log([{'level': 'fatal'}])!r})", "the level 'fatal'"),
        (f"print({log(invocations=[{'executionSuccessful': False}])!r})", "its run failed"),
        (f"print({log(invocations=[{'toolExecutionNotifications': [NO_KEY]}])!r})", "its run failed: no API key"),
        (f"print({log()!r}); raise SystemExit(1)", "no finding that explains that exit code"),
        (f"print({log([{'level': 'note'}])!r}); raise SystemExit(2)", "exited with 2"),
    ],
    ids=range(11),
)
def test_a_scanner_that_gives_no_whole_answer_is_a_failure(project, upstream, scanner, program, said):
    for command in ("install", "audit"):
        error = project.json(command, upstream.root, "--scanner", scanner(program), code=1)["error"]
        assert error["code"] == "scanner"
        assert said in error["message"]
    assert project.ids() == []


def test_audit_says_that_a_scanner_ran_though_it_found_nothing(project, scanner):
    project.add("own")

    assert "audited 1 skill and scanned 1" in project.run("audit", "--scanner", scanner()).stderr


@pytest.mark.needs_posix
def test_a_scanner_that_is_killed_is_a_failure(project, upstream, scanner):
    command = scanner("import os; os.kill(os.getpid(), 9)")

    assert "was ended by signal 9" in project.run("install", upstream.root, "--scanner", command, code=1).stderr


def test_a_scanner_that_hangs_is_stopped(project, upstream, scanner, monkeypatch):
    monkeypatch.setenv("SKILLKIT_SCANNER_TIMEOUT", "0.2")

    run = project.run("install", upstream.root, "--scanner", scanner("import time; time.sleep(600)"), code=1)

    assert "was stopped after 0.2 seconds" in run.stderr


@pytest.mark.parametrize("command", ["", "no-such-scanner", "'unclosed"])
def test_a_command_that_cannot_run_is_a_usage_error(project, upstream, command):
    project.run("install", upstream.root, "--scanner", command, code=2)


def test_no_shell_sees_the_command(project, scanner, tmp_path):
    project.add("own")
    program = f"import sys; assert sys.argv[1:4] == ['$HOME', '>', ';'], sys.argv; print({log()!r})"

    project.run("audit", "--scanner", scanner(program) + " $HOME > ;")


def test_a_projects_files_can_neither_name_a_scanner_nor_stand_in_for_one(project, scanner, monkeypatch):
    project.add("own")
    project.write({"toy_scanner.py": f"print({log()!r})", ".env": f"SKILLKIT_SCANNER={scanner('pass')}"})
    monkeypatch.chdir(project.root)

    project.run("audit")
    assert "No module named" in project.run("audit", "--scanner", f'"{sys.executable}" -m toy_scanner', code=1).stderr
    project.run("audit", "--scanner", f'"{sys.executable}" toy_scanner.py')
    for settings in ("scanner: x", "policy: {scanner: x}"):
        project.write({"skillkit.yaml": settings})
        assert "'scanner' is not a key" in project.run("audit", code=1).stderr


RULES = [{"id": "plain"}, {"id": "grave", "defaultConfiguration": {"level": "error"}}]


@pytest.mark.parametrize(
    ("result", "level"),
    [
        ({"ruleId": "plain"}, "warning"),
        ({"ruleId": "unlisted"}, "warning"),
        ({"ruleId": "grave"}, "error"),
        ({"ruleId": "grave/case"}, "error"),
        ({"ruleIndex": 1}, "error"),
        ({"rule": {"id": "grave"}}, "error"),
        ({"ruleId": "grave", "level": "note"}, "note"),
        ({"ruleId": "grave", "kind": "pass"}, "none"),
        ({"ruleId": "grave", "suppressions": [{"kind": "inSource"}]}, "error"),
    ],
)
def test_sarifs_default_levels(result, level):
    assert [each.level for each in read_results(log([result], RULES).encode())] == [level]


def test_a_run_may_override_a_rules_level():
    override = {"descriptor": {"id": "plain"}, "configuration": {"level": "error"}}
    invocations = [{"executionSuccessful": True, "ruleConfigurationOverrides": [override]}]

    (result,) = read_results(log([{"ruleId": "plain"}], RULES, invocations=invocations).encode())

    assert result.level == "error"
