"""Large jobs use several processes, and give the same results in one."""

import codecs
import os
import subprocess
import sys

import pytest

from skillkit.base.workers import map_on_all_cores
from tests.support.projects import Project
from tests.support.skills import GITHUB_TOKEN, snapshot

HAS_ONE_CORE = sys.platform == "linux" and len(os.sched_getaffinity(0)) < 2
pytestmark = [pytest.mark.needs_linux, pytest.mark.skipif(HAS_ONE_CORE, reason="needs two cores")]


def in_python(script):
    """Run in a process of its own, since the test runner has threads and skillkit doesn't fork beside those."""
    code = f"import os\nfrom {map_on_all_cores.__module__} import map_on_all_cores\n{script}"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    return result.stdout.strip() or result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("before", "several"), [("", True), ("del os.fork", False)])
def test_results_keep_their_order_with_fork_and_without(before, several):
    script = f"""{before}
numbers, pids = zip(*map_on_all_cores(lambda number: (number, os.getpid()), range(1001), "Counting"))
print(numbers == tuple(range(1001)), len(set(pids)) > 1)"""

    assert in_python(script) == f"True {several}"


def test_more_items_than_the_queue_has_numbers_for_are_all_done():
    assert in_python('print(map_on_all_cores(lambda n: -n, range(50_000), "") == [*range(0, -50_000, -1)])') == "True"


def test_the_parent_takes_over_the_batches_that_a_stalled_worker_has_not_started():
    script = """import select
parent, (stalled, release) = os.getpid(), os.pipe()
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
def work(number):
    if os.getpid() != parent:
        select.select([stalled], [], [], 1)
        return 0
    if number == 999:
        os.write(release, b"x")
    return 1
print(sum(map_on_all_cores(work, range(1000), "")))"""

    assert in_python(script) == "975"


@pytest.mark.parametrize("first", [0, 30, 999])
def test_the_error_of_the_first_item_that_fails_is_raised_whichever_process_met_it(first):
    script = f'map_on_all_cores(lambda n: n < {first} or {{}}[n], range(1000), "")'

    assert in_python(script) == f"KeyError: {first}"


def test_an_error_stops_the_other_processes_before_they_finish_the_job(tmp_path):
    started = tmp_path / "started"
    script = f"""import time
def work(number):
    with open({str(started)!r}, "a") as log:
        log.write("x")
    time.sleep(0.002)
    return 1 / number
map_on_all_cores(work, range(2000), "")"""

    assert in_python(script).startswith("ZeroDivisionError")
    assert len(started.read_text()) < 1000


def test_a_worker_stops_when_its_parent_is_killed():
    script = """import time
parent = os.getpid()
def work(number):
    if os.getpid() == parent:
        os.kill(parent, 9)
    time.sleep(0.002)
    os.write(1, b"x")
map_on_all_cores(work, range(2000), "")"""

    assert len(in_python(script)) < 1000


def test_the_share_of_a_killed_worker_is_still_done():
    script = """parent = os.getpid()
print(sum(map_on_all_cores(lambda n: 1 if os.getpid() == parent else os.kill(os.getpid(), 9), range(1000), "")))"""

    assert in_python(script) == "1000"


def use_one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def test_a_large_install_reports_the_same_on_one_core_and_on_several(project, upstream, tmp_path):
    for number in range(250):
        upstream.add(f"many/s{number:03}")
    upstream.add("zz/leaky", {".env": "A=1"}, body=GITHUB_TOKEN)
    upstream.add("zz/unreadable", {"SKILL.md": "No frontmatter"})
    other, arguments = Project(tmp_path / "other"), ("install", upstream.root, "--all")

    on_several = project.spawn(*arguments).communicate()
    on_one = other.spawn(*arguments, preexec_fn=use_one_core).communicate()

    assert on_several == on_one
    assert all(text in "".join(on_several) for text in ("[secret]", "left out .env", "zz/unreadable/SKILL.md:1"))
    assert snapshot(project.root) == snapshot(other.root)


def test_a_large_check_finds_and_repairs_the_same_on_one_core_and_on_several(project, tmp_path):
    other = Project(tmp_path / "other")
    for each in (project, other):
        for number in range(250):
            each.add(f"many/s{number:03}")
        each.add("zz/leaky", body=GITHUB_TOKEN)
        each.add("zz/s000")
        marked = each.add("zz/marked") / "SKILL.md"
        marked.write_bytes(codecs.BOM_UTF8 + marked.read_bytes())

    on_several = project.spawn("check", "--fix").communicate()
    on_one = other.spawn("check", "--fix", preexec_fn=use_one_core).communicate()

    assert on_several == on_one
    assert all(text in "".join(on_several) for text in ("[secret]", "[name-duplicate]", "byte-order-mark"))
    assert (project.skills / "zz/marked/SKILL.md").read_bytes().startswith(b"---")


def test_a_worker_that_dies_while_staging_leaves_no_half_written_skill(project, upstream):
    for number in range(250):
        upstream.add(f"many/s{number:03}", {"notes.md": "Notes"})
    script = f"""
import sys
from skillkit.cli import run
parent = os.getpid()
def die_in_a_worker(event, details):
    if event == "open" and str(details[0]).endswith(".new/notes.md") and os.getpid() != parent:
        os.kill(os.getpid(), 9)
sys.addaudithook(die_in_a_worker)
print(run(["-q", "-C", {str(project.root)!r}, "install", {str(upstream.root)!r}, "--all"]))"""

    assert in_python(script) == "0"
    assert snapshot(project.skills) == snapshot(upstream.skills)
