"""Seeded edits to realistic files, merged by skillkit and by `git merge-file`.

`python -m tests.merge.differential 2000` counts the outcomes. With `--show 40`, it also prints that many of the merges
that only skillkit makes. Nothing here uses skillkit's own reading of Markdown.
"""

import argparse
import difflib
import random
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from skillkit.merge.conflicts import OnConflict
from tests.support.merging import merge_texts

MARKDOWN = """\
# Release the app

Use this when a build goes to the store.
It takes about an hour.

## Steps

1. Raise the version code.
2. Build the bundle.
3. Upload it to the internal track.
4. Tag the commit.

```bash
# build and sign
./gradlew clean
./gradlew lint
./gradlew bundleRelease
jarsigner app.aab upload
```

## Tracks

| Track | Audience |
|---|---|
| internal | The team |
| beta | Volunteers |
| production | Everyone |

### Staged roll-out

Start with a few users.

Watch the crash rate for a day.

## Never

- Commit the keystore.
- Release on a Friday.
- Reuse a version code.
- Skip the smoke test.

## Gotchas

The console caches old bundles.
"""
PYTHON = """\
import shutil
import sys
from pathlib import Path


def clean(path, keep, tmp):
    if keep:
        print("keeping", path)
        log(path)
    if tmp:
        print("temporary", path)
        shutil.rmtree(path)
    return path


def main():
    for name in sys.argv[1:]:
        folder = Path(name)
        clean(folder, True, False)
    print("done")
"""
YAML = """\
name: release
on:
  push:
    branches:
      - main
      - stable
env:
  JAVA: "17"
  TRACK: internal
jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - run: ./gradlew lint
      - run: ./gradlew bundle
"""
FILES = {"guide.md": MARKDOWN, "clean.py": PYTHON, "release.yaml": YAML}


class Case(NamedTuple):
    path: str
    base: str
    ours: str
    theirs: str

    def by_skillkit(self, on_conflict=OnConflict.SKIP):
        result = merge_texts(self.base, self.ours, self.theirs, self.path, on_conflict)
        if result.conflicts and on_conflict is OnConflict.SKIP:
            return None
        return result.tree[self.path].read().decode()

    def by_git(self):
        with tempfile.TemporaryDirectory() as folder:
            for name in ("ours", "base", "theirs"):
                Path(folder, name).write_bytes(getattr(self, name).encode())
            command = ["git", "merge-file", "--stdout", "ours", "base", "theirs"]
            result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        return None if result.returncode else result.stdout.decode()


def make_case(path, seed):
    """Each side makes up to three edits. Most are near one line, since far-apart edits seldom tell anything."""
    rng = random.Random(f"{path} {seed}")
    focus = rng.randrange(FILES[path].count("\n"))
    edit = _edit_markdown if path.endswith(".md") else _edit_code
    sides = []
    for side in ("ours", "theirs"):
        lines = FILES[path].splitlines()
        for number in range(rng.randint(1, 3)):
            at = focus + rng.randint(-3, 3) if rng.random() < 0.8 else rng.randrange(len(lines))
            edit(rng, lines, min(max(at, 0), len(lines) - 1), f"{side}{'ABC'[number]}")
        sides.append("\n".join(lines) + "\n")
    return Case(path, FILES[path], *sides)


def _edit_code(rng, lines, at, word):
    indent = re.match(r" *(- )?", lines[at])[0]
    new = f"{indent}{rng.choice([word, 'shared'])}: {word}"  # Both YAML and Python.
    lines[at : at + 1] = rng.choice([[new], [lines[at], new], [new, lines[at]], []])


def _edit_markdown(rng, lines, at, word):
    while at and (not lines[at] or lines[at].startswith(("|---", "| Track"))):
        at -= 1
    line, place = lines[at], places(lines)[at]
    if line.startswith("```"):
        fences = [index for index, each in enumerate(lines) if each.startswith("```")]
        pair = fences.index(at) // 2 * 2
        lines[fences[pair] : fences[pair + 1] + 1] = [f"Ask {word} to do it."]
    elif line.startswith("#") and not place.fence:
        _edit_section(rng, lines, at, word)
    else:
        _edit_line(rng, lines, at, word, place)


def _edit_section(rng, lines, at, word):
    headings = [index for index, place in enumerate(places(lines)) if place.block == "heading"]
    end = next((index for index in headings if index > at), len(lines))
    match rng.choice(["retitle", "capitals", "delete", "replace", "add", "move"]):
        case "retitle":
            lines[at] = f"{lines[at].split()[0]} Always {word}"
        case "capitals":
            lines[at] = lines[at].upper()
        case "delete":
            del lines[at:end]
        case "replace":
            lines[at:end] = [f"## Instead {word}", "", f"- Trust {word}.", ""]
        case "add":
            lines[at:at] = [f"## About {word}", "", f"Read {word} first.", ""]
        case "move":
            lines[at:] = [*lines[end:], "", *lines[at:end]]


def _edit_line(rng, lines, at, word, place):
    line = lines[at]
    marker = re.match(r"(- |\d+\. )?", line)[0]
    if place.block == "table":
        reworded, new = f"{line[:-1]}{word} |", f"| {word} | Testers |"
    else:
        reworded, new = f"{line.removesuffix('.')} with {word}.", f"{marker}Tell {word}."
    choices = [[reworded], [reworded], [line, new], [line, new], [new, line], []]
    if place.block in ("list", "text"):
        choices += [
            rng.choice([[line, "", f"Mind {word}.", ""], ["", f"## Split {word}", "", line], ["```", line, "```"]])
        ]
    lines[at : at + 1] = rng.choice(choices)


class Place(NamedTuple):
    """The headings above a line, apart from the document's title, the fence that it is in, and its kind of block."""

    headings: tuple
    fence: str
    block: str


def places(lines):
    found, headings, fence = [], {}, ""
    for line in lines:
        block = "text"
        if line.startswith("```"):
            fence = "" if fence else line
        elif fence:
            block = "code"
        elif heading := re.match(r"(#+) (.*)", line):
            level, block = len(heading[1]), "heading"
            headings = {key: title for key, title in headings.items() if key < level} | {level: heading[2].lower()}
        elif line.startswith("|"):
            block = "table"
        elif re.match(r"- |\d+\. ", line):
            block = "list"
        found.append(Place(tuple(title for level, title in headings.items() if level > 1), fence, block))
    return found


def faults(case, merged, *, is_clean):
    """Lines that are misplaced, and in a clean merge also those that are lost, doubled or back from the dead."""
    base, result = _located(case.base), _located(merged)
    for side in map(_located, (case.ours, case.theirs)):
        for line, written_for in side.items():
            found = result.get(line, [])
            is_new = re.search("(ours|theirs)[abc]", line)
            if is_new and (is_clean or found) and found != written_for:
                yield f"{line!r} was written for {written_for}, and is in {found}"
        if is_clean:
            yield from (f"{line!r} was removed" for line in result if line in base and line not in side)


def _located(text):
    lines, located = text.splitlines(), {}
    for line, place in zip(lines, places(lines), strict=True):
        if line and not line.startswith("```"):
            located.setdefault(re.sub(r"^\d+\.", "0.", line.lower()), []).append(place)
    return located


def outcome(by_skillkit, by_git):
    if by_skillkit is None:
        return "both conflict" if by_git is None else "only git"
    return "only skillkit" if by_git is None else "both clean"


def _show(case, seed, merged):
    print(f"=== {case.path}, seed {seed}")
    for name, text in (("ours", case.ours), ("theirs", case.theirs), ("merged", merged)):
        diff = list(
            difflib.unified_diff(case.base.splitlines(), text.splitlines(), n=int(name == "merged"), lineterm="")
        )
        print(f"{name}:", " ¦ ".join("..." if line.startswith("@@") else line for line in diff[3:]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int, help="how many merges of each file")
    parser.add_argument("--show", type=int, default=0)
    parser.add_argument("--first-seed", type=int, default=0, help="for a sample that nobody has read yet")
    options = parser.parse_args()
    for path in FILES:
        counts = Counter()
        for seed in range(options.first_seed, options.first_seed + options.cases):
            case = make_case(path, seed)
            merged, by_git = case.by_skillkit(), case.by_git()
            kind = outcome(merged, by_git)
            counts[kind] += 1
            if kind == "only skillkit" and counts[kind] <= options.show:
                _show(case, seed, merged)
            if path.endswith(".md") and merged is not None:
                counts["skillkit's with a fault"] += any(faults(case, merged, is_clean=True))
            if path.endswith(".md") and by_git is not None:
                counts[f"git's with a fault ({kind})"] += any(faults(case, by_git, is_clean=True))
        print(path, dict(sorted(counts.items())))


if __name__ == "__main__":
    main()
