"""The cache, the limits, `--against` and the forms of the report."""

import os
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.projects import Upstream, git
from tests.support.scripted_model import Pick, Refuse
from tests.support.skills import snapshot, write_files, write_skill
from tests.support.triggers import by_query, cases

SAMPLE = Path(__file__).parents[2] / "samples/v1/choice.json"


def test_a_dry_run_and_max_runs_say_how_many_runs_and_make_none(project, model, tmp_path):
    project.add("resize", cases(["Q-fit"], ["Q-shared"]))
    project.add("review", cases(["Q-shared"]))
    before = snapshot(tmp_path)

    assert "would make 6 runs for 3 cases" in project.run("test", *model.options, "--dry-run", "--junit", "x").stdout
    assert "needs 6 runs" in project.run("test", *model.options, "--max-runs", 5, code=1).stderr

    assert (model.requests, snapshot(tmp_path)) == ([], before)
    assert "making 6 runs" in project.run("test", *model.options, "--max-runs", 6, code=1).stderr
    assert len(model.requests) == 6


def test_more_runs_add_to_the_cached_ones(project, model):
    project.add("resize", cases(["Q-fit"]))
    model.script["Q-fit"] = [Pick("resize"), None, None, None, None, *[Pick("resize")] * 5]

    def counts(*options):
        return by_query(project.json("test", *model.options, *options, code=None), "hits", "runs", "cached")["Q-fit"]

    assert counts("--runs", 2) == (1, 2, 0)
    assert counts("--runs", 5) == (1, 5, 2)
    assert "FAIL 1/5 cached" in project.run("test", *model.options, "--runs", 5, "--max-runs", 0, code=1).stdout
    assert counts("--runs", 5, "--no-cache") == (5, 5, 0)
    assert counts() == (3, 3, 3)


def test_the_cache_lasts_while_the_listing_and_the_model_do(project, model):
    def cached(name="tiny"):
        return project.json("test", "--model", name, "--endpoint", model.url)["cached"]

    project.add("resize", cases(should_not=["Q-sum"]))
    project.add("review")
    cached()

    project.append("resize/SKILL.md", "The body is no part of the listing.\n")
    assert cached() == 3
    assert cached("other") == 0
    project.replace("review/SKILL.md", "matters", "counts")
    assert cached() == 0
    project.run("cache", "prune", "--all")
    assert cached() == 0


def test_a_cached_choice_of_version_1_is_read_and_a_damaged_one_is_run_again(project, model, tmp_path):
    project.add("resize", cases(["Q-fit"]))
    project.run("test", *model.options, code=1)
    stored, damaged, newer = (tmp_path / "cache/v1/choices").iterdir()
    shutil.copy(SAMPLE, stored)
    damaged.write_text('{"version": 1')
    newer.write_text('{"version": 99}')

    assert by_query(project.json("test", *model.options, code=1), "hits", "cached") == {"Q-fit": (1, 1)}


def test_a_rate_of_a_half_counts_as_triggering(project, model):
    project.add("resize", cases(["Q-fit"], ["Q-sum"]))
    model.script |= {"Q-fit": [Pick("resize"), None], "Q-sum": [Pick("resize"), None]}

    report = project.json("test", *model.options, "--runs", 2, code=1)

    assert by_query(report, "rate", "passed") == {"Q-fit": (0.5, True), "Q-sum": (0.5, False)}
    stricter = project.json("test", *model.options, "--runs", 2, "--threshold", 0.9, code=1)
    assert by_query(stricter, "passed") == {"Q-fit": (False,), "Q-sum": (True,)}


def test_one_error_leaves_a_query_without_a_verdict_and_only_that_run_is_repeated(project, model):
    project.add("resize", cases(["Q-fit"]))
    model.script["Q-fit"] = [Pick("resize"), Refuse(502), Pick("resize"), Pick("resize")]

    assert by_query(project.json("test", *model.options, code=3), "passed", "hits", "errors") == {"Q-fit": (None, 2, 1)}
    assert project.json("test", *model.options)["runs"] == 1


def test_agents_stand_side_by_side_with_the_skills_that_take_requests(project, agents, model):
    project.add("ui/resize", cases(["Q-fit"], ["Q-sum"]))
    project.add("review")
    agents.on("Q-fit", picks="resize")
    model.script["Q-fit"] = Pick("review")

    run = project.run("test", "-a", "gemini", *model.options, "--runs", 2, code=1)

    assert run.stdout.splitlines()[:10] == [
        "ui/resize",
        "  trigger?    gemini    tiny      query",
        "  should      pass 2/2  FAIL 0/2  Q-fit",
        "                                  -> tiny chose review (2 runs)",
        "  should not  pass 0/2  pass 0/2  Q-sum",
        "",
        "Requests that went to another skill",
        "  tiny chose review instead of ui/resize in 2 runs of 1 request",
        "",
        "Gemini CLI: 2 passed, 0 failed",
    ]
    assert "these skills have no cases, so they were not tested: review" in run.stderr


def test_junit_is_well_formed_for_any_text(project, model):
    odd = 'Q-odd <a href="x">]]> & \x00\x1b[31m \ufffe 🚀\nmore'
    project.add("resize", cases(["Q-fit", odd, "Q-down"]))
    project.add("review")
    model.script |= {"Q-fit": Pick("resize"), "Q-odd": Pick("review"), "Q-down": Refuse(502, "<\x01>")}

    run = project.run("test", *model.options, "--junit", "out/report.xml", code=3)

    root = ElementTree.parse(project.root / "out/report.xml").getroot()
    assert [root.get(total) for total in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    failed = root.find(".//failure/..")
    assert '<a href="x">]]> & \\x00\\x1b[31m \\ufffe 🚀\nmore' in failed.get("name")
    assert failed.find("failure").get("message") == "chosen in 0 of 3 runs, review instead in 3"
    assert "\x1b" not in run.text


@pytest.mark.needs_git
@pytest.mark.parametrize("layout", ["project", "repository of skills"])
def test_against_shows_what_a_rewording_gained_and_lost(project, model, tmp_path, layout):
    project = project if layout == "project" else Upstream(tmp_path / "skills")
    project.add("resize", cases(["Q-tablet", "Q-phone", "Q-any"]), description="Use for phones.")
    project.commit("v1")
    shutil.move(project.skills / "resize", project.add("ui/fresh", cases(should_not=["Q-sum"])).parent)
    project.replace("ui/resize/SKILL.md", "phones", "tablets")
    model.script |= {"Q-tablet": Pick("resize", "tablets"), "Q-phone": Pick("resize", "phones")}
    model.script["Q-any"] = Pick("resize")

    report = project.json("test", *model.options, "--against", "v1", code=1)

    rates = {query: (now, then and then["rate"]) for query, (now, then) in by_query(report, "rate", "before").items()}
    assert rates == {"Q-tablet": (1, 0), "Q-phone": (0, 1), "Q-any": (1, 1), "Q-sum": (0, None)}
    text = project.run("test", *model.options, "--against", "v1", code=1).stdout
    assert all(part in text for part in ("(was 0/3) gained", "1 gained and 1 lost", "ui/fresh (not offered at v1)"))


@pytest.mark.needs_git
def test_against_an_unchanged_listing_costs_no_more_runs_even_with_skills_that_git_ignores(project, model):
    project.add("resize", cases(should_not=["Q-sum"]))
    project.add("vendor/review")
    project.write({".gitignore": "vendor/\n"})
    project.run("link")
    project.commit()

    assert project.json("test", *model.options, "--against", "HEAD")["runs"] == 3
    assert git(project.root, "status", "--porcelain") == ""


@pytest.mark.needs_git
@pytest.mark.parametrize("ref", ["nowhere", "--all", "^HEAD", ""])
def test_against_needs_a_commit(project, model, ref):
    project.add("resize", cases(["Q-fit"]))
    project.commit()

    assert project.json("test", *model.options, f"--against={ref}", code=1)["error"]["code"] == "not-found"


@pytest.mark.needs_git
@pytest.mark.parametrize("home", ["skills", "skills/.experimental"])
def test_against_offers_a_rival_that_has_since_been_deleted_from_beside_the_skill(project, model, home):
    project.add("review")
    write_files(write_skill(project.root / home / "resize"), cases(should_not=["Q-fit"]))
    rival = write_skill(project.root / home / "shrink", description="Use for phones.")
    project.commit("v1")
    shutil.rmtree(rival)
    model.script["Q-fit"] = Pick("shrink", "phones")

    report = project.json("test", project.root / home / "resize", *model.options, "--against", "v1")

    now, before = by_query(report, "instead", "before")["Q-fit"]
    assert (now, before["instead"]) == ({}, {"shrink": 3})


@pytest.mark.needs_git
def test_against_follows_a_skill_that_was_renamed(project, model):
    project.add("resize", cases(["Q-phone"]), description="Use for phones.")
    project.commit("v1")
    project.run("mv", "resize", "ui/fit")
    project.replace("ui/fit/SKILL.md", "phones", "tablets")
    model.script["Q-phone"] = Pick("resize", "phones")

    report = project.json("test", *model.options, "--against", "v1", code=1)

    change, before = by_query(report, "change", "before")["Q-phone"]
    assert (change, before["hits"], before["instead"]) == ("lost", 3, {})


def test_a_nested_projects_cases_are_named_and_run_only_among_its_own_skills(project, model, monkeypatch):
    monkeypatch.chdir(project.root)
    project.add("resize", cases(should_not=["Q-sum"]))
    write_skill(project.root / "pay/.agent/skills/refund")
    write_files(write_skill(project.root / "pay/.agent/skills/charge"), cases(should_not=["Q-pay"]))

    assert "to run it there, add -C pay" in project.run("test", *model.options).stderr
    assert "add -C ../pay" in project.run("test", "-C", project.root / ".agent", *model.options).stderr
    assert "`skillkit -C pay test charge`" in project.run("test", "pay", *model.options, code=2).stderr
    project.run("test", "-C", project.root / "pay", "charge", *model.options)

    assert {request.has("- refund:") for request in model.requests if request.has("Q-pay")} == {True}


def test_cases_outside_the_skills_folder_are_named_and_run_among_their_neighbours(project, model):
    project.add("resize", cases(should_not=["Q-sum"]))
    write_skill(project.root / "skills/refund")
    write_files(write_skill(project.root / "skills/charge"), cases(should_not=["Q-pay"]))

    assert "leaves out the cases of skills/charge;" in project.run("test", *model.options).stderr
    project.run("test", "skills/charge", *model.options)

    assert model.requests[-1].has("- refund:")


def test_cases_that_cannot_be_read_are_not_taken_for_no_cases(project, model):
    project.add("resize", cases(should_not=["Q-sum"]))
    project.add("review", {"evals/evals.json": '{"evals": [,]}'})
    assert "evals.json:1: the cases are not valid JSON" in project.run("test", *model.options).stderr

    project.add("plan", {"evals/eval_queries.json/inside": ""})
    assert "eval_queries.json is not a file" in project.run("test", *model.options, code=1).stderr


def test_an_expected_skill_may_be_an_id(project, model):
    project.add("ui/resize", {"evals/evals.json": '[{"question": "Q-fit", "expected_skill": "ui/resize"}]'})

    assert by_query(project.json("test", *model.options, "--dry-run"), "should_trigger") == {"Q-fit": (True,)}


@pytest.mark.needs_posix
@pytest.mark.parametrize("command", [("test", "--junit"), ("fleet", "status", "--html")])
def test_a_report_never_takes_the_place_of_a_pipe(project, command):
    os.mkfifo(pipe := project.root / "pipe")

    assert "is a device or a pipe" in project.run(*command, pipe, code=2).stderr
    assert pipe.is_fifo()


def test_the_report_is_written_even_if_the_pipe_closes(project, model):
    project.add("resize", cases(should_not=["Q-sum"]))
    reader, writer = os.pipe()
    os.close(reader)

    with project.spawn("test", *model.options, "--junit", "report.xml", stdout=writer, stderr=subprocess.DEVNULL):
        os.close(writer)

    assert "Q-sum" in (project.root / "report.xml").read_text()
