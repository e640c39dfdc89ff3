"""Run one target under atheris. What follows its name goes to libFuzzer, such as `-max_total_time=60`.

A failing input is saved in the current folder as `crash-<hash>`; give that file in place of the flags to replay it.
"""

import os
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["skillkit", "zipfile", "tarfile"]):
    from tests.fuzz.seeds import SEEDS
    from tests.fuzz.targets import TARGETS

DEFAULTS = ("-max_len=8192", "-timeout=10", "-rss_limit_mb=1024", "-print_final_stats=1")


def main(name=None, *flags):
    if name not in TARGETS:
        sys.exit(f"usage: python -m tests.fuzz {{{','.join(TARGETS)}}} [libFuzzer flags]")
    # libFuzzer exits without running Python's clean-up, so each run uses the same folder again.
    work = Path(tempfile.gettempdir(), f"skillkit-fuzz-{os.getuid()}", name)
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name].inputs):
        (work / "corpus" / f"seed-{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in SEEDS[name].words)
    (work / "words").write_text("".join(f'"{word}"\n' for word in words))
    corpus = [] if any(not flag.startswith("-") for flag in flags) else [str(work / "corpus")]
    atheris.Setup([sys.argv[0], *DEFAULTS, f"-dict={work / 'words'}", *flags, *corpus], TARGETS[name])
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
