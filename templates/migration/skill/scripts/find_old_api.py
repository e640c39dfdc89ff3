#!/usr/bin/env python3
"""List a project's uses of the old names in references/changes.md, each with its replacement.

Exits 0 if none is left, 1 if some are, and 2 on bad arguments.
"""

import argparse
import os
import re
import sys
from pathlib import Path

CHANGES = Path(__file__).resolve().parents[1] / "references" / "changes.md"
SKIPPED_FOLDERS = {"node_modules", "build", "dist", "target", "__pycache__"}


def pattern_for(old):
    """A name must not be part of a longer word. An end that is punctuation, as in `coil.`, may touch anything."""
    before = r"(?<!\w)" if re.match(r"\w", old[0]) else ""
    after = r"(?!\w)" if re.match(r"\w", old[-1]) else ""
    return before + re.escape(old) + after


def uses(root, replacements):
    # The longest comes first, so that `coil.load` gets its own replacement and not that of `coil.`.
    old_name = re.compile("|".join(map(pattern_for, sorted(replacements, key=len, reverse=True))))
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name not in SKIPPED_FOLDERS and not name.startswith("."))
        for path in (Path(folder, name) for name in sorted(names)):
            if path.is_file() and path.resolve() != CHANGES:
                for number, line in enumerate(path.read_text("utf-8", "ignore").splitlines(), 1):
                    yield from (f"{path}:{number}: {old} -> {replacements[old]}" for old in old_name.findall(line))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=Path(), help="the folder to search (default: this one)")
    root = parser.parse_args().root
    replacements = dict(re.findall(r"(?m)^\| *`([^`]+)` *\| *(.*?) *\|", CHANGES.read_text("utf-8")))
    if not root.is_dir() or not replacements:
        parser.error(f"{root} must be a folder, and {CHANGES.name} must have rows in its table")
    found = list(uses(root, replacements))
    print("\n".join([*found[:200], f"{len(found)} left"]))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
