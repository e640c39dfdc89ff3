"""Verdicts, exit codes and the four forms of the report."""

import itertools
import math
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from skillkit.evaluate.tasks.results import estimate_interval
from tests.support.triggers import by_case, evals

EVAL = ("eval", "-a", "claude-code")


def test_three_passes_against_none_is_help_and_two_are_not_enough(project, helpful_skill):
    assert by_case(project.json(*EVAL, "--runs", 2), "difference", "verdict") == {"fit": (1, "no clear difference")}

    (total,) = project.json(*EVAL)["skills"][0]["totals"]

    assert (total["with"], total["without"], total["interval"], total["verdict"]) == (1, 0, [0.1042, 1], "helps")
    text = project.run(*EVAL).stdout
    assert re.search(r"all +100% +0% +\+100 \(\+10 to \+100\) +helps", text)
    assert re.search(r"\d+ +\d+ +seconds for an average run\n +120 +120 +tokens for an average run", text)
    assert re.search(r"Seconds for an average run: \d+ with .*\n.*run: 120 with the skill, 120 without", text)


def test_a_skill_that_clearly_hurts_fails_at_any_threshold(project, helpful_skill):
    project.replace("ui/resize/evals/evals.json", "840dp", "600dp")

    run = project.run(*EVAL, "--threshold", 0, "--junit", "report.xml", code=1)

    assert "hurts" in run.stdout
    assert "-> no match in 'Use 840dp.'" in run.stdout
    assert ElementTree.parse(project.root / "report.xml").getroot().get("failures") == "2"


def test_it_is_the_rate_over_all_cases_that_must_reach_the_threshold(project, agents):
    entries = [
        {"prompt": "easy", "checks": [{"reply": "yes"}]},
        {"prompt": "hard", "checks": [{"reply": "yes"}, {"reply": "no"}]},
    ]
    project.add("resize", evals(*entries))
    agents.on("easy", says="yes")
    agents.on("hard", says="yes")

    report = project.json(*EVAL, "--runs", 1, "--threshold", 0.75, "--junit", "report.xml")

    assert by_case(report, "with", "without") == {"easy": (1, 1), "hard": (0.5, 0.5)}
    root = ElementTree.parse(project.root / "report.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("3", "0")
    assert (
        "75%, which is under the threshold of 80%" in project.run(*EVAL, "--runs", 1, "--threshold", 0.8, code=1).stdout
    )


def test_a_rate_just_under_the_threshold_fails_and_the_worst_run_is_named(project, helpful_skill, agents):
    agents.on("fit", *({"if_shown": "840dp", "says": reply} for reply in ("840dp", "840dp", "No.", "", "840dp", "")))

    text = project.run(*EVAL, "--jobs", 1, "--threshold", 0.67, code=1).stdout

    assert "66.7%, which is under the threshold of 67.0%" in text
    run, folder = re.search(r"(?s)worst run with the skill: (\S+).*outputs are in (.+?)\n", text).groups()
    assert Path(folder, run, "reply.md").read_text() == "No."


def test_the_two_reports_cannot_share_a_file(project, helpful_skill):
    project.run(*EVAL, "--junit", "report", "--markdown", "./report", code=2)


def test_assertions_that_measure_nothing_and_a_skill_that_was_never_loaded_are_pointed_out(project, agents):
    checks = [{"reply": "yes"}, {"reply": "@everyone"}, {"reply": "840dp"}]
    project.add("resize", evals({"id": "a|b", "prompt": "fit", "checks": checks}))
    agents.on("fit", if_shown="resize", says="yes, 840dp", otherwise={"says": "yes"})

    text = project.run(*EVAL, "--runs", 1, "--markdown", "summary.md").stdout

    assert "the reply matches yes (passes in both arms)" in text
    assert "the reply matches @everyone (passes in neither arm)" in text
    assert "the reply matches 840dp\n" in text
    summary = (project.root / "summary.md").read_text("utf-8")
    assert summary.startswith("### `resize` with claude-code: no clear difference\n")
    assert "| `a\\|b` | 67% | 33% | +33 (" in summary
    assert ("passes in neither arm" in summary, "@everyone" in summary) == (True, False)
    assert all("the skill was never loaded in 1 of 1 run" in report for report in (text, summary))


def test_a_run_without_a_result_is_an_error_in_every_report(project, helpful_skill, agents):
    agents.on("fit", fails="Out of memory")

    run = project.run(*EVAL, "--runs", 1, "--junit", "report.xml", "--markdown", "summary.md", code=3)

    assert "no result" in run.stdout
    assert "Out of memory" in (project.root / "summary.md").read_text("utf-8")
    assert ElementTree.parse(project.root / "report.xml").getroot().get("errors") == "2"


@pytest.mark.parametrize("runs", [1, 2, 3, 4, 5, 6, 9, 15, 30])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_a_skill_that_does_nothing_is_seldom_said_to_help_or_hurt(runs, rate):
    def compute_chance(passes):
        return math.comb(runs, passes) * rate**passes * (1 - rate) ** (runs - passes)

    wrong = 0
    for first, second in itertools.product(range(runs + 1), repeat=2):
        low, high = estimate_interval(*([1] * passes + [0] * (runs - passes) for passes in (first, second)))
        wrong += compute_chance(first) * compute_chance(second) * (low > 0 or high < 0)

    assert wrong < 0.075


def test_the_reports_are_written_even_if_the_pipe_closes(project, helpful_skill):
    reader, writer = os.pipe()
    os.close(reader)

    with project.spawn(*EVAL, "--runs", 1, "--markdown", "report.md", stdout=writer, stderr=subprocess.DEVNULL):
        os.close(writer)

    assert "ui/resize" in (project.root / "report.md").read_text("utf-8")
