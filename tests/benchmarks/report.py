"""The table of results, and the machine that they are from."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

_MEMORY_LIMIT = 200_000_000


@dataclass(frozen=True)
class Row:
    """`met` is None where there was nothing to compare with."""

    job: str
    skillkit: str
    peer: str
    ratio: str
    target: str
    met: bool | None


def _seconds(figures):
    return f"{figures.seconds:.3f} s" if figures.seconds < 1 else f"{figures.seconds:.2f} s"


def time_row(job, ours, peers, target, skipped=()):
    """The ratio is to the fastest of `peers`."""
    ranked = sorted(peers.items(), key=lambda peer: peer[1].seconds)
    shown = [f"{label} {_seconds(figures)}" for label, figures in ranked] + [f"{label} skipped" for label in skipped]
    if not ranked:
        return Row(job, _seconds(ours), "; ".join(shown), "", f"{target}x", None)
    ratio = ours.seconds / ranked[0][1].seconds
    return Row(job, _seconds(ours), "; ".join(shown), f"{ratio:.2f}x", f"{target}x", ratio <= target)


def memory_row(job, ours):
    limit = f"under {_MEMORY_LIMIT / 1e6:.0f} MB"
    return Row(f"{job}, peak memory", f"{ours.peak / 1e6:.0f} MB", "", "", limit, ours.peak < _MEMORY_LIMIT)


HEADING = "| Job | skillkit | Peer | Ratio | Target | Met? |\n|---|---|---|---|---|---|"


def line(row):
    met = {True: "yes", False: "**no**", None: "skipped"}[row.met]
    return f"| {row.job} | {row.skillkit} | {row.peer} | {row.ratio} | {row.target} | {met} |"


def hardware(scratch):
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    mount = ("findmnt", "--noheadings", "--output", "FSTYPE", "--target", scratch)
    file_system = subprocess.run(mount, capture_output=True, text=True).stdout.split()[-1:] or ["an unknown disk"]
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        f"{file_system[0]}, {platform.system()} {platform.release()}"
    )
