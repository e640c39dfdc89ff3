"""Skills of four files and about 11 KB, the same on every run, and no two alike."""

import itertools
import json
import random

from tests.support.skills import write_files


def _words(text):
    return text.split()


# One level deep, because gh and the skills CLI look no deeper.
_CATEGORIES = _words("ui-flows testing migrations data security release platform cloud docs review")
_VERBS = _words("""
    audit migrate profile refactor validate generate review debug document deploy monitor optimize configure inspect
    benchmark upgrade secure trace localize archive reconcile schedule summarize provision triage
""")
_PRODUCTS = _words("""
    android angular ansible bazel bigquery cassandra compose django docker elastic envoy fastapi firebase flutter
    gradle grafana graphql helm jenkins kafka kotlin kubernetes laravel maven mongodb nginx postgres pytorch rails react
    redis rust spark spring sqlite svelte swift terraform vite webpack
""")
_THINGS = _words("""
    alerts backups builds caches certificates clusters components dashboards dependencies endpoints events fixtures
    forms images indexes jobs layouts logs manifests metrics models modules permissions pipelines plugins queries queues
    releases routes schemas services sessions snapshots streams tables themes traces volumes widgets workers
""")
_QUALITIES = _words("""
    stale slow flaky missing duplicated oversized unused legacy shared nested generated pinned failing remote local
    encrypted partial deprecated orphaned public internal regional nightly custom default pending expired invalid
    unbounded blocking cached optional staged untested noisy sparse mirrored versioned throttled temporary
""")
_CONCERNS = _words("""
    latency cost accessibility coverage throughput retention compliance ownership startup memory ordering naming
    rollback availability consistency privacy isolation pagination concurrency billing onboarding capacity encoding
    timeouts licensing telemetry localization contention durability compatibility freshness quotas recovery routing
    sampling sharding signing storage tenancy tracing
""")
_DESCRIPTIONS = (
    "Helps {verb} {product} {thing} for {concern} and {concern}. Use when {quality} {thing} or {quality} {thing} "
    "appear, or the user mentions {product} {concern}.",
    "Finds {quality} {thing} in {product} projects and explains their effect on {concern}. Use when asked to {verb} "
    "{thing}, {verb} {thing} or improve {concern}.",
    "A checklist to {verb} {quality} {product} {thing}, covering {concern}, {concern} and {concern}. Use when a change "
    "touches {thing} or {product} {thing}. Not for {quality} {thing}.",
    "Guides work on {product} {thing} next to {product} {thing}. Use when {concern} regresses after someone tries to "
    "{verb} {quality} {thing}, or before you {verb} {quality} {thing}.",
)
_SENTENCES = (
    "Before you {verb} the {thing}, list the {quality} {thing} and note who owns each.",
    "In {product}, {quality} {thing} affect {concern} more than {quality} {thing} do.",
    "If the {thing} are {quality}, stop and ask the user whether {concern} or {concern} matters more.",
    "Keep `{thing}.{concern}` unchanged unless the {product} {thing} depend on it.",
    "**Never** {verb} {quality} {thing} without a record of their {concern}.",
    "Compare the {thing} with last week's {thing}, and report any change in {concern}.",
    "The usual cause is {quality} {thing} left behind by an attempt to {verb} {product}.",
    "Prefer *{quality}* {thing} where {concern} is the limit; otherwise {verb} them one at a time.",
)
_FUNCTION = '''

def {verb}_{thing}_{number}(records, limit={limit}):
    """{sentence}"""
    found = []
    for record in records:
        if record.get("state") == "{quality}" and record.get("{concern}", 0) > limit:
            found.append((record["name"], record["{concern}"] - limit))
    return sorted(found, key=lambda pair: pair[1], reverse=True)
'''
_MAIN = """

def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=argparse.FileType())
    records = json.load(parser.parse_args().file)
    for check in ({checks}):
        for name, excess in check(records):
            print(f"{{check.__name__}}: {{name}} is over by {{excess}}")


if __name__ == "__main__":
    main()
"""


class _Writer:
    """As a mapping for `format_map`, it gives a new word for each blank."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self._words = {"verb": _VERBS, "product": _PRODUCTS, "thing": _THINGS}
        self._words |= {"quality": _QUALITIES, "concern": _CONCERNS}

    def __getitem__(self, kind):
        return self.random.choice(self._words[kind])

    def one_of(self, patterns):
        return self.random.choice(patterns).format_map(self)

    def prose(self, sentences):
        return " ".join(self.one_of(_SENTENCES) for _ in range(sentences))

    def items(self, marker, count, sentences=1):
        return "\n".join(f"{marker.format(number + 1)} {self.prose(sentences)}" for number in range(count))


def _skill_md(name, writer):
    return f"""---
name: {name}
description: {writer.one_of(_DESCRIPTIONS)}
license: Apache-2.0
metadata:
  author: {writer["product"]}-team
  version: "1.{writer.random.randrange(10)}"
---

# {name.replace("-", " ").capitalize()}

{writer.prose(5)}

## When to use

{writer.items("-", 4)}

## Steps

{writer.items("{}.", 7, sentences=2)}

Read [the guide](references/guide.md) first, and take the limits from [the settings](assets/settings.json). Then run:

```sh
python scripts/report.py build/{writer["thing"]}.json
```

## Gotchas

{writer.items("-", 6, sentences=2)}

## Verify

{writer.prose(5)} The [{writer["product"]} manual](https://docs.example.com/{name}) has more.
"""


def _guide(writer):
    sections = (f"## {writer['concern'].capitalize()} of {writer['thing']}\n\n{writer.prose(7)}\n" for _ in range(5))
    rows = (f"| `{writer['thing']}` | {writer['quality']} | {writer.random.randrange(900)} |\n" for _ in range(8))
    table = "| Kind | State | Limit |\n|---|---|---|\n" + "".join(rows)
    return "\n".join(["# Guide\n\nThis goes with [the steps](../SKILL.md#steps).\n", *sections, table])


def _script(name, writer):
    blanks = [
        {kind: writer[kind] for kind in ("verb", "thing", "quality", "concern")}
        | {"number": number, "limit": writer.random.randrange(1000), "sentence": writer.prose(1)}
        for number in range(6)
    ]
    head = f'#!/usr/bin/env python3\n"""Reports for {name}."""\n\nimport argparse\nimport json\n'
    checks = ", ".join("{verb}_{thing}_{number}".format(**each) for each in blanks)
    return head + "".join(_FUNCTION.format(**each) for each in blanks) + _MAIN.format(checks=checks)


def _settings(writer):
    limits = [
        {"kind": writer["thing"], "state": writer["quality"], writer["concern"]: writer.random.randrange(10_000)}
        for _ in range(10)
    ]
    return json.dumps({"limits": limits}, indent=2) + "\n"


def write_skills(folder, count):
    """Write `count` skills in categories under `folder`, and return their ids."""
    names = ["-".join(words) for words in itertools.product(_VERBS, _PRODUCTS, _THINGS)]
    random.Random(0).shuffle(names)
    ids = []
    for name, category in zip(names[:count], itertools.cycle(_CATEGORIES)):
        writer = _Writer(name)
        files = {
            "SKILL.md": _skill_md(name, writer),
            "references/guide.md": _guide(writer),
            "scripts/report.py": _script(name, writer),
            "assets/settings.json": _settings(writer),
        }
        write_files(folder / category / name, files)
        ids.append(f"{category}/{name}")
    return ids


def write_asset(path, mebibytes):
    """Random bytes, which like real media don't compress."""
    source = random.Random(0)
    with path.open("wb") as stream:
        for _ in range(mebibytes):
            stream.write(source.randbytes(1 << 20))
