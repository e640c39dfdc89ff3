"""Declaring skills, and running `sync` with its promises checked every time."""

import json
import re
import shutil


def entry(source, **keys):
    return {"source": getattr(source, "url", None) or str(source), **keys}


def declare(project, *entries, **settings):
    project.write({"skillkit.yaml": json.dumps({"skills": entries, **settings}, indent=1)})


def actions(document):
    return {skill["id"]: skill["action"] for skill in document["skills"] if skill["action"] != "unchanged"}


def synced(project, *arguments, code=0):
    """Sync, and require that a dry run predicted it and that a second run changes nothing. Returns the JSON."""
    before = project.snapshot()
    predicted = project.json("sync", "--dry-run", *arguments, code=code)
    assert project.snapshot() == before

    document = project.json("sync", *arguments, code=code)
    for key in ("links", "warnings"):
        assert document[key] == predicted[key]
    assert actions(document) == actions(predicted)

    after = project.snapshot()
    project.run("sync", "--check", code=code)
    project.run("sync", code=code)
    assert project.snapshot() == after
    return document


def retire(library, skill_id, successor):
    metadata = f"metadata:\n  deprecated: Use {successor}.\n  replaced-by: {successor}\n"
    library.replace(f"{skill_id}/SKILL.md", "metadata:\n", metadata)


def rename_silently(library, old_id, new_id):
    library.replace(f"{old_id}/SKILL.md", f"name: {old_id.rpartition('/')[2]}", f"name: {new_id.rpartition('/')[2]}")
    shutil.move(library.skills / old_id, library.skills / new_id)


def first_command(hint):
    return re.search(r"`skillkit (.*?)`", hint)[1].split()
