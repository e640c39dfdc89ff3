"""Time skillkit against its peers, and print a Markdown table. Exits 1 if a target is missed or a result is wrong.

It builds a wheel of this checkout and installs the peers, into SKILLKIT_TEST_TOOLS or else the user's cache folder.
Then it starts again without a network, so that no side pays for a sandbox. Skills are generated under TMPDIR.
"""

import argparse
import json
import os
import sys
import tempfile
from dataclasses import astuple
from pathlib import Path

from tests.benchmarks import programs, report
from tests.benchmarks.bench import Bench
from tests.benchmarks.jobs import JOBS
from tests.benchmarks.measuring import WrongResultError
from tests.support.peers import Program, UnavailableError, without_network


def parse_arguments():
    parser = argparse.ArgumentParser("python -m tests.benchmarks", description=__doc__)
    jobs = f"run this job; repeat for more: {', '.join(JOBS)}"
    parser.add_argument("--only", metavar="JOB", choices=JOBS, action="append", help=jobs)
    parser.add_argument("--runs", metavar="N", type=int, help="timed runs per side; by default more for shorter jobs")
    parser.add_argument("--quick", action="store_true", help="leave out the jobs at 10,000 skills and on memory")
    parser.add_argument("--installed", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1")
    return arguments


def install_and_restart(jobs):
    try:
        sandbox = without_network()
        print("building and installing a wheel", file=sys.stderr)
        ours = programs.install_skillkit()
    except UnavailableError as error:
        sys.exit(f"error: {error}")
    peers, absent = programs.install_peers(dict.fromkeys(name for job in jobs.values() for name in job.needs))
    installed = json.dumps({"programs": [astuple(program) for program in ours + peers], "absent": absent})
    os.execv(sandbox[0], [*sandbox, sys.executable, "-m", __package__, *sys.argv[1:], "--installed", installed])


def measure(jobs, bench):
    rows = []
    for name, job in jobs.items():
        print(name, file=sys.stderr)
        try:
            rows += job.run(bench)
        except WrongResultError as error:
            print(f"  error: {error}", file=sys.stderr)
            rows.append(report.Row(name, "", "", "", "a correct result", met=False))
        bench.clear_trials()
    return rows


def main():
    arguments = parse_arguments()
    chosen = arguments.only or [name for name, job in JOBS.items() if not (arguments.quick and job.is_large)]
    jobs = {name: JOBS[name] for name in chosen}
    if not arguments.installed:
        install_and_restart(jobs)
    installed = {fields[0]: Program(*fields) for fields in arguments.installed["programs"]}
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(prefix="skillkit-benchmarks-") as scratch:
        rows = measure(jobs, Bench(installed, Path(scratch), arguments.runs))
        print(report.HEADING, *map(report.line, rows), sep="\n")
        print(f"\nHardware: {report.hardware(scratch)}; load {load:.1f} at the start.")
    print(f"\nVersions: {', '.join(f'{program.name} {program.version}' for program in installed.values())}.")
    for name, reason in arguments.installed["absent"].items():
        print(f"\nSkipped {name}: {reason}")
    return int(any(row.met is False for row in rows))


if __name__ == "__main__":
    sys.exit(main())
